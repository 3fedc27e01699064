package mastra

import (
	"strconv"
	"time"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/wire"
)

// writer appends JSON, in the bytes that jsonvalue.Encode would give. A method with a name writes one member of
// the open object.
type writer struct{ data []byte }

func (w *writer) open()  { w.data = append(w.data, '{') }
func (w *writer) close() { w.data = append(w.data, '}') }

// key begins a member, whose value must follow.
func (w *writer) key(name string) *writer {
	if w.data[len(w.data)-1] != '{' {
		w.data = append(w.data, ',')
	}
	w.data = append(w.data, '"')
	w.data = append(w.data, name...)
	w.data = append(w.data, `":`...)
	return w
}

func (w *writer) quote(text string) { w.data = jsonvalue.AppendString(w.data, text) }

func (w *writer) text(name, text string) { w.key(name).quote(text) }

func (w *writer) optionalText(name, text string) {
	if text != "" {
		w.text(name, text)
	}
}

func (w *writer) literal(name, value string) {
	w.key(name)
	w.data = append(w.data, value...)
}

func (w *writer) flag(name string, value bool) { w.literal(name, strconv.FormatBool(value)) }

func (w *writer) number(name string, number int64) {
	w.key(name)
	w.data = strconv.AppendInt(w.data, number, 10)
}

func (w *writer) optionalNumber(name string, number int64) {
	if number != 0 {
		w.number(name, number)
	}
}

// time writes Unix milliseconds as a wire.Time, and nothing for 0.
func (w *writer) time(name string, at int64) {
	if at != 0 {
		w.key(name)
		w.data = wire.Time{Time: time.UnixMilli(at)}.AppendJSON(w.data)
	}
}

func (w *writer) list(name string, length int, item func(index int)) {
	w.literal(name, "[")
	for i := range length {
		if i > 0 {
			w.data = append(w.data, ',')
		}
		item(i)
	}
	w.data = append(w.data, ']')
}

// value writes nothing for a zero Value.
func (w *writer) value(name string, value payload.Value) {
	if raw := value.Embed(); len(raw) > 0 {
		w.key(name)
		w.data = jsonvalue.AppendCompact(w.data, raw)
	}
}
