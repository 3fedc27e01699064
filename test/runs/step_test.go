package runs_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
)

var _ = Describe("A step", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	It("runs its calls side by side, and answers them in their own order", func() {
		s.ask("first")
		s.Step().Reply(scripted.CallTool("lookup", `{"n":1}`).AndCall("research", `{}`).AndCall("lookup", `{"n":2}`))
		a, b := s.lookup.Next(), s.lookup.Next()
		s.research.Next()
		if a.Body < b.Body {
			a, b = b, a
		}
		stream := s.attach("first")
		stream.Until("tool-result")
		a.Return(a.Body)
		stream.Until("tool-result")
		b.Return(b.Body)

		Expect(s.Step().WithRole(scripted.RoleTool)).To(HaveExactElements(
			toolResult(`{"n":1}`), acknowledgement(), toolResult(`{"n":2}`)))
		Eventually(s.Tasks).Should(HaveExactElements(HaveField("Spec.Tool", "research")), "a foreground call has no object")
	})

	It("tells the model of each call that failed, and of those that did not", func() {
		s.ask("first")
		s.Step().Reply(scripted.CallTool("lookup", `{}`).AndCall("guess", `{}`).AndCall("lookup", `{"n": `).AndCall("research", `{}`))
		s.lookup.Next().Fail(http.StatusConflict, "the index is closed")

		Expect(s.Step().WithRole(scripted.RoleTool)).To(HaveExactElements(
			toolResult(And(HavePrefix("Error"), ContainSubstring("the index is closed"))),
			toolResult(And(ContainSubstring(`no tool "guess"`), ContainSubstring("research, lookup"))),
			toolResult(ContainSubstring("not a JSON object")),
			acknowledgement(),
		))
		Expect(s.lookup.Calls()).To(HaveLen(1))
	})

	It("makes a task of each call, though the provider gives them all one id", func() {
		same := scripted.Call{ID: "call_0", Name: "research", Arguments: `{}`}
		s.ask("first")
		s.Step().Reply(scripted.Reply{Calls: []scripted.Call{same, same}})
		s.Step().Reply(scripted.Reply{Calls: []scripted.Call{same}})
		busy := s.Step()
		keys := map[string]bool{}
		for _, call := range s.nextCalls(3) {
			keys[call.Header.Get("Idempotency-Key")] = true
			s.finish(call, call.Task)
		}
		busy.Say("Started.")

		Expect(s.Step().Outcomes()).To(HaveLen(3))
		Expect(keys).To(HaveLen(3))
		Expect(s.Tasks()).To(HaveLen(3))
	})

	DescribeTable("is retracted and made again, with no call dispatched, if its stream", func(end func(scripted.Reply, int) scripted.Reply) {
		s.ask("first", onThread)
		lost := s.Step().Reply(end(scripted.Say("Let me see.").AndCall("research", `{}`), 3))
		Expect(s.Step().Say("Hello.").Messages).To(Equal(lost.Messages))

		stream := s.attach("first")
		Expect(stream.Until("step-retracted").Text()).To(Equal("Let me see."))
		Expect(stream.Rest().Text()).To(Equal("Hello."))
		Expect(said(s.chat("second"))).To(HaveExactElements("first", "Hello.", "second"))
		Expect(s.research.Calls()).To(BeEmpty())
	},
		Entry("breaks after a whole call", scripted.Reply.CutAfter),
		Entry("ends with no finish reason", scripted.Reply.EndAfter),
	)

	It("fails the run, in the provider's words, when the provider stays down for --model-retries", func() {
		s = newScene("--model-retries=2")
		s.always(scripted.Fail(http.StatusServiceUnavailable, "we are overloaded"))
		s.ask("first")
		Expect(s.RunIn("first", failed, v1alpha1.ReasonModelError).Status.Message).To(ContainSubstring("we are overloaded"))
		Expect(s.attach("first").Rest().OfType("error")[0].Field("error", "message")).To(ContainSubstring("we are overloaded"))
	})

	DescribeTable("says why the answer stops short", func(finishReason, reason string) {
		s.ask("first")
		s.Step().Reply(scripted.Reply{Text: []string{"Once upon"}, FinishReason: finishReason})
		Expect(s.RunIn("first", completed, reason).Status.Text).To(Equal("Once upon"))
	},
		Entry(nil, "length", v1alpha1.ReasonOutputTruncated),
		Entry(nil, "content_filter", v1alpha1.ReasonOutputBlocked),
	)

	It("gives every tool the run's context, and never the model", func() {
		customer := token()
		s.ask("first", onThread, "memory: {resource: ann}, context: {customer: "+customer+"}")
		s.Step().Reply(scripted.CallTool("lookup", `{}`).AndCall("research", `{}`))
		for _, header := range []http.Header{s.research.Next().Header, s.lookup.Next().Return(`1`).Header} {
			Expect(header.Get("Offstage-Context")).To(MatchJSON(`{"customer": "` + customer + `"}`))
			Expect(header.Get("Offstage-Run")).To(Equal("first"))
			Expect(header.Get("Offstage-Thread")).To(Equal("chat"))
			Expect(header.Get("Offstage-Resource")).To(Equal("ann"))
		}
		Expect(string(s.Step().Body)).NotTo(ContainSubstring(customer))
	})
})
