package format1

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/mastra"
)

func TestFormat1(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Format 1")
}

// throughTheLog returns the frames that a client gets for a chunk once it is stored as an event.
func throughTheLog(chunk string) (frames []string) {
	GinkgoHelper()
	converted, err := Event([]byte(chunk))
	Expect(err).NotTo(HaveOccurred())
	var stored event.Event
	Expect(json.Unmarshal(jsonvalue.Encode(converted), &stored)).To(Succeed())
	for _, frame := range mastra.Chunks(&stored) {
		frames = append(frames, string(frame))
	}
	return frames
}

var _ = Describe("A chunk of format 1", func() {
	It("reaches clients in the same bytes, whatever its type", func() {
		// A manager of format 1 wrote these.
		recorded, err := os.ReadFile("testdata/chunks.jsonl")
		Expect(err).NotTo(HaveOccurred())
		// These two are rare or never stored, and are in the table below.
		seen := map[string]bool{"resync": true, "idle-timeout": true}
		for chunk := range strings.SplitSeq(strings.TrimSpace(string(recorded)), "\n") {
			Expect(throughTheLog(chunk)).To(Equal([]string{chunk}))
			seen[gjson.Get(chunk, "type").Str] = true
		}
		Expect(slices.Sorted(maps.Keys(seen))).To(Equal(slices.Sorted(maps.Keys(eventTypes))))
	})

	toolResult := func(result string) string {
		return `{"type":"tool-result","runId":"r","from":"AGENT","payload":` +
			`{"toolCallId":"c","toolName":"t","args":{},"result":` + result + `}}`
	}
	DescribeTable("keeps its bytes", func(chunk string) {
		Expect(throughTheLog(chunk)).To(Equal([]string{chunk}))
	},
		Entry("as a run's resync", `{"type":"resync","runId":"r","from":"AGENT","payload":{"message":"lost"}}`),
		Entry("as a reader's resync", `{"type":"resync","payload":{"message":"lost"}}`),
		Entry("as an idle timeout", `{"type":"idle-timeout","runId":"r","from":"AGENT","payload":{"message":"idle"}}`),
		Entry("with a null", toolResult("null")),
		Entry("with a user's spelling", toolResult(`{"b":1.0,"a":"<\u00e9 é>","b":12345678901234567890}`)),
		Entry("with a large value", toolResult(`"`+strings.Repeat("x", 1<<20)+`"`)),
		Entry("with escapes", `{"type":"text-delta","runId":"r \"1\"","from":"AGENT",`+
			`"payload":{"id":"t","text":"<a>&\n\t\\\u0000\u2028é😀"}}`),
		Entry("with a provider's status", `{"type":"error","runId":"r","from":"AGENT",`+
			`"payload":{"error":{"message":"no","name":"ModelError","statusCode":429}}}`),
		Entry("for a task with no run", `{"type":"background-task-output","payload":{"taskId":"t","namespace":"n",`+
			`"toolName":"x","toolCallId":"","agentId":"","runId":"","payload":`+
			`{"type":"tool-output","from":"USER","payload":{"toolCallId":"","toolName":"x","output":1}}}}`),
	)

	DescribeTable("is refused", func(chunk, why string) {
		Expect(Event([]byte(chunk))).Error().To(MatchError(ContainSubstring(why)))
	},
		Entry("if it is not JSON", `{"type":`, "reading a chunk"),
		Entry("if its type is unknown", `{"type":"raw","payload":{}}`, `no chunk of type "raw"`),
		Entry("if its payload has another shape", `{"type":"finish","payload":[]}`, "reading a finish chunk"),
	)
})
