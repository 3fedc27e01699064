package model_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/offstage-dev/offstage/internal/model"
)

// manifest reads an Agent's model from the inside of a YAML flow mapping.
func manifest(fields string) spec {
	GinkgoHelper()
	var s spec
	Expect(yaml.UnmarshalStrict([]byte("{"+fields+"}"), &s)).To(Succeed())
	return s
}

var _ = Describe("Settings", func() {
	const claudeFields = "{max_tokens,thinking,output_config}"

	DescribeTable("reach the provider in its words", func(fields, path, expected string) {
		Expect(serveSpec(manifest(fields)).sent(ask()).get(path)).To(MatchJSON(expected))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "name: openai/gpt-4o, temperature: 0, maxOutputTokens: 9, topP: 0.5, seed: 7, stopSequences: [END], presencePenalty: 1, frequencyPenalty: -1",
			"[temperature,max_tokens,top_p,seed,stop,presence_penalty,frequency_penalty]", `[0,9,0.5,7,["END"],1,-1]`),
		Entry(nil, "name: openai/o3, api: ChatCompletions, maxOutputTokens: 9, reasoning: {effort: low}",
			"{max_tokens,max_completion_tokens,reasoning_effort}", `{"max_completion_tokens":9,"reasoning_effort":"low"}`),
		Entry(nil, "name: openai/gpt-5, maxOutputTokens: 99, reasoning: {effort: low}", "[max_output_tokens,reasoning]", `[99,{"effort":"low","summary":"auto"}]`),
		Entry(nil, "name: openai/gpt-5, reasoning: {effort: low}, extraBody: {reasoning: {summary: concise}, user: a}",
			"[reasoning,user]", `[{"effort":"low","summary":"concise"},"a"]`),
		Entry(nil, "name: openai/gpt-5, reasoning: {effort: low}, omitFields: [reasoning.summary, store, not.there]", "[reasoning,store,not]", `[{"effort":"low"}]`),
		Entry(nil, "name: openai/gpt-4o, api: Responses", "[store,include]", `[false]`),
		Entry(nil, "name: openrouter/a/b, topK: 3, reasoning: {budgetTokens: 99}", "[top_k,reasoning]", `[3,{"max_tokens":99}]`),
		Entry(nil, "name: anthropic/claude-3-haiku-20240307, temperature: 0, topK: 3, stopSequences: [END]",
			"[max_tokens,temperature,top_k,stop_sequences]", `[4096,0,3,["END"]]`),
		Entry(nil, "name: anthropic/claude-sonnet-4-20250514, reasoning: {budgetTokens: 40000}", claudeFields,
			`{"max_tokens":48192,"thinking":{"type":"enabled","budget_tokens":40000}}`),
		Entry(nil, "name: anthropic/claude-haiku-4-5, maxOutputTokens: 4000, reasoning: {effort: high}", claudeFields,
			`{"max_tokens":4000,"thinking":{"type":"enabled","budget_tokens":2000}}`),
		Entry(nil, "name: anthropic/claude-opus-4-6, reasoning: {effort: minimal}", claudeFields,
			`{"max_tokens":32000,"thinking":{"type":"adaptive"},"output_config":{"effort":"low"}}`),
		Entry(nil, "name: anthropic/claude-opus-5, reasoning: {effort: max}", "thinking", `{"type":"adaptive","display":"summarized"}`),
		Entry(nil, "name: anthropic/claude-opus-5, reasoning: {effort: none}", claudeFields, `{"max_tokens":32000,"thinking":{"type":"disabled"}}`),
		Entry(nil, "name: google/gemini-3-flash, temperature: 0, maxOutputTokens: 9, topK: 3, reasoning: {effort: low}", "generationConfig",
			`{"temperature":0,"maxOutputTokens":9,"topK":3,"thinkingConfig":{"includeThoughts":true,"thinkingLevel":"LOW"}}`),
		Entry(nil, "name: google/gemini-2.5-pro, reasoning: {effort: low}", "generationConfig.thinkingConfig", `{"includeThoughts":true,"thinkingBudget":2048}`),
		Entry(nil, "name: google/gemini-2.5-flash, reasoning: {effort: none}", "generationConfig.thinkingConfig", `{"thinkingBudget":0}`),
		Entry(nil, "name: bedrock/anthropic.claude-3-7-sonnet, region: us-east-1, reasoning: {budgetTokens: 2000}", "additionalModelRequestFields",
			`{"thinking":{"type":"enabled","budget_tokens":2000}}`),
		Entry(nil, "name: bedrock/us.amazon.nova-2-lite, region: us-east-1, topP: 0.5, reasoning: {effort: low}", "[inferenceConfig,additionalModelRequestFields]",
			`[{"topP":0.5},{"reasoningConfig":{"type":"enabled","maxReasoningEffort":"low"}}]`),
	)

	It("of a request replace the Agent's one by one", func() {
		request := ask()
		request.Settings.Temperature = new(0.0)
		sent := serveSpec(manifest("name: openai/gpt-4o, temperature: 1, seed: 7")).sent(request)
		Expect(sent.get("[temperature,seed]")).To(MatchJSON(`[0,7]`))
	})

	It("leave Claude's thinking off through a turn that begins with a forced call", func() {
		p, one := serveSpec(manifest("name: anthropic/claude-sonnet-4-5, reasoning: {effort: low}")), calling("c1")
		forced := ask()
		forced.ToolChoice = "required"
		Expect(p.sent(forced).get("thinking")).To(BeEmpty())
		Expect(p.sent(ask(user("Go."), one, results(one, `1`))).get("thinking")).To(BeEmpty())
		Expect(p.sent(ask(user("Go."), one, results(one, `1`), assistant("Done."), user("More."))).get("thinking")).NotTo(BeEmpty())
		Expect(p.sent(afterTwoCalls(p.step(ask()))).get("thinking")).NotTo(BeEmpty())
	})

	DescribeTable("are refused by name", func(fields, field string) {
		Expect(model.Validate(manifest(fields))).To(MatchError(HavePrefix(field + ": ")))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "name: gpt-4o", "model.name"),
		Entry(nil, "name: google/../../other", "model.name"),
		Entry(nil, "name: openai-compatible/qwen3", "model.baseURL"),
		Entry(nil, "name: bedrock/m", "model.region"),
		Entry(nil, "name: bedrock/m, region: s3", "model.region"),
		Entry(nil, "name: google/g, project: p, region: elsewhere.test/", "model.region"),
		Entry(nil, "name: google/g, region: us-east5", "model.region"),
		Entry(nil, "name: anthropic/c, api: Responses", "model.api"),
		Entry(nil, "name: openai/gpt-4o, extraBody: {stream: false}", "model.extraBody.stream"),
		Entry(nil, "name: openai/gpt-4o, omitFields: [messages.0]", "model.omitFields"),
		Entry(nil, "name: openai/gpt-4o, topK: 1", "topK"),
		Entry(nil, "name: openai/gpt-5, stopSequences: [END]", "stopSequences"),
		Entry(nil, "name: anthropic/claude-sonnet-4-5, seed: 1", "seed"),
		Entry(nil, "name: anthropic/claude-sonnet-4-5, temperature: 1.5", "temperature"),
		Entry(nil, "name: anthropic/claude-sonnet-4-5, temperature: 0, reasoning: {effort: low}", "temperature"),
		Entry(nil, "name: anthropic/claude-sonnet-4-5, reasoning: {budgetTokens: 100}", "reasoning.budgetTokens"),
		Entry(nil, "name: anthropic/claude-sonnet-4-5, maxOutputTokens: 2000, reasoning: {budgetTokens: 2000}", "maxOutputTokens"),
		Entry(nil, "name: anthropic/claude-sonnet-4-5, temperature: 0, topP: 0.5", "topP"),
		Entry(nil, "name: anthropic/claude-opus-4-7, temperature: 0", "temperature"),
		Entry(nil, "name: anthropic/claude-opus-5, topP: 0.5", "topP"),
		Entry(nil, "name: bedrock/anthropic.claude-opus-4-8, region: us-east-1, topK: 3", "topK"),
		Entry(nil, "name: anthropic/claude-opus-4-7, reasoning: {budgetTokens: 2000}", "reasoning.budgetTokens"),
		Entry(nil, "name: google/gemini-3-flash, reasoning: {effort: xhigh}", "reasoning.effort"),
		Entry(nil, "name: bedrock/meta.llama3, region: us-east-1, reasoning: {effort: low}", "reasoning"),
	)
})

var _ = Describe("Tools", func() {
	DescribeTable("can be required or named", func(name, path, required, named string) {
		for choice, expected := range map[string]string{"required": required, "weather": named} {
			request := ask()
			request.ToolChoice = choice
			Expect(serveAs(name).sent(request).get(path)).To(MatchJSON(expected))
		}
	},
		EntryDescription("%[1]s"),
		Entry(nil, completions.model, "tool_choice", `"required"`, `{"type":"function","function":{"name":"weather"}}`),
		Entry(nil, responses.model, "tool_choice", `"required"`, `{"type":"function","name":"weather"}`),
		Entry(nil, anthropic.model, "tool_choice", `{"type":"any"}`, `{"type":"tool","name":"weather"}`),
		Entry(nil, gemini.model, "toolConfig.functionCallingConfig", `{"mode":"ANY"}`, `{"mode":"ANY","allowedFunctionNames":["weather"]}`),
		Entry(nil, bedrock.model, "toolConfig.toolChoice", `{"any":{}}`, `{"tool":{"name":"weather"}}`),
	)

	It("cannot be chosen if there are none", func() {
		p, request := serveAs(compatible), ask()
		request.Tools, request.ToolChoice = nil, "weather"
		Expect(p.failure(request).Message).To(Equal(`toolChoice: there is no tool "weather"`))
		request.ToolChoice = "auto"
		Expect(p.sent(request).body).NotTo(ContainSubstring("tool"))
	})

	offered := func(schema string) received {
		GinkgoHelper()
		request := ask()
		request.Tools[0].InputSchema = json.RawMessage(schema)
		return serveAs(anthropic.model).sent(request)
	}

	DescribeTable("have schemas that providers accept, in the order written", func(properties, expected string) {
		sent := offered(`{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":` + properties + `}`)
		Expect(sent.get("tools.0.input_schema")).To(Equal(`{"type":"object","properties":` + expected + `}`))
	},
		Entry("for a bare array", `{"z":{"type":"array"},"a":{"anyOf":[{"type":["array","null"]}]}}`,
			`{"z":{"type":"array","items":{}},"a":{"anyOf":[{"type":["array","null"],"items":{}}]}}`),
		Entry("for a tuple", `{"a":{"type":"array","items":[{"type":"string"},{"type":"array"}]}}`,
			`{"a":{"type":"array","items":{"anyOf":[{"type":"string"},{"type":"array","items":{}}]}}}`),
		Entry("for a lookahead", `{"a":{"pattern":"^(?=.{1,9}$)a"},"b":{"pattern":"^b"},"pattern":{}}`,
			`{"a":{},"b":{"pattern":"^b"},"pattern":{}}`),
		Entry("for data that looks like a schema", `{"type":{"enum":["array"]},"items":{"default":{"type":"array"},"maximum":9007199254740993}}`,
			`{"type":{"enum":["array"]},"items":{"default":{"type":"array"},"maximum":9007199254740993}}`),
	)

	It("have a union at the top told in words, with its properties on offer", func() {
		const defs = `"$defs":{"b":{"properties":{"kind":{"const":"b"},"size":{"type":"integer"}}}}`
		sent := offered(`{"type":"object","properties":{},` + defs + `,"oneOf":[{"properties":{"kind":{"const":"a"}}},{"$ref":"#/$defs/b"}]}`)
		Expect(sent.get("tools.0.input_schema")).To(MatchJSON(
			`{"type":"object",` + defs + `,"properties":{"kind":{"anyOf":[{"const":"a"},{"const":"b"}]},"size":{"type":"integer"}}}`))
		Expect(sent.get("tools.0.description")).To(MatchRegexp(`^"Looks outside.*oneOf`))
	})
})
