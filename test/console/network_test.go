package console_test

import (
	"context"
	"net/url"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
)

var _ = Describe("The connection", func() {
	It("is the only one of a tab, and an idle page makes no requests", func() {
		s := newScene()
		s.Run("release", "agent: helper, prompt: Ship it., memory: {thread: t}")
		s.Step().Call("deploy", `{"service":"search"}`)
		s.Step().Say("Asked.")
		s.RunIn("release", v1alpha1.PhaseSuspended)
		task := s.Tasks()[0].Name

		var tabs []tab
		for route, text := range map[string]string{
			"inbox": "search", "runs": "release", "runs/NS/release": "Asked.", "tasks": "search",
			"tasks/NS/" + task: "History", "chat": "Ship it.", "chat/NS/helper/t": "Asked.", "agents": "tokens today",
		} {
			t := s.open(route)
			t.sees("main", text)
			t.seesNo(".loading")
			tabs = append(tabs, t)
		}
		requests := func() (all []string) {
			for _, t := range tabs {
				all = append(all, t.proxy.takeRequests()...)
			}
			return all
		}
		var watches []string
		Expect(requests()).To(ContainElement(ContainSubstring("/api/watch"), &watches))
		Expect(watches).To(HaveLen(len(tabs)))
		// That is longer than any interval at which a visible page would ask again.
		Consistently(requests).WithTimeout(5 * time.Second).WithPolling(time.Second).Should(BeEmpty())
	})

	It("leaves room for requests with three windows on the screen and five hidden", func() {
		s := newScene()
		s.Run("slow", "agent: helper, prompt: Think.")
		step := s.Step()
		p := s.newProxy()
		var t tab
		for i := range 8 {
			t = s.openThrough(p, "runs/NS/slow")
			t.sees("main > .title", "Running")
			if i < 5 {
				t.hide()
			}
		}
		t.click("button", "Cancel run")
		Eventually(step.Gone).Should(BeClosed())
		t.sees("main > .title", "Cancelled")
	})

	It("limits how long a request may hang, marks what is stale, and keeps a refusal until it is read", func() {
		s := newScene()
		s.askApproval("first", "{service: checkout}")
		inbox, list, task := s.open("inbox"), s.open("tasks"), s.open("tasks/NS/first")
		var releases []func()
		for _, t := range []tab{inbox, list} {
			t.sees("main", "checkout")
			releases = append(releases, t.proxy.hold("/background-tasks"))
		}
		inbox.proxy.hold("/resume")
		inbox.click("button", "Approve")
		task.proxy.hold("/cancel")
		task.click("button", "Cancel task")
		s.askApproval("second", "{service: search}")

		for _, t := range []tab{inbox, list} {
			t.sees(".stale", "may be out of date", "did not answer in time")
			t.sees("main[data-stale]", "checkout")
		}
		inbox.sees(".outcome", "did not answer in time")
		inbox.inspect("stale")
		task.sees(".notice", "Could not cancel task first", "did not answer in time")
		task.click(".tabs a", "Runs")
		task.sees("main", "No runs", "Could not cancel task first")
		task.click("button", "Dismiss")
		task.seesNo(".notice")

		for i, t := range []tab{inbox, list} {
			releases[i]()
			t.sees("main:not([data-stale])", "search")
		}
	})

	It("carries an answer through the death of the replica that was writing it", func() {
		postgres := must(stack.StartPostgres(context.Background()))
		DeferCleanup(postgres.Remove)
		site.Manager.Kill()
		DeferCleanup(func(database string) {
			site.Manager.Kill()
			site.Manager.Database = database
		}, site.Manager.Database)
		site.Manager.Database = must(postgres.NewDatabase(context.Background()))
		s := newScene()
		t := s.open("chat/NS/helper")
		t.say("Tell me a story.")
		s.Step().Reply(scripted.Say("Once upon ", "a time").PauseAfter(1, nil))
		t.sees(".message", "Once upon")
		t.fill(".composer textarea", "A draft")

		other := must(s.Stack.NewManager(s.Manager.Binary))
		other.Database = s.Manager.Database
		DeferCleanup(other.Close)
		Expect(other.Start(s.Ctx)).To(Succeed())
		s.Manager.Kill()
		t.sees(".stale", "may be out of date")
		t.proxy.gateway.Store(must(url.Parse(other.URL)))

		goOn := make(chan struct{})
		s.Step().Reply(scripted.Say("Long ago ", "there was a fox.").PauseAfter(1, goOn))
		Eventually(t.texts(spoken)).Should(HaveExactElements("Tell me a story.", "Long ago"))
		close(goOn)
		Eventually(t.texts(spoken)).Should(HaveExactElements("Tell me a story.", "Long ago there was a fox."))
		t.seesNo(".stale, .working")
		Expect(t.texts(":focus")()).To(ConsistOf("A draft"))
	})
})
