package model_test

import (
	"context"
	"encoding/json"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/test/scripted"
)

var _ = Describe("A stored history", func() {
	one, two := calling("c1"), calling("c1", "c2")
	misnamed := calling("c1")
	misnamed.Parts[0].Tool = "functions.weather now"

	DescribeTable("passes a strict provider, and is left as it was", func(history ...chat.Message) {
		strict := scripted.Start(func(context.Context, scripted.Request) scripted.Reply { return scripted.Say("Fine.") })
		DeferCleanup(strict.Close)
		before := jsonvalue.Encode(history)

		endpoint := model.Endpoint{Spec: v1alpha1.Model{Name: compatible, BaseURL: v1alpha1.URL(strict.URL)}}
		reply, err := model.NewClient(http.DefaultClient, model.Options{}).Step(context.Background(), endpoint, ask(history...), &listener{})

		Expect(err).NotTo(HaveOccurred())
		Expect(reply.Message.Text()).To(Equal("Fine."))
		Expect(strict.Violations()).To(BeEmpty())
		Expect(jsonvalue.Encode(history)).To(Equal(before))
	},
		Entry("when it ends on the assistant", user("Go."), one, results(one, `"started"`), assistant("Started.")),
		Entry("when it starts on the assistant", assistant("Hello."), user("Go.")),
		Entry("when it starts on a result", results(one, `1`), user("Go.")),
		Entry("when a call has no result", user("Go."), two, results(one, `1`), user("Well?")),
		Entry("when a result is there twice", user("Go."), one, results(one, `1`), results(one, `1`)),
		Entry("when an id is used twice or missing", user("Go."), calling("c1", "c1", ""), results(calling("c1", "c1", ""), `1`, `2`, `3`)),
		Entry("when messages and results are blank", user(" "), user("Go."), assistant(""), two, results(two, `""`, `" \n"`)),
		Entry("when the model made up a name", user("Go."), misnamed, results(misnamed, `"no such tool"`)),
		Entry("when it has only instructions", chat.Say(chat.RoleSystem, "Greet.")),
	)

	outcomes := ask(user("Go."), one, results(one, `"started"`), user("Outcome 1"), user("Outcome 2"))
	DescribeTable("takes turns as the model demands", func(name, path, roles string) {
		sent := serveAs(name).sent(outcomes)
		Expect(sent.get(path + ".#.role")).To(MatchJSON(roles))
		Expect(sent.body).To(MatchRegexp(`started.*Outcome 1.*Outcome 2`))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "openai/gpt-4o", "messages", `["system","user","assistant","tool","user","user"]`),
		Entry(nil, "openai-compatible/mistral-large", "messages", `["system","user","assistant","tool","assistant","user"]`),
		Entry(nil, anthropic.model, "messages", `["user","assistant","user","assistant","user"]`),
		Entry(nil, "anthropic/kimi-k2", "messages", `["user","assistant","user"]`),
		Entry(nil, "openrouter/mistralai/devstral", "messages",
			`["system","user","assistant","tool","assistant","user"]`),
		Entry(nil, "azure/Mistral-Large-3", "messages", `["system","user","assistant","tool","assistant","user"]`),
		Entry(nil, "openrouter/anthropic/claude-haiku-4.5", "messages",
			`["system","user","assistant","tool","assistant","user","user"]`),
		Entry(nil, gemini.model, "contents", `["user","model","user","user"]`),
		Entry(nil, bedrock.model, "messages", `["user","assistant","user","assistant","user"]`),
		Entry(nil, "bedrock/amazon.nova-pro-v1:0", "messages", `["user","assistant","user"]`),
		Entry(nil, "bedrock/meta.llama3-3-70b-instruct-v1:0", "messages", `["user","assistant","user","assistant","user"]`),
	)

	DescribeTable("has call ids that the provider accepts, the same on every step", func(name, callPath, resultPath, pattern string) {
		kimi := calling("functions.weather:0")
		p, request := serveAs(name), ask(user("Go."), kimi, results(kimi, `1`))
		sent := p.sent(request)
		Expect(sent.get(callPath)).To(And(MatchRegexp(`^"`+pattern+`"$`), Equal(sent.get(resultPath))))
		Expect(p.sent(request).body).To(Equal(sent.body))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "openai-compatible/kimi-k2", "messages.2.tool_calls.0.id", "messages.3.tool_call_id", `functions\.weather:0`),
		Entry(nil, "openai-compatible/devstral", "messages.2.tool_calls.0.id", "messages.3.tool_call_id", `[a-zA-Z0-9]{9}`),
		Entry(nil, anthropic.model, "messages.1.content.0.id", "messages.2.content.0.tool_use_id", `[\w-]+`),
	)

	It("has its system messages joined to the instructions", func() {
		sent := serveAs(anthropic.model).sent(ask(user("Go."), chat.Say(chat.RoleSystem, "Be kind.")))
		Expect(sent.get("system")).To(Equal(`"Be brief.\n\nBe kind."`))
	})

	It("has its calls told as text to Bedrock when no tool is on offer", func() {
		request := outcomes
		request.ToolChoice = "none"
		Expect(serveAs(bedrock.model).sent(request).body).To(And(Not(MatchRegexp(`toolConfig|toolUse|toolResult`)), MatchRegexp(`weather.*started`)))
	})

	It("has only the call ids that Gemini gave for Vertex AI", func() {
		p := serveAs(gemini.model)
		p.endpoint.Spec.Project = "shop"
		Expect(p.sent(outcomes).body).To(And(ContainSubstring("functionResponse"), Not(ContainSubstring(`"id"`))))
		sent := p.sent(afterTwoCalls(p.step(ask())))
		Expect(sent.get("[contents.1.parts.#.functionCall.id,contents.2.parts.#.functionResponse.id]")).
			To(MatchJSON(`[["c1","c2"],["c1","c2"]]`))
	})

	It("has its instructions in the first message for Gemma", func() {
		Expect(serveAs("google/gemma-3-27b-it").sent(ask()).get("[systemInstruction,contents]")).To(
			MatchJSON(`[[{"role":"user","parts":[{"text":"Be brief."},{"text":"Rain?"}]}]]`))
	})
})

var _ = Describe("Provider fields", func() {
	// replayed returns the request that follows a reply, once that has been stored.
	replayed := func(name string, reply http.HandlerFunc) received {
		GinkgoHelper()
		p := serve(name, reply)
		message := stored(p.step(ask()).Message)
		return p.sent(ask(user("Rain?"), message, results(message, `1`, `2`), user("Thanks.")))
	}

	It("keep Anthropic's empty and redacted thinking in place between calls", func() {
		blocks := []string{
			`{"type":"thinking","thinking":"","signature":"signed"}`,
			`{"type":"tool_use","id":"c1","name":"weather","input":{}}`,
			`{"type":"redacted_thinking","data":"sealed"}`,
			`{"type":"redacted_thinking","data":"sealed too"}`,
			`{"type":"tool_use","id":"c2","name":"weather","input":{}}`,
		}
		var chunks []string
		var expected []json.RawMessage
		for i, block := range blocks {
			index := string(jsonvalue.Encode(i))
			chunks = append(chunks, `{"type":"content_block_start","index":`+index+`,"content_block":`+block+`}`, `{"type":"content_block_stop","index":`+index+`}`)
			expected = append(expected, json.RawMessage(block))
		}
		sent := replayed(anthropic.model, stream(append(chunks, anthropic.events[len(anthropic.events)-2:]...)...))
		Expect(sent.get("messages.1.content")).To(MatchJSON(jsonvalue.Encode(expected)))
	})

	It("keep Bedrock's redacted reasoning that came in pieces", func() {
		piece := func(encoded string) string {
			return `contentBlockDelta {"delta":{"reasoningContent":{"redactedContent":"` + encoded + `"}}}`
		}
		sent := replayed(bedrock.model, bedrock.stream(append([]string{piece("YQ=="), piece("Yg==")}, bedrock.events[3:]...)...))
		Expect(sent.get("messages.1.content.0")).To(MatchJSON(`{"reasoningContent":{"redactedContent":"YWI="}}`))
	})

	It("keep the signature that follows Gemini's text", func() {
		sent := replayed(gemini.model, stream(candidate(`{"text":"Dry."}`), candidate(`{"text":"","thoughtSignature":"signed"}`), gemini.events[5]))
		Expect(sent.get("contents.1.parts")).To(MatchJSON(`[{"text":"Dry.","thoughtSignature":"signed"}]`))
	})

	It("keep Gemini's signature on a call that came through Chat Completions", func() {
		const extra = `{"google":{"thought_signature":"signed"}}`
		sent := replayed(compatible, stream(calls(fragment(`"extra_content":`+extra+`,`, "weather", "{}")), finish("stop"), done))
		Expect(sent.get("messages.2.tool_calls.0.extra_content")).To(MatchJSON(extra))
	})

	It("keep OpenRouter's reasoning details, joined", func() {
		detail := func(fields string) string { return delta(`{"reasoning_details":[{` + fields + `}]}`) }
		sent := replayed("openrouter/anthropic/claude-haiku-4.5", stream(
			detail(`"type":"reasoning.text","index":0,"text":"Look "`), detail(`"type":"reasoning.text","index":0,"text":"up."`),
			detail(`"type":"reasoning.text","index":0,"signature":"signed"`), calls(fragment("", "weather", "{}")),
			detail(`"type":"reasoning.encrypted","id":"r1","data":"sealed"`), finish("tool_calls"), done))
		Expect(sent.get("messages.2.reasoning_details")).To(MatchJSON(`[
			{"type":"reasoning.text","index":0,"text":"Look up.","signature":"signed"},
			{"type":"reasoning.encrypted","id":"r1","data":"sealed"}]`))
	})

	DescribeTable("are made up for a call from another model", func(name, path, expected string) {
		two := calling("c1", "c2")
		Expect(serveAs(name).sent(ask(user("Go."), two, results(two, `1`, `2`))).get(path)).To(Equal(expected))
	},
		Entry("for Gemini 3", gemini.model, "contents.1.parts.#.thoughtSignature", `["skip_thought_signature_validator"]`),
		Entry("but not for Gemini 2.5", "google/gemini-2.5-pro", "contents.1.parts.#.thoughtSignature", `[]`),
		Entry("for DeepSeek", completions.model, "messages.2.reasoning_content", `""`),
	)

	DescribeTable("are left out once the provider calls them stale", func(d dialect, refusal string) {
		request := afterTwoCalls(serve(d.model, d.reply()).step(ask()))
		refuse := respond(http.StatusBadRequest, `{"error":{"message":"`+refusal+`"}}`)

		p := serve(d.model, refuse, d.reply())
		Expect(p.sent(request).body).To(And(ContainSubstring("Oslo"), Not(MatchRegexp(`signed|sealed`))))
		Expect(p.received()[0].body).To(MatchRegexp(`signed|sealed`))

		p = serve(d.model, refuse)
		Expect(p.failure(request).Message).To(Equal(refusal))
		Expect(p.received()).To(HaveLen(2 + retries))
	},
		Entry("by Anthropic", anthropic, "messages.1.content.0: Invalid `signature` in `thinking` block."),
		Entry("by Gemini", gemini, "Corrupted thought signature."),
		Entry("by OpenAI", responses, "The encrypted content could not be verified."),
	)
})
