package retry_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/offstage-dev/offstage/internal/retry"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzAfter checks that no Retry-After gives a negative wait.
func FuzzAfter(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, value []byte) bool {
		wait := retry.After(http.Header{"Retry-After": {string(value)}})
		if wait < 0 {
			t.Fatalf("%q gave %s", value, wait)
		}
		return wait > 0
	}, "7", "0.2", "4e9", "Fri, 01 Jan 2100 00:00:00 GMT")
}

func TestBackoff(t *testing.T) {
	for earlier, want := range map[int]time.Duration{0: 3, 1: 6, 2: 12, 3: 20, 62: 20, 5000: 20} {
		if got := retry.Backoff(3, 20, earlier); got != want {
			t.Errorf("after %d delays: got %d, want %d", earlier, got, want)
		}
	}
}
