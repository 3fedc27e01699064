package aisdk

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// writer appends objects that begin with their type. A method with a name writes one more member.
type writer struct{ data []byte }

func (w *writer) raw(text string) *writer {
	w.data = append(w.data, text...)
	return w
}

// chunk begins a frame, and end ends it.
func (w *writer) chunk(kind string) *writer { return w.raw(`data: {"type":"`).raw(kind).raw(`"`) }

func (w *writer) end() { w.raw("}\n\n") }

func (w *writer) literal(name, value string) *writer {
	return w.raw(`,"`).raw(name).raw(`":`).raw(value)
}

func (w *writer) quote(text string) *writer {
	w.data = jsonvalue.AppendString(w.data, text)
	return w
}

func (w *writer) text(name, text string) *writer { return w.literal(name, "").quote(text) }

func (w *writer) value(name string, value json.RawMessage) *writer {
	if len(value) == 0 {
		return w.literal(name, "null")
	}
	w.data = jsonvalue.AppendCompact(w.literal(name, "").data, value)
	return w
}
