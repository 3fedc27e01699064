package tasks_test

import (
	"encoding/json"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

var _ = Describe("requireApprovalWhen", func() {
	const condition = `requireApprovalWhen: 'args.amount > 100 && !has(context.trusted)'`
	BeforeEach(func() { w = site.New() })

	It("asks for the tasks that match, and for those that it cannot judge", func() {
		refund := w.Tool("refund", condition).Returning(`"paid"`)
		w.Task("small", "tool: refund, args: {amount: 100}")
		w.Task("trusted", "tool: refund, args: {amount: 500}, context: {trusted: true}")
		w.Task("large", "tool: refund, args: {amount: 100.5}")
		w.Task("odd", "tool: refund, args: {amount: plenty}")
		w.TaskIn("small", completed)
		w.TaskIn("trusted", completed)
		w.TaskIn("large", suspended, "AwaitingApproval")
		w.TaskIn("odd", suspended, "AwaitingApproval")
		Expect(refund.Calls()).To(HaveLen(2))
	})

	It("decides about each call of a model", func() {
		refund := w.Tool("refund", condition).Returning(`"paid"`)
		startRun("refund")
		w.Step().Call("refund", `{"amount": 5}`)
		Expect(w.Step().Call("refund", `{"amount": 500}`).Last().Text).To(ContainSubstring("paid"))
		Expect(w.Step().Say("Asked.").Last().Text).To(ContainSubstring("approval"))
		Expect(refund.Calls()).To(HaveLen(1))
	})

	It("makes its Tool not ready if it has a mistake", func() {
		w.Tool("refund", "requireApprovalWhen: 'args.amount >'")
		Expect(w.AwaitReady("Tool", "refund", "InvalidSpec").Message).
			To(HavePrefix("requireApprovalWhen: at 1:14: Syntax"))
	})
})

var _ = It("A cancel of a suspended task is told to the onCancelled of every level", func() {
	w = site.New()
	hooks := w.Endpoint().Returning("")
	w.Manager.Kill()
	Expect(w.Manager.Start(w.Ctx, "--on-task-cancelled="+hooks.URL+"/manager")).To(Succeed())
	DeferCleanup(w.Manager.Kill)
	w.Tool("refund", world.Background, "requireApproval: true",
		fmt.Sprintf(`background: {onCancelled: {url: "%s/tool"}}`, hooks.URL))
	w.Agent("helper", fmt.Sprintf(`tools: [refund], backgroundTasks: {onTaskCancelled: {url: "%s/agent"}}`, hooks.URL))
	w.Run("first", "agent: helper, prompt: Go.")
	task := playTurn(calls("refund", 1))[0]
	w.TaskIn(task, suspended)
	w.Kubectl("annotate", "agentrun", "first", "offstage.dev/cancel=true")

	Eventually(hooks.Calls).Should(ConsistOf(
		HaveField("Path", "/tool"), HaveField("Path", "/agent"), HaveField("Path", "/manager")))
	for _, call := range hooks.Calls() {
		var event wire.Event
		Expect(json.Unmarshal([]byte(call.Body), &event)).To(Succeed())
		Expect(event.Type).To(Equal(wire.TaskCancelled))
		Expect(event.Task()).To(And(HaveField("ID", task), HaveField("Status", "cancelled")))
	}
})
