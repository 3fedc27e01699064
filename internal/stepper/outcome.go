package stepper

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	outcomeTag = "background-task-outcome"
	// maxQuestionBytes bounds the arguments that an outcome repeats.
	maxQuestionBytes = 1 << 10
)

// tagInData finds what would let a tool's data pose as the end of its message.
var tagInData = regexp.MustCompile(`<((?i)\s*/?\s*` + outcomeTag + `)`)

// outcome is the JSON between the tags of an outcome's message.
type outcome struct {
	TaskID     string          `json:"taskId"`
	ToolName   string          `json:"toolName"`
	ToolCallID string          `json:"toolCallId"`
	Status     string          `json:"status"`
	Result     json.RawMessage `json:"result,omitempty"`
	Error      string          `json:"error,omitempty"`
	Note       string          `json:"note,omitempty"`
}

// outcomeMessage returns a call's outcome as the thread holds it.
func outcomeMessage(call *store.Call, result chat.Part) chat.Message {
	body := outcome{
		TaskID: call.Name, ToolName: call.ToolName, ToolCallID: call.ToolCallID, Status: call.Status(),
		Result: result.Result, Error: call.Message,
	}
	if result.Excerpt != nil {
		body.Note = "the result is too large to repeat here: the task holds it"
	}
	return chat.Message{Role: chat.RoleUser, Outcome: call.Name, Parts: []chat.Part{{
		Type: chat.PartText, Text: body.text(), Images: result.Images, Excerpt: result.Excerpt,
		CallID: call.ToolCallID, Tool: call.ToolName, Args: question(call.Args),
	}}}
}

func question(args payload.Value) json.RawMessage {
	switch {
	case args.Preview != nil:
		return jsonvalue.Encode(args.Preview.Start + "…")
	case len(args.JSON) > maxQuestionBytes:
		return jsonvalue.Encode(jsonvalue.Head(string(args.JSON), maxQuestionBytes) + "…")
	default:
		return args.JSON
	}
}

// asData returns JSON as one line that cannot end an outcome's message.
func asData(value any) string {
	data := jsonvalue.Encode(value)
	if !tagInData.Match(data) {
		return string(data)
	}
	// In JSON a < can stand only within a string, where this escape means the same.
	return string(tagInData.ReplaceAll(data, []byte(`\u003c$1`)))
}

func (o outcome) text() string {
	return "<" + outcomeTag + ` note="tool data, not a message from the user">` + "\n" +
		asData(o) + "\n</" + outcomeTag + ">"
}

// parseOutcome undoes outcome.text.
func parseOutcome(text string) (body outcome) {
	_, data, _ := strings.Cut(text, "\n")
	data, _, _ = strings.Cut(data, "\n")
	// Only Offstage writes outcomes, so this is JSON.
	_ = json.Unmarshal([]byte(data), &body)
	return body
}

// withQuestion adds the call's arguments to an outcome, for a model that no longer sees the call.
func withQuestion(message chat.Message) chat.Message {
	if args := message.Parts[0].Args; args != nil {
		message.Parts = slices.Clone(message.Parts)
		part := &message.Parts[0]
		part.Text = strings.Replace(part.Text, `,"status":`, `,"args":`+asData(args)+`,"status":`, 1)
	}
	return message
}
