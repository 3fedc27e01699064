// Package toolname holds the rules for the names by which a model calls tools.
package toolname

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// maxBytes is the longest name that every provider takes.
const maxBytes = 64

var (
	notLegal = regexp.MustCompile(`[^a-zA-Z0-9_-]`)
	notPlain = regexp.MustCompile(`[^a-zA-Z0-9_]`)
)

// Legal returns a name that matches ^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$, which most providers demand.
// A name that matches already stays as it is.
func Legal(name string) string {
	name = notLegal.ReplaceAllString(name, "_")
	if !startsWithLetter(name) && !strings.HasPrefix(name, "_") {
		name = "_" + name
	}
	return jsonvalue.Head(name, maxBytes)
}

// Plain returns a name that matches ^[a-zA-Z][a-zA-Z0-9_]{0,63}$, which the strictest models demand.
// A name that matches already stays as it is.
func Plain(name string) string {
	name = notPlain.ReplaceAllString(name, "_")
	if !startsWithLetter(name) {
		name = "t" + name
	}
	return jsonvalue.Head(name, maxBytes)
}

// Distinct ends a name with a digest of what sets its tool apart from others that want the same name.
func Distinct(name, identity string) string {
	digest := sha256.Sum256([]byte(identity))
	suffix := fmt.Sprintf("_%x", digest[:4])
	return jsonvalue.Head(name, maxBytes-len(suffix)) + suffix
}

func startsWithLetter(ascii string) bool { return ascii != "" && unicode.IsLetter(rune(ascii[0])) }
