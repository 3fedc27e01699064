package budgets_test

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

const raised = "budget: {tokensPerDay: 1000}"

var _ = Describe("tokensPerRun", func() {
	It("fails a run that needs another step, and not one whose last step reaches it", func() {
		w.Tool("lookup").Returning("1")
		agent("helper", "tools: [lookup], budget: {tokensPerRun: 30}")
		w.Run("fits", "agent: helper, prompt: Go.")
		w.Step().Call("lookup", `{}`)
		w.Step().Say("Done.")
		w.RunIn("fits", completed)

		always(scripted.CallTool("lookup", `{}`))
		w.Run("loops", "agent: helper, prompt: Go.")
		status := w.RunIn("loops", failed, exhausted).Status
		Expect(status.Message).To(ContainSubstring("has used 30 tokens, and budget.tokensPerRun"))
		Expect(w.Model.Requests()).To(HaveLen(4))
	})

	It("of a supervisor stops its subagent, which is not tried again", func() {
		w.Tool("lookup").Returning("1")
		agent("worker", "tools: [lookup]")
		agent("helper", "agents: [worker], budget: {tokensPerRun: 30}, backgroundTasks: {tools: {worker: {maxRetries: 3}}}")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Reply(delegateTo("worker"))
		w.Step().Call("lookup", `{}`)
		Expect(w.RunIn("first", failed, exhausted).Status.Usage).To(tokens(30))
		Expect(w.Model.Requests()).To(HaveLen(2))
		Expect(must(api.ListRuns(w.Ctx, client.RunFilter{Agent: "worker"})).Runs).To(
			HaveExactElements(HaveField("Reason", exhausted)))
	})
})

var _ = Describe("A daily budget that is spent", func() {
	It("refuses new requests and retries until it has room, but not a request that is repeated", func() {
		agent("helper", "budget: {tokensPerDay: 15}")
		w.Run("broken", "agent: helper, prompt: Go.")
		w.Step().Reply(scripted.Fail(http.StatusNotFound, "no such model"))
		w.RunIn("broken", failed)
		chat("first")

		refused := refusal(v1alpha1.RunMemory{})
		Expect(refused.Message).To(ContainSubstring(`agent "helper" has used its budget.tokensPerDay (15)`))
		Expect(refused.RetryAfter).To(And(BeNumerically(">", 23*time.Hour), BeNumerically("<=", 24*time.Hour)))
		Expect(api.RetryRun(w.Ctx, "broken")).Error().To(MatchError(client.ErrBudgetExhausted))
		Expect(w.Stream("helper", "runId: first, messages: first").Rest().Text()).To(Equal("re: first"))
		Expect(w.Runs()).To(HaveLen(2))
		Expect(usage().Budgets[0].SpentUntil.Time).To(BeTemporally("~", time.Now().Add(refused.RetryAfter), time.Minute))
	})

	It("of one resource leaves the others alone, and holds for a request that names only the thread", func() {
		agent("helper", "budget: {tokensPerResourcePerDay: 15}")
		chat("ann", "memory: {thread: a, resource: ann}")
		Expect(refusal(v1alpha1.RunMemory{Thread: "new", Resource: "ann"}).Message).To(
			ContainSubstring("tokensPerResourcePerDay"))
		Expect(refusal(v1alpha1.RunMemory{Thread: "a"}).Message).To(ContainSubstring("tokensPerResourcePerDay"))
		w.Run("again", "agent: helper, prompt: Go., memory: {thread: a}")
		w.RunIn("again", pending, exhausted)
		chat("bob", "memory: {thread: b, resource: bob}")
		chat("nobody")
		chat("nobody-again")
	})

	It("has applied runs wait in order and without their thread, through a restart, until it is raised", func() {
		agent("helper", "budget: {tokensPerDay: 15}")
		agent("other")
		chat("first", "memory: {thread: t}")
		for _, run := range []string{"second", "dropped", "third"} {
			w.Run(run, "agent: helper, memory: {thread: t}, prompt: "+run)
			w.RunIn(run, pending, exhausted)
		}
		w.Run("between", "agent: other, memory: {thread: t}, prompt: between")
		step := w.Step()
		must(api.CancelRun(w.Ctx, "dropped"))
		Expect(said(step.Say("re: between"))).To(HaveExactElements("first", "re: first", "between"))
		w.RunIn("between", completed)

		w.Restart()
		Expect(refusal(v1alpha1.RunMemory{}).StatusCode).To(Equal(http.StatusTooManyRequests))
		agent("helper", raised)
		step = w.Step()
		w.Run("fourth", "agent: helper, memory: {thread: t}, prompt: fourth")
		w.RunIn("fourth", pending, v1alpha1.ReasonWaitingForThread)
		Expect(step.Say("re: second").Last().Text).To(Equal("second"))
		Expect(said(w.Step().Say("re: third"))).To(HaveExactElements(
			"first", "re: first", "between", "re: between", "second", "re: second", "third"))
		Expect(w.Step().Say("re: fourth").Last().Text).To(Equal("fourth"))
		w.RunIn("fourth", completed)
	})

	It("has a run that has begun wait with its outcome, and says so on its stream", func() {
		research := w.Tool("research", world.Background)
		agent("helper", "tools: [research], objectDelay: 30s, budget: {tokensPerDay: 30}")
		stream := w.Stream("helper", "runId: first, messages: Go., untilIdle: true")
		w.Step().Call("research", `{}`)
		w.Step().Say("Started.")
		stream.Until("finish")
		research.Next().Return(`"found"`)
		notice := stream.Until("waiting-for-model").OfType("waiting-for-model")[0]
		Expect(notice.Field("error", "message")).To(ContainSubstring("budget.tokensPerDay"))
		Expect(api.GetRun(w.Ctx, "first")).To(And(HaveField("Status", "running"), HaveField("Reason", exhausted)))

		agent("helper", "tools: [research]")
		Expect(w.Step().Say("Done.").Outcomes()).To(HaveExactElements(HaveField("Result", MatchJSON(`"found"`))))
		Expect(stream.Rest().Text()).To(Equal("Done."))
	})

	It("takes the slot from a subagent's task at any depth, and its supervisors show why", func() {
		agent("worker", "budget: {tokensPerDay: 15}")
		chat("spends", "agent: worker")
		agent("middle", "agents: [worker]")
		agent("helper", "agents: [middle], backgroundTasks: {tools: {middle: {enabled: true}}}")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Reply(delegateTo("middle"))
		for range 2 {
			if step := w.Step(); step.Model == "middle" {
				step.Reply(delegateTo("worker"))
			} else {
				step.Say("Started.")
			}
		}
		Expect(w.RunIn("first", running, exhausted).Status.Message).To(ContainSubstring(`agent "worker" has used`))
		task := w.TaskIn(w.Tasks()[0].Name, pending, exhausted)
		w.RunIn(task.Status.SubagentRun, running, exhausted)

		// The manager has one slot, which this task gets and keeps.
		other := w.Tool("other")
		w.Task("other", "tool: other")
		holder := other.Next()
		agent("worker", raised)
		w.TaskIn(task.Name, pending, v1alpha1.ReasonWaitingForSlot)
		Expect(w.Model.Requests()).To(HaveLen(4))
		holder.Return("1")

		Expect(w.Step().Say("Found.").Model).To(Equal("worker"))
		Expect(w.Step().Say("It was found.").Last().Text).To(ContainSubstring("Found."))
		Expect(w.Step().Say("Done.").Outcomes()).To(HaveExactElements(HaveField("Status", "completed")))
		w.RunIn("first", completed)
	})

	It("of a supervisor holds up a subagent that has none", func() {
		agent("worker")
		agent("helper", "agents: [worker], budget: {tokensPerDay: 15}")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Reply(delegateTo("worker"))
		w.RunIn("first", running, exhausted)
		Expect(w.Model.Requests()).To(HaveLen(1))
		agent("helper", "agents: [worker]", raised)
		Expect(w.Step().Say("Found.").Model).To(Equal("worker"))
		w.Step().Say("Done.")
		w.RunIn("first", completed)
	})
})
