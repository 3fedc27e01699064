package gateway

import (
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzMessages checks that no request puts on a thread what cannot be stored, or a call without its result.
func FuzzMessages(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, body []byte) bool {
		compact, err := jsonvalue.Parse(body)
		if err != nil {
			return false
		}
		messages, err := parseMessages(field{gjson.ParseBytes(compact), "messages"})
		if err != nil {
			return false
		}
		jsonvalue.Encode(messages)
		var open []string
		for _, message := range append(messages, chat.Message{}) {
			if answered := callIDs(message, chat.PartToolResult); !slices.Equal(answered, open) {
				t.Fatalf("the calls %q were answered by %q", open, answered)
			}
			open = callIDs(message, chat.PartToolCall)
		}
		return true
	},
		`"hello"`,
		`[{"role":"user","content":[{"type":"image","image":"data:image/png;base64,AAAA"},{"type":"file","data":{"0":1},"mediaType":"a/b"}]}]`,
		`[{"role":"assistant","content":[{"type":"tool-call","toolCallId":"c","toolName":"t","args":{}}]},`+
			`{"role":"tool","content":[{"type":"tool-result","toolCallId":"c","result":1}]},"next"]`,
		`[{"role":"assistant","parts":[{"type":"tool-t","toolCallId":"c","state":"output-available","input":{},"output":1}]},"next"]`,
	)
}

func callIDs(message chat.Message, kind chat.PartType) (ids []string) {
	for _, part := range message.Parts {
		if part.Type == kind {
			ids = append(ids, part.CallID)
		}
	}
	return ids
}
