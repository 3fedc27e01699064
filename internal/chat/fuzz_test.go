package chat_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzExcerptOfJSON cuts the JSON of a text at every place near its ends.
func FuzzExcerptOfJSON(f *testing.F) {
	const shortest, longest = 24, 64
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		if !utf8.Valid(input) || len(input) == 0 {
			return false
		}
		text := strings.Repeat(string(input), longest/len(input)+1)
		value := jsonvalue.Encode(text)
		for size := shortest; size <= longest; size++ {
			excerpt := chat.ExcerptOfJSON(value[:size], value[len(value)-size:], len(value))
			if !strings.HasPrefix(text, excerpt.Head) || !strings.HasSuffix(text, excerpt.Tail) {
				t.Fatalf("%d bytes at each end of %s give %q and %q", size, value, excerpt.Head, excerpt.Tail)
			}
		}
		return true
	}, "plain text", "a\n\"b\"\\n\t", "é語😀", "\x01\u2028", `\`, `\u0041`)
}
