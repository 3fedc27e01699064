package schema

import (
	"regexp"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// matchTimeout bounds a pattern that backtracks. A value that takes longer does not match.
const matchTimeout = 250 * time.Millisecond

// compilePattern prefers Go's engine, which runs in linear time but has no lookarounds or backreferences.
// Those are read as JavaScript reads them, which JSON Schema prescribes, or else as Python and .NET do.
func compilePattern(source string) (jsonschema.Regexp, error) {
	if linear, err := regexp.Compile(source); err == nil {
		return linear, nil
	}
	options := regexp2.RegexOptions(regexp2.ECMAScript | regexp2.Unicode)
	if notJavaScript.MatchString(source) {
		options = regexp2.RE2
	}
	compiled, err := regexp2.Compile(source, options)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = matchTimeout
	return backtracking{compiled}, nil
}

var notJavaScript = regexp.MustCompile(`\\[AZz]|\(\?P<`)

type backtracking struct{ *regexp2.Regexp }

func (b backtracking) MatchString(text string) bool {
	matches, err := b.Regexp.MatchString(text)
	return matches && err == nil
}
