package enduser

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	resourceStart = "oidc:"
	prefixStart   = "user-"
	// prefixEnd begins with a digit that has a successor in every collation, so that an index finds a user's ids.
	prefixEnd    = "0."
	prefixDigits = 24
	prefixLength = len(prefixStart) + prefixDigits + len(prefixEnd)

	// MaxIDLength leaves room for the prefix within the API's bound on ids.
	MaxIDLength = 512 - prefixLength
	// maxClaimLength is OpenID Connect's bound on a subject.
	maxClaimLength = 255
)

// Resource returns the stored resource for a claim of an issuer. With no issuer, that is the claim itself.
func Resource(issuer, claim string) string {
	if issuer == "" {
		return claim
	}
	return resourceStart + strings.TrimSuffix(issuer, "/") + "#" + claim
}

// SplitResource undoes Resource.
func SplitResource(resource string) (issuer, claim string) {
	if strings.HasPrefix(resource, resourceStart+"http") {
		if issuer, claim, found := strings.Cut(resource[len(resourceStart):], "#"); found {
			return issuer, claim
		}
	}
	return "", resource
}

// IsResource reports whether a stored resource is an end user's.
func IsResource(resource string) bool {
	issuer, _ := SplitResource(resource)
	return issuer != ""
}

func newPrefix(issuer, subject string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", strings.TrimSuffix(issuer, "/"), subject))
	return prefixStart + hex.EncodeToString(sum[:prefixDigits/2]) + prefixEnd
}

// PrefixOf returns the start that makes a stored id an end user's, or "" if it has none.
func PrefixOf(id string) string {
	if len(id) > prefixLength && strings.HasPrefix(id, prefixStart) && strings.HasSuffix(id[:prefixLength], prefixEnd) {
		return id[:prefixLength]
	}
	return ""
}
