package aisdk_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

func regeneratesWithStoredResults(s scene) {
	GinkgoHelper()
	c := s.open().say("Hello.")
	s.Step().Say("Hi.")
	c.settle().say("Pay.")
	s.Step().Reply(scripted.CallTool("pay", `{"euros":"5","to":"a"}`).AndCall("export", `{}`))
	s.pay.Next().Return(`"paid"`)
	s.Step().Say("Started.")
	s.export.Next().Return("7")
	s.Step().Say("Done.")

	By("answering with no call")
	c.settle().do("regenerate")
	step := s.Step().Say("Sure?")
	Expect(prompts(step)).To(Equal([]string{"Hello.", "Pay."}))
	Expect(step.WithRole(scripted.RoleAssistant)).To(HaveLen(1))
	Expect(step.Outcomes()).To(BeEmpty())

	By("making the first answer's calls, and a new one")
	c.settle().do("regenerate")
	s.Step().Reply(scripted.CallTool("pay", `{"to":"a","euros":5}`).AndCall("export", `{}`).AndCall("pay", `{"euros":6}`))
	Expect(s.pay.Next().Return(`"more"`).Body).To(MatchJSON(`{"euros":6}`))
	Expect(s.Step().Say("Again.").WithRole(scripted.RoleTool)).To(HaveExactElements(
		HaveField("Text", "paid"), HaveField("Text", "7"), HaveField("Text", "more")))
	c.ends("user: Hello.", "assistant: Hi.", "user: Pay.", `assistant: pay("paid") | export(7) | pay("more") | Again.`)
	Expect(s.pay.Calls()).To(HaveLen(2))
	Expect(s.export.Calls()).To(HaveLen(1))
	s.expectStored(c)

	By("asking for the same anew")
	c.say("Once more.")
	s.Step().Call("pay", `{"euros":6}`)
	s.pay.Next().Return("1")
	s.Step().Say("Paid.")
	c.settle()
}

var _ = Describe("Regenerating", func() {
	It("gives a call that was made before its stored result", func() { regeneratesWithStoredResults(newScene()) })

	It("does the same on PostgreSQL", func(ctx SpecContext) {
		postgres := must(stack.StartPostgres(ctx))
		DeferCleanup(postgres.Remove)
		regeneratesWithStoredResults(newSceneUnder([]string{"--database=" + must(postgres.NewDatabase(ctx))}))
	})

	It("gives it a failure too, since the tool may have acted", func() {
		s := newScene()
		c := s.open().say("Pay.")
		s.Step().Call("pay", `{}`)
		s.pay.Next().Fail(http.StatusBadRequest, "boom")
		told := s.Step().Say("Sorry.").Last().Text
		c.settle().do("regenerate")
		s.Step().Call("pay", `{}`)
		Expect(s.Step().Say("Still.").Last().Text).To(Equal(told))
		c.ends("user: Pay.", "assistant: pay(output-error) | Still.")
		Expect(s.pay.Calls()).To(HaveLen(1))
	})

	It("shows a task that still runs in the new answer", func() {
		s := newScene()
		c := s.open()
		s.ask(c, "Export.", "export", `{}`)
		call := s.export.Next()
		c.do("regenerate")
		s.Step().Call("export", `{}`)
		Expect(s.Step().Say("Under way.").Last().Text).To(ContainSubstring(call.Task))
		call.Output("50")
		c.shows("user: Export.", "assistant: export(progress 50) | Under way.")
		call.Return("7")
		s.Step().Say("Done.")
		c.ends("user: Export.", "assistant: export(7) | Under way. | Done.")
		Expect(s.Tasks()).To(HaveLen(1))
		s.expectStored(c)
		Expect(s.reload().do("resumeStream").settle().lines()).To(Equal(c.lines()))
	})

	It("does not double a call that its step still waits for", func() {
		s := newScene()
		c := s.open().say("Pay.")
		s.Step().Call("pay", `{}`)
		call := s.pay.Next()
		c.shows("user: Pay.", "assistant: pay(open)").do("regenerate")
		s.Step().Call("pay", `{}`)
		s.Step().Say("Under way.")
		c.shows("user: Pay.", "assistant: pay(open) | Under way.")
		call.Return("1")
		s.Step().Say("Done.")
		c.ends("user: Pay.", "assistant: pay(1) | Under way. | Done.")
		Expect(s.pay.Calls()).To(HaveLen(1))
	})

	It("keeps one request for approval, and withdraws one that the new answer does not make", func() {
		s := newScene()
		c := s.open()
		s.ask(c, "Refund.", "refund", `{"order":1}`)
		first := c.settle().at("messages.1.parts.1.toolMetadata.taskId").Str
		for _, args := range []string{`{"order":2}`, `{"order":2}`} {
			c.settle().do("regenerate")
			s.Step().Call("refund", args)
			s.Step().Say("Waiting.")
		}
		c.ends("user: Refund.", "assistant: refund(approval-requested) | Waiting.").decide("1", "approved: true")
		Expect(s.refund.Next().Return("1").Body).To(MatchJSON(`{"order":2}`))
		Expect(s.Step().Say("Done.").Outcomes()).To(HaveLen(1))
		c.ends("user: Refund.", "assistant: refund(1) | Waiting. | Done.")
		s.TaskIn(first, v1alpha1.PhaseCancelled)
		Expect(s.Tasks()).To(HaveLen(2))
		Eventually(s.Runs).Should(HaveEach(HaveField("Status.Phase", v1alpha1.PhaseCompleted)))
	})

	It("stops the old answer, takes an edited message, and tells again what an earlier task found", func() {
		s := newScene()
		c := s.open()
		s.ask(c, "Export.", "export", `{}`)
		c.say("Hello?")
		s.Step().Say("Here.")
		s.export.Next().Return("7")
		s.Step().Say("Done.")
		c.settle().say("More.")
		step := s.Step().Reply(scripted.Say("Half", " of it").PauseAfter(1, nil))
		Eventually(c.lines).Should(ContainElement("assistant: Half"))
		c.do("stop").settle().do("sendMessage", world.JSON("text: 'Well?', messageId: "+c.at("messages.2.id").Raw))
		Eventually(step.Gone).Should(BeClosed())

		step = s.Step().Say("Seven.")
		Expect(prompts(step)).To(Equal([]string{"Export.", "Well?"}))
		Expect(step.Outcomes()).To(HaveLen(1))
		Expect(step.Count("Half") + step.Count("Here.")).To(BeZero())
		c.ends("user: Export.", "assistant: export(7) | Started.", "user: Well?", "assistant: Seven.")
		s.expectStored(c)
	})
})
