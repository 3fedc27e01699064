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
	w := writer{data: slices.Grow(chunks[0][:len(chunks[0])-len("}}")], 64+2*(len(user)+len(t.replies)))}
	w.key("messages").open()
	w.items("all", user, t.replies)
	w.items("user", user)
	w.items("nonUser", t.replies)
	w.data = append(w.data, "}}}"...)
	chunks[0] = w.data
	return chunks
}

// items writes a list from runs of items, each of which begins with a comma.
func (w *writer) items(name string, runs ...[]byte) {
	w.literal(name, "[")
	for _, run := range runs {
		if len(run) > 0 && w.data[len(w.data)-1] == '[' {
			run = run[1:]
		}
		w.data = append(w.data, run...)
	}
	w.data = append(w.data, ']')
}

// item begins an object at the end of a run of items.
func item(run []byte, key, value string) writer {
	w := writer{data: append(run, ",{"...)}
	w.text(key, value)
	return w
}

func appendMessage(run []byte, role chat.Role, parts []byte) []byte {
	if len(parts) == 0 {
		return run
	}
	w := item(run, "role", string(role))
	w.items("content", parts)
	return append(w.data, '}')
}

func appendText(parts []byte, text payload.Value) []byte {
	if text.Size() <= len(`""`) {
		return parts
	}
	w := item(parts, "type", "text")
	w.value("text", text)
	return append(w.data, '}')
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
	w.key("output").open()
	if e.Error != nil {
		w.text("type", "error-text")
		w.text("value", e.Error.Message)
	} else {
		w.text("type", "json")
		w.value("value", orPreview(e.Value))
	}
	w.close()
	w.close()
	t.results = w.data
}

func (t *Turn) addStep(e *event.Event) {
	parts := appendText(nil, e.Value)
	for i := range e.Finish.Calls {
		call := &e.Finish.Calls[i]
		w := item(parts, "type", "tool-call")
		w.callNames(call)
		w.value("input", orPreview(call.Args))
		w.close()
		parts = w.data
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
