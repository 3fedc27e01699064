package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/offstage-dev/offstage/runner/internal/endpoint"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzEventFilter checks that filtering a stream of events a second time changes none of their data.
func FuzzEventFilter(f *testing.F) {
	filter := func(t testing.TB, stream []byte) (passed []byte, messages []string) {
		passed, err := io.ReadAll(&eventFilter{
			lines: bufio.NewScanner(bytes.NewReader(stream)), tooLarge: func() {},
			take: func(data []byte) bool {
				messages = append(messages, string(data))
				return false
			},
		})
		if err != nil && !errors.Is(err, bufio.ErrTooLong) {
			t.Fatal(err)
		}
		return passed, messages
	}
	fuzz.Parser(f, func(t testing.TB, stream []byte) bool {
		passed, messages := filter(t, stream)
		if _, again := filter(t, passed); !slices.Equal(messages, again) {
			t.Fatalf("%q has the messages %q, but the SDK would get %q", stream, messages, again)
		}
		return len(messages) > 0
	}, "id: 1\r\nevent: message\r\ndata: {\r\ndata: }\r\n\r\nevent: other\ndata: 2\n\n: ping\n\ndata: 3")
}

// FuzzAnswer checks that resume data is refused or becomes an answer that can be sent. The input is the server's
// form, a line break and the data.
func FuzzAnswer(f *testing.F) {
	const form = `{"type":"object","required":["zip"],"properties":{"zip":{"type":"string"},"n":{"default":1}}}` + "\n"
	// A validator with no guard against cycles would overflow the stack.
	f.Add([]byte(`{"$ref":"#"}` + "\ntrue"))
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		schema, data, _ := bytes.Cut(input, []byte("\n"))
		var q question
		if json.Unmarshal(schema, &q.Schema) != nil || !json.Valid(data) {
			return false
		}
		result, err := q.interpret(data)
		if err != nil {
			return false
		}
		if _, err := json.Marshal(result); err != nil || !isAction(result.Action) {
			t.Fatalf("%q gave %+v", input, result)
		}
		return true
	}, form+`{"zip":1234}`, form+`{"action":"decline"}`, `{"properties":{"ok":{"type":"boolean"}}}`+"\ntrue")
}

// FuzzTaskResult checks that whatever a server gives as a task's result becomes an error, or JSON.
func FuzzTaskResult(f *testing.F) {
	target, err := endpoint.New("http://tool.invalid", nil, nil, "")
	if err != nil {
		f.Fatal(err)
	}
	finished := &task{taskAddress: taskAddress{Protocol: statelessProtocol}, target: target}
	f.Add([]byte(`{"inputRequests":{"a":null}}`))
	f.Add([]byte(`{"content":[null]}`))
	fuzz.Parser(f, func(t testing.TB, result []byte) bool {
		outcome, err := finished.finish(t.Context(), &taskState{Status: "completed", Result: result})
		if err != nil {
			return false
		}
		if !json.Valid(outcome.Value) || (outcome.Shown != nil && !json.Valid(outcome.Shown)) {
			t.Fatalf("%s gave %s, shown as %s", result, outcome.Value, outcome.Shown)
		}
		return true
	},
		`{"content":[{"type":"text","text":"{\"n\":1}"},{"type":"text","text":"b"}],"structuredContent":{"n":1}}`,
		`{"content":[{"type":"image","mimeType":"image/png","data":"AAAA"},`+
			`{"type":"resource","resource":{"uri":"a:b","text":"t"}}]}`)
}
