package console_test

import (
	"fmt"
	"net/http"

	"github.com/go-rod/rod/lib/input"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

var _ = Describe("The lists", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	It("follow tasks as they change, hold still under the pointer, and lead to a task that can be cancelled", func() {
		s.askApproval("rollout", "{service: checkout}")
		s.Task("tides", "tool: research, args: {topic: tides}")
		tides := s.research.Next()
		t := s.open("tasks")
		statuses := t.texts("tbody .badge")
		t.point(".row-link", "research")
		s.Task("stream", "tool: research, args: {topic: winds}")
		winds := s.research.Next().Output("gusts from the west")
		tides.Return(`"high at noon"`)
		t.sees("button", "Show the latest")
		Eventually(statuses).Should(HaveExactElements("Completed", "Needs approval"))
		t.pointAway()
		Eventually(statuses).Should(HaveExactElements("Running", "Completed", "Needs approval"))
		t.inspect("tasks")

		t.fill("input[name=toolName]", "research ")
		Eventually(statuses).Should(HaveExactElements("Running", "Completed"))
		t.click(".chips a", "Running")
		t.reload()
		Eventually(t.texts("tbody tr")).Should(ConsistOf(ContainSubstring("winds")))

		By("opening a task that has the name of a route, and keeping a selection in its output")
		t.fill("input[name=runId]", " ")
		t.tabTo("research")
		t.press(input.Enter)
		t.sees(".log", "gusts from the west")
		selection := t.selectText(".log", "gusts")
		t.proxy.CloseClientConnections()
		winds.Output("calm by night")
		Eventually(t.texts(".log")).Should(ConsistOf("gusts from the west calm by night"))
		Expect(selection()).To(Equal("gusts"))
		t.click("button", "Cancel task")
		Eventually(winds.Gone).Should(BeClosed())
		t.sees("article .badge", "Cancelled")
		t.inspect("task")

		By("following the name to a new task")
		s.Kubectl("delete", "backgroundtask", "stream")
		s.Task("stream", "tool: research, args: {topic: rain}")
		rain := s.research.Next()
		t.sees("article", "Running", s.Namespace+"/stream", "rain")
		rain.Output("drizzle")
		Eventually(t.texts(".log")).Should(ConsistOf("drizzle"))
	})

	It("filter runs by agent, status, name and time", func() {
		s.Run("answered", "agent: helper, prompt: Hello.")
		s.Step().Say("Hello to you.")
		s.RunIn("answered", v1alpha1.PhaseCompleted)
		s.Run("orphan", "agent: absent, prompt: Hello.")
		t := s.open("runs?page=abc")
		rows := t.texts("tbody tr")
		Eventually(t.texts("tbody .badge")).Should(HaveExactElements("Pending", "Completed"))
		Expect(t.texts("main")()).NotTo(ContainElement(ContainSubstring("NaN")))
		t.inspect("runs")

		t.fill("input[name=agentId]", "absent")
		t.click(".chips a", "Completed")
		t.sees("main", "No runs")
		t.click(".chips a", "All")
		Eventually(rows).Should(ConsistOf(ContainSubstring("orphan")))

		t.fill("input[name=agentId]", " ")
		t.fill("input[name=search]", "SWER")
		Eventually(rows).Should(ConsistOf(ContainSubstring("Hello to you.")))
		setTime := func(name, value string) {
			t.patient().MustElement("input[name="+name+"]").MustEval(
				`value => { this.value = value; this.dispatchEvent(new Event("input", {bubbles: true})) }`, value)
		}
		setTime("fromDate", "2999-01-01T00:00")
		t.sees("main", "No runs")
		setTime("fromDate", "2001-01-01T00:00")
		Eventually(rows).Should(HaveLen(1))
		setTime("toDate", "2002-01-01T00:00")
		t.sees("main", "No runs")
	})

	It("return to the same place after Back", func() {
		for i := range 25 {
			s.Run(fmt.Sprint("run-", i), "agent: absent, prompt: Hello.")
		}
		t := s.open("runs")
		Eventually(t.texts("tbody tr")).Should(HaveLen(25))
		t.point("tr:last-child .row-link", "absent")
		place := t.eval("scrollY")()
		Expect(place).To(BeNumerically(">", 0))
		t.clickHere(1)
		t.sees("main", "Prompt Hello.")
		t.back()
		t.sees("tr:last-child :focus", "absent")
		Expect(t.eval("scrollY")()).To(Equal(place))
	})

	It("keep a task's output after the task stream has forgotten it", func() {
		s = newScene("--task-stream-retention=1ms")
		s.Task("tides", "tool: research")
		s.research.Next().Output("reading the gauge").Fail(http.StatusBadRequest, "the gauge is dry")
		s.TaskIn("tides", v1alpha1.PhaseFailed)
		// A manager sweeps when it starts.
		s.Restart()
		Eventually(func() []string {
			return must(must(s.Gateway().Get(s.StreamContext(), "/background-tasks/tides/stream")).Rest()).Types()
		}).ShouldNot(ContainElement("background-task-output"))
		s.open("tasks/NS/tides").sees("article", "the gauge is dry", "reading the gauge")
	})
})
