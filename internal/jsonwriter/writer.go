// Package jsonwriter appends JSON by hand, for the encoders that every reader of a stream pays for.
package jsonwriter

import (
	"encoding/json"
	"strconv"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// Writer appends to Data the bytes that jsonvalue.Encode would give. A method with a name writes one member of the
// open object, and that name must need no escapes.
type Writer struct{ Data []byte }

// Raw appends text as it is.
func (w *Writer) Raw(text string) *Writer {
	w.Data = append(w.Data, text...)
	return w
}

// Open begins an object.
func (w *Writer) Open() *Writer { return w.Raw("{") }

// Close ends an object.
func (w *Writer) Close() *Writer { return w.Raw("}") }

// Quote appends a string.
func (w *Writer) Quote(text string) *Writer {
	w.Data = jsonvalue.AppendString(w.Data, text)
	return w
}

// Key begins a member, whose value must follow.
func (w *Writer) Key(name string) *Writer {
	if w.Data[len(w.Data)-1] != '{' {
		w.Raw(",")
	}
	return w.Raw(`"`).Raw(name).Raw(`":`)
}

// Literal writes a member whose value is compact JSON, or the start of that.
func (w *Writer) Literal(name, value string) *Writer { return w.Key(name).Raw(value) }

// Text writes a string.
func (w *Writer) Text(name, text string) *Writer { return w.Key(name).Quote(text) }

// OptionalText is Text that writes nothing for an empty string.
func (w *Writer) OptionalText(name, text string) *Writer {
	if text == "" {
		return w
	}
	return w.Text(name, text)
}

// Flag writes true or false.
func (w *Writer) Flag(name string, value bool) *Writer {
	return w.Literal(name, strconv.FormatBool(value))
}

// Number writes a whole number.
func (w *Writer) Number(name string, number int64) *Writer {
	w.Key(name)
	w.Data = strconv.AppendInt(w.Data, number, 10)
	return w
}

// OptionalNumber is Number that writes nothing for 0.
func (w *Writer) OptionalNumber(name string, number int64) *Writer {
	if number == 0 {
		return w
	}
	return w.Number(name, number)
}

// Value writes any JSON, and null for none.
func (w *Writer) Value(name string, value json.RawMessage) *Writer {
	if len(value) == 0 {
		return w.Literal(name, "null")
	}
	w.Key(name)
	w.Data = jsonvalue.AppendCompact(w.Data, value)
	return w
}
