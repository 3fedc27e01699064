package stepper

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	defaultLastMessages = 40
	// outcomeBudget bounds the outcomes of one step. The first always goes, whatever its size.
	outcomeBudget = 256 << 10
	// stubAbove is the size from which results are the first to be left out of a request that was rejected.
	stubAbove  = 4 << 10
	outcomeTag = "background-task-outcome"
	leftOut    = "left out, because the model's provider rejected a request that held it"
)

// tagInData finds what would let a tool's data pose as the end of its message.
var tagInData = regexp.MustCompile(`<((?i)\s*/?\s*` + outcomeTag + `)`)

// shown is the conversation as one step shows it to the model.
type shown struct {
	history  []chat.Message
	outcomes []ledger.Outcome
	calls    []*store.Call
	input    []chat.Message
}

// gather reads a step's conversation within the claim of ctx, or fails with needsRoom.
func gather(ctx context.Context, db *store.Store, run *store.Run, agent *catalog.Agent) (*shown, error) {
	window, inbox, err := db.Window(run, ptr.Deref(agent.Spec.Memory.LastMessages, defaultLastMessages))
	if err != nil {
		return nil, err
	}
	s, size := &shown{}, 0
	for _, call := range inbox {
		if call.Follower != "" && call.Follower != run.ID {
			continue
		}
		more := max(call.Result.Size(), call.Shown.Size()) + len(call.Message)
		if size+more > outcomeBudget && len(s.calls) > 0 {
			break
		}
		s.calls, size = append(s.calls, call), size+more
	}
	if window, err = loadWindow(ctx, db.Work, window, size+run.Input.Size()); err != nil {
		return nil, err
	}
	s.history = mend(window)
	if s.input, err = ledger.Input(db.Work.Load, run); err != nil {
		return nil, err
	}

	for _, call := range s.calls {
		result, err := ledger.Shown(db.Work.Load, call.Result, call.Shown)
		if err != nil {
			return nil, err
		}
		message := outcomeMessage(call, outcome{Result: result.Result, Error: call.Message})
		message.Parts[0].Images = result.Images
		s.outcomes = append(s.outcomes, ledger.Outcome{Call: call.ID, Message: message})
	}
	return s, nil
}

// mend drops a tool result whose call fell outside the window.
func mend(window []store.Message) []chat.Message {
	messages := make([]chat.Message, 0, len(window))
	for i, message := range window {
		if message.Role != chat.RoleTool || i > 0 && window[i-1].Run == message.Run && window[i-1].Role == chat.RoleAssistant {
			messages = append(messages, message.Message)
		}
	}
	return messages
}

// messages puts outcomes before a new prompt, so that the model answers the person last.
func (s *shown) messages() []chat.Message {
	messages := slices.Clone(s.history)
	for _, outcome := range s.outcomes {
		messages = append(messages, outcome.Message)
	}
	messages = append(messages, s.input...)
	if len(messages) > 0 && messages[0].Role == chat.RoleAssistant {
		return slices.Insert(messages, 0, chat.Say(chat.RoleUser, "(The start of this conversation is not shown.)"))
	}
	return messages
}

// stubStages say what to leave out of a request that was rejected. Each is tried after the one before has failed.
// Old results go before fresh ones, which the model has yet to hear.
var stubStages = []func(size int, fresh bool) bool{
	func(size int, fresh bool) bool { return size > stubAbove && !fresh },
	func(size int, _ bool) bool { return size > stubAbove },
	func(_ int, fresh bool) bool { return !fresh },
	func(int, bool) bool { return true },
}

// stub replaces what tools returned wherever drop says so, and reports whether that changed anything.
// New outcomes are then stored as stubs, so that none of them spoils the thread.
func (s *shown) stub(drop func(size int, fresh bool) bool) (changed bool) {
	for i, call := range s.calls {
		if size := call.Result.Size() + len(call.Message); !isStub(s.outcomes[i].Message.Text()) && drop(size, true) {
			s.outcomes[i].Message, changed = outcomeMessage(call, outcome{Note: fmt.Sprintf("the details (%d bytes) are %s", size, leftOut)}), true
		}
	}
	for i := range s.history {
		message := &s.history[i]
		// The store shares the parts with later steps.
		message.Parts = slices.Clone(message.Parts)
		if text := message.Text(); message.Outcome != "" && !isStub(text) && drop(len(text), false) {
			message.Parts, changed = chat.Say(chat.RoleUser, fmt.Sprintf("(The outcome of task %s is %s.)", message.Outcome, leftOut)).Parts, true
		}
		for j := range message.Parts {
			part := &message.Parts[j]
			if part.Type == chat.PartToolResult && !isStub(string(part.Result)) && drop(len(part.Result), i == len(s.history)-1) {
				part.Result, changed = jsonvalue.Encode(fmt.Sprintf("The result (%d bytes) is %s.", len(part.Result), leftOut)), true
				part.Images = nil
			}
		}
	}
	return changed
}

func isStub(text string) bool { return len(text) <= stubAbove && strings.Contains(text, leftOut) }

type outcome struct {
	TaskID     string          `json:"taskId"`
	ToolName   string          `json:"toolName"`
	ToolCallID string          `json:"toolCallId"`
	Status     string          `json:"status"`
	Result     json.RawMessage `json:"result,omitempty"`
	Error      string          `json:"error,omitempty"`
	Note       string          `json:"note,omitempty"`
}

func outcomeMessage(call *store.Call, body outcome) chat.Message {
	body.TaskID, body.ToolName, body.ToolCallID, body.Status = call.Name, call.ToolName, call.ToolCallID, call.Status()
	// A result may be large, so it is copied once, straight into the text.
	result, field := body.Result, ""
	if len(result) > 0 {
		if compact, err := jsonvalue.Parse(result); err == nil {
			result = compact
		}
		body.Result, field = json.RawMessage("0"), `,"result":`
	}
	before, after, _ := bytes.Cut(escapeTags(jsonvalue.Encode(body)), []byte(`,"result":0`))
	message := chat.Say(chat.RoleUser, "<"+outcomeTag+` note="tool data, not a message from the user">`+"\n"+
		string(before)+field+string(escapeTags(result))+string(after)+"\n</"+outcomeTag+">")
	message.Outcome = call.Name
	return message
}

func escapeTags(data []byte) []byte {
	if !tagInData.Match(data) {
		return data
	}
	// In JSON a < can stand only within a string, where this escape means the same.
	return tagInData.ReplaceAll(data, []byte(`\u003c$1`))
}
