package replicas_test

import (
	"encoding/json"
	"net/http"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/sse"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

var _ = Describe("A follower", func() {
	var (
		follower *stack.Manager
		work     *world.Endpoint
	)
	BeforeEach(func() {
		begin(newPostgres())
		follower, work = addReplica(), w.Tool("work", world.Background)
	})

	It("serves the same streams as the leader, and takes up a viewer where it left another replica", func() {
		tasks := view(follower, "/background-tasks/stream", "")
		started, _ := startTask(w.Manager)
		Expect(started.Close()).To(Succeed())
		mover := view(follower, firstRun, "")
		moved := mover.Until("finish")
		stayer := view(w.Manager, firstRun, "")
		call := work.Next().Output(`"one"`)
		moved = append(moved, mover.Until("background-task-output")...)
		taskChunks := tasks.Until("background-task-output")
		Expect(mover.Close()).To(Succeed())
		follower.Kill()

		call.Output(`"two"`)
		mover = view(w.Manager, firstRun, mover.LastID())
		moved = append(moved, mover.Until("background-task-output")...)
		Expect(mover.Close()).To(Succeed())
		call.Output(`"three"`).Return(`"found"`)
		expectOutcome(result(`"found"`))

		follower = addReplica()
		mover = view(follower, firstRun, mover.LastID())
		moved = append(moved, mover.Rest()...)
		Expect(outputs(moved)).To(Equal([]string{"one", "two", "three"}))
		Expect(moved).To(Equal(stayer.Rest()))
		taskChunks = slices.Concat(taskChunks, view(follower, "/background-tasks/stream", tasks.LastID()).Until("background-task-completed"))
		Expect(taskChunks.OfType("background-task-output")).To(Equal(moved.OfType("background-task-output")))

		_, err := gateway(follower).After(mover.LastID()).Get(w.Ctx, firstRun)
		Expect(sse.Status(err)).To(Equal(http.StatusNoContent), "that stops an EventSource")
		Expect(work.Calls()).To(HaveLen(1))
	})

	It("takes an answer once, and streams what comes of it", func() {
		startTask(w.Manager)
		task := work.Next().Suspend(`"Which day?"`).Task
		w.RunIn("first", suspended)

		body := world.JSON("runId: first, resumeData: Monday, untilIdle: true")
		stream := world.Stream{Stream: must(gateway(follower).Post(w.StreamContext(), "/agents/helper/resume-stream", body))}
		resumed := work.Next()
		_, err := via(w.Manager).ResumeTask(w.Ctx, task, wire.Resume{ResumeData: json.RawMessage(`"Friday"`), Suspension: 1})
		Expect(err).To(MatchError(client.ErrConflict))
		Expect(resumed.Return(`"booked"`).Body).To(ContainSubstring(`"resumeData":"Monday"`))
		expectOutcome(result(`"booked"`))
		Expect(stream.Rest().Text()).To(Equal("Done."))
		Expect(work.Calls()).To(HaveLen(2))
	})

	It("cancels a task, and a run, that the leader is at work on", func() {
		stream, _ := startTask(w.Manager)
		call := work.Next()
		must(via(follower).CancelTask(w.Ctx, call.Task))
		Eventually(call.Gone).Should(BeClosed())
		w.TaskIn(call.Task, cancelled)

		step := w.Step()
		Expect(step.Outcomes()).To(HaveExactElements(HaveField("Status", "cancelled")))
		must(via(follower).CancelRun(w.Ctx, "first"))
		Eventually(step.Gone).Should(BeClosed())
		w.RunIn("first", cancelled)
		Expect(stream.Rest().Types()).To(ContainElement("abort"))
	})
})
