// Package retry says how long to wait before another try.
package retry

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// Backoff returns the delay that follows a number of earlier delays. It doubles from first, and stops at longest.
func Backoff(first, longest time.Duration, earlier int) time.Duration {
	if first > longest>>earlier {
		return longest
	}
	return first << earlier
}

// After returns how long a response asks its client to wait, or 0. It reads Retry-After as seconds or as a date,
// and prefers the Retry-After-Ms that providers of models send.
func After(header http.Header) time.Duration {
	if wait, ok := parse(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait
	}
	value := header.Get("Retry-After")
	if wait, ok := parse(value, time.Second); ok {
		return wait
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

func parse(value string, unit time.Duration) (time.Duration, bool) {
	count, err := strconv.ParseFloat(value, 64)
	// NaN fails both comparisons.
	inRange := count >= 0 && count <= math.MaxUint32
	if err != nil || !inRange {
		return 0, false
	}
	return time.Duration(count * float64(unit)), true
}
