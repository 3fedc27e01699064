package shim

import (
	"slices"
	"strings"
	"testing"

	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzOutput checks that a command's output becomes one bounded line for each of its own, with no secret in it.
func FuzzOutput(f *testing.F) {
	const secret = "open-sesame"
	f.Setenv("FUZZ_SECRET", secret)
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		// A tilde stands for a run that ends near the cut of a long line.
		printed := strings.Replace(string(input), "~", strings.Repeat("x", maxLineBytes-len(secret)), 2)
		o := newOutput([]string{"FUZZ_SECRET"})
		o.scan("stderr", strings.NewReader(printed))
		want := slices.Collect(strings.Lines(printed))
		if o.full {
			return false
		}
		if len(o.backlog) != len(want) {
			t.Fatalf("%d lines became %d", len(want), len(o.backlog))
		}
		masked := false
		for i, line := range o.backlog {
			whole := strings.ReplaceAll(want[i], secret, strings.Repeat("*", len(secret)))
			text := strings.TrimSuffix(line.Text, "…")
			if len(text) > maxLineBytes || !strings.HasPrefix(whole, text) {
				t.Fatalf("line %d of %q became %q", i, input, line.Text)
			}
			masked = masked || strings.Contains(text, "***")
		}
		return masked
	}, "one\r\nthe key is "+secret+"\n\nlast", "~12345"+secret+" and more\nnext\n")
}
