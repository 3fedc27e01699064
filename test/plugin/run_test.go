package plugin_test

import (
	"encoding/json"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

func decode[T any](text string) (value T) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(text), &value)).To(Succeed())
	return value
}

var _ = Describe("run", func() {
	var research, refund *world.Endpoint

	BeforeEach(func() {
		newWorld()
		research = w.Tool("research", world.Background)
		refund = w.Tool("refund", world.Background, "requireApproval: true")
		w.Agent("helper", "tools: [research, refund]")
		w.AwaitReady("Agent", "helper", "Ready")
	})

	It("gives a pipe the answer alone, and tells of tasks on standard error", func() {
		p := piped("the diff\n", "run", "agent/helper", "Review", "this:", "-", "--run-context", `{"customer": 42}`)
		Expect(w.Step().Call("research", `{"topic":"tides"}`).Last().Text).To(Equal("Review this:\n\nthe diff\n"))
		w.Step().Say("Star", "ted.")
		call := research.Next().Return(`"found"`)
		Expect(call.Header.Get("Offstage-Context")).To(ContainSubstring("42"))
		w.Step().Say("Done.")
		Expect(p.exits(0)).To(Equal("Started.\nDone.\n"))
		Expect(p.stderr()).To(Equal("+ " + call.Task + ` {"topic":"tides"}` + "\n✓ " + call.Task + " completed found\n"))
	})

	It("keeps a step that broke off out of a pipe", func() {
		p := offstage("run", "helper", "Go.")
		w.Step().Reply(scripted.Say("Wrong", " start", " lost").CutAfter(2))
		w.Step().Say("Right.")
		Expect(p.exits(0)).To(Equal("Right.\n"))
	})

	It("lets no control character out, and loses none in JSON", func() {
		p := offstage("run", "helper", "Go.", "--id", "odd", "-t", "talk")
		quoted, _ := json.Marshal(hostile)
		w.Step().Call("research", `{"topic":`+string(quoted)+`}`)
		w.Step().Say("Started.")
		task := research.Next().Output(string(quoted)).Return(string(quoted)).Task
		w.Step().Say("\x1b", "[31m", hostile)
		Expect(p.exits(0) + p.stderr()).To(beHarmless())
		for _, args := range [][]string{{"result", task}, {"logs", task}, {"threads", "talk"}, {"tree", "odd"}, {"watch", "odd", "-o", "chunks"}} {
			Expect(offstage(args...).exits(0)).To(And(beHarmless(), ContainSubstring("title")), "%v", args)
		}
		record := offstage("watch", "odd", "-o", "json").exits(0)
		Expect(record).To(beHarmless())
		Expect(decode[wire.Run](record).Text).To(HaveSuffix(hostile))
	})

	It("exits with 2 for a run that fails, and 3 for one that is cancelled", func() {
		failing := offstage("run", "helper", "Go.")
		w.Step().Reply(scripted.Fail(http.StatusUnauthorized, "bad key"))
		Expect(failing.exits(2)).To(BeEmpty())
		Expect(failing.stderr()).To(MatchRegexp(`failed \(ModelError: .*bad key`))

		cancelled := offstage("run", "helper", "Go.", "--id", "slow", "-o", "json")
		w.Step()
		Expect(offstage("cancel", "slow").exits(0)).To(Equal("run/slow cancelled\n"))
		Expect(decode[wire.Run](cancelled.exits(3)).Status).To(Equal("cancelled"))
	})

	It("exits with 4 at an approval that nobody is there to give, or waits through a restart", func() {
		p := offstage("run", "helper", "Refund.", "--id", "asks")
		w.Step().Call("refund", `{"order":"A-7"}`)
		w.Step().Say("Asked.")
		Expect(p.exits(4)).To(Equal("Asked.\n"))
		task := decode[wire.TaskList](offstage("inbox", "-o", "json").exits(0)).Tasks[0].ID
		Expect(p.stderr()).To(And(ContainSubstring(`"order": "A-7"`), ContainSubstring("kubectl offstage approve "+task+" -n "+w.Namespace)))

		waiting := offstage("watch", "asks", "--wait")
		Eventually(waiting.stderr).Should(ContainSubstring("needs approval"))
		w.Restart()
		Expect(offstage("approve", task).exits(0)).To(Equal("task/" + task + " approved\n"))
		refund.Next().Return(`"paid"`)
		w.Step().Say("Paid.")
		Expect(waiting.exits(0)).To(Equal("Asked.\nPaid.\n"))
	})

	DescribeTable("replays a run with --id only for the same request", func(prompt string) {
		first := piped(prompt, "run", "helper", "--id", "once", "-t", "work")
		w.Step().Say("Hello.")
		Expect(first.exits(0)).To(Equal("Hello.\n"))
		Expect(piped(prompt, "run", "helper", "--id", "once").exits(0)).To(Equal("Hello.\n"))
		Expect(piped(prompt+"!", "run", "helper", "--id", "once").refuses()).
			To(ContainSubstring(`run "once" exists with another prompt`))
		Expect(piped(prompt, "run", "helper", "--id", "once", "-t", "play", "-d").refuses()).
			To(ContainSubstring(`run "once" exists on another thread`))
		Expect(w.Model.Requests()).To(HaveLen(1))
	},
		Entry("with an odd prompt", " Go <now> \xff.\n"),
		Entry("with a prompt that is too large for an object", strings.Repeat("Go. ", 8<<10)),
	)

	It("leaves the run going after Ctrl-C or --detach", func() {
		Expect(offstage("run", "helper", "Go.", "-d", "--id", "alone").exits(0)).To(Equal("alone\n"))
		w.Step().Call("research", `{}`)
		w.Step().Say("Started.")
		p := offstage("watch", "alone")
		Eventually(p.stdout).Should(Equal("Started.\n"))
		p.Interrupt()
		p.exits(130)
		Expect(p.stderr()).To(ContainSubstring("kubectl offstage watch alone"))
		offstage("result", "alone").exits(4)
		research.Next().Return(`1`)
		w.Step().Say("Done.")
		w.RunIn("alone", v1alpha1.PhaseCompleted)
		Expect(offstage("result", "agentrun.offstage.dev/alone").exits(0)).To(Equal("Done.\n"))
	})

	It("names what is wrong with its input", func() {
		Expect(offstage("run", "nobody", "Go.").refuses()).To(ContainSubstring(`"nobody"`))
		Expect(piped(" \n", "run", "helper").refuses()).To(ContainSubstring("the prompt is empty"))
		Expect(offstage("run", "helper", "Go.", "--run-context", "{a}").refuses()).To(ContainSubstring("--run-context"))
		Expect(offstage("run", "helper", "Go.", "-o", "yaml").refuses()).To(ContainSubstring("must be json or chunks"))
		Expect(offstage("run").refuses()).To(ContainSubstring("kubectl offstage run AGENT"))
		Expect(w.Runs()).To(BeEmpty())
	})

	It("streams on a terminal, with a live line for a task and an approval inline", func() {
		t := onTerminal("run", "helper", "Go.")
		w.Step().Reply(scripted.CallTool("research", `{}`).AndCall("refund", `{"order":"A-7"}`))
		more := make(chan struct{})
		w.Step().Reply(scripted.Say("Both are", " under way. "+hostile).PauseAfter(1, more))
		call := research.Next().Output("page 1")
		t.shows(`(?m)^Both are\n(.*\n)?. ` + call.Task + ` \d+s page 1$`)
		close(more)
		t.shows(`Approve refund-\w+\? \[y/n\]$`)
		t.press("yes but wait\r")
		t.shows(`type y, n`)
		t.press("y\r")
		Expect(refund.Next().Return(`"paid"`).Body).To(MatchJSON(`{"order":"A-7"}`))
		w.Step().Say(strings.Repeat("Refunded. ", 9))
		call.Return(`"found"`)
		w.Step().Say("Done.")
		t.exits(0)
		t.shows(`completed found\n(.*\n)*Done.$`)
		Expect(t.screen()).To(And(beHarmless(), ContainSubstring(`"order": "A-7"`), ContainSubstring(" Refunded.\nRefunded.\n"),
			Not(MatchRegexp("page 1|thinking|waits:"))))
	})
})
