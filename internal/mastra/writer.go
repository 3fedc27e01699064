package mastra

import (
	"time"

	"github.com/offstage-dev/offstage/internal/jsonwriter"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/wire"
)

// writer appends Mastra's shapes. A method with a name writes one member of the open object.
type writer struct{ jsonwriter.Writer }

func newWriter(data []byte) writer { return writer{jsonwriter.Writer{Data: data}} }

// time writes Unix milliseconds as a wire.Time, and nothing for 0.
func (w *writer) time(name string, at int64) {
	if at != 0 {
		w.Key(name)
		w.Data = wire.Time{Time: time.UnixMilli(at)}.AppendJSON(w.Data)
	}
}

func (w *writer) list(name string, length int, item func(index int)) {
	w.Literal(name, "[")
	for i := range length {
		if i > 0 {
			w.Data = append(w.Data, ',')
		}
		item(i)
	}
	w.Data = append(w.Data, ']')
}

// value writes nothing for a zero Value.
func (w *writer) value(name string, value payload.Value) {
	if raw := value.Embed(); len(raw) > 0 {
		w.Value(name, raw)
	}
}
