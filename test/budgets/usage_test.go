package budgets_test

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/wire"
)

var _ = Describe("Usage", func() {
	It("is given by day, agent, model and resource after the runs have gone, and outlasts an erasure", func() {
		agent("helper")
		agent("other")
		before := time.Now().UTC().Format(time.DateOnly)
		chat("ann-1", "memory: {thread: a, resource: ann}")
		chat("ann-2", "memory: {thread: a}")
		chat("bob", "memory: {thread: b, resource: bob}")
		chat("nobody", "agent: other")
		w.Kubectl("delete", "agentruns", "--all")
		Eventually(api.ListRuns).WithArguments(w.Ctx, client.RunFilter{}).Should(HaveField("Total", 0))

		row := func(agent, resource string, total int) OmegaMatcher {
			return And(HaveField("AgentID", agent), HaveField("Model", "openai-compatible/"+agent),
				HaveField("ResourceID", resource), tokens(total), HaveField("EstimatedTokens", BeZero()))
		}
		Expect(usage().Usage).To(HaveEach(HaveField("Day", BeElementOf(before, time.Now().UTC().Format(time.DateOnly)))))
		report := usage("agent", "model", "resource")
		Expect(report.Usage).To(HaveExactElements(
			row("helper", "ann", 2*perStep), row("helper", "bob", perStep), row("other", "", perStep)))
		Expect(report.TotalUsage).To(tokens(4 * perStep))
		Expect(report.Budgets).To(BeEmpty())
		page := must(api.GetUsage(w.Ctx, client.UsageFilter{
			Agent: "helper", GroupBy: []string{"agent", "model", "resource"}, Page: 1, PageSize: 1,
		}))
		Expect(page).To(And(HaveField("Total", 2), HaveField("Usage", HaveExactElements(row("helper", "bob", perStep)))))
		Expect(api.GetUsage(w.Ctx, client.UsageFilter{To: time.Now().AddDate(0, 0, -2)})).To(HaveField("Total", 0))

		must(api.DeleteResource(w.Ctx, "ann"))
		Expect(usage("agent", "model", "resource").Usage).To(HaveExactElements(
			row("helper", "", 2*perStep), row("helper", "bob", perStep), row("other", "", perStep)))
		chat("ann-3", "memory: {thread: a, resource: ann}")
		Expect(usage("agent", "model", "resource").Usage).To(ContainElement(row("helper", "ann", perStep)))
	})

	It("counts empty replies, summaries and fallbacks, estimates a try that broke off, and not one that was refused", func() {
		fallback := fmt.Sprintf("fallbackModels: [{name: openai-compatible/spare, baseURL: %q}]", w.Model.URL)
		agent("helper", "memory: {lastMessages: 0, summarize: true}", fallback)
		chat("first", "memory: {thread: t}")

		w.Run("second", "agent: helper, prompt: Go., memory: {thread: t}")
		Expect(w.Step().Say("A summary.").SystemPrompt()).To(ContainSubstring("running summary"))
		w.Step().Say()
		w.Step().Reply(scripted.Say(strings.Repeat("x", 3000), "lost").CutAfter(1))
		w.Step().Reply(scripted.Fail(http.StatusNotFound, "no such model"))
		Expect(w.Step().Say("Done.").Model).To(Equal("spare"))

		used := w.RunIn("second", completed).Status.Usage
		rows := usage("model").Usage
		Expect(rows).To(HaveLen(2))
		estimated := int(rows[0].EstimatedTokens)
		Expect(estimated).To(BeNumerically("~", 1100, 100))
		Expect(rows).To(HaveExactElements(tokens(3*perStep+estimated), tokens(perStep)))
		Expect(used).To(tokens(3*perStep + estimated))
	})

	It("counts a step that fails its run, or is cancelled", func() {
		agent("helper")
		w.Run("failing", "agent: helper, prompt: Go.")
		w.Step().Say()
		w.Step().Reply(scripted.Fail(http.StatusNotFound, "no such model"))
		Expect(w.RunIn("failing", failed).Status.Usage).To(tokens(perStep))

		stream := w.Stream("helper", "runId: stopped, messages: Go.")
		w.Step().Reply(scripted.Say(strings.Repeat("x", 300), "never").PauseAfter(1, nil))
		stream.Until("text-delta")
		must(api.CancelRun(w.Ctx, "stopped"))
		w.RunIn("stopped", cancelled)
		Eventually(w.GetRun).WithArguments("stopped").Should(HaveField("Status.Usage.OutputTokens", BeEquivalentTo(100)))
		Expect(usage().TotalUsage.OutputTokens).To(BeEquivalentTo(100 + scripted.OutputTokens))
	})

	It("does not bring back the name of a resource that was erased during a step", func() {
		agent("helper")
		stream := w.Stream("helper", "messages: Go., memory: {thread: a, resource: ann}")
		w.Step().Reply(scripted.Say("Well", "never").PauseAfter(1, nil))
		stream.Until("text-delta")
		must(api.DeleteResource(w.Ctx, "ann"))
		Eventually(func() []wire.UsageRow { return usage().Usage }).Should(HaveExactElements(HaveField("ResourceID", "")))
	})

	It("is the resource's even if its thread was deleted during the step", func() {
		agent("helper")
		stream := w.Stream("helper", "messages: Go., memory: {thread: a, resource: ann}")
		w.Step().Reply(scripted.Say("Well", "never").PauseAfter(1, nil))
		stream.Until("text-delta")
		must(api.DeleteThread(w.Ctx, "a"))
		Eventually(func() []wire.UsageRow { return usage().Usage }).Should(HaveExactElements(HaveField("ResourceID", "ann")))
	})

	It("of subagents is part of their supervisors'", func() {
		agent("worker")
		agent("middle", "agents: [worker]")
		agent("helper", "agents: [middle], budget: {tokensPerDay: 1000}")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Reply(delegateTo("middle"))
		w.Step().Reply(delegateTo("worker"))
		for range 3 {
			w.Step().Say("Done.")
		}
		Expect(w.RunIn("first", completed).Status.Usage).To(tokens(5 * perStep))

		report := usage("agent")
		row := func(agent string, own, subagents int) OmegaMatcher {
			return And(HaveField("AgentID", agent), tokens(own), HaveField("SubagentTokens", BeEquivalentTo(subagents)))
		}
		Expect(report.Usage).To(HaveExactElements(
			row("helper", 2*perStep, 3*perStep), row("middle", 2*perStep, perStep), row("worker", perStep, 0)))
		Expect(report.TotalUsage).To(tokens(5 * perStep))
		Expect(report.Budgets).To(HaveExactElements(HaveField("UsedTokens", BeEquivalentTo(5*perStep))))
	})
})
