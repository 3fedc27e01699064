package runs_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

func taskID(name string) string { return fmt.Sprintf(`{"taskId": %q}`, name) }

var _ = Describe("The task tools", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	It("tell how tasks are going, and cancel one", func() {
		s.ask("first", onThread)
		calls := s.startTasks(2)
		calls[0].Output(`"10%"`)
		for _, output := range []string{`"20%"`, `{"percent":60}`} {
			calls[0].Output(output)
			Eventually(s.api().GetTask).WithArguments(s.Ctx, calls[0].Task).Should(HaveField("LatestOutput", BeEquivalentTo(output)))
		}
		s.TaskIn(calls[1].Suspend(`"which sea?"`).Task, suspended)

		s.ask("second", onThread)
		Expect(s.Step().Call("task_status", `{}`).ToolNames()).To(HaveExactElements("research", "lookup", "task_status", "cancel_task"))
		Expect(s.Step().Call("cancel_task", taskID(calls[0].Task)).Last().Text).To(And(
			ContainSubstring(`"status":"running"`), ContainSubstring(`"latestOutput":{"percent":60}`),
			ContainSubstring(`"question":"which sea?"`), MatchRegexp(`"age":"\d`)))
		Expect(s.Step().Call("task_status", taskID(calls[0].Task)).Outcomes()).To(HaveExactElements(HaveField("Status", "cancelled")))
		Expect(s.Step().Say("Stopped.").Last().Text).To(ContainSubstring(`"status":"cancelled"`))
		Eventually(calls[0].Gone).Should(BeClosed())
		s.RunIn("second", completed)
	})

	It("reach no other thread", func() {
		s.ask("first", onThread)
		call := s.startTask()
		s.ask("second")
		s.Step().Reply(scripted.CallTool("task_status", `{}`).AndCall("task_status", taskID(call.Task)).
			AndCall("cancel_task", taskID(call.Task)).AndCall("cancel_task", `{}`))
		unknown := toolResult(ContainSubstring("has no background task"))
		Expect(s.Step().Say("None.").WithRole(scripted.RoleTool)).To(HaveExactElements(
			toolResult(`{"tasks":[]}`), unknown, unknown, toolResult(ContainSubstring("taskId"))))
		s.finish(call, "found")
	})

	It("yield their names to the agent's own tools", func() {
		own := s.Tool("task.status")
		s.helper("tools: [research, task.status]")
		s.ask("first")
		Expect(s.Step().Call("task_status", `{}`).ToolNames()).To(HaveExactElements("research", "task_status", "cancel_task"))
		own.Next().Return(`"mine"`)
		Expect(s.Step().Last().Text).To(Equal("mine"))
	})

	It("are left out on request, or with no background tool", func() {
		s.helper("backgroundTasks: {taskTools: false}")
		Expect(s.chat("first").ToolNames()).To(HaveExactElements("research", "lookup"))
		s.helper("tools: [lookup]")
		Expect(s.chat("second").ToolNames()).To(HaveExactElements("lookup"))
	})
})

var _ = Describe("ifBusy: Interrupt", func() {
	var s scene
	BeforeEach(func() { s = newScene() })
	interrupt := func() world.Stream {
		return s.Stream("helper", "messages: stop, ifBusy: Interrupt, untilIdle: true", onThread)
	}

	It("ends a step that streams, and keeps its text", func() {
		s.ask("first", onThread)
		step := s.Step().Reply(scripted.Say("Once ", "upon").AndCall("research", `{}`).PauseAfter(1, nil))
		stream := s.attach("first")
		stream.Until("text-delta")
		interrupt()

		Expect(said(s.Step().Say("Stopped."))).To(HaveExactElements("first", "Once ", "stop"))
		Eventually(step.Gone).Should(BeClosed())
		Expect(stream.Rest().Types()).To(HaveExactElements("text-end", "step-finish", "finish"))
		Expect(s.RunIn("first", completed, v1alpha1.ReasonInterrupted).Status.Text).To(Equal("Once "))
		Expect(s.research.Calls()).To(BeEmpty())
	})

	It("keeps the prompts of a run that has said nothing, and of one that is queued", func() {
		s.ask("first", onThread)
		step := s.Step()
		s.ask("second", onThread)
		s.RunIn("second", pending, v1alpha1.ReasonWaitingForThread)
		s.ask("third", onThread, "ifBusy: Interrupt")
		Eventually(step.Gone).Should(BeClosed())
		Expect(said(s.Step().Say("Stopped."))).To(HaveExactElements("first", "second", "third"))
		s.RunIn("second", completed, v1alpha1.ReasonInterrupted)
	})

	It("lets a foreground call go on as a task", func() {
		s.ask("first", onThread)
		s.Step().Call("lookup", `{}`)
		call := s.lookup.Next()
		stream := interrupt()
		Expect(s.Step().Say("Stopped.").WithRole(scripted.RoleTool)).To(HaveExactElements(acknowledgement()))
		s.TaskIn(s.firstTask(), running)

		call.Return(`"found"`)
		Expect(s.Step().Say("Done.").Outcomes()).To(HaveExactElements(outcomeWith("found")))
		Expect(stream.Rest().Text()).To(Equal("Stopped.Done."))
		Expect(s.lookup.Calls()).To(HaveLen(1))
	})
})

func (s scene) firstTask() string {
	GinkgoHelper()
	Eventually(s.Tasks).ShouldNot(BeEmpty())
	return s.Tasks()[0].Name
}
