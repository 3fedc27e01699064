// Package jsonvalue turns bytes and text into the compact JSON that Offstage stores and streams.
package jsonvalue

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Encode returns v as compact JSON with <, > and & left as they are. It is for
// values that cannot fail to encode, and panics on any other.
func Encode[T any](v T) json.RawMessage {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(fmt.Sprintf("encoding %T: %v", v, err))
	}
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// Parse returns data as compact JSON in valid UTF-8. That may be data itself.
func Parse(data []byte) (json.RawMessage, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\ufffd"))
	}
	if err := CheckDepth(data); err != nil {
		return nil, err
	}
	if len(data) >= spliceBytes && isCompact(data) && json.Valid(data) {
		return data, nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return nil, err
	}
	return compact.Bytes(), nil
}

// MaxDepth bounds the nesting of a value, far below where decoders give up on a record that holds it.
const MaxDepth = 500

// ErrTooDeep is returned for a value that is nested deeper than MaxDepth.
var ErrTooDeep = fmt.Errorf("it is nested more than %d levels deep", MaxDepth)

// CheckDepth returns ErrTooDeep, or nil.
func CheckDepth(data []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			if depth++; depth > MaxDepth {
				return ErrTooDeep
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return nil
}

// OrText returns data as JSON if that is what it is, and otherwise as a JSON string.
func OrText(data []byte) json.RawMessage {
	if value, err := Parse(data); err == nil {
		return value
	}
	return Encode(string(data))
}

// Text returns the text of a JSON string, and any other value as JSON.
func Text(value json.RawMessage) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// Head returns at most limit bytes from the start of text, never splitting a character.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return strings.Clone(text[:limit])
}

// Shorten cuts text that is over limit bytes, and says that it did.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… (cut from %d bytes)", Head(text, limit), len(text))
}
