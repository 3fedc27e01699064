package runs_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
)

var (
	overloaded = scripted.Fail(http.StatusServiceUnavailable, "we are overloaded")
	expired    = scripted.Fail(http.StatusUnauthorized, "the key has expired")
	retired    = scripted.Fail(http.StatusNotFound, "the model is retired")
)

var _ = Describe("A provider's outage", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	DescribeTable("is waited out by a run whose task has ended", func(refusal scripted.Reply) {
		s.ask("first")
		call := s.startTask()
		s.always(refusal)
		call.Return(`"found"`)
		cause := refusal.Error.Message
		Expect(s.RunIn("first", running, v1alpha1.ReasonWaitingForModel).Status.Message).To(ContainSubstring(cause))

		s.always(scripted.Say("Done."))
		Expect(s.RunIn("first", completed).Status.Turns).To(BeEquivalentTo(2))
		Expect(s.LastStep().Outcomes()).To(HaveExactElements(outcomeWith("found")))
		chunks := s.attach("first").Rest()
		Expect(chunks.Text()).To(Equal("Started.Done."))
		Expect(chunks.OfType("waiting-for-model")).To(HaveLen(1))
		Expect(chunks.OfType("waiting-for-model")[0].Field("error", "message")).To(Equal(cause))
	},
		Entry("for a passing fault", overloaded),
		Entry("for an expired key", expired),
		Entry("for spent credit", scripted.Fail(http.StatusTooManyRequests, "pay up").WithCode("insufficient_quota")),
	)

	It("is waited out through a restart, in the midst of a turn and without the thread", func() {
		s.ask("first", onThread)
		s.Step().Call("research", `{}`)
		lost := s.Step()
		s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			if request.Last().Text == "second" {
				return scripted.Say("Hello.")
			}
			return expired
		})
		lost.Reply(expired)
		s.finish(s.research.Next(), "found")
		s.RunIn("first", running, v1alpha1.ReasonWaitingForModel)
		s.ask("second", onThread, "untilIdle: false")
		s.RunIn("second", completed)

		s.Restart()
		s.always(scripted.Say("Done."))
		Expect(s.RunIn("first", completed, v1alpha1.ReasonSucceeded).Status.Text).To(Equal("Done."))
		Expect(s.LastStep().Outcomes()).To(HaveExactElements(outcomeWith("found")))
		Expect(s.research.Calls()).To(HaveLen(1))
	})

	It("leaves a waiting outcome to a newer run that gets through", func() {
		s.ask("first", onThread)
		call := s.startTask()
		s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			if request.Last().Text == "second" {
				return scripted.Say("Done.")
			}
			return expired
		})
		call.Return(`"found"`)
		s.RunIn("first", running, v1alpha1.ReasonWaitingForModel)
		s.ask("second", onThread)
		Expect(s.RunIn("first", completed, v1alpha1.ReasonContinued).Status.Text).To(Equal("Started."))
		Expect(s.attach("first").Rest().Text()).To(Equal("Started.Done."))
	})

	It("ends a wait at the run's timeout", func() {
		s.ask("first", "timeout: 3s")
		call := s.startTask()
		s.always(expired)
		call.Return(`"found"`)
		s.RunIn("first", failed, v1alpha1.ReasonTimedOut)
	})

	It("is waited out by a run with nothing at stake, which keeps its place on the thread", func() {
		s.always(overloaded)
		s.ask("first", onThread)
		s.RunIn("first", running, v1alpha1.ReasonWaitingForModel)
		s.ask("second", onThread)
		s.RunIn("second", pending, v1alpha1.ReasonWaitingForThread)
		s.always(scripted.Say("Hello."))
		s.RunIn("second", completed)
		Expect(said(s.LastStep())).To(HaveExactElements("first", "Hello.", "second"))
	})

	It("goes to the fallback models in order, and the stream says which answered", func() {
		fallback := func(name string) string {
			return fmt.Sprintf("{name: openai-compatible/%s, baseURL: %q}", name, s.Model.URL)
		}
		s.helper("fallbackModels: [" + fallback("second") + ", " + fallback("third") + "]")
		var recovered atomic.Bool
		s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			switch {
			case request.Model == "third" || recovered.Load():
				return scripted.Say("I am " + request.Model)
			case request.Model == "second":
				return expired
			}
			return overloaded
		})
		chunks := s.Stream("helper", "messages: Hello.").Rest()
		Expect(chunks.Text()).To(Equal("I am third"))
		starts := chunks.OfType("step-start")
		Expect(starts[len(starts)-1].Field("modelId")).To(Equal("third"))
		Expect(s.Model.Requests()).To(HaveLen(5 + 1 + 1))

		recovered.Store(true)
		Eventually(func() string { return s.Stream("helper", "messages: Hello.").Rest().Text() }).Should(Equal("I am helper"))
	})

	It("does not hide a fallback that cannot work", func() {
		s.Agent("broken", "fallbackModels: [{name: openai/gpt-5, apiKeySecretRef: {name: absent, key: key}}]")
		s.AwaitReady("Agent", "broken", v1alpha1.ReasonSecretNotFound)
	})
})

var _ = Describe("An inherited task", func() {
	DescribeTable("gets its turn", func(delay string, end func(scene)) {
		s := newScene()
		s.helper("objectDelay: " + delay)
		first := s.Stream("helper", "messages: first, runId: first, untilIdle: true, instructions: Be brief.", onThread)
		call := s.startTask()
		first.Until("finish")
		second := s.Stream("helper", "messages: hello, runId: second, untilIdle: true", onThread)
		end(s)
		Expect(second.Rest().Types()).To(ContainElement(BeElementOf("abort", "error")))

		call.Return(`"found"`)
		step := s.Step().Say("Done.")
		Expect(step.Outcomes()).To(HaveExactElements(outcomeWith("found")))
		Expect(step.SystemPrompt()).To(HavePrefix("Be brief."))
		Expect(first.Rest().Text()).To(Equal("Done."))
		Expect(s.attach("first").Rest().Text()).To(Equal("Started.Done."))
		if delay == "0s" {
			Eventually(s.Runs).Should(ContainElement(And(
				HaveField("Spec.FollowTask", BeEquivalentTo(call.Task)), HaveField("Status.Text", "Done."))))
		}
	},
		Entry("if the run that took it is cancelled", "0s", func(s scene) {
			s.Step()
			s.Kubectl("annotate", "agentrun", "second", "offstage.dev/cancel=true")
		}),
		Entry("if that run is deleted", "0s", func(s scene) {
			s.Step()
			s.Kubectl("delete", "agentrun", "second")
		}),
		Entry("if that run fails, and objects are delayed", "30s", func(s scene) { s.Step().Reply(expired) }),
	)
})
