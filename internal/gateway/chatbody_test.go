package gateway

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzChatBody checks that a history gives nothing but numbered answers, and the user's words under their own ids.
func FuzzChatBody(f *testing.F) {
	const user = `{"id":"u","role":"user","parts":[{"type":"text","text":"hello"}]}`
	history := func(messages string) string {
		return `{"id":"chat","trigger":"submit-message","messages":[` + messages + `]}`
	}
	fuzz.Parser(f, func(t testing.TB, raw []byte) bool {
		var body chatBody
		compact, err := jsonvalue.Parse(raw)
		if err != nil || (field{Result: gjson.ParseBytes(compact)}).read(body.readers()) != nil {
			return false
		}
		request, err := body.news(&service.RunRequest{})
		if err != nil {
			return false
		}
		for _, answer := range request.Answers {
			if answer.Suspension < 1 {
				t.Fatalf("%+v could answer any question", answer)
			}
		}
		ids := request.Run.Chat.MessageIDs
		if (request.Continues == "") == (len(ids) == 0) {
			t.Fatalf("it continues %q, and has the new messages %q", request.Continues, ids)
		} else if len(ids) == 0 {
			return true
		}
		messages, err := request.Run.Messages()
		for i, message := range messages {
			if message.Role != chat.RoleUser || message.ID != ids[i] || message.ID == "" || len(message.Calls()) > 0 {
				t.Fatalf("it gives %+v", message)
			}
		}
		return err == nil
	},
		history(user),
		history(`{"id":"a","role":"assistant","parts":[`+
			`{"state":"approval-responded","approval":{"id":"t/1","approved":true}}]}`),
		history(`{"id":"a","role":"assistant","parts":[`+
			`{"state":"output-available","toolMetadata":{"taskId":"t","suspension":2}}]},`+user),
	)
}
