// Package fuzz runs the fuzz targets of parsers, so that none can pass by refusing all of its input.
package fuzz

import "testing"

// Parser fuzzes a parser. check fails the test if the parser misbehaves, and reports whether it accepted the input.
// Every seed must be accepted.
func Parser(f *testing.F, check func(t testing.TB, input []byte) (accepted bool), seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		if !check(f, []byte(seed)) {
			f.Fatalf("the seed %q is no longer accepted", seed)
		}
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) { check(t, input) })
}
