package replicas_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

// awaitAgent waits until each of the replicas has seen that an agent is ready.
func awaitAgent(agent string, replicas ...*stack.Manager) {
	GinkgoHelper()
	for _, replica := range replicas {
		Eventually(via(replica).GetAgent).WithArguments(w.Ctx, agent).Should(HaveField("Ready", true))
	}
}

// startOn has a replica accept a run, which waits for its tasks and has a thread of its own name.
func startOn(replica *stack.Manager, agent, run string) world.Stream {
	GinkgoHelper()
	awaitAgent(agent, replica)
	body := world.JSON(fmt.Sprintf("runId: %s, messages: %[1]s, untilIdle: true, memory: {thread: %[1]s}", run))
	return world.Stream{Stream: must(gateway(replica).Post(w.StreamContext(), "/agents/"+agent+"/stream", body))}
}

var _ = DescribeTable("Each replica works on the runs that it accepted, and a kill interrupts only those",
	func(killLeader bool) {
		begin(newPostgres())
		victim, survivor := addReplica(), w.Manager
		if killLeader {
			victim, survivor = survivor, victim
		}
		work := w.Tool("work", world.Background)
		w.Agent("helper", "tools: [work]")
		// occupy leaves a replica with an attempt and a step under way.
		occupy := func(replica *stack.Manager, run string) (*world.Call, *world.Step) {
			GinkgoHelper()
			startOn(replica, "helper", run)
			w.Step().Call("work", `{}`)
			step := w.Step()
			return work.Next(), step
		}
		lostCall, lostStep := occupy(victim, "lost")
		keptCall, keptStep := occupy(survivor, "kept")

		victim.Kill()
		Eventually(lostCall.Gone).Should(BeClosed(), "the attempt should have been the killed replica's")
		Eventually(lostStep.Gone).Should(BeClosed(), "the step should have been the killed replica's")
		Consistently(keptCall.Gone).ShouldNot(BeClosed(), "the attempt should have been the survivor's")
		Expect(keptStep.Gone).NotTo(BeClosed(), "the step should have been the survivor's")

		By("going on with the conversation of the killed replica")
		Eventually(func() []world.Outcome {
			step := w.Step().Say("So.")
			Expect(step.WithRole("user")[0].Text).To(Equal("lost"))
			return step.Outcomes()
		}).Should(HaveExactElements(HaveField("Error", ContainSubstring("the effect of the attempt is unknown"))))
		w.TaskIn(lostCall.Task, failed, v1alpha1.ReasonInterrupted)
		w.RunIn("lost", completed)
		must(stack.AwaitLeader(w.Ctx, survivor))

		By("finishing the survivor's own, which nothing has touched")
		Expect(keptCall.Gone).NotTo(BeClosed())
		Expect(keptStep.Gone).NotTo(BeClosed())
		viewer := view(survivor, "/runs/kept/stream", "")
		keptStep.Say("Started.")
		chunks := viewer.Until("finish")
		keptCall.Return(`"found"`)
		Expect(w.Step().Say("Done.").Outcomes()).To(HaveExactElements(result(`"found"`)))
		chunks = append(chunks, viewer.Rest()...)
		Expect(chunks.Text()).To(Equal("Started.Done."))
		Expect(chunks.Types()).NotTo(ContainElement("step-retracted"))
		w.RunIn("kept", completed)
		Expect(work.Calls()).To(HaveLen(2))
	},
	Entry("of the leader", true),
	Entry("of a follower", false),
)
