// Package redact keeps secrets out of text that others will see. Its callers decide what counts as a secret.
package redact

import (
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// Text puts [redacted] in place of each secret, also where a server has escaped it for JSON, a URL or HTML.
func Text(text string, secrets []string) string {
	var forms []string
	for _, secret := range secrets {
		quoted := string(jsonvalue.Encode(secret))
		inJSON := quoted[1 : len(quoted)-1]
		forms = append(forms,
			secret, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), url.QueryEscape(secret), html.EscapeString(secret))
	}
	return NewReplacer(forms, func(string) string { return "[redacted]" }).Replace(text)
}

// NewReplacer returns a Replacer that puts a mask in place of each secret. The longest secret that matches wins,
// since one may start with another.
func NewReplacer(secrets []string, mask func(secret string) string) *strings.Replacer {
	longestFirst := func(a, b string) int { return len(b) - len(a) }
	var pairs []string
	for _, secret := range slices.SortedFunc(slices.Values(secrets), longestFirst) {
		if secret != "" {
			pairs = append(pairs, secret, mask(secret))
		}
	}
	return strings.NewReplacer(pairs...)
}
