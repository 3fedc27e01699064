package model

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

const (
	maxReplyBytes = 16 << 20
	maxReplyParts = 4096
)

// draft gathers a reply as a protocol decodes it, and tells the Listener.
type draft struct {
	model    string
	listener Listener
	blocks   []*block
	// prose is the text or reasoning that is being written, if any.
	prose   *block
	opening opening
	callIDs map[string]bool
	// realNames holds the tools that the provider knows by another name.
	realNames map[string]string
	// size counts the bytes that were written, and fieldsSize those of provider fields.
	size, fieldsSize int

	finish FinishReason
	usage  v1alpha1.Usage
}

// block is one part of a draft.
type block struct {
	kind chat.PartType
	id   string
	tool string
	// text is prose, or a call's arguments.
	text   []byte
	fields providerFields
	open   bool
	// pieces counts what the provider has sent of it, even if that is held back or went elsewhere.
	pieces int

	// key is what the provider knows a call by.
	key string
	// starts are the places in a call's text where a piece began with a brace.
	starts []int
	// duplicate is set for a call that may repeat another, and mergedInto once it has turned out to.
	duplicate  *duplicate
	mergedInto *block
}

var deltaKinds = map[chat.PartType]struct{ start, more, end DeltaKind }{
	chat.PartText:      {TextStart, TextDelta, TextEnd},
	chat.PartReasoning: {ReasoningStart, ReasoningDelta, ReasoningEnd},
	chat.PartToolCall:  {ArgsStart, ArgsDelta, ArgsEnd},
}

func newDraft(model string, realNames map[string]string, listener Listener) *draft {
	return &draft{model: model, realNames: realNames, listener: listener, callIDs: map[string]bool{}}
}

// current returns the text or reasoning being written, and begins it if need be.
func (d *draft) current(kind chat.PartType) *block {
	if d.prose == nil || d.prose.kind != kind {
		return d.begin(kind)
	}
	return d.prose
}

func (d *draft) begin(kind chat.PartType) *block {
	d.endProse()
	d.prose = &block{kind: kind, id: string(kind) + "-" + strconv.Itoa(len(d.blocks))}
	d.blocks = append(d.blocks, d.prose)
	return d.prose
}

// appendField adds to one of a block's provider fields.
func (d *draft) appendField(field *string, more string) {
	*field += more
	d.fieldsSize += len(more)
}

// progress grows whenever the reply does.
func (d *draft) progress() int { return d.size + len(d.blocks) }

func (d *draft) say(kind chat.PartType, text string) {
	if text != "" {
		d.write(d.current(kind), text)
	}
}

func (d *draft) endProse() {
	d.endOpening()
	d.end(d.prose)
	d.prose = nil
}

// call begins a tool call, under a new id if the provider's is missing or taken.
func (d *draft) call(id, tool string) *block {
	tool = cmp.Or(d.realNames[tool], tool)
	if d.callIDs[id] {
		return d.hold(id, duplicate{tool: tool})
	}
	d.endProse()
	call := &block{kind: chat.PartToolCall, id: id, key: id}
	if id == "" {
		call.id = "call_" + rand.Text()
	}
	d.callIDs[call.id] = true
	d.blocks = append(d.blocks, call)
	d.name(call, tool)
	return call
}

// name announces a call once its tool is known, which may be after some of its arguments.
func (d *draft) name(call *block, tool string) {
	if call.tool != "" || tool == "" {
		return
	}
	tool = cmp.Or(d.realNames[tool], tool)
	if call.duplicate != nil {
		call.duplicate.tool = tool
		return
	}
	call.tool, call.open = tool, true
	d.listener.Delta(Delta{Kind: ArgsStart, ID: call.id, Tool: tool})
	if len(call.text) > 0 {
		d.listener.Delta(Delta{Kind: ArgsDelta, ID: call.id, Tool: tool, Text: string(call.text)})
	}
}

func (d *draft) write(b *block, text string) {
	if text == "" {
		return
	}
	d.size += len(text)
	b.pieces++
	if b.kind == chat.PartText && !d.opening.over {
		d.writeOpening(b, text)
	} else {
		d.emit(b, text)
	}
}

func (d *draft) emit(b *block, text string) {
	if text == "" {
		return
	}
	if b.kind == chat.PartToolCall && startsObject(text) {
		b.starts = append(b.starts, len(b.text))
	}
	b.text = append(b.text, text...)
	kinds := deltaKinds[b.kind]
	if !b.open {
		if b.kind == chat.PartToolCall {
			return
		}
		b.open = true
		d.listener.Delta(Delta{Kind: kinds.start, ID: b.id})
	}
	d.listener.Delta(Delta{Kind: kinds.more, ID: b.id, Tool: b.tool, Text: text})
}

func (d *draft) end(b *block) {
	if b != nil && b.open {
		b.open = false
		d.listener.Delta(Delta{Kind: deltaKinds[b.kind].end, ID: b.id})
	}
}

// checkSize fails a reply that is over a limit, since some models never stop.
func (d *draft) checkSize() error {
	switch {
	case d.size+d.fieldsSize > maxReplyBytes:
		return tooLarge()
	case len(d.blocks) > maxReplyParts:
		return &failure{message: fmt.Sprintf("the model's reply is over the limit of %d parts", maxReplyParts)}
	}
	return nil
}

// reply closes a draft whose stream ended properly.
//
// Invariant: every block that the Listener saw start has ended, and each call has an id of its own and an object
// for its arguments.
func (d *draft) reply() (*Reply, error) {
	if err := d.checkSize(); err != nil {
		return nil, err
	}
	d.endOpening()
	d.mergeDuplicates()
	reply := &Reply{Message: chat.Message{Role: chat.RoleAssistant}, Finish: d.finish, Usage: d.usage}
	reply.Usage.TotalTokens = d.usage.InputTokens + d.usage.OutputTokens
	if d.finish == "" {
		reply.Finish = FinishStop
	}
	for _, b := range d.blocks {
		part := chat.Part{Type: b.kind, Provider: b.fields.encode(d.model)}
		switch {
		case b.kind != chat.PartToolCall:
			part.Text = string(b.text)
			if part.Text == "" && part.Provider == nil {
				continue
			}
		case b.tool == "":
			return nil, transientf("the model made a tool call without a name")
		default:
			part.CallID, part.Tool = b.id, b.tool
			var err error
			if part.Args, err = d.args(b); err != nil {
				if reply.BrokenArgs == nil {
					reply.BrokenArgs = map[string]string{}
				}
				part.Args, reply.BrokenArgs[b.id] = json.RawMessage("{}"), err.Error()
			}
			if reply.Finish == FinishStop {
				reply.Finish = FinishToolCalls
			}
		}
		d.end(b)
		reply.Message.Parts = append(reply.Message.Parts, part)
	}
	// Signatures with nothing to sign are no answer.
	if d.size == 0 && len(d.callIDs) == 0 {
		reply.Message.Parts = nil
	}
	return reply, nil
}

func (d *draft) args(call *block) (json.RawMessage, error) {
	switch {
	case d.finish == FinishContentFilter:
		return nil, errors.New("the provider's content filter stopped the reply")
	case d.finish == FinishLength && !call.whole():
		return nil, errors.New("the reply reached its token limit before the arguments were complete")
	}
	text := call.arguments()
	// Some models encode their arguments twice.
	if bytes.HasPrefix(text, []byte(`"`)) {
		text = []byte(strings.TrimSpace(jsonvalue.Text(text)))
	}
	if len(text) == 0 || string(text) == "null" {
		return json.RawMessage("{}"), nil
	}
	args, err := jsonvalue.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	if args[0] != '{' {
		return nil, errors.New("the arguments are not a JSON object")
	}
	return jsonvalue.ToValidUnicode(args), nil
}

func startsObject(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }
