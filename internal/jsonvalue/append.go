package jsonvalue

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// AppendString appends text as Encode would write it. Most texts cost no allocation.
func AppendString(to []byte, text string) []byte {
	if strings.ContainsFunc(text, needsEscape) {
		return append(to, Encode(text)...)
	}
	return append(append(append(to, '"'), text...), '"')
}

func needsEscape(r rune) bool {
	switch r {
	case '"', '\\', '\u2028', '\u2029', utf8.RuneError:
		return true
	}
	return r < ' '
}

// AppendCompact appends valid JSON on one line, since a line break would end the frame of a stream.
func AppendCompact(to []byte, value json.RawMessage) []byte {
	if value[0] == '"' && value[len(value)-1] == '"' || !bytes.ContainsAny(value, " \t\r\n") {
		return append(to, value...)
	}
	buffer := bytes.NewBuffer(to)
	if err := json.Compact(buffer, value); err != nil {
		panic(fmt.Sprintf("encoding a stored value: %v", err))
	}
	return buffer.Bytes()
}
