package model_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/model"
)

var _ = DescribeTable("A try that fails has the usage that was reported", func(name string, events ...string) {
	var tries []*model.Try
	request := ask()
	request.Observe = func(try *model.Try) { tries = append(tries, try) }
	p := serve(name, stream(events...))
	if strings.HasPrefix(name, "openai/") {
		p.endpoint.Spec.API = v1alpha1.ModelAPIResponses
	}
	Expect(p.failure(request).Transient).To(BeTrue())
	Expect(tries).To(HaveLen(retries + 1))
	Expect(tries).To(HaveEach(And(
		HaveField("Usage.InputTokens", BeEquivalentTo(7)), HaveField("Usage.OutputTokens", BeEquivalentTo(2)),
		HaveField("Err", Not(BeNil())))))
},
	Entry("by Anthropic", "anthropic/claude",
		`{"type":"message_start","message":{"usage":{"input_tokens":7,"output_tokens":2}}}`,
		`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`),
	Entry("in Responses", "openai/gpt-5",
		`{"type":"response.failed","response":{"error":{"message":"Oops"},"usage":{"input_tokens":7,"output_tokens":2}}}`),
	Entry("in Chat Completions", "openai-compatible/qwen",
		`{"error":{"message":"Oops"},"usage":{"prompt_tokens":7,"completion_tokens":2}}`),
	Entry("by Gemini", "google/gemini", `{"usageMetadata":{"promptTokenCount":7,"candidatesTokenCount":2}}`),
)
