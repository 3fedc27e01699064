package model_test

import (
	"net/http"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/model"
)

// afterTwoCalls goes on from a dialect's reply, once that has been stored: one call works, one fails, and the user adds a word.
func afterTwoCalls(reply *model.Reply) model.Request {
	message := stored(reply.Message)
	return ask(user("Rain?"), message, results(message, `"wet"`, `{"error":"no such city"}`), user("Thanks."))
}

var _ = DescribeTableSubtree("A step", func(d dialect, followUp string) {
	It("streams reasoning, text and parallel calls, and counts tokens", func() {
		reply := serve(d.model, d.reply()).step(ask())

		Expect(reply.Message.Parts[0]).To(And(HaveField("Type", chat.PartReasoning), HaveField("Text", "Look it up.")))
		Expect(reply.Message.Text()).To(Equal("Checking."))
		Expect(callsOf(reply)).To(Equal([]string{`weather{"city":"Oslo"}`, `weather{"city":"Rome"}`}))
		Expect(reply.BrokenArgs).To(BeEmpty())
		Expect(reply.Finish).To(Equal(model.FinishToolCalls))
		Expect(reply.Usage).To(And(
			HaveField("InputTokens", int64(100)), HaveField("CachedInputTokens", int64(60)),
			HaveField("OutputTokens", int64(30)), HaveField("TotalTokens", int64(130))))
		if d.model != bedrock.model {
			Expect(reply.Usage.ReasoningTokens).To(BeEquivalentTo(10))
		}
	})

	It("sends the stored reply back with the provider's fields", func() {
		p := serve(d.model, d.reply())
		Expect(p.sent(afterTwoCalls(p.step(ask()))).body).To(MatchJSON(followUp))
	})

	It("shows no other model the reasoning or its signature", func() {
		request := afterTwoCalls(serve(d.model, d.reply()).step(ask()))
		Expect(serve(d.model+"-mini", d.reply()).sent(request).body).To(And(
			ContainSubstring("Checking."), Not(MatchRegexp(`Look it up|signed|sealed`))))
	})

	It("takes no stream that ends early for a reply", func() {
		for n := range len(d.events) - d.optional {
			p := serve(d.model, d.stream(d.events[:n]...))
			Expect(p.failure(ask()).Message).To(ContainSubstring("ended before"), "after %d events", n)
			Expect(p.received()).To(HaveLen(1 + retries))
		}
	})

	It("tries again after a stream that breaks off inside an event", func() {
		whole := d.frame(d.events[:len(d.events)-d.optional]...)
		p := serve(d.model, respond(http.StatusOK, whole[:len(whole)-12]), d.reply())
		Expect(callsOf(p.step(ask()))).To(HaveLen(2))
		Expect(p.listener.tries).To(Equal(2))
	})

	halfThen := func(event string) http.HandlerFunc {
		return d.stream(append(slices.Clone(d.events[:len(d.events)*2/3]), event)...)
	}

	It("tries again after an overload in the middle, and voids the first try", func() {
		p := serve(d.model, halfThen(d.overloaded), d.reply())
		reply := p.step(ask())
		Expect(p.listener.tries).To(Equal(2))
		Expect(reply.Message.Text()).To(Equal("Checking."))
		Expect(callsOf(reply)).To(HaveLen(2))
	})

	It("fails with the provider's words for a refusal in the middle", func() {
		Expect(serve(d.model, halfThen(d.invalid)).failure(ask())).To(And(
			HaveField("Message", "wrong"), HaveField("StatusCode", http.StatusBadRequest), HaveField("Rejected", true)))
	})
},
	Entry("through Chat Completions", completions, `{
		"model": "deepseek-reasoner", "stream": true, "stream_options": {"include_usage": true},
		"tools": [{"type": "function", "function": {"name": "weather", "description": "Looks outside.", "parameters": `+string(weather.InputSchema)+`}}],
		"messages": [
			{"role": "system", "content": "Be brief."},
			{"role": "user", "content": "Rain?"},
			{"role": "assistant", "content": "Checking.", "reasoning_content": "Look it up.", "tool_calls": [
				{"id": "c1", "type": "function", "function": {"name": "weather", "arguments": "{\"city\":\"Oslo\"}"}},
				{"id": "c2", "type": "function", "function": {"name": "weather", "arguments": "{\"city\":\"Rome\"}"}}]},
			{"role": "tool", "tool_call_id": "c1", "content": "wet"},
			{"role": "tool", "tool_call_id": "c2", "content": "{\"error\":\"no such city\"}"},
			{"role": "user", "content": "Thanks."}]}`),
	Entry("through Responses", responses, `{
		"model": "gpt-5-codex", "stream": true, "store": false, "include": ["reasoning.encrypted_content"], "instructions": "Be brief.",
		"tools": [{"type": "function", "name": "weather", "description": "Looks outside.", "strict": false, "parameters": `+string(weather.InputSchema)+`}],
		"input": [
			{"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Rain?"}]},
			{"type": "reasoning", "encrypted_content": "sealed", "summary": [{"type": "summary_text", "text": "Look it up."}]},
			{"type": "message", "role": "assistant", "phase": "commentary", "content": "Checking."},
			{"type": "function_call", "call_id": "c1", "name": "weather", "arguments": "{\"city\":\"Oslo\"}"},
			{"type": "function_call", "call_id": "c2", "name": "weather", "arguments": "{\"city\":\"Rome\"}"},
			{"type": "function_call_output", "call_id": "c1", "output": "wet"},
			{"type": "function_call_output", "call_id": "c2", "output": "{\"error\":\"no such city\"}"},
			{"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Thanks."}]}]}`),
	Entry("with Anthropic", anthropic, `{
		"model": "claude-sonnet-4-5", "stream": true, "max_tokens": 32000, "system": "Be brief.",
		"tools": [{"name": "weather", "description": "Looks outside.", "input_schema": `+string(weather.InputSchema)+`}],
		"messages": [
			{"role": "user", "content": [{"type": "text", "text": "Rain?"}]},
			{"role": "assistant", "content": [
				{"type": "thinking", "thinking": "Look it up.", "signature": "signed"},
				{"type": "text", "text": "Checking."},
				{"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}},
				{"type": "tool_use", "id": "c2", "name": "weather", "input": {"city": "Rome"}}]},
			{"role": "user", "content": [
				{"type": "tool_result", "tool_use_id": "c1", "content": "wet"},
				{"type": "tool_result", "tool_use_id": "c2", "content": "{\"error\":\"no such city\"}", "is_error": true}]},
			{"role": "assistant", "content": [{"type": "text", "text": "(Tool results received.)"}]},
			{"role": "user", "content": [{"type": "text", "text": "Thanks."}]}]}`),
	Entry("with Gemini", gemini, `{
		"systemInstruction": {"parts": [{"text": "Be brief."}]},
		"tools": [{"functionDeclarations": [{"name": "weather", "description": "Looks outside.", "parametersJsonSchema": `+string(weather.InputSchema)+`}]}],
		"contents": [
			{"role": "user", "parts": [{"text": "Rain?"}]},
			{"role": "model", "parts": [
				{"text": "Checking."},
				{"functionCall": {"id": "c1", "name": "weather", "args": {"city": "Oslo"}}, "thoughtSignature": "signed"},
				{"functionCall": {"id": "c2", "name": "weather", "args": {"city": "Rome"}}}]},
			{"role": "user", "parts": [
				{"functionResponse": {"id": "c1", "name": "weather", "response": {"output": "wet"}}},
				{"functionResponse": {"id": "c2", "name": "weather", "response": {"error": "{\"error\":\"no such city\"}"}}}]},
			{"role": "user", "parts": [{"text": "Thanks."}]}]}`),
	Entry("with Bedrock", bedrock, `{
		"system": [{"text": "Be brief."}], "inferenceConfig": {"maxTokens": 32000},
		"toolConfig": {"tools": [{"toolSpec": {"name": "weather", "description": "Looks outside.", "inputSchema": {"json": `+string(weather.InputSchema)+`}}}]},
		"messages": [
			{"role": "user", "content": [{"text": "Rain?"}]},
			{"role": "assistant", "content": [
				{"reasoningContent": {"reasoningText": {"text": "Look it up.", "signature": "signed"}}},
				{"text": "Checking."},
				{"toolUse": {"toolUseId": "c1", "name": "weather", "input": {"city": "Oslo"}}},
				{"toolUse": {"toolUseId": "c2", "name": "weather", "input": {"city": "Rome"}}}]},
			{"role": "user", "content": [
				{"toolResult": {"toolUseId": "c1", "content": [{"text": "wet"}]}},
				{"toolResult": {"toolUseId": "c2", "content": [{"text": "{\"error\":\"no such city\"}"}], "status": "error"}}]},
			{"role": "assistant", "content": [{"text": "(Tool results received.)"}]},
			{"role": "user", "content": [{"text": "Thanks."}]}]}`),
)

var _ = Describe("The reason why a model stops", func() {
	DescribeTable("is reported", func(d dialect, old, with string, expected model.FinishReason) {
		reply := serve(d.model, d.replacing(old, with)).step(ask())
		Expect(reply.Finish).To(Equal(expected))
		if expected == model.FinishContentFilter {
			Expect(reply.BrokenArgs).To(HaveLen(2), "no call of a filtered reply may run")
		}
	},
		Entry(nil, completions, `:"tool_calls"`, `:"length"`, model.FinishLength),
		Entry(nil, completions, `:"tool_calls"`, `:"content_filter"`, model.FinishContentFilter),
		Entry(nil, responses, `details":null`, `details":{"reason":"max_output_tokens"}`, model.FinishLength),
		Entry(nil, responses, `details":null`, `details":{"reason":"content_filter"}`, model.FinishContentFilter),
		Entry(nil, anthropic, `reason":"tool_use"`, `reason":"max_tokens"`, model.FinishLength),
		Entry(nil, anthropic, `reason":"tool_use"`, `reason":"refusal"`, model.FinishContentFilter),
		Entry(nil, gemini, "STOP", "MAX_TOKENS", model.FinishLength),
		Entry(nil, gemini, "STOP", "SAFETY", model.FinishContentFilter),
		Entry(nil, bedrock, "tool_use", "model_context_window_exceeded", model.FinishLength),
		Entry(nil, bedrock, "tool_use", "guardrail_intervened", model.FinishContentFilter),
		EntryDescription("%[3]s"),
	)

	DescribeTable("leads to another try if the model gave up", func(d dialect, old, with string) {
		p := serve(d.model, d.replacing(old, with), d.reply())
		p.step(ask())
		Expect(p.received()).To(HaveLen(2))
	},
		Entry("DeepSeek", completions, `:"tool_calls"`, `:"insufficient_system_resource"`),
		Entry("Gemini", gemini, "STOP", "MALFORMED_FUNCTION_CALL"),
		Entry("Bedrock", bedrock, "tool_use", "malformed_tool_use"),
	)

	It("is a rejection when Gemini blocks the prompt", func() {
		p := serve(gemini.model, stream(`{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}}`))
		Expect(p.failure(ask())).To(Equal(&model.Error{Message: "the provider blocked the request: PROHIBITED_CONTENT", Rejected: true}))
	})

	It("does not cut Gemini's text short when it is on every chunk", func() {
		chunk := func(text string) string {
			return `{"candidates":[{"content":{"parts":[{"text":"` + text + `"}]},"finishReason":"STOP"}]}`
		}
		Expect(serve(gemini.model, stream(chunk("a"), chunk("b"), chunk("c"))).step(ask()).Message.Text()).To(Equal("abc"))
	})
})
