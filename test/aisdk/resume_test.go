package aisdk_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/scripted"
)

var _ = Describe("Resuming a chat", func() {
	It("does nothing before it has begun, and then finds a message that has yet to be answered", func() {
		s := newScene()
		c := s.reload().do("resumeStream").settle()
		Expect(c.lines()).To(BeEmpty())
		rest := make(chan struct{})
		c.say("Hello.")
		s.Step().Reply(scripted.Say("Half", " and half.").PauseAfter(1, rest))
		c.shows("user: Hello.", "assistant: Half").do("stop").settle()

		reloaded := s.reload().shows("user: Hello.").do("resumeStream").shows("user: Hello.", "assistant: Half")
		close(rest)
		reloaded.ends("user: Hello.", "assistant: Half and half.")
		By("resuming after the end")
		c.do("resumeStream").ends("user: Hello.", "assistant: Half and half.")
	})

	It("follows a task in an earlier message, and the answer in a later one", func() {
		s := newScene()
		c := s.open()
		s.ask(c, "Export.", "export", `{}`)
		call := s.export.Next()
		c.say("Refund.")
		step := s.Step()
		call.Output("10")
		Eventually(c.lines).Should(ContainElement(ContainSubstring("progress 10")))
		step.Call("refund", `{}`)
		s.Step().Say("Started.")

		c = s.reload().do("resumeStream")
		waiting := "assistant: refund(approval-requested) | Started."
		c.shows("user: Export.", "assistant: export(progress 10) | Started.", "user: Refund.", waiting)
		call.Output("90")
		c.shows("user: Export.", "assistant: export(progress 90) | Started.", "user: Refund.", waiting)
		call.Return("7")
		s.Step().Say("Done.")
		c.ends("user: Export.", "assistant: export(7) | Started.", "user: Refund.", waiting+" | Done.")
		s.expectStored(c)
	})

	DescribeTable("mends a stream that broke with its manager", func(stop func(scene)) {
		s := newSceneUnder([]string{"--drain-timeout=1ms"})
		c := s.open().say("Pay.")
		s.Step().Call("pay", `{}`)
		s.pay.Next().Return("1")
		s.Step().Reply(scripted.Say("It is pa", "id.").PauseAfter(1, nil))
		c.shows("user: Pay.", "assistant: pay(1) | It is pa")
		stop(s)
		Expect(c.settle().at("status").Str).To(Equal("error"))
		Expect(c.at("messages.1.parts.2.state").Str).To(Equal("streaming"))

		s.Restart()
		step := s.Step()
		c.do("resumeStream")
		step.Say("Paid.")
		c.ends("user: Pay.", "assistant: pay(1) | Paid.")
		Expect(s.pay.Calls()).To(HaveLen(1))
	},
		Entry("that was killed", func(s scene) { s.Manager.Kill() }),
		Entry("that was stopped", func(s scene) { s.Manager.Terminate() }),
	)
})
