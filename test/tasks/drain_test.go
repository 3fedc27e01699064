package tasks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("On SIGTERM, the manager", func() {
	terminate := func() <-chan error {
		exited := make(chan error, 1)
		logged := len(w.Manager.Log())
		go func() { exited <- w.Manager.Stop(w.Ctx) }()
		Eventually(func() string { return w.Manager.Log()[logged:] }).Should(ContainSubstring("Draining"))
		return exited
	}

	It("lets attempts finish and the agent answer meanwhile, and leaves queued tasks to the next manager", func() {
		w = site.New()
		work := w.Tool("work", "background: {enabled: true, concurrency: 2}")
		w.Task("longest", "tool: work")
		longest := work.Next()
		startRun("work")
		tasks := playTurn(calls("work", 2))
		first := work.Next()

		exited := terminate()
		first.Return(`"made it"`)
		Expect(finalOutcome()).To(haveResult(`"made it"`))
		longest.Return(`1`)
		Eventually(exited).Should(Receive(Succeed()))
		Expect(work.Calls()).To(HaveLen(2))

		w.Restart()
		w.TaskIn(tasks[0], completed)
		w.TaskIn("longest", completed)
		Expect(work.Next().Task).To(Equal(tasks[1]))
	})

	It("stays ready and runs foreground calls and jobs, and exits without waiting for a job", func() {
		w = site.New()
		slow, lookup, export := w.Tool("slow"), w.Tool("lookup"), jobTool("export")
		w.Task("slow", "tool: slow")
		underWay := slow.Next()
		w.Task("export", "tool: export")
		accept202(export.Next())
		w.TaskIn("export", running, "FollowingJob")
		w.Agent("helper", "tools: [lookup]")
		w.AwaitReady("Agent", "helper", "Ready")

		exited := terminate()
		Expect(w.Manager.Ready(w.Ctx)).To(BeTrue())
		stream := w.Stream("helper", "messages: Hello.")
		w.Step().Call("lookup", `{}`)
		lookup.Next().Return(`"found"`)
		Expect(w.Step().Say("Done.").Last().Text).To(ContainSubstring("found"))
		Expect(stream.Rest().Types()).To(ContainElement("finish"))
		w.Task("late", "tool: slow")
		Expect(w.TaskIn("late", pending, "WaitingForSlot").Status.Message).
			To(ContainSubstring("the manager is stopping"))
		export.Next().Reply(202, "")
		export.Next().Reply(202, "", "Retry-After", "1")
		underWay.Return(`1`)
		Eventually(exited).Should(Receive(Succeed()))

		export.Returning(`"exported"`)
		w.Restart()
		w.TaskIn("export", completed)
		Expect(methodsOf(export)).To(ConsistOf("POST", "GET"))
		Expect(slow.Next().Task).To(Equal("late"))
	})

	It("lets a step finish, whose calls the next manager runs", func() {
		w = site.New()
		work := w.Tool("work")
		startRun("work")
		step := w.Step()

		exited := terminate()
		step.Call("work", `{}`)
		Eventually(exited).Should(Receive(Succeed()))
		Expect(work.Calls()).To(BeEmpty())

		w.Restart()
		work.Next().Return(`"found"`)
		Expect(w.Step().Last().Text).To(ContainSubstring("found"))
		Expect(w.Model.Requests()).To(HaveLen(2))
	})

	It("gives an attempt up after --drain-timeout, which counts as an interruption", func() {
		w = site.New("--drain-timeout=100ms")
		work := w.Tool("work")
		w.Task("job", "tool: work")
		call := work.Next()

		Eventually(terminate()).Should(Receive(Succeed()))
		Eventually(call.Gone).Should(BeClosed())
		w.Restart()
		w.TaskIn("job", failed, "Interrupted")
		Expect(work.Calls()).To(HaveLen(1))
	})
})
