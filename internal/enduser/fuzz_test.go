package enduser_test

import (
	"encoding/json"
	"testing"

	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzSubject checks that the ids and the name of any user can be taken apart again, and are nobody else's.
func FuzzSubject(f *testing.F) {
	const issuer = "https://login.example.test"
	fuzz.Parser(f, func(t testing.TB, subject []byte) bool {
		claims := enduser.Claims{"sub": json.RawMessage(subject)}
		user, err := enduser.New(issuer, claims)
		if err != nil {
			return false
		}
		if from, claim := enduser.SplitResource(user.Name()); from != issuer || claim != user.Subject {
			t.Fatalf("%q came apart as %q and %q", user.Name(), from, claim)
		}
		stored := user.StoredID(user.Subject)
		if user.OwnID(stored) != user.Subject || enduser.PrefixOf(stored)+user.Subject != stored {
			t.Fatalf("the id %q was stored as %q", user.Subject, stored)
		}
		namesake, err := enduser.New(issuer+"/other", claims)
		if err != nil || namesake.StoredID(user.Subject) == stored || namesake.Name() == user.Name() {
			t.Fatalf("%q is the same user with another issuer: %v", subject, err)
		}
		return true
	}, `"ada"`, `1842`, `"oidc:https://other.example.test#bob"`, `"user-0123456789abcdef012345670.chat"`)
}
