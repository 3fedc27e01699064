package payload

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"strconv"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// placeholderStart is random and never leaves the process, so that no user's data can pose as a placeholder.
var placeholderStart = []byte(`"` + rand.Text() + ":")

// Embed returns what to put into a document for the value: the JSON itself, or for a large value a JSON string
// that holds its place. A document with such values must go through Expand on its way out.
func (v Value) Embed() json.RawMessage {
	if v.Payload == 0 {
		return v.JSON
	}
	return append(strconv.AppendInt(bytes.Clone(placeholderStart), v.Payload, 10), '"')
}

// EmbedText is Embed for a value that is a JSON string, in a field that is a Go string.
func (v Value) EmbedText() string { return jsonvalue.Text(v.Embed()) }

// Source reads large values.
type Source interface {
	// Stream passes a value to write in pieces of a bounded size.
	Stream(value Value, write func([]byte) error) error
}

// Expand writes a document with each placeholder replaced by its value, and never holds a large value whole.
func Expand(document []byte, source Source, write func([]byte) error) error {
	for {
		before, after, found := bytes.Cut(document, placeholderStart)
		if err := write(before); err != nil || !found {
			return err
		}
		var digits []byte
		digits, document, _ = bytes.Cut(after, []byte(`"`))
		id, err := strconv.ParseInt(string(digits), 10, 64)
		if err != nil {
			return err
		}
		if err := source.Stream(Value{Payload: id}, write); err != nil {
			return err
		}
	}
}
