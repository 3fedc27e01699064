package jsonvalue

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const escapeLength = len(`\u0000`)

// ToValidUnicode returns JSON with U+FFFD in place of broken UTF-8 and of each half of a surrogate pair that stands
// alone. Go reads such JSON, but strict parsers refuse it. JSON that needs no change is not copied.
func ToValidUnicode(data json.RawMessage) json.RawMessage {
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\ufffd"))
	}
	copied := false
	for i := 0; i < len(data); {
		next := bytes.IndexByte(data[i:], '\\')
		if next < 0 {
			break
		}
		i += next
		switch unit := escapedUnit(data[i:]); {
		case !utf16.IsSurrogate(unit):
			i += 2
		case utf16.DecodeRune(unit, escapedUnit(data[i+escapeLength:])) != unicode.ReplacementChar:
			i += 2 * escapeLength
		default:
			if !copied {
				data, copied = bytes.Clone(data), true
			}
			i += copy(data[i:], `\ufffd`)
		}
	}
	return data
}

// escapedUnit returns the value of the \u escape that data starts with, or 0.
func escapedUnit(data []byte) rune {
	if len(data) < escapeLength || data[0] != '\\' || data[1] != 'u' {
		return 0
	}
	unit, _ := strconv.ParseUint(string(data[2:escapeLength]), 16, 16)
	return rune(unit)
}
