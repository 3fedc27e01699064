package gateway

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzCompletionRequest checks that a request is either refused as the client's fault, or gives a conversation that
// a model can answer and that holds no instructions.
func FuzzCompletionRequest(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, body []byte) bool {
		checkCompletionRequest(t, body, "chat")
		return checkCompletionRequest(t, body, "")
	},
		`{"model":"a","stop":"x","messages":[{"role":"developer","content":"d"},{"role":"user","content":"u"}]}`,
		`{"model":"a","messages":[{"role":"assistant","refusal":"no"},{"role":"user","content":[`+
			`{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}},`+
			`{"type":"file","file":{"file_data":"AAAA"}}]}],"response_format":{"type":"json_object"}}`,
	)
}

func checkCompletionRequest(t testing.TB, body []byte, thread string) (accepted bool) {
	compact, err := jsonvalue.Parse(body)
	if err != nil {
		return false
	}
	request, err := readCompletionRequest(field{Result: gjson.ParseBytes(compact)}, http.Header{threadHeader: {thread}})
	if err != nil {
		if status := asProblem(err).status; status != http.StatusBadRequest {
			t.Fatalf("%v gave the status %d", err, status)
		}
		return false
	}
	messages, _ := request.run.Messages()
	for i, message := range messages {
		mayBeAssistant := thread == "" && i < len(messages)-1
		allowed := message.Role == chat.RoleUser || message.Role == chat.RoleAssistant && mayBeAssistant
		if !allowed || len(message.Parts) == 0 {
			t.Fatalf("message %d is %+v", i, message)
		}
	}
	return true
}
