package gateway_test

import (
	"fmt"
	"os"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("What a model sends", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	// rawModel puts the helper on a model whose deltas the spec writes itself.
	rawModel := func() *world.Endpoint {
		GinkgoHelper()
		model := s.Endpoint()
		s.helper(fmt.Sprintf("model: {baseURL: %q}", model.URL))
		return model
	}
	answer := func(request *world.Call, deltas ...string) *world.Call {
		for _, delta := range deltas {
			request.Output(world.JSON("choices: [{delta: {" + delta + "}}]"))
		}
		return request.Output(world.JSON("choices: [{delta: {}, finish_reason: stop}]")).Return("[DONE]")
	}

	It("comes back with its signature and reasoning after a restart", func() {
		model := rawModel()
		s.Stream("helper", "messages: hello, runId: first, untilIdle: true")
		answer(model.Next(), "reasoning_content: I should look.",
			`tool_calls: [{id: c1, function: {name: research, arguments: "{}"}, extra_content: {google: {thought_signature: c2lnbmVk}}}]`)
		answer(model.Next(), "content: Started.")
		s.research.Next().Return(`1`)
		model.Next()
		s.Restart()

		request := answer(model.Next(), "content: Done.")
		caller := gjson.Get(request.Body, `messages.#(role=="assistant")`)
		Expect(caller.Get("[reasoning_content,tool_calls.0.id,tool_calls.0.extra_content.google.thought_signature]").Raw).
			To(MatchJSON(`["I should look.", "c1", "c2lnbmVk"]`))
		Expect(gjson.Get(request.Body, "messages.@reverse.0.role").Str).To(Equal("user"))
		Expect(s.generate("runId: first").Text("text")).To(Equal("Started.\n\nDone."))
	})

	It("is retracted if its stream breaks off, and starts no tool", func() {
		stream := s.Stream("helper", "messages: hello, runId: first, memory: {thread: chat}")
		s.Step().Reply(scripted.Say("Half").AndCall("research", `{"topic":"tides"}`).EndAfter(2))
		s.Step().Say("Whole.")

		chunks := stream.Rest()
		at := slices.Index(chunks.Types(), "step-retracted")
		Expect(at).To(BeNumerically(">", 0))
		Expect([]string{chunks[:at].Text(), chunks[at+1].Type, chunks[at:].Text()}).To(Equal([]string{"Half", "step-start", "Whole."}))
		Expect(s.generate("runId: first").At("[text,steps.#,toolCalls]")).To(MatchJSON(`["Whole.", 1, []]`))
		Expect(s.get("/memory/threads/chat/messages").Body).NotTo(ContainSubstring("Half"))
		Expect(s.research.Calls()).To(BeEmpty())
	})

	It("shows its reasoning, unless the run had output processors", func() {
		s.useProcessors()
		rawModel().Handle(func(request *world.Call) { answer(request, "reasoning_content: musing", "content: quiet") })

		Expect(s.generate("messages: a, memory: {thread: open}").At("[text,reasoningText]")).To(MatchJSON(`["quiet", "musing"]`))
		Expect(s.get("/memory/threads/open/messages").Text("messages.1.content.parts.0.reasoning")).To(Equal("musing"))

		screened := s.generate("messages: a, runId: screened, memory: {thread: screened}, outputProcessors: [shout]")
		Expect(screened.Text("text")).To(Equal("QUIET"))
		replay := s.get("/runs/screened/stream")
		s.RunIn("screened", v1alpha1.PhaseCompleted)
		s.Kubectl("delete", "agentrun", "screened")
		for _, got := range []reply{screened, replay, s.get("/memory/threads/screened/messages")} {
			Expect(got.Body).To(And(ContainSubstring("QUIET"), Not(ContainSubstring("quiet")), Not(ContainSubstring("musing"))))
		}
	})
})

// useProcessors replaces the manager with one that has the output processor "shout".
func (s scene) useProcessors() {
	GinkgoHelper()
	s.Manager.Kill()
	s.Manager = must(s.Stack.NewManager(must(os.Executable())))
	DeferCleanup(s.Manager.Close)
	s.Manager.Env = []string{asManager + "=true"}
	Expect(s.Manager.Start(s.Ctx)).To(Succeed())
}
