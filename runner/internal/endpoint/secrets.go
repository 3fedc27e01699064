package endpoint

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// A value that only might be a secret is left alone below this length, or ?v=1 would blot out every 1.
const minGuessedSecret = 8

var credentialName = regexp.MustCompile(`(?i)auth|cookie|key|pass|secret|sig|token`)

// secrets returns all that a server was sent and might quote, and that is or may be a credential.
func (e *Endpoint) secrets() []string {
	var secrets []string
	if e.source != nil {
		secrets = e.source.secrets()
	}
	for name, values := range e.header {
		if e.isPublic(name) {
			continue
		}
		for _, value := range values {
			secrets = append(secrets, value)
			// A server tends to quote the token without "Bearer", or one cookie of several.
			for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" ;,=", r) }) {
				if len(part) >= minGuessedSecret {
					secrets = append(secrets, part)
				}
			}
		}
	}

	if user := e.url.User; user != nil {
		password, _ := user.Password()
		secrets = append(secrets, user.String(), password,
			base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
		if len(user.Username()) >= minGuessedSecret {
			secrets = append(secrets, user.Username())
		}
	}

	if e.url.RawQuery != "" {
		secrets = append(secrets, "?"+e.url.RawQuery)
	}
	for name, values := range e.url.Query() {
		for _, value := range values {
			if len(value) >= minGuessedSecret || credentialName.MatchString(name) {
				secrets = append(secrets, value)
			}
		}
	}
	return secrets
}

// isPublic says whether a header is written out in the spec, under a name that suggests no credential.
func (e *Endpoint) isPublic(name string) bool {
	inPlace := func(h v1alpha1.Header) bool { return strings.EqualFold(h.Name, name) && h.ValueFrom == nil }
	fromSecret := func(h v1alpha1.Header) bool { return strings.EqualFold(h.Name, name) && h.ValueFrom != nil }
	return slices.ContainsFunc(e.declared, inPlace) && !slices.ContainsFunc(e.declared, fromSecret) &&
		!credentialName.MatchString(name)
}
