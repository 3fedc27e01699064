package terminal_test

import (
	"regexp"
	"testing"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzText checks that no text keeps a character that a terminal would obey, and that escaping keeps a JSON value.
func FuzzText(f *testing.F) {
	obeyed := regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]`)
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		text := string(input)
		clean, value := terminal.Clean(text), jsonvalue.Encode(text)
		escaped := terminal.EscapeJSON(value)
		if obeyed.MatchString(clean) || obeyed.Match(escaped) || !jsonvalue.Same(value, escaped) {
			t.Fatalf("%q became %q and %s", text, clean, escaped)
		}
		return clean == "red\n"
	}, "\x1b[31mred\x1b[0m\r\n", "\u202er\u009bed\n")
}
