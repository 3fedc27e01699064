package model_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/model"
)

func refusing(status int, message string) http.HandlerFunc {
	return respond(status, `{"error":{"message":`+string(jsonvalue.Encode(message))+`}}`)
}

var _ = Describe("A call that a stream restates", func() {
	const (
		oslo, spaced = `{"city":"Oslo","days":2}`, ` {"days": 2.0, "city": "Osl\u006f"}`
		a, bare      = `"index":0,"id":"a",`, `"index":0,`
	)
	head := func(args string) string { return fragment(a, "weather", args) }
	more := func(args string) string { return fragment(bare, "", args) }
	made := func(fragments ...string) *model.Reply {
		var chunks []string
		for _, f := range fragments {
			chunks = append(chunks, calls(f))
		}
		return serve(compatible, stream(append(chunks, finish("tool_calls"), done)...)).step(ask())
	}

	DescribeTable("is one call", func(fragments ...string) {
		Expect(callsOf(made(fragments...))).To(Equal([]string{"weather" + oslo}))
	},
		Entry("whole, in other spelling", head(oslo[:9]), more(oslo[9:]), head(spaced)),
		Entry("without its name", head(oslo), more(spaced)),
		Entry("without its id", head(oslo), fragment(bare, "weather", spaced)),
		Entry("without its index", head(oslo), fragment(`"id":"a",`, "weather", spaced)),
		Entry("under another index", head(oslo[:9]), more(oslo[9:]), fragment(`"index":1,"id":"a",`, "weather",
			spaced)),
		Entry("when it never had an id", fragment(bare, "weather", oslo), fragment(bare, "weather", spaced)),
		Entry("by its name alone", fragment(bare, "weather", oslo), fragment(bare, "weather", "")),
		Entry("in pieces", head(oslo), head(""), more(spaced[:7]), more(spaced[7:])),
		Entry("three times", head(oslo), head(spaced), head(oslo)),
		Entry("before its pieces were complete", head(`{"city": `), more(`"Os`), head(oslo)),
		Entry("in every piece", head(oslo[:1]), more(oslo[:8]), more(oslo[:11]), more(oslo), more(oslo)),
		Entry("in every piece, closed", head(`{}`), head(`{"city":"Os"}`), head(`{"city":"Oslo"}`), head(oslo)),
		Entry("twice in one piece", head(oslo+spaced)),
		Entry("as {}", head(oslo), head("{}")),
	)

	It("is told from a nested object that starts like its parent", func() {
		Expect(callsOf(made(head(`{"a":`), more(`{"a":1}`), more(`}`)))).To(ConsistOf(`weather{"a":{"a":1}}`))
	})

	It("is told from a second call with an id or index of its own, or with other arguments", func() {
		Expect(callsOf(made(head(oslo), fragment(`"index":1,"id":"b",`, "weather", oslo)))).To(HaveLen(2))
		Expect(callsOf(made(head(oslo), fragment(`"index":1,"id":"a",`, "weather", oslo)))).To(HaveLen(2))
		Expect(callsOf(made(head(oslo), head(`{"city":"Rome"}`), head(oslo)))).To(HaveLen(2))
		Expect(callsOf(made(fragment(bare, "weather", `{"n":1}`), fragment(bare, "weather", `{"n":12}`)))).
			To(HaveLen(2))
	})

	It("does not run if its arguments disagree", func() {
		Expect(made(head(oslo), more(`{"city":"Rome"}`)).BrokenArgs).To(HaveKey("a"))
	})

	DescribeTable("is one call in other protocols", func(d dialect, from, to int) {
		events := slices.Concat(d.events[:to], d.events[from:])
		Expect(callsOf(serve(d.model, d.stream(events...)).step(ask()))).
			To(Equal([]string{`weather{"city":"Oslo"}`, `weather{"city":"Rome"}`}))
	},
		Entry("Responses", responses, 8, 13), Entry("Anthropic", anthropic, 9, 15),
		Entry("Gemini", gemini, 3, 5), Entry("Bedrock", bedrock, 6, 13),
	)
})

var _ = Describe("Half a surrogate pair", func() {
	const broken, repaired = `{"a":"\ud83d \ud83d\ude00 \ude00 \\ud83d"}`, `{"a":"\ufffd \ud83d\ude00 \ufffd \\ud83d"}`

	It("is repaired in a reply's arguments", func() {
		reply := serve(compatible, stream(calls(fragment("", "weather", broken)), finish("tool_calls"),
			done)).step(ask())
		Expect(callsOf(reply)).To(ConsistOf("weather" + repaired))
	})

	It("is repaired in what was stored, also where JSON travels as text", func() {
		two := calling("c1", "c2")
		two.Parts[0].Args = json.RawMessage(broken)
		request := ask(user("Go."), two, results(two, broken, "\"cut \\uD83D\xff\""))
		Expect(serveAs(anthropic.model).sent(request).get("messages.1.content.0.input")).To(Equal(repaired))
		sent := serveAs(compatible).sent(request)
		Expect(sent.get("messages.2.tool_calls.0.function.arguments")).To(BeEquivalentTo(jsonvalue.Encode(repaired)))
		Expect(sent.get("messages.3.content")).To(BeEquivalentTo(jsonvalue.Encode(repaired)))
		Expect(sent.get("messages.4.content")).To(Equal("\"cut \\ufffd\ufffd\""))
	})
})

var _ = Describe("Reasoning within the text", func() {
	DescribeTable("is taken out, however it is split", func(whole, reasoning, answer string) {
		for _, size := range []int{1, 3, len(whole)} {
			var chunks []string
			for piece := range slices.Chunk([]rune(whole), size) {
				chunks = append(chunks, delta(`{"content":`+string(jsonvalue.Encode(string(piece)))+`}`))
			}
			message := serve(compatible, stream(append(chunks, finish("length"), done)...)).step(ask()).Message
			Expect(message.Text()).To(Equal(answer))
			if reasoning != "" {
				Expect(message.Parts[0]).To(And(HaveField("Type", chat.PartReasoning), HaveField("Text", reasoning)))
			}
		}
	},
		EntryDescription("%[1]q"),
		Entry(nil, "\n<think>a </b> < c</think>\n\n{\"a\": 1}", "a </b> < c", `{"a": 1}`),
		Entry(nil, "◁think▷é◁/think▷Hi", "é", "Hi"),
		Entry(nil, "<think></think>Hi <think>x</think>", "", "Hi <think>x</think>"),
		Entry(nil, "<thinking>never ends</thi", "never ends</thi", ""),
		Entry(nil, " <things> stay", "", " <things> stay"),
		Entry(nil, "<thi", "", "<thi"),
	)

	It("is taken out in Responses, which says each text twice", func() {
		reply := serve(responses.model, responses.replacing("Checking.", "<think>Hm.</think>")).step(ask())
		Expect(reply.Message.Text()).To(BeEmpty())
		Expect(reply.Message.Parts[1].Text).To(Equal("Hm."))
	})
})

var _ = Describe("A reply is asked for once more", func() {
	saying := func(content string) http.HandlerFunc {
		return stream(text(content), finish("stop"), `{"usage":{"prompt_tokens":10,"completion_tokens":1}}`, done)
	}

	DescribeTable("if it is empty", func(content string) {
		p := serve(compatible, saying(content), saying("Dry."))
		reply := p.step(ask())
		Expect(reply.Message.Text()).To(Equal("Dry."))
		Expect(reply).To(And(HaveField("Usage.TotalTokens", int64(22)), HaveField("RequestTokens", int64(10))))
		Expect(p.last().get("messages.2.content")).To(ContainSubstring("empty"))

		p = serve(compatible, saying(content))
		Expect(p.step(ask()).Empty()).To(BeTrue())
		Expect(p.received()).To(HaveLen(2))
	}, Entry("wholly", ""), Entry("but for space", `\n`), Entry("but for reasoning", "<think>Hm.</think>"))

	It("if it fails the check, with the fault", func() {
		p, request := serve(compatible, saying("One."), saying("Two.")), ask()
		request.CheckAnswer = func(string) error { return errors.New("no JSON") }
		Expect(p.step(request).Message.Text()).To(Equal("Two."))
		Expect(p.received()).To(HaveLen(2))
		Expect(p.last().get("messages.#.content")).To(MatchRegexp(`"Rain\?","One\.",".*no JSON"`))
	})
})

var _ = Describe("A refusal", func() {
	It("that names no known cause is believed only when it is repeated", func() {
		p := serve(compatible, refusing(400, "upstream hiccup"), refusing(422, "again"), completions.reply())
		Expect(p.sent(ask()).body).To(Equal(p.received()[0].body))

		p = serve(compatible, refusing(400, "wrong"))
		Expect(p.failure(ask())).To(Equal(&model.Error{Message: "wrong", StatusCode: 400, Rejected: true}))
	})

	DescribeTable("that blames the model's output is no rejection", func(body string) {
		p := serve(compatible, respond(400, body, "X-Should-Retry", "false"))
		Expect(p.failure(ask()).Rejected).To(BeFalse())
		Expect(p.received()).To(HaveLen(1 + retries))
	},
		Entry(nil, `{"error":{"message":"Failed to call a function.","code":"tool_use_failed"}}`),
		Entry(nil, `{"error":{"message":"Parsing failed.","code":"output_parse_failed"}}`),
		Entry(nil, `{"error":{"message":"Output blocked by content filtering policy"}}`),
	)

	failing := func(code, message string) *provider {
		return serve(responses.model, stream(
			`{"type":"response.failed","response":{"error":{"code":"`+code+`","message":"`+message+`"}}}`))
	}

	It("of an image within a stream is final", func() {
		p := failing("invalid_base64_image", "No.")
		Expect(p.failure(ask()).Rejected).To(BeTrue())
		Expect(p.received()).To(HaveLen(1))
	})

	DescribeTable("may give its wait in words", func(words, wait string) {
		p := failing("rate_limit_exceeded", "Limit 30000, Used 9, Requested 99 tokens per min. "+words)
		p.options.MaxRetryDelay = 1
		Expect(p.failure(ask())).
			To(And(HaveField("TooLong", BeNil()), MatchError(ContainSubstring("a wait of "+wait+","))))
	},
		Entry(nil, "Please try again in 15s. Visit us.", "15s"),
		Entry(nil, "Please try again in 7m12.3s.", "7m12s"),
		Entry(nil, "Try again in 2500ms", "3s"),
		Entry(nil, "Please retry after 20 seconds.", "20s"),
		Entry(nil, "Please wait 1 minute and 5 seconds before retrying.", "1m5s"),
	)

	type figures = model.TooLong
	DescribeTable("for size has the figures that it states", func(status int, message string, want figures) {
		p := serve(compatible, refusing(status, message))
		Expect(p.failure(ask())).To(And(HaveField("Rejected", true), HaveField("TooLong", &want)))
		Expect(p.received()).To(HaveLen(1))
	},
		Entry("OpenAI", 400,
			"This model's maximum context length is 8192 tokens. However, your messages resulted in 9001 tokens.",
			figures{Limit: 8192, Tokens: 9001}),
		Entry("OpenAI, with room for the answer", 400, "This model's maximum context length is 8192 tokens. However, "+
			"you requested 9000 tokens (8000 in the messages, 1000 in the completion).",
			figures{Limit: 8192, Tokens: 8000, OutputTokens: 1000}),
		Entry("OpenAI's input limit", 400, "Input tokens exceed the configured limit of 272,000 tokens. "+
			"Your messages resulted in 297,006 tokens.", figures{Limit: 272000, Tokens: 297006}),
		Entry("Responses", 400, "Your input exceeds the context window of this model.", figures{}),
		Entry("a rate limit that one request is over", 429,
			"Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 41000.",
			figures{Limit: 30000, Tokens: 41000}),
		Entry("Anthropic", 400, "prompt is too long: 210000 tokens > 200000 maximum", figures{Limit: 200000,
			Tokens: 210000}),
		Entry("Anthropic, with room for the answer", 400,
			"input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000, decrease input length",
			figures{Limit: 200000, Tokens: 188240, OutputTokens: 21333}),
		Entry("Gemini", 400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
			figures{Limit: 1048575, Tokens: 1196265}),
		Entry("Bedrock", 400, "Input is too long for requested model.", figures{}),
		Entry("OpenRouter", 400, "This endpoint's maximum context length is 8000 tokens. However, you requested about "+
			"9500 tokens (9000 of text input, 500 in the output).", figures{Limit: 8000, Tokens: 9000,
			OutputTokens: 500}),
		Entry("vLLM", 400,
			"This model's maximum context length is 4096 tokens. However, your request has 5000 input tokens.",
			figures{Limit: 4096, Tokens: 5000}),
		Entry("Mistral", 400, "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
			figures{Limit: 32768, Tokens: 40000}),
		Entry("xAI", 400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
			figures{Limit: 131072, Tokens: 537812}),
		Entry("Together", 400, "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
			figures{Limit: 8192, Tokens: 9000}),
		Entry("Kimi", 400, "Your request exceeded model token limit: 8192 (requested: 9000)", figures{Limit: 8192,
			Tokens: 9000}),
		Entry("Groq", 400, "Please reduce the length of the messages or completion.", figures{}),
		Entry("a limit in bytes", 400, "Request payload size exceeds the limit: 20971520 bytes.", figures{}),
		Entry("a proxy", 413, "No.", figures{}),
	)

	It("for size has llama.cpp's figures", func() {
		p := serve(compatible, respond(400, `{"error":{"message":"the request exceeds the available context size",`+
			`"type":"exceed_context_size_error","n_prompt_tokens":9000,"n_ctx":8192}}`))
		Expect(p.failure(ask()).TooLong).To(Equal(&figures{Limit: 8192, Tokens: 9000}))
	})

	It("of a rate is not one for size", func() {
		Expect(serve(compatible, refusing(429, "Too many tokens, please wait.")).failure(ask()).Rejected).To(BeFalse())
	})
})

var _ = Describe("What a refusal shows of a model", func() {
	one := calling("c1")
	history := ask(user("Go."), assistant("Sure?"), user("Yes."), one, results(one, `1`), user("Outcome"))
	const wholeReply = `{"output":{"message":{"content":[{"text":"Checking."},
		{"toolUse":{"toolUseId":"c1","name":"weather","input":{"city":"Oslo"}}}]}},
		"stopReason":"tool_use","usage":{"inputTokens":9}}`

	DescribeTable("is acted on at once, and remembered",
		func(name string, refusal, reply http.HandlerFunc, sign string) {
			p := serve(name, refusal, reply)
			p.options.Retries, p.endpoint.Spec.PromptCache = 0, nil
			Expect(callsOf(p.step(history))).To(ContainElement(`weather{"city":"Oslo"}`))
			p.step(history)
			var requests []string
			for _, request := range p.received() {
				requests = append(requests, request.URL.Path+" "+request.body)
			}
			Expect(requests).To(HaveExactElements(Not(MatchRegexp(sign)), MatchRegexp(sign), MatchRegexp(sign)))
		},
		Entry("that it takes tools only in Responses", "azure/prod",
			refusing(400,
				"Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "+
					"To use function tools, use /v1/responses or set reasoning_effort to 'none'."),
			responses.reply(), `^/openai/v1/responses `),
		Entry("that it takes tools only without a stream", "bedrock/meta.llama4",
			refusing(400, "This model doesn't support tool use in streaming mode."), respond(200, wholeReply),
			`/converse `),
		Entry("that it is Mistral", "azure/prod",
			refusing(400, "Unexpected role 'user' after role 'tool'"), completions.reply(), `results received`),
		Entry("that it is DeepSeek", compatible,
			refusing(400, "The `reasoning_content` in the thinking mode must be passed back to the API."),
			completions.reply(), `"Sure\?","reasoning_content":""`),
		Entry("that it has no cache", bedrock.model,
			refusing(403, "You invoked an unsupported model or your request did not allow prompt caching."),
			bedrock.reply(), `"Outcome"}]`),
	)

	It("does not override the API that the Agent chose", func() {
		p := serve("openai/gpt-5.6", refusing(400, "Please use /v1/responses instead."))
		p.endpoint.Spec.API = "ChatCompletions"
		Expect(p.failure(ask()).Message).To(ContainSubstring("/v1/responses"))
		Expect(p.received()).To(HaveEach(HaveField("URL.Path", "/chat/completions")))
	})

	It("need not be shown by DeepSeek V4", func() {
		sent := serveAs("openai-compatible/deepseek-ai/DeepSeek-V4-Pro").sent(history)
		Expect(sent.get("messages.#.reasoning_content")).To(Equal(`["",""]`))
	})
})

var _ = Describe("A tool's name that Nova cannot call", func() {
	It("is mapped there and back", func() {
		earlier := calling("c0")
		earlier.Parts[0].Tool = "agent-b"
		request := ask(user("Go."), earlier, results(earlier, `1`))
		request.System, request.ToolChoice, request.Tools = "Use agent-b.", "agent-b", nil
		for _, name := range []string{"agent-b", "a-b", "a_b", "_7zip"} {
			request.Tools = append(request.Tools, model.Tool{Name: name, InputSchema: weather.InputSchema})
		}
		p := serve("bedrock/us.amazon.nova-pro-v1:0", bedrock.replacing("weather", "agent_b"))
		Expect(p.step(request).Message.Calls()).To(HaveEach(HaveField("Tool", "agent-b")))
		Expect(p.last().get("toolConfig.tools.#.toolSpec.name")).
			To(MatchRegexp(`^\["agent_b","a_b_\w{8}","a_b","t_7zip"]$`))
		Expect(p.last().body).NotTo(ContainSubstring("agent-b"))
	})
})

var _ = Describe("A tool's image", func() {
	const encoded = "R0lGODlh"
	gif := chat.Image{MediaType: "image/gif", Data: []byte("GIF89a")}
	returning := func(image chat.Image) model.Request {
		one := calling("c1")
		result := results(one, `"Shot."`)
		result.Parts[0].Images = []chat.Image{image}
		return ask(user("Go."), one, stored(result))
	}

	DescribeTable("is an image part", func(d dialect, path string) {
		Expect(serveAs(d.model).sent(returning(gif)).get(path)).To(HaveSuffix(encoded + `"`))
		outcome := user("Outcome")
		outcome.Parts[0].Images = []chat.Image{gif}
		Expect(strings.Count(serveAs(d.model).sent(ask(outcome)).body, encoded)).To(Equal(1))
	},
		EntryDescription("at %[2]s"),
		Entry(nil, completions, "messages.4.content.1.image_url.url"),
		Entry(nil, responses, "input.2.output.1.image_url"),
		Entry(nil, anthropic, "messages.2.content.0.content.1.source.data"),
		Entry(nil, gemini, "contents.3.parts.1.inlineData.data"),
		Entry(nil, bedrock, "messages.2.content.0.toolResult.content.1.image.source.bytes"),
	)

	It("is a note in a format that providers refuse", func() {
		sent := serveAs(compatible).sent(returning(chat.Image{MediaType: "image/tiff", Data: []byte("II*\x00")}))
		Expect(sent.get("messages.@reverse.0.content")).To(MatchRegexp(`Shot.*image of 4 bytes is left out`))
	})

	DescribeTable("is a note for a model that reads only text", func(refusals ...http.HandlerFunc) {
		sent := serve(compatible, append(refusals, completions.reply())...).sent(returning(gif))
		Expect(sent.body).To(And(MatchRegexp(`Shot.*left out`), Not(ContainSubstring(encoded))))
	},
		Entry("and says so", refusing(404, "No endpoints found that support image input")),
		Entry("and does not", refusing(400, "Wrong."), refusing(400, "Wrong."), refusing(400, "Wrong.")),
	)
})
