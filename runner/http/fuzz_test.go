package http

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/runner/internal/endpoint"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzReply checks that whatever a tool sends becomes an error, or JSON that fits on one line of a stream.
// The input is a Content-Type, a line break and a body.
func FuzzReply(f *testing.F) {
	target, err := endpoint.New("http://tool.invalid", nil, nil, "")
	if err != nil {
		f.Fatal(err)
	}
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		contentType, body, _ := bytes.Cut(input, []byte("\n"))
		check := func(value json.RawMessage) {
			if !json.Valid(value) || !utf8.Valid(value) || bytes.ContainsAny(value, "\r\n") {
				t.Fatalf("%q became %q", body, value)
			}
		}
		response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {string(contentType)}}, Body: io.NopCloser(bytes.NewReader(body))}
		outcome, err := readReply(t.Context(), target, response, check)
		if err == nil {
			check(outcome.Value)
		}
		return err == nil
	},
		"text/event-stream\nevent: output\ndata: {\ndata: }\n\nevent: result\ndata: done\n\n",
		"application/json; charset=utf-16\n\xff\xfe{\x00}\x00",
		"text/plain\ncaf\xe9\r\n")
}
