package replicas_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("Another replica takes over", func() {
	// The run's task and the task "unsafe" fill the slots, and the task "queued" waits.
	const twoSlots = "--global-concurrency=2"
	var (
		follower             *stack.Manager
		work, unsafe, queued *world.Endpoint
		first, unsafeCall    *world.Call
		viewer               world.Stream
	)
	BeforeEach(func() {
		begin(newPostgres(), twoSlots)
		work, unsafe, queued = w.Tool("work", world.Background, "idempotent: true"), w.Tool("unsafe"), w.Tool("queued").Returning(`1`)
		startTask(w.Manager)
		w.Task("unsafe", "tool: unsafe")
		first, unsafeCall = work.Next(), unsafe.Next()
		w.Task("queued", "tool: queued")
		awaitQueued("queued")

		follower = addReplica(twoSlots)
		viewer = view(follower, firstRun, "")
		viewer.Until("finish")
		Expect(work.Calls()).To(HaveLen(1), "a replica that starts leaves the leader's attempts alone")
	})

	expectSecondAttempt := func() *world.Call {
		GinkgoHelper()
		second := work.Next()
		Expect(second.Header.Get("Offstage-Attempt")).To(Equal("2"))
		Expect(second.Header.Get("Idempotency-Key")).To(Equal(first.Header.Get("Idempotency-Key")))
		w.TaskIn("unsafe", failed, v1alpha1.ReasonInterrupted)
		w.TaskIn("queued", completed)
		return second
	}

	expectEnd := func(told string) {
		GinkgoHelper()
		expectOutcome(result(told))
		rest := viewer.Rest()
		Expect(rest.OfType("background-task-completed")).To(HaveLen(1))
		Expect(rest.Text()).To(Equal("Done."))
		Expect(outputs(rest)).To(BeEmpty())
		Expect(w.Model.Requests()).To(HaveLen(3))
		Expect(unsafe.Calls()).To(HaveLen(1))
		Expect(queued.Calls()).To(HaveLen(1))
	}

	It("after kill -9, and repeats only the idempotent tool", func() {
		w.Manager.Kill()
		expectSecondAttempt().Return(`"second"`)
		expectEnd(`"second"`)
	})

	It("after SIGTERM at once, while the old leader finishes its attempts in their slots", func() {
		stopped := make(chan error, 1)
		go func() { stopped <- w.Manager.Stop(w.Ctx) }()
		Eventually(follower.Leading).Should(BeTrue())
		Consistently(queued.Calls).WithTimeout(300 * time.Millisecond).Should(BeEmpty())
		first.Return(`"first"`)
		expectOutcome(result(`"first"`))
		w.TaskIn("queued", completed)
		Expect(w.Manager.Running()).To(BeTrue())

		unsafeCall.Return(`1`)
		Eventually(stopped).Should(Receive(Succeed()))
		w.TaskIn("unsafe", completed)
		Expect(viewer.Rest().Text()).To(Equal("Done."))
		Expect(work.Calls()).To(HaveLen(1))
		Expect(unsafe.Calls()).To(HaveLen(1))
	})

	It("after SIGTERM, and a cancel still reaches an attempt of the old leader", func() {
		stopped := make(chan error, 1)
		go func() { stopped <- w.Manager.Stop(w.Ctx) }()
		Eventually(follower.Leading).Should(BeTrue())
		w.Kubectl("annotate", "bgt", "unsafe", "offstage.dev/cancel=true")
		Eventually(unsafeCall.Gone).Should(BeClosed())
		Expect(first.Gone).NotTo(BeClosed(), "it was the end of the drain that cut the attempts off")
		first.Return(`"first"`)
		w.TaskIn("queued", completed)
		expectEnd(`"first"`)
		Eventually(stopped).Should(Receive(Succeed()))
	})

	DescribeTable("from a paused leader, which wakes, changes nothing and exits", func(pause func()) {
		pause()
		second := expectSecondAttempt()
		w.Manager.Wake()
		Eventually(w.Manager.Exited()).Should(BeClosed())
		Expect(w.Manager.Wait()).To(MatchError("exit status 1"))
		Expect(w.Manager.LogTail()).To(ContainSubstring("lost its lease"))
		Eventually(unsafeCall.Gone).Should(BeClosed())

		second.Return(`"second"`)
		expectEnd(`"second"`)
		Expect(work.Calls()).To(HaveLen(2))
		w.TaskIn("unsafe", failed, v1alpha1.ReasonInterrupted)
		Expect(must(via(follower).GetTask(w.Ctx, "unsafe")).Status).To(Equal("failed"))
	},
		Entry("with results waiting on its sockets", func() {
			w.Manager.Pause()
			must(stack.AwaitLeader(w.Ctx, follower))
			first.Output(`"late"`).Return(`"late"`)
			unsafeCall.Return(`"late"`)
		}),
		Entry("with a session that holds the head of the log", func() {
			// No commit waits for its replica, so this stands in for one whose last bytes never arrived.
			db := connect()
			stuck := must(db.BeginTx(w.Ctx, nil))
			must(stuck.ExecContext(w.Ctx, `SELECT set_config('application_name', 'offstage ' || id || ' stuck', false)
				FROM replicas WHERE leads`))
			w.Manager.Pause()
			must(stuck.ExecContext(w.Ctx, `UPDATE head SET sequence = sequence`))
		}),
	)
})
