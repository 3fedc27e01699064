package chat

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// Excerpt is the start and the end of a result's text.
type Excerpt struct {
	Head string `json:"head"`
	Tail string `json:"tail"`
	// Bytes is the size of the whole result as JSON.
	Bytes int `json:"bytes"`
}

// ExcerptOfText returns an Excerpt that is yet to be cut.
func ExcerptOfText(text string, size int) Excerpt {
	return Excerpt{Head: text[:RuneStart(text, len(text)/2)], Tail: text[RuneStart(text, len(text)/2):], Bytes: size}
}

// Within returns the excerpt with at most limit bytes of text.
func (e Excerpt) Within(limit int) Excerpt {
	e.Head = jsonvalue.Head(e.Head, limit/2)
	e.Tail = e.Tail[RuneStart(e.Tail, max(0, len(e.Tail)-limit/2)):]
	return e
}

// RuneStart returns the first place from i on where a character starts.
func RuneStart(text string, i int) int {
	for i < len(text) && !utf8.RuneStart(text[i]) {
		i++
	}
	return i
}

// longestEscape is that of a surrogate pair.
const longestEscape = len(`\ud83d\ude00`)

// withinEscape matches what may be left of escapes at the start of a piece of a JSON string.
var withinEscape = regexp.MustCompile(
	`^(?:\\*(?:u?[[:xdigit:]]{1,4}|[nrt"/]))?(?:\\u[dD][c-fC-F][[:xdigit:]]{2})?`)

// ExcerptOfJSON makes an Excerpt of the first and the last bytes of a JSON value, which may be cut anywhere.
func ExcerptOfJSON(head, tail []byte, size int) Excerpt {
	if !bytes.HasPrefix(head, []byte(`"`)) {
		head, tail = bytes.ToValidUTF8(head, nil), bytes.ToValidUTF8(tail, nil)
		return Excerpt{Head: string(head), Tail: string(tail), Bytes: size}
	}
	e := Excerpt{Bytes: size}
	tail = tail[len(withinEscape.Find(tail)):]
	// Within so many bytes of any place there is one at which the string can be split.
	for cut := range min(longestEscape, len(head), len(tail)) {
		if e.Head == "" {
			_ = json.Unmarshal([]byte(string(head[:len(head)-cut])+`"`), &e.Head)
		}
		if e.Tail == "" {
			_ = json.Unmarshal([]byte(`"`+string(tail[cut:])), &e.Tail)
		}
	}
	// A character that was cut in two has become this one.
	e.Head, e.Tail = strings.TrimRight(e.Head, "\ufffd"), strings.TrimLeft(e.Tail, "\ufffd")
	return e
}
