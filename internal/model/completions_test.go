package model_test

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/model"
)

const compatible = "openai-compatible/qwen3"

// fragment is an entry of tool_calls. Its head holds the index and id, if any.
func fragment(head, name, arguments string) string {
	return fmt.Sprintf(`{%s"function":{"name":%q,"arguments":%s}}`, head, name, jsonvalue.Encode(arguments))
}

func calls(fragments ...string) string {
	return delta(`{"tool_calls":[` + strings.Join(fragments, ",") + `]}`)
}

func text(content string) string { return delta(`{"content":"` + content + `"}`) }

var _ = Describe("An OpenAI-compatible stream", func() {
	It("is cut off when its reasoning details alone pass the limit", func() {
		piece := delta(`{"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"` + strings.Repeat("x", 6<<20) + `"}]}`)
		failure := serve(compatible, stream(piece, piece, piece, text("Done."), finish("stop"))).failure(ask())
		Expect(failure.Message).To(ContainSubstring("over the limit of 16 MiB"))
	})

	const oslo, rome = `{"city":"Oslo"}`, `{"city":"Rome"}`
	both := []string{"weather" + oslo, "weather" + rome}

	DescribeTable("gives the calls that the model made", func(expected []string, chunks ...string) {
		reply := serve(compatible, stream(append(chunks, finish("tool_calls"), done)...)).step(ask())
		Expect(callsOf(reply)).To(Equal(expected))
		Expect(reply.BrokenArgs).To(BeEmpty())
		ids := map[string]bool{"": true}
		for _, call := range reply.Message.Calls() {
			Expect(ids).NotTo(HaveKey(call.CallID))
			ids[call.CallID] = true
		}
	},
		Entry("with no index or id, in two chunks", both, calls(fragment("", "weather", oslo)), calls(fragment("", "weather", rome))),
		Entry("with no index or id, in one chunk", both, calls(fragment("", "weather", oslo), fragment("", "weather", rome))),
		Entry("with one index and two ids", both,
			calls(fragment(`"index":0,"id":"a",`, "weather", oslo)), calls(fragment(`"index":0,"id":"b",`, "weather", rome))),
		Entry("with one index and no ids", both,
			calls(fragment(`"index":0,`, "weather", oslo)), calls(fragment(`"index":0,`, "weather", rome))),
		Entry("with two indexes and one id", both,
			calls(fragment(`"index":0,"id":"a",`, "weather", oslo)), calls(fragment(`"index":1,"id":"a",`, "weather", rome))),
		Entry("with one index and two ids, in pieces", both,
			calls(fragment(`"index":0,"id":"a",`, "weather", "")), calls(fragment(`"index":0,`, "", oslo)),
			calls(fragment(`"index":0,"id":"b",`, "weather", "")), calls(fragment(`"index":0,`, "", rome))),
		Entry("when the same call is made twice", []string{both[0], both[0]},
			calls(fragment("", "weather", oslo)), calls(fragment("", "weather", oslo))),
		Entry("with a fresh id on each piece", both[:1],
			calls(fragment(`"index":0,"id":"a",`, "weather", oslo[:5])), calls(fragment(`"index":0,"id":"b",`, "", oslo[5:]))),
		Entry("with the name on each piece", both[:1],
			calls(fragment(`"index":0,"id":"a",`, "weather", oslo[:5])), calls(fragment(`"index":0,"id":"a",`, "weather", oslo[5:]))),
		Entry("with the name last", both[:1], calls(fragment(`"index":0,"id":"a",`, "", oslo)), calls(fragment(`"index":0,`, "weather", ""))),
		Entry("with the arguments repeated at the end", both[:1],
			calls(fragment(`"index":0,"id":"a",`, "weather", oslo)), calls(fragment(`"index":0,"id":"a",`, "weather", oslo))),
		Entry("with {} as a placeholder", both[:1], calls(fragment(`"index":0,"id":"a",`, "weather", "{}")), calls(fragment(`"index":0,`, "", oslo))),
		Entry("with empty arguments", []string{"weather{}"}, calls(fragment("", "weather", ""))),
		Entry("with no arguments", []string{"weather{}"}, calls(`{"function":{"name":"weather"}}`)),
		Entry("with arguments as an object", both[:1], calls(`{"function":{"name":"weather","arguments":`+oslo+`}}`)),
		Entry("with arguments encoded twice", both[:1], calls(fragment("", "weather", string(jsonvalue.Encode(oslo))))),
	)

	DescribeTable("marks broken arguments and keeps the history valid", func(arguments, reason, why string) {
		p := serve(compatible, stream(calls(fragment(`"id":"a",`, "weather", arguments)), finish(reason), done))
		reply := p.step(ask())
		Expect(reply.BrokenArgs).To(HaveKeyWithValue("a", ContainSubstring(why)))
		sent := p.sent(ask(user("Rain?"), stored(reply.Message), results(reply.Message, `"broken"`)))
		Expect(sent.get("messages.2.tool_calls.0.function.arguments")).To(Equal(`"{}"`))
	},
		Entry("that are not JSON", `{city: Oslo}`, "tool_calls", "not valid JSON"),
		Entry("that are not an object", `["Oslo"]`, "tool_calls", "not a JSON object"),
		Entry("that the token limit cut", `{"city":"Os`, "length", "token limit"),
		Entry("that the token limit kept from starting", "", "length", "token limit"),
	)

	It("runs a call that is followed by stop", func() {
		reply := serve(compatible, stream(calls(fragment("", "weather", oslo)), finish("stop"), done)).step(ask())
		Expect(callsOf(reply)).To(Equal(both[:1]))
		Expect(reply.Finish).To(Equal(model.FinishToolCalls))
	})

	DescribeTable("is no reply if it ends inside a call", func(ending ...string) {
		p := serve(compatible, stream(append([]string{calls(fragment(`"index":0,"id":"a",`, "weather", oslo[:9]))}, ending...)...))
		Expect(p.failure(ask()).Rejected).To(BeFalse())
		Expect(p.received()).To(HaveLen(1 + retries))
	},
		Entry("with nothing"),
		Entry("with [DONE] from a proxy", done),
		Entry("with a bare stop", finish("stop")),
		Entry("with an error and [DONE]", `{"choices":[{"delta":{},"finish_reason":"error","error":{"code":502,"message":"upstream"}}]}`, done),
	)

	stopped := func(content string) string {
		return `{"choices":[{"delta":{"content":"` + content + `"},"finish_reason":"stop"}]}`
	}
	DescribeTable("keeps the whole text", func(body string) {
		reply := serve(compatible, respond(http.StatusOK, body)).step(ask())
		Expect(reply.Message.Text()).To(Equal("abc"))
		Expect(reply.Finish).To(Equal(model.FinishStop))
	},
		Entry("with stop on every chunk", events(stopped("a"), stopped("b"), stopped("c"), done)),
		Entry("with no [DONE]", events(text("ab"), stopped("c"))),
		Entry("with no finish reason", events(text("abc"), done)),
		Entry("with a byte order mark, CRLF and comments", "\ufeff: hello\r\n\r\ndata:"+text("abc")+"\r\n\r\n: ping\r\n\r\ndata:[DONE]\r\n"),
		Entry("with no blank lines", "data: "+text("ab")+"\ndata: "+stopped("c")+"\ndata: [DONE]\n"),
		Entry("with an event on two lines", "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"abc\"}}]}\n\n"+events(done)),
		Entry("after Azure's filter results", events(`{"choices":[],"prompt_filter_results":[]}`, stopped("abc"), done)),
		Entry("as Mistral's list of parts", events(delta(`{"content":[{"type":"thinking","thinking":[{"text":"hm"}]},{"type":"text","text":"abc"}]}`), done)),
		Entry("from a server that does not stream", `{"choices":[{"message":{"content":"abc"},"finish_reason":"stop"}]}`),
	)

	It("is refused once it is over the size limit", func() {
		chunk := events(text(strings.Repeat("a", 1<<20)))
		p := serve(compatible, func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = fmt.Fprint(w, chunk)
			}
		})
		Expect(p.failure(ask()).Message).To(Equal("the model's reply is over the limit of 16 MiB"))
		Expect(p.received()).To(HaveLen(1))
	})
})
