package jsonvalue

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// spliceBytes is the size from which a string is kept from the encoder, and that of the pieces it is written in.
	spliceBytes = 64 << 10
	// markerDigits makes a marker 32 characters long, and so whole base64.
	markerDigits = 6
)

// markerStart is random and never leaves the process, so that no user's data can pose as a marker.
var markerStart = rand.Text()[:26]

// Splicer keeps large strings out of an encoder, which would hold several copies of each. A marker takes a string's
// place, alone or within another string, and Splice puts the strings into the encoded document.
type Splicer struct {
	held []func(to []byte) []byte
	size int
}

func (s *Splicer) hold(size int, write func(to []byte) []byte) string {
	s.held, s.size = append(s.held, write), s.size+size
	return fmt.Sprintf("%s%0*d", markerStart, markerDigits, len(s.held)-1)
}

// Text returns what to encode in place of text.
func (s *Splicer) Text(text string) string {
	if len(text) < spliceBytes || strings.TrimSpace(text) == "" {
		return text
	}
	size := len(text)
	for _, escaped := range []string{`"`, `\`, "\n", "\r", "\t"} {
		size += strings.Count(text, escaped)
	}
	return s.hold(size, func(to []byte) []byte { return appendEscaped(to, text) })
}

// JSON returns what to encode in place of a value. Only a string is replaced.
func (s *Splicer) JSON(value json.RawMessage) json.RawMessage {
	if len(value) < spliceBytes || value[0] != '"' || value[len(value)-1] != '"' {
		return value
	}
	return Encode(s.hold(len(value), func(to []byte) []byte { return append(to, value[1:len(value)-1]...) }))
}

// Bytes returns what to encode as standard base64 in place of data.
func (s *Splicer) Bytes(data []byte) []byte {
	if len(data) < spliceBytes {
		return data
	}
	encoding := base64.StdEncoding
	marker := s.hold(encoding.EncodedLen(len(data)), func(to []byte) []byte { return encoding.AppendEncode(to, data) })
	standIn, _ := encoding.DecodeString(marker)
	return standIn
}

// Splice returns a document with each marker replaced by its string.
func (s *Splicer) Splice(document []byte) []byte {
	if len(s.held) == 0 {
		return document
	}
	whole := make([]byte, 0, len(document)+s.size)
	for {
		before, after, found := bytes.Cut(document, []byte(markerStart))
		whole = append(whole, before...)
		if !found {
			return whole
		}
		number, _ := strconv.Atoi(string(after[:markerDigits]))
		whole, document = s.held[number](whole), after[markerDigits:]
	}
}

// appendEscaped appends text as it stands between the quotes of a JSON string.
func appendEscaped(to []byte, text string) []byte {
	var piece bytes.Buffer
	encoder := json.NewEncoder(&piece)
	encoder.SetEscapeHTML(false)
	for text != "" {
		end := min(spliceBytes, len(text))
		for end < min(spliceBytes+utf8.UTFMax, len(text)) && !utf8.RuneStart(text[end]) {
			end++
		}
		piece.Reset()
		_ = encoder.Encode(text[:end])
		to, text = append(to, piece.Bytes()[1:piece.Len()-len("\"\n")]...), text[end:]
	}
	return to
}

// isCompact reports whether JSON has no space outside its strings.
func isCompact(data []byte) bool {
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c <= ' ' && !quoted:
			return false
		}
	}
	return true
}
