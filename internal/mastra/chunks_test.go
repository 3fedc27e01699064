package mastra

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/wire"
)

func TestMastra(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Mastra's chunks")
}

// numbered is a source whose values tell their ids.
type numbered struct{}

func (numbered) Stream(value payload.Value, write func([]byte) error) error {
	return write(fmt.Appendf(nil, `"value %d"`, value.Payload))
}

func frame(e event.Event) (written string) {
	GinkgoHelper()
	frames := Chunks(&e)
	Expect(frames).To(HaveLen(1))
	Expect(payload.Expand(frames[0], numbered{}, func(data []byte) error {
		written += string(data)
		return nil
	})).To(Succeed())
	return written
}

func declared[Payload any](kind wire.ChunkType, body Payload) string {
	return string(jsonvalue.Encode(wire.Chunk[Payload]{Type: kind, RunID: "r", From: "AGENT", Payload: body}))
}

// The specs of format1 hold the encoder to recorded chunks of every type. These are what no such chunk leads to.
var _ = Describe("An event's chunk", func() {
	DescribeTable("has its text as encoding/json writes it", func(text string) {
		Expect(frame(event.Event{Type: event.TextDelta, Run: "r", Block: "b", Text: text})).
			To(Equal(declared(wire.ChunkTextDelta, wire.Text{ID: "b", Text: text})))
	},
		EntryDescription("%q"),
		Entry(nil, ""), Entry(nil, "<é😀&>\x7f"), Entry(nil, `"`), Entry(nil, `\`), Entry(nil, "\n"), Entry(nil, "\x1f"),
		Entry(nil, "\u2028"), Entry(nil, "\u2029"), Entry(nil, "\xff"), Entry(nil, "\ufffd"),
	)

	It("holds the place of large values, compacts small ones, and calls a pending task running", func() {
		args := json.RawMessage("{\n \"a\": \"b c\"\n}")
		Expect(frame(event.Event{
			Type: event.CallSucceeded, Run: "r", Value: payload.Value{Payload: 7},
			Call: &event.Call{ID: "c", Tool: "t", Args: payload.Of(args), Task: "task", Status: "pending"},
		})).To(Equal(declared(wire.ChunkToolResult, wire.ToolCall{
			ToolCallID: "c", ToolName: "t", Args: args, Result: json.RawMessage(`"value 7"`),
			ProviderMetadata: TaskMetadata("task", "running"),
		})))
	})

	It("has an empty text for a step without one, and every count of tokens", func() {
		usage := v1alpha1.Usage{InputTokens: 1, OutputTokens: 2, TotalTokens: 3, ReasoningTokens: 4, CachedInputTokens: 5}
		var finish wire.Finish
		finish.Output.ToolCalls, finish.Output.Usage = []wire.ToolCall{}, usage
		Expect(frame(event.Event{Type: event.StepFinished, Run: "r", Finish: &event.Finish{Usage: usage}})).
			To(Equal(declared(wire.ChunkStepFinish, finish)))
	})

	It("nests a subagent's chunk as the output of its task", func() {
		inner := event.Event{Type: event.ObjectProduced, Run: "child", Value: payload.Value{Payload: 7}}
		outer := event.Event{Type: event.TaskOutput, Run: "r", Call: &event.Call{ID: "c", Tool: "t", Task: "task"}}
		nested, plain := outer, outer
		nested.Inner, plain.Value = &inner, payload.Of(json.RawMessage(frame(inner)))
		Expect(frame(nested)).To(And(Equal(frame(plain)), ContainSubstring(`"object":"value 7"`)))
	})

	It("does not exist for an event that the protocol lacks", func() {
		unknown := &event.Event{Type: "Unknown"}
		Expect(Chunks(unknown)).To(BeEmpty())
		Expect(Chunks(&event.Event{Type: event.CallOutput, Inner: unknown})).To(BeEmpty())
	})
})

func BenchmarkTextDelta(b *testing.B) {
	delta := &event.Event{Type: event.TextDelta, Run: "assistant-5f2c9a1b7d", Block: "txt-0", Text: " the next"}
	b.ReportAllocs()
	for b.Loop() {
		Chunks(delta)
	}
}
