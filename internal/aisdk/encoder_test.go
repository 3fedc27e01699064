package aisdk

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

func TestAISDK(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The AI SDK's chunks")
}

// lastChunk returns the last chunk that some events give.
func lastChunk(events ...event.Event) (last gjson.Result) {
	GinkgoHelper()
	var encoder Encoder
	for _, e := range events {
		for frame := range strings.SplitSeq(string(encoder.Event(&e)), "\n\n") {
			if data, isChunk := strings.CutPrefix(frame, "data: "); isChunk {
				Expect(json.Valid([]byte(data)) && !strings.Contains(data, "\n")).To(BeTrue(), data)
				last = gjson.Parse(data)
			}
		}
	}
	return last
}

// test/aisdk holds the encoder to the SDK itself. These are what its scripted model and tools do not lead to.
var _ = Describe("The encoder", func() {
	call := &event.Call{ID: "c", Tool: "t", Args: payload.Of(json.RawMessage("{\n}")), Task: "task"}
	made, created := event.Event{Type: event.CallMade, Call: call}, event.Event{Type: event.TaskCreated, Call: call}
	stepEnd := event.Event{Type: event.StepFinished}

	It("keeps calls apart that have one id, so that a late result finds its own", func() {
		Expect(lastChunk(made, created, stepEnd, made).Get("toolCallId").Str).To(Equal("c-1"))
		done := event.Event{Type: event.TaskCompleted, Call: call, Value: payload.OfText("7")}
		Expect(lastChunk(made, created, stepEnd, made, done).Get("[toolCallId,output]").Raw).To(Equal(`["c","7"]`))
	})

	It("fails a call that was cut off within its arguments", func() {
		Expect(lastChunk(event.Event{Type: event.ArgsStarted, Call: call}, stepEnd).Get("type").Str).
			To(Equal("tool-output-error"))
	})

	It("shows a subagent's whole steps as its progress", func() {
		says := func(inner event.Event) event.Event {
			return event.Event{Type: event.TaskOutput, Call: call, Inner: &inner}
		}
		Expect(lastChunk(made, created,
			says(event.Event{Type: event.StepFinished, Value: payload.OfText("Found.")}),
			says(event.Event{Type: event.TextDelta, Text: "And"}),
		).Get("[output,preliminary]").Raw).To(Equal(`["Found.",true]`))
	})

	It("allocates nothing for a piece of text", func() {
		var encoder Encoder
		delta := &event.Event{Type: event.TextDelta, Block: "txt-0", Text: " the next"}
		Expect(testing.AllocsPerRun(10, func() { encoder.Event(delta) })).To(BeZero())
	})
})

var _ = It("A run's turns are one message, and entries with no id stay apart", func() {
	entries := []store.Entry{{First: 1}, {Reply: "a-b-1"}, {First: 3}, {Reply: "c-1"}, {Reply: "a-b-2.3"}}
	Expect(Group(entries)).To(Equal([][]store.Entry{entries[:1], {entries[1], entries[4]}, entries[2:3], entries[3:4]}))
})
