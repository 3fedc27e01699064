package http

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

// FuzzReply checks that whatever a tool sends becomes an error, or JSON that fits on one line of a stream.
func FuzzReply(f *testing.F) {
	f.Add("text/event-stream", []byte("event: output\ndata: {\ndata: }\n\nevent: result\ndata: done\n\n"))
	f.Add("application/json; charset=utf-16", []byte("{\x00}\x00"))
	f.Add("text/plain", []byte("caf\xe9\r\n"))
	target, err := endpoint.New("http://tool.invalid", nil, nil, "")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, contentType string, body []byte) {
		check := func(value json.RawMessage) {
			if !json.Valid(value) || !utf8.Valid(value) || bytes.ContainsAny(value, "\r\n") {
				t.Fatalf("%q became %q", body, value)
			}
		}
		response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(bytes.NewReader(body))}
		if outcome, err := readReply(t.Context(), target, response, check); err == nil {
			check(outcome.Value)
		}
	})
}
