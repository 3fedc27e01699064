package mastra

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

// Turn gathers the messages that a turn's finish chunk repeats. Each reader makes them from the events that it
// passes on anyway, so they cost the log and the database nothing.
type Turn struct {
	// id is that of the turn whose start was seen.
	id    string
	input payload.Value
	// replies holds model messages as the items of a list, and results the parts of the one that comes next.
	replies, results []byte
}

// Misses reports whether an event ends a turn whose start was not seen. Its earlier events must then be added first.
func (t *Turn) Misses(e *event.Event) bool { return e.Type == event.TurnFinished && e.Message != t.id }

// Add takes the next event of a stream.
func (t *Turn) Add(e *event.Event) {
	switch e.Type {
	case event.TurnStarted:
		*t = Turn{id: e.Message, input: e.Value}
	case event.CallSucceeded, event.CallFailed:
		t.addResult(e)
	case event.StepFinished:
		t.addStep(e)
	}
}

// Chunks is the package's Chunks for an event that has been added.
func (t *Turn) Chunks(e *event.Event) []json.RawMessage {
	chunks := Chunks(e)
	// A turn from before there were messages has no input.
	if e.Type != event.TurnFinished || t.input.IsZero() {
		return chunks
	}
	user := t.prompts()
	w := newWriter(slices.Grow(chunks[0][:len(chunks[0])-len("}}")], 64+2*(len(user)+len(t.replies))))
	w.Key("messages").Open()
	w.items("all", user, t.replies)
	w.items("user", user)
	w.items("nonUser", t.replies)
	w.Data = append(w.Data, "}}}"...)
	chunks[0] = w.Data
	return chunks
}

// items writes a list from sequences of items, in which each item begins with a comma.
func (w *writer) items(name string, sequences ...[]byte) {
	w.Literal(name, "[")
	for _, sequence := range sequences {
		if len(sequence) > 0 && w.Data[len(w.Data)-1] == '[' {
			sequence = sequence[1:]
		}
		w.Data = append(w.Data, sequence...)
	}
	w.Data = append(w.Data, ']')
}

// item begins an object at the end of a sequence of items.
func item(sequence []byte, key, value string) writer {
	w := newWriter(append(sequence, ",{"...))
	w.Text(key, value)
	return w
}

func appendMessage(sequence []byte, role chat.Role, parts []byte) []byte {
	if len(parts) == 0 {
		return sequence
	}
	w := item(sequence, "role", string(role))
	w.items("content", parts)
	return append(w.Data, '}')
}

func appendText(parts []byte, text payload.Value) []byte {
	if text.Size() <= len(`""`) {
		return parts
	}
	w := item(parts, "type", "text")
	w.value("text", text)
	return append(w.Data, '}')
}

// prompts returns the text of the user's messages.
func (t *Turn) prompts() (messages []byte) {
	for _, message := range gjson.ParseBytes(t.input.JSON).ForEach {
		if message.Get("role").Str != string(chat.RoleUser) {
			continue
		}
		var parts []byte
		for _, part := range message.Get("parts").ForEach {
			parts = appendText(parts, payload.Of(json.RawMessage(part.Get("text").Raw)))
		}
		messages = appendMessage(messages, chat.RoleUser, parts)
	}
	return messages
}

func (t *Turn) addResult(e *event.Event) {
	w := item(t.results, "type", "tool-result")
	w.callNames(e.Call)
	w.Key("output").Open()
	if e.Error != nil {
		w.Text("type", "error-text")
		w.Text("value", e.Error.Message)
	} else {
		w.Text("type", "json")
		w.value("value", orPreview(e.Value))
	}
	w.Close()
	w.Close()
	t.results = w.Data
}

func (t *Turn) addStep(e *event.Event) {
	parts := appendText(nil, e.Value)
	for i := range e.Finish.Calls {
		call := &e.Finish.Calls[i]
		w := item(parts, "type", "tool-call")
		w.callNames(call)
		w.value("input", orPreview(call.Args))
		w.Close()
		parts = w.Data
	}
	t.replies = appendMessage(appendMessage(t.replies, chat.RoleAssistant, parts), chat.RoleTool, t.results)
	t.results = t.results[:0]
}

// orPreview keeps a large value, which the stream has carried once, from being sent twice more.
func orPreview(value payload.Value) payload.Value {
	if value.Preview == nil {
		return value
	}
	return payload.Of(jsonvalue.Encode(value.Preview))
}
