package gateway

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/internal/ledger"
)

// maxIDLength is the bound that the API puts on the ids of runs, threads and resources.
const maxIDLength = 512

// idInto is the reader of an id.
func idInto(target *string) func(field) error {
	return func(f field) error {
		if utf8.RuneCountInString(f.Str) > maxIDLength {
			return f.refuse("must have at most %d characters", maxIDLength)
		}
		if err := into(target)(f); err != nil {
			return err
		}
		return f.checkID(*target)
	}
}

// escapes matches a pair of surrogates, a lone one, or any other escape of a JSON string.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f])|\\.`)

// checkID refuses an id in a body that could be taken for another. Every lone surrogate decodes to U+FFFD.
func (f field) checkID(id string) error {
	if err := ledger.CheckID(id); err != nil {
		return f.refuse("%v", err)
	}
	if !strings.Contains(id, "\ufffd") {
		return nil
	}
	for _, match := range escapes.FindAllStringSubmatch(f.Raw, -1) {
		if match[1] != "" {
			return f.refuse("must not contain a lone surrogate")
		}
	}
	return nil
}
