package model

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"
)

type deaf struct{}

func (deaf) Begin()      {}
func (deaf) Delta(Delta) {}

// FuzzStreams checks that any reply which a protocol accepts can be stored, and its calls told apart.
func FuzzStreams(f *testing.F) {
	for _, seed := range []string{
		`data: {"choices":[{"delta":{"content":"a","tool_calls":[{"index":0,"id":"c","function":{"name":"t","arguments":"{}"}}]},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n",
		`data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"c","name":"t"}}` + "\n\n" +
			`data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{}"}}` + "\n\n" +
			`data: {"type":"message_delta","delta":{"stop_reason":"tool_use"}}` + "\n\n" + `data: {"type":"message_stop"}` + "\n\n",
		`data: {"candidates":[{"content":{"parts":[{"functionCall":{"name":"t","args":{}},"thoughtSignature":"s"}]},"finishReason":"STOP"}]}` + "\n\n",
		`data: {"type":"response.output_item.done","output_index":0,"item":{"type":"function_call","call_id":"c","name":"t","arguments":"{}"}}` + "\n\n" +
			`data: {"type":"response.completed","response":{"status":"completed"}}` + "\n\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		for _, read := range []func(io.Reader, *draft) error{readCompletions, readAnthropic, readGemini, readResponses, readBedrock} {
			d := newDraft("provider/model", nil, deaf{})
			if read(bytes.NewReader(stream), d) != nil {
				continue
			}
			reply, err := d.reply()
			if err != nil {
				continue
			}
			if _, err := json.Marshal(reply.Message); err != nil {
				t.Fatal(err)
			}
			seen := map[string]bool{"": true}
			for _, call := range reply.Message.Calls() {
				if seen[call.CallID] || !bytes.HasPrefix(call.Args, []byte("{")) {
					t.Fatalf("the call %+v cannot be run or answered", call)
				}
				seen[call.CallID] = true
			}
		}
	})
}
