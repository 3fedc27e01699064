package ledger

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzVerdict checks that nothing approves a call unless it says true.
func FuzzVerdict(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, data []byte) bool {
		if !json.Valid(data) {
			return false
		}
		v, err := parseVerdict(data)
		if err == nil && *v.Approved && !strings.Contains(string(data), "true") {
			t.Fatalf("%q approves a call", data)
		}
		return err == nil
	}, `true`, `false`, `{"approved": false, "reason": "too dear"}`)
}

// FuzzResumeKey checks that only a resume annotation names a suspension, and never one before the first.
func FuzzResumeKey(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, key []byte) bool {
		number, ok := parseResumeKey(string(key))
		if ok && (number < 1 || !strings.HasPrefix(string(key), v1alpha1.AnnotationResume)) {
			t.Fatalf("%q names suspension %d", key, number)
		}
		return ok
	}, v1alpha1.AnnotationResume, v1alpha1.AnnotationResume+".12")
}
