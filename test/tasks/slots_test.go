package tasks_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("Slots", func() {
	Context("by default", func() {
		BeforeEach(func() { w = site.New() })

		DescribeTable("hold back the tasks past a limit, which say what they wait for",
			func(tool, agent string, limit int, holder string) {
				work := w.Tool("work", world.Background, tool)
				startRun("work", agent)
				tasks := playTurn(calls("work", limit+1))
				first := work.Next()
				for range limit - 1 {
					work.Next()
				}
				queued := w.TaskIn(tasks[limit], pending, "WaitingForSlot")
				Expect(queued.Status.Message).To(Equal(
					fmt.Sprintf("waiting for a slot: "+holder+" is at its limit of %d at once", w.Namespace, limit)))
				Expect(work.Calls()).To(HaveLen(limit))

				first.Return(`1`)
				Expect(work.Next().Task).To(Equal(tasks[limit]))
			},
			Entry("an agent's own", "", "backgroundTasks: {concurrency: 2}", 2, "agent %s/helper"),
			Entry("the manager's for an agent, which the agent cannot raise", "", "backgroundTasks: {concurrency: 9}", 5, "agent %s/helper"),
			Entry("a tool's", "background: {concurrency: 1}", "", 1, "tool %s/work"),
		)

		It("number ten for a namespace", func() {
			work := w.Tool("work")
			for n := range 10 {
				w.Task(fmt.Sprint("task-", n), "tool: work")
				work.Next()
			}
			w.Task("eleventh", "tool: work")
			awaitQueued("eleventh")
			Expect(record("eleventh").Message).To(ContainSubstring("(--namespace-concurrency) is at its limit of 10"))
		})

		It("do not keep another tool's task behind one that waits for its own tool", func() {
			narrow, wide := w.Tool("narrow", "background: {enabled: true, concurrency: 1}"), w.Tool("wide", world.Background)
			startRun("narrow, wide")
			tasks := playTurn(calls("narrow", 2).AndCall("wide", `{}`))
			Expect([]string{narrow.Next().Task, wide.Next().Task}).To(Equal([]string{tasks[0], tasks[2]}))
			awaitQueued(tasks[1])
		})

		DescribeTable("go to waiting tasks when their limit is edited", func(edit string) {
			work := w.Tool("work", "background: {concurrency: 1}")
			w.Task("one", "tool: work")
			work.Next()
			w.Task("two", "tool: work")
			w.TaskIn("two", pending, "WaitingForSlot")

			w.Apply("Tool", "work", work.Field(), edit)
			Expect(work.Next().Task).To(Equal("two"))
		},
			Entry("raised", "background: {concurrency: 2}"),
			Entry("removed", ""),
		)

		It("go to waiting tasks when their agent's limit is raised", func() {
			work := w.Tool("work", world.Background)
			startRun("work", "backgroundTasks: {concurrency: 1}")
			tasks := playTurn(calls("work", 2))
			work.Next()
			awaitQueued(tasks[1])

			w.Agent("helper", "tools: [work], backgroundTasks: {concurrency: 2}")
			Expect(work.Next().Task).To(Equal(tasks[1]))
		})
	})

	Context("when there is one", func() {
		var work *world.Endpoint

		BeforeEach(func() {
			w = site.New("--global-concurrency=1")
			work = w.Tool("work", world.Background)
		})

		It("go to each agent in turn, and to its oldest task", func() {
			tasks := map[string][]string{}
			for _, agent := range []string{"busy", "late"} {
				w.Agent(agent, "tools: [work]")
				w.Run(agent, "prompt: Go., untilIdle: false, agent: "+agent)
				tasks[agent] = playTurn(calls("work", 3))
			}
			busy, late := tasks["busy"], tasks["late"]
			awaitQueued(append(late, busy[1:]...)...)

			for _, want := range []string{busy[0], late[0], busy[1], late[1], busy[2], late[2]} {
				Expect(work.Next().Return(`1`).Task).To(Equal(want))
			}
		})

		It("are not needed by foreground calls", func() {
			w.Task("holder", "tool: work")
			work.Next()
			w.Tool("quick").Returning(`"at once"`)
			startRun("quick")
			w.Step().Call("quick", `{}`)
			Expect(w.Step().Say("Done.").Last().Text).To(ContainSubstring("at once"))
		})

		It("are not held by a task that waits to be retried", func() {
			w.Task("flaky", "tool: work, maxRetries: 1")
			flaky := work.Next()
			w.Task("next", "tool: work")
			awaitQueued("next")
			flaky.Fail(503, "busy")

			next := work.Next()
			Expect(next.Task).To(Equal("next"))
			awaitQueued("flaky")
			next.Return(`1`)
			Expect(work.Next().Task).To(Equal("flaky"))
		})

		It("are not needed by the tools of a subagent that holds the only one", func() {
			w.Agent("child", "tools: [work]")
			w.Agent("boss", "agents: [child]")
			w.Run("first", "agent: boss, prompt: Go.")
			_, step := delegate("child")
			step.Call("work", `{}`)
			work.Next().Return(`1`)
			w.Step().Say("Found.")
			Expect(finalOutcome()).To(haveResult(`{"text": "Found."}`))
		})
	})

	It("neither leak nor overflow through a deletion, a suspension and a crash", func() {
		w = site.New("--global-concurrency=2")
		work := w.Tool("work", world.Background, "idempotent: true")
		w.Agent("helper", "tools: [work]")
		w.Run("first", "agent: helper, prompt: Go., untilIdle: false")
		tasks := playTurn(calls("work", 10))

		deleted, asking := work.Next(), work.Next()
		w.Kubectl("delete", "task", deleted.Task)
		work.Next()
		asking.Suspend(`"sure?"`)
		work.Next()
		Expect(resume(asking.Task, "resumeData: true")).To(beOK())
		awaitQueued(asking.Task)

		w.Restart()
		done, open := []string{deleted.Task}, work.Next()
		for range 8 {
			next := work.Next()
			Expect(request("GET", "/background-tasks?status=running", "").Body).To(ContainSubstring(`"total":2`))
			done, open = append(done, open.Return(`1`).Task), next
		}
		Expect(append(done, open.Return(`1`).Task)).To(ConsistOf(tasks))
		Eventually(w.GetRun).WithArguments("first").Should(HaveField("Status.Tasks.Completed", BeEquivalentTo(9)))
	})
})
