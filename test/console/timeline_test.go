package console_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-rod/rod/lib/input"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

// pace gives the bars a length that suits a picture. No assertion depends on it.
func pace() time.Duration {
	if *screenshots == "" {
		return 0
	}
	return 70 * time.Millisecond
}

func slowly(text string) scripted.Reply {
	return scripted.Say(strings.SplitAfterN(text, " ", 4)...).Paced(pace())
}

// incident plays a supervisor that searches logs, has a subagent read traces, and then rolls back.
func incident(_ context.Context, request scripted.Request) scripted.Reply {
	switch last := request.Last(); {
	case request.Model == "analyst" && last.Role == scripted.RoleUser:
		return slowly("Fetching the slowest traces.").AndCall("query-traces", `{"service":"checkout"}`)
	case request.Model == "analyst":
		return slowly("The orders query lost its index in 2.14.0.")
	case request.Count("Looking into") == 0:
		return slowly("Looking into it now.").
			AndCall("search-logs", `{"service":"checkout"}`).
			AndCall("agent-analyst", `{"prompt":"Where does the time go?"}`)
	case last.Role == scripted.RoleTool:
		return slowly("I will report back.")
	case request.Count("healthy") > 0:
		return slowly("Checkout is back on 2.13.2, and p99 is 180 ms again.")
	case request.Count("lost its index") > 0 && request.Count("slow queries") > 0:
		return slowly("Release 2.14.0 is the cause.").AndCall("rollback", `{"service":"checkout","to":"2.13.2"}`)
	}
	return slowly("One of two findings is in.")
}

// bars returns a function for Eventually, which names the bars in the rows with a label. It leaves out the wait
// before a row's first bar, which may be too short to exist.
func (t tab) bars(label string) func() string {
	const read = `label => [...document.querySelectorAll(".lane")].filter(l => l.querySelector("b").innerText === label)
		.map(lane => [...lane.querySelectorAll(".bar")].map(bar => bar.dataset.kind).join(" ").replace(/^pending /, ""))
		.join(", ")`
	return func() string { return t.patient().MustEval(read, label).Str() }
}

var _ = Describe("A run's timeline", func() {
	It("draws turns, tasks, waits, retries and subagents as they happen", func() {
		s := scene{World: site.New()}
		if *screenshots != "" {
			s.Kubectl("create", "namespace", "shop")
			s.Namespace, s.Client = "shop", client.NewNamespacedClient(s.Stack.Client, "shop")
		}
		logs := s.Tool("search-logs", "background: {enabled: true, maxRetries: 1}")
		traces := s.Tool("query-traces")
		rollback := s.Tool("rollback", world.Background, "requireApproval: true")
		s.Agent("analyst", "tools: [query-traces]")
		s.Agent("on-call", "tools: [search-logs, rollback], agents: [analyst]",
			"backgroundTasks: {tools: {analyst: {enabled: true}}}")
		s.AwaitReady("Agent", "on-call", v1alpha1.ReasonReady)
		s.Script(incident)
		t := s.open("runs/NS/checkout-latency")
		t.sees("[role=alert]", "does not exist")
		s.Run("checkout-latency", "agent: on-call, prompt: Checkout is slow.")

		first := logs.Next().Output("opening the index")
		Eventually(t.bars("search-logs")).Should(Equal("running"))
		first.Fail(http.StatusServiceUnavailable, "the index is busy")
		second := logs.Next().Output("scanning")
		s.RunIn("checkout-latency", v1alpha1.PhaseRunning, v1alpha1.ReasonWaitingForTasks)
		traces.Next().Return(`{"slowest":"SELECT orders"}`)
		t.sees(".lane", "Turn 2")
		second.Return(`"412 slow queries"`)

		t.sees(".lane", "rollback")
		t.tabTo("Turn 1")
		t.press(input.Enter)
		t.sees(".details", "Looking into it now.", "Called search-logs")
		t.press(input.ArrowDown, input.Enter)
		t.sees(".details", "search-logs", "1 retry", "412 slow queries")
		Eventually(t.texts(".attempt")).Should(HaveExactElements(
			MatchRegexp("^Attempt 1 Failed opening the index .*the index is busy$"), "Attempt 2 Completed scanning"))
		t.click(".lane", "rollback")
		t.click(".details button", "Approve")
		call := rollback.Next()
		for _, line := range []string{"Scaling up 2.13.2", "6 of 6 pods are ready", "Draining 2.14.0"} {
			time.Sleep(3 * pace())
			call.Output(line)
		}
		t.sees(".log", "Scaling up 2.13.2 6 of 6 pods are ready Draining 2.14.0")
		call.Return(`{"version":"2.13.2","healthy":true}`)
		t.sees("main > .title", "Completed")
		t.sees(".details", "healthy true")
		t.sees(".column", "Prompt Checkout is slow.", "Answer Checkout is back")

		Eventually(t.texts(".lane b")).Should(HaveExactElements(
			"Turn 1", "search-logs", "agent-analyst", "analyst", "Turn 1", "Turn 2", "Turn 3", "rollback", "Turn 4"))
		Expect(t.bars("search-logs")()).To(Equal("failed pending running"))
		Expect(t.bars("agent-analyst")()).To(Equal("subagent"))
		Expect(t.bars("rollback")()).To(MatchRegexp("^suspended (pending )?running$"))
		t.sees(".lane", "Turn 1 query-traces")
		edge := func(row, side string) float64 {
			const read = `side => this.querySelector(".bar:last-child").getBoundingClientRect()[side]`
			return t.patient().MustElementR(".lane", row).MustEval(read, side).Num()
		}
		Expect(edge("Turn 1", "right")).To(BeNumerically("<", edge("Turn 3", "left")))
		Expect(edge("rollback", "right")).To(BeNumerically("<=", edge("Turn 4", "left")+4))
		t.reload()
		t.sees(".details", "Approved by admin", "Draining 2.14.0")
		t.inspect("timeline")
		t.click(".close", "×")
		Eventually(t.texts(".details")).Should(BeEmpty())
	})

	It("shows every attempt of a subagent, with its tasks and its output as lines", func() {
		s := newScene()
		ship := s.Tool("ship", "requireApproval: true")
		s.Agent("shipper", "tools: [ship]")
		s.Agent("boss", "agents: [shipper], backgroundTasks: {tools: {shipper: {enabled: true, maxRetries: 1}}}")
		s.AwaitReady("Agent", "boss", v1alpha1.ReasonReady)
		s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			switch last := request.Last(); {
			case last.Text == "Have it shipped.":
				return scripted.CallTool("agent-shipper", `{"prompt":"Ship it."}`)
			case last.Text == "Ship it.":
				return scripted.CallTool("ship", `{}`)
			case request.Model == "shipper" && request.Count("shipped") > 0 && len(ship.Calls()) == 1:
				return scripted.Fail(http.StatusNotFound, "the model is confused")
			}
			return scripted.Say("Fine.")
		})
		s.Run("release", "agent: boss, prompt: Have it shipped.")
		t := s.open("runs/NS/release")
		t.click(".lane", "agent-shipper")
		for range 2 {
			t.sees(".question:has(button:not([aria-disabled]))", "Arguments for ship")
			t.click(".question button:not([aria-disabled])", "Approve")
			ship.Next().Output("rolling out").Return(`"shipped"`)
		}
		t.sees("main > .title", "Completed")
		Expect(ship.Calls()).To(HaveLen(2))
		Eventually(t.bars("shipper")).Should(Equal("failed, subagent"))
		Eventually(t.texts(".lane b")).Should(HaveExactElements(
			"Turn 1", "agent-shipper", "shipper", "Turn 1", "ship", "shipper", "Turn 1", "ship", "Turn 2"))

		t.sees(".attempt", "Failed", "rolling out", "the model is confused")
		Expect(t.texts(".log")()).NotTo(ContainElement(ContainSubstring(`"type"`)))
		t.inspect("subagent")
		t.click(".attempt a", "Subagent’s run")
		t.sees("main", "Failed", "Prompt Ship it.")
		t.click("a", "Parent run")
		t.sees("h1", "release")
		t.sees(".details", "agent-shipper")
	})

	It("draws the model's failed tries and waits, shows what it was sent, and retries", func() {
		s := newScene()
		s.Agent("helper", "recordRequests: true, instructions: Be brief.")
		s.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)
		s.Run("limited", "agent: helper, prompt: Hello.")
		t := s.open("runs/NS/limited")
		for range 3 {
			s.Step().Reply(scripted.Fail(http.StatusTooManyRequests, "slow down"))
		}
		last := s.Step()
		t.sees(".caution", "The model failed", "slow down")
		last.Reply(scripted.Fail(http.StatusNotFound, "no such model"))
		t.sees("main > .problem", "The model failed", "no such model")
		Eventually(t.bars("Turn 1")).Should(Equal(strings.Repeat("model-failed pending ", 3) + "model-failed"))
		t.click(".lane", "Turn 1")
		Eventually(t.texts(".details .problem")).Should(And(HaveLen(4), HaveEach(HavePrefix("The model"))))
		t.inspect("model-failed")

		t.click("a", "Model requests")
		t.click("summary", "Turn 1, step 1, which failed")
		t.sees(".details", "Be brief.", "Hello.")
		t.inspect("requests")

		t.click("button", "Retry")
		Expect(s.Step().Say("Hello again.").Last().Text).To(Equal("Hello."))
		t.sees(".column", "Answer Hello again.")
		t.click("a", "Earlier try")
		t.sees("main", "limited", "Retried")
	})

	It("shows failed and cancelled tasks, cancels what a finished run has left, and notices a deletion", func() {
		s := newScene()
		s.Run("survey", "agent: helper, prompt: Look., untilIdle: false")
		reply := scripted.Reply{}
		for i := range 4 {
			reply = reply.AndCall("research", fmt.Sprintf(`{"n":%d}`, i))
		}
		s.Step().Reply(reply)
		s.Step().Say("Started.")
		for range 3 {
			s.research.Next().Fail(http.StatusBadRequest, "no data")
		}
		open := s.research.Next()
		t := s.open("runs")
		t.sees("tbody tr", "Completed", "0 of 4 done, 3 failed")
		t.click(".row-link", "helper")
		t.click("button", "Cancel open tasks")
		Eventually(open.Gone).Should(BeClosed())
		t.sees(".facts", "3 failed, 1 cancelled")
		Eventually(func() []string { return strings.Split(t.bars("research")(), ", ") }).
			Should(ConsistOf("failed", "failed", "failed", "cancelled"))

		s.Run("doomed", "agent: helper, prompt: Think.")
		s.Step()
		t = s.openThrough(t.proxy, "runs/NS/doomed")
		t.sees("main > .title", "Running")
		s.Kubectl("delete", "agentrun", "doomed")
		t.sees("[role=alert]", "does not exist")
		Expect(t.texts(".timeline, .facts")()).To(BeEmpty())
	})
})
