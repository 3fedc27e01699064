// Package terminal puts others' text on a user's screen, safely, and reads what the user types meanwhile.
package terminal

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// controlSequence matches the colours and cursor moves of a tool's log, so that they go whole.
var controlSequence = regexp.MustCompile("\x1b\\[[0-?]*[ -/]*[@-~]")

// Clean returns text with nothing in it that a terminal would obey, but for newlines and tabs.
func Clean(text string) string {
	if strings.Contains(text, "\x1b") {
		text = controlSequence.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		reorders := '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
		if reorders || unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// Line returns clean text as one line of at most that many columns.
func Line(text string, columns int) string {
	var line []rune
	used := 0
	for _, r := range strings.Join(strings.Fields(Clean(text)), " ") {
		used += runeWidth(r)
		if used > columns {
			return string(line[:max(len(line)-1, 0)]) + "…"
		}
		line = append(line, r)
	}
	return string(line)
}

// EscapeJSON returns the same JSON value with every character that cannot be seen written as an escape.
func EscapeJSON(data []byte) []byte {
	var escaped bytes.Buffer
	escaped.Grow(len(data))
	for {
		at := bytes.IndexFunc(data, func(r rune) bool {
			return r >= '\x7f' && (unicode.In(r, unicode.Cc, unicode.Cf) || r == utf8.RuneError)
		})
		if at < 0 {
			escaped.Write(data)
			return escaped.Bytes()
		}
		r, size := utf8.DecodeRune(data[at:])
		escaped.Write(data[:at])
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
		data = data[at+size:]
	}
}

func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// wrapper breaks text into rows, between words where it can.
type wrapper struct {
	// row is the one that is not full yet.
	row  []rune
	used int
}

// add writes the rows that text completes.
func (w *wrapper) add(rows *bytes.Buffer, text string, columns int) {
	for _, r := range strings.ReplaceAll(text, "\t", "    ") {
		switch size := runeWidth(r); {
		case r == '\n', r == ' ' && w.used+size > columns:
			w.cut(rows, len(w.row))
		case w.used+size > columns:
			at := len(w.row)
			for at > 0 && w.row[at-1] != ' ' {
				at--
			}
			if at == 0 {
				at = len(w.row)
			}
			w.cut(rows, at)
			fallthrough
		default:
			w.row, w.used = append(w.row, r), w.used+size
		}
	}
}

func (w *wrapper) cut(rows *bytes.Buffer, at int) {
	rows.WriteString(string(w.row[:at]) + "\n")
	w.row, w.used = append(w.row[:0], w.row[at:]...), 0
	for _, r := range w.row {
		w.used += runeWidth(r)
	}
}
