package plugin_test

import (
	"net/http"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

var _ = Describe("Looking and answering", func() {
	var research *world.Endpoint

	BeforeEach(func() {
		newWorld()
		research = w.Tool("research", world.Background)
	})

	It("prints a task's output so far, follows it, and watches the namespace", func() {
		w.Task("job", "tool: research")
		call := research.Next().Output("one").Output(`{"page": 2}`)
		following, watching := offstage("logs", "-f", "task/job"), offstage("watch")
		Eventually(following.stdout).Should(Equal("one\n{\"page\":2}\n"))
		Expect(offstage("logs", "job").exits(0)).To(Equal(following.stdout()))
		Eventually(watching.stdout).Should(HavePrefix("+ job"))
		call.Output("three").Fail(http.StatusBadRequest, "no luck")
		Expect(following.exits(2)).To(HaveSuffix("}\nthree\n"))
		Expect(following.stderr()).To(ContainSubstring("no luck"))
		Eventually(watching.stdout).Should(MatchRegexp("✗ job failed .*no luck"))
		Expect(offstage("result", "job").exits(2)).To(BeEmpty())
		Expect(offstage("logs", "nothing").refuses()).To(ContainSubstring(`"nothing"`))
	})

	It("shows a watcher the question of a task that has taken an earlier one's name", func() {
		w.Task("book", "tool: research")
		call := research.Next()
		watching := offstage("watch")
		Eventually(watching.stdout).Should(HavePrefix("+ book"))
		call.Suspend(`"Which day?"`)
		Eventually(watching.stdout).Should(ContainSubstring("Which day?"))

		w.Kubectl("delete", "task", "book")
		Eventually(watching.stdout).Should(ContainSubstring("book cancelled"))
		w.Task("book", "tool: research")
		research.Next().Suspend(`"Which hour?"`)
		Eventually(watching.stdout).Should(ContainSubstring("Which hour?"))
	})

	It("prints a result that is too large for the object", func() {
		result := `{"rows":"` + strings.Repeat("é", 200_000) + `","id":12345678901234567890}`
		research.Returning(result)
		w.Task("big", "tool: research")
		w.TaskIn("big", v1alpha1.PhaseCompleted)
		Expect(offstage("result", "big").exits(0)).To(And(MatchJSON(result), ContainSubstring("12345678901234567890")))
	})

	It("resumes with text or JSON, and will not take a question for an approval", func() {
		w.Task("book", "tool: research")
		research.Next().Suspend(`{"question":"Which day?"}`)
		w.TaskIn("book", v1alpha1.PhaseSuspended)
		Expect(offstage("inbox").exits(0)).To(And(ContainSubstring("Which day?"), ContainSubstring("kubectl offstage resume book DATA")))
		Expect(offstage("deny", "book").refuses()).To(ContainSubstring("does not wait for approval"))
		Expect(offstage("resume", "book", "{day: 1}").refuses()).To(ContainSubstring("starts like JSON"))
		Expect(offstage("resume", "book", "1", "--suspension", "2").exits(0)).To(ContainSubstring("at its suspension 2"))
		Expect(piped("\ufeff{\"day\": 1}\r\n", "resume", "book", "-").exits(0)).To(Equal("task/book resumed\n"))
		Expect(research.Next().Body).To(ContainSubstring(`"resumeData":{"day":1}`))
		Expect(offstage("cancel", "book", "book").exits(0)).To(Equal("task/book cancelled\ntask/book unchanged: already cancelled\n"))
	})

	It("answers with the user's own rights and name", func() {
		w.Tool("refund", "requireApproval: true")
		w.Task("pay", "tool: refund")
		w.TaskIn("pay", v1alpha1.PhaseSuspended)
		user := "--kubeconfig=" + w.Stack.User.Kubeconfig
		Expect(w.Stack.Grant(w.Ctx, w.Namespace, "backgroundtasks", "get", "patch")).To(Succeed())
		Expect(offstage("threads", user).refuses()).To(ContainSubstring("may not list threads"))
		Expect(decode[wire.Task](offstage("deny", "pay", "--reason", "Too dear.", "-o", "json", user).exits(0)).AnsweredBy).To(Equal(w.Stack.User.Name))
		result := offstage("result", "pay", user)
		result.exits(2)
		Expect(result.stderr()).To(MatchRegexp("Denied.*Too dear"))
		Expect(offstage("approve", "pay").refuses()).To(ContainSubstring("nothing to answer"))
	})

	It("draws a run with its subagents, prints its thread, and completes their names", func() {
		w.Agent("scholar", "description: Knows things.")
		w.Agent("boss", "agents: [scholar], backgroundTasks: {allTools: true}")
		w.AwaitReady("Agent", "boss", "Ready")
		p := offstage("run", "boss", "Delegate.", "--id", "top", "-t", "work")
		first := w.Step()
		first.Call(first.ToolNames()[0], `{"prompt":"Tides?"}`)
		one, other := w.Step(), w.Step()
		if one.Model != "boss" {
			one, other = other, one
		}
		one.Say("Asked.")
		other.Say("Twice ", "a day.")
		w.Step().Say("Done.")
		p.exits(0)

		tree := offstage("tree", "top").exits(0)
		Expect(tree).To(MatchRegexp(`^NAME .*\nrun/top +completed .*agent boss.*\n└─ task/\S+ +completed .*Tides.*\n   └─ run/\S+ +completed .*agent scholar.*\n$`))
		task := strings.Fields(strings.Split(tree, "\n")[2])[1]
		Expect(offstage("logs", task).exits(0)).To(Equal("Twice a day.\n"))
		Expect(offstage("threads").exits(0)).To(MatchRegexp(`^THREAD .*\nwork +\d+s`))
		Expect(offstage("threads", "work").exits(0)).To(MatchRegexp(`^› Delegate.\n→ .*Tides.*\nAsked.\n← .*\nDone.\n$`))

		complete := func(args ...string) string {
			return launch(kubectl(append([]string{"__complete", "offstage", "-n", w.Namespace}, args...)...)).exits(0)
		}
		Expect(complete("chat", "sch")).To(HavePrefix("scholar\tKnows things.\n:4"))
		Expect(complete("tree", "to")).To(HavePrefix("top\tcompleted run\n:4"))
	})

	It("lists a subagent's question once", func() {
		pay := w.Tool("pay", "requireApproval: true")
		w.Agent("clerk", "tools: [pay]")
		w.Agent("boss", "agents: [clerk]")
		w.Run("top", "agent: boss, prompt: Delegate.")
		w.Step().Call("agent-clerk", `{"prompt":"Pay."}`)
		w.Step().Call("pay", `{}`)
		Eventually(w.Tasks).Should(HaveExactElements(
			HaveField("Status.Phase", v1alpha1.PhaseSuspended), HaveField("Status.Phase", v1alpha1.PhaseSuspended)))

		hints := regexp.MustCompile(`approve (\S+)`).FindAllStringSubmatch(offstage("inbox").exits(0), -1)
		Expect(hints).To(HaveLen(1))
		offstage("approve", hints[0][1]).exits(0)
		pay.Next()
		Eventually(func() string { return offstage("inbox").exits(0) }).Should(BeEmpty())
	})

	It("retries a task once, and wants --force if its effect is unknown", func() {
		w.Task("slow", "tool: research, timeout: 1s")
		w.TaskIn("slow", v1alpha1.PhaseFailed)
		research.Returning(`1`)
		Expect(offstage("retry", "slow").refuses()).To(ContainSubstring("its effect is unknown"))
		line := offstage("retry", "slow", "--force").exits(0)
		Expect(line).To(HavePrefix("task/slow retried as task/research-"))
		Expect(offstage("retry", "slow").exits(0)).To(Equal(line))
	})

	It("draws inherited tasks, and shows their answer although the run that took them fails", func() {
		w.Agent("helper", "tools: [research]")
		w.AwaitReady("Agent", "helper", "Ready")
		first := offstage("run", "helper", "Go.", "--id", "first", "-t", "work")
		w.Step().Call("research", `{}`)
		w.Step().Say("Started.")
		call := research.Next()
		second := offstage("run", "helper", "Hello.", "--id", "second", "-t", "work")
		step := w.Step()
		Expect(offstage("tree", "second").exits(0)).To(MatchRegexp(`└─ task/` + call.Task + ` +running .*from run first`))
		step.Reply(scripted.Fail(http.StatusNotFound, "no such model"))
		second.exits(2)

		call.Return(`1`)
		w.Step().Say("Done.")
		Expect(first.exits(0)).To(HaveSuffix("Done.\n"))
	})

	It("will not guess between a run and a task of one name", func() {
		w.Agent("helper")
		w.Task("twin", "tool: research")
		w.Run("twin", "agent: helper, prompt: Go.")
		w.Step()
		research.Next()
		Expect(offstage("cancel", "twin").refuses()).To(ContainSubstring("write run/twin or task/twin"))
		Expect(offstage("cancel", "bgt/twin").exits(0)).To(Equal("task/twin cancelled\n"))
		offstage("result", "run/twin").exits(4)
	})
})
