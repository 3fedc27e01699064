package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"
	"k8s.io/utils/ptr"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// recorder checks the order of deltas, and keeps the text that they spell out.
type recorder struct {
	testing.TB
	open map[string]bool
	text map[DeltaKind]string
}

func newRecorder(t testing.TB) *recorder {
	return &recorder{TB: t, open: map[string]bool{}, text: map[DeltaKind]string{}}
}

func (*recorder) Begin() {}

func (r *recorder) Delta(delta Delta) {
	starts := delta.Kind == TextStart || delta.Kind == ReasoningStart || delta.Kind == ArgsStart
	if starts == r.open[delta.ID] {
		r.Fatalf("%+v is out of order", delta)
	}
	r.open[delta.ID] = delta.Kind != TextEnd && delta.Kind != ReasoningEnd && delta.Kind != ArgsEnd
	r.text[delta.Kind] += delta.Text
}

// checkReply fails unless a reply can be stored, its calls can be told apart, and every block has ended.
func (r *recorder) checkReply(reply *Reply) {
	if _, err := json.Marshal(reply.Message); err != nil {
		r.Fatal(err)
	}
	seen := map[string]bool{"": true}
	for _, call := range reply.Message.Calls() {
		if seen[call.CallID] || call.Tool == "" || !bytes.HasPrefix(call.Args, []byte("{")) {
			r.Fatalf("the call %+v cannot be run or answered", call)
		}
		seen[call.CallID] = true
	}
	for id, open := range r.open {
		if open {
			r.Fatalf("the block %q never ended", id)
		}
	}
}

// readBedrockLines frames lines of the form "type payload" as AWS does. A fuzzer could not get the checksums right.
func readBedrockLines(body io.Reader, d *draft) error {
	var framed bytes.Buffer
	for lines := bufio.NewScanner(body); lines.Scan(); {
		name, payload, _ := strings.Cut(lines.Text(), " ")
		message := eventstream.Message{Payload: []byte(payload)}
		message.Headers.Set(":event-type", eventstream.StringValue(name))
		if err := eventstream.NewEncoder().Encode(&framed, message); err != nil {
			return err
		}
	}
	return readBedrock(&framed, d)
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

// streamSeeds holds, for each protocol, a reply that says "a" and calls t with {"n":1}.
var streamSeeds = []struct {
	read   func(io.Reader, *draft) error
	stream string
}{
	{readCompletions, sse(
		`{"choices":[{"delta":{"reasoning":"r","content":"a"}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"t","arguments":"{\"n\""}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"t","arguments":"{\"n\":1}"}}]}}]}`,
		`{"choices":[{"delta":{},"finish_reason":"stop"}]}`, `[DONE]`)},
	{readAnthropic, sse(
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"a"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c","name":"t"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"n\":1}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`, `{"type":"message_stop"}`)},
	{readGemini, sse(
		`{"candidates":[{"content":{"parts":[{"text":"a"},{"functionCall":{"name":"t","args":{"n":1}},` +
			`"thoughtSignature":"s"}]},"finishReason":"STOP"}]}`)},
	{readResponses, sse(
		`{"type":"response.output_item.added","output_index":0,"item":{"type":"message"}}`,
		`{"type":"response.output_text.delta","output_index":0,"delta":"a"}`,
		`{"type":"response.output_item.done","output_index":1,`+
			`"item":{"type":"function_call","call_id":"c","name":"t","arguments":"{\"n\":1}"}}`,
		`{"type":"response.completed","response":{"status":"completed"}}`)},
	{readBedrockLines, `contentBlockDelta {"delta":{"text":"a"}}
contentBlockStart {"contentBlockIndex":1,"start":{"toolUse":{"toolUseId":"c","name":"t"}}}
contentBlockDelta {"contentBlockIndex":1,"delta":{"toolUse":{"input":"{\"n\":1}"}}}
messageStop {"stopReason":"tool_use"}`},
	{readBedrockWhole, `{"output":{"message":{"content":[{"text":"a"},` +
		`{"toolUse":{"toolUseId":"c","name":"t","input":{"n":1}}}]}},"stopReason":"tool_use"}`},
}

// readReply returns nil for a stream that the protocol refuses.
func readReply(t testing.TB, read func(io.Reader, *draft) error, stream string) *Reply {
	listener := newRecorder(t)
	d := newDraft("provider/model", nil, listener)
	if read(strings.NewReader(stream), d) != nil {
		return nil
	}
	reply, err := d.reply()
	if err != nil {
		return nil
	}
	listener.checkReply(reply)
	return reply
}

// FuzzStreams checks that each protocol reads its seed, and that any reply which it accepts is sound.
func FuzzStreams(f *testing.F) {
	for protocol, seed := range streamSeeds {
		reply := readReply(f, seed.read, seed.stream)
		if reply == nil {
			f.Fatalf("the seed %q is no longer accepted", seed.stream)
		}
		calls := reply.Message.Calls()
		if reply.Message.Text() != "a" || len(calls) != 1 || calls[0].Tool+string(calls[0].Args) != `t{"n":1}` {
			f.Fatalf("the seed %q became %+v", seed.stream, reply.Message)
		}
		f.Add(uint(protocol), seed.stream)
	}
	f.Fuzz(func(t *testing.T, protocol uint, stream string) {
		readReply(t, streamSeeds[protocol%uint(len(streamSeeds))].read, stream)
	})
}

// FuzzThinkingTags checks that the reasoning and the answer do not depend on how the text is cut into pieces.
func FuzzThinkingTags(f *testing.F) {
	split := func(t testing.TB, pieces ...string) map[DeltaKind]string {
		listener := newRecorder(t)
		d := newDraft("provider/model", nil, listener)
		for _, piece := range pieces {
			d.say(chat.PartText, piece)
		}
		d.endProse()
		return listener.text
	}
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		text := strings.ToValidUTF8(string(input), "")
		whole, byRune := split(t, text), split(t, strings.Split(text, "")...)
		if !maps.Equal(whole, byRune) {
			t.Fatalf("%q gives %v whole, and %v in pieces", text, whole, byRune)
		}
		return whole[ReasoningDelta] != ""
	}, " <think>a</think>\n b", "◁think▷a◁/think", "[THINK]a[/THINK]")
}

// FuzzRefusals checks that an error's body gives no negative figure, and no message with a secret.
func FuzzRefusals(f *testing.F) {
	const secret = "sk-0123456789"
	fuzz.Parser(f, func(t testing.TB, body []byte) bool {
		failure := providerFailure(0, string(body)).public([]string{"Bearer " + secret})
		if strings.Contains(failure.Message, secret) || !utf8.ValidString(failure.Message) {
			t.Fatalf("%q gave the message %q", body, failure.Message)
		}
		size := ptr.Deref(failure.TooLong, TooLong{})
		if min(size.Limit, size.Tokens, size.OutputTokens, int64(failure.RetryAfter)) < 0 {
			t.Fatalf("%q gave %+v with %+v", body, failure, size)
		}
		return size.Limit > 0 || failure.RetryAfter > 0
	},
		`{"error":{"message":"prompt is too long: 300 tokens > 200 maximum","type":"invalid_request_error"}}`,
		`{"error":{"code":429,"message":"`+secret+` is limited","details":[{"retryDelay":"3s"}]}}`,
		`Please try again in 1m30.5s.`)
}

// FuzzPortableSchema checks that any object becomes a schema with properties, and with no union at its top.
func FuzzPortableSchema(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		source, err := jsonvalue.Parse(input)
		if err != nil || source[0] != '{' {
			return false
		}
		portable := Tool{InputSchema: source}.makePortable().InputSchema
		root := gjson.ParseBytes(portable)
		if !json.Valid(portable) || !root.Get("properties").IsObject() || root.Get("anyOf").Exists() {
			t.Fatalf("%s became %s", source, portable)
		}
		return true
	},
		`{"anyOf":[{"$ref":"#/$defs/a"},{"properties":{"k":{"const":1}}}],"$defs":{"a":{"properties":{"k":{}}}}}`,
		`{"properties":{"a":{"type":"array","items":[{"pattern":"(?=x)"}]}}}`)
}
