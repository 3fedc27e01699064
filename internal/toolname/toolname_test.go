package toolname_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/offstage-dev/offstage/internal/toolname"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzNames checks that any text becomes a name of each form, and that a name of that form stays as it is.
func FuzzNames(f *testing.F) {
	legal := regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	plain := regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,63}$`)
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		name := string(input)
		for form, made := range map[*regexp.Regexp]string{legal: toolname.Legal(name), plain: toolname.Plain(name)} {
			if !form.MatchString(made) || !form.MatchString(toolname.Distinct(made, name)) {
				t.Fatalf("%q became %q, which does not match %s", name, made, form)
			}
			if form.MatchString(name) && made != name {
				t.Fatalf("%q matches %s, but became %q", name, form, made)
			}
		}
		return true
	}, "", "get_order", "-1", "_é/x", strings.Repeat("9", 70))
}
