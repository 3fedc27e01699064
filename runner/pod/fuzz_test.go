package pod

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// post sends a body to a handler of the shim's protocol, in a session whose end is stored already.
func post(handler shimHandler, body []byte, output func(json.RawMessage)) (*session, int) {
	pod := &corev1.Pod{}
	s := newSession(&runner.Attempt{Output: output}, pod)
	s.stored = true
	close(s.closed)
	status, _ := handler(httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), s, pod)
	return s, status
}

// FuzzReport checks that a report is refused and changes nothing, or else ends the attempt with an error or JSON.
func FuzzReport(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, body []byte) bool {
		s, status := post(serveReport, body, nil)
		if s.hasReport() != (status == http.StatusOK) {
			t.Fatalf("%q was answered with %d", body, status)
		}
		value := s.outcome.Value
		if s.hasReport() && s.failure == nil && (!json.Valid(value) || !utf8.Valid(value)) {
			t.Fatalf("%q gave the value %q", body, value)
		}
		return s.hasReport()
	}, "{\"ending\":\"Completed\"}\n{\"a\": 1}", "{\"ending\":\"Suspended\"}\ncaf\xe9", "{\"ending\":\"Failed\",\"message\":\"m\"}\n")
}

// FuzzBatch checks that each line of a batch is published as JSON, and that a repeated batch adds nothing.
func FuzzBatch(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, body []byte) bool {
		published := 0
		s, _ := post(serveOutput, body, func(line json.RawMessage) {
			published++
			if !json.Valid(line) {
				t.Fatalf("%q gave the line %q", body, line)
			}
		})
		first := published
		serveOutput(httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), s, nil)
		if published != first {
			t.Fatalf("%q was published twice", body)
		}
		return published > 0
	}, `{"first":3,"lines":[{"stream":"stdout","text":"a"},{"stream":"stderr","text":"\u0000"}]}`)
}
