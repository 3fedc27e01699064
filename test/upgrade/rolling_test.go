package upgrade_test

import (
	"errors"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

const longDrain = "--drain-timeout=5m"

// addReplica starts another manager on the same database, and waits until it is ready.
func addReplica(binary string) *stack.Manager {
	GinkgoHelper()
	replica := must(w.Stack.NewManager(binary))
	replica.Database = w.Manager.Database
	DeferCleanup(func() {
		if replica.Close(); CurrentSpecReport().Failed() {
			GinkgoWriter.Printf("The log of %s:\n%s\n", binary, replica.LogTail())
		}
	})
	Expect(replica.Start(w.Ctx, longDrain)).To(Succeed())
	return replica
}

// insist starts a run on a replica that may hold the request or answer 503, and yields the run's text.
func insist(replica *stack.Manager, request client.RunRequest) <-chan string {
	answer := make(chan string, 1)
	gateway, ctx := via(replica), w.StreamContext()
	go func() {
		defer GinkgoRecover()
		var stream *client.Stream
		var err error
		Eventually(func() bool {
			stream, err = gateway.StartRun(ctx, request)
			refusal, refused := errors.AsType[*client.StatusError](err)
			return refused && refusal.StatusCode == http.StatusServiceUnavailable
		}).WithTimeout(2 * world.Patience).Should(BeFalse())
		// Otherwise the spec is over, and has failed for a reason of its own.
		if ctx.Err() == nil {
			answer <- textOf(must(stream, err))
		}
	}()
	return answer
}

var _ = DescribeTable("A rolling upgrade keeps a result that comes within the old drain", func(leaderFirst bool) {
	beginOld(newPostgres(), longDrain)
	leader, follower := w.Manager, addReplica(oldBinary)
	w.Script(obey)
	work := w.Tool("work", world.Background)
	w.Agent("helper", "tools: [work]")
	w.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)
	stream := start("first", "Call work")
	stream.Until("finish")
	call := work.Next()

	By("replacing each replica as a Deployment does, which waits for a new pod and not for an old one")
	old := []*stack.Manager{follower, leader}
	if leaderFirst {
		old = []*stack.Manager{leader, follower}
	}
	first := addReplica(newBinary)
	early := insist(first, client.RunRequest{Agent: "helper", RunID: "early", Prompt: "Hello."})
	old[0].Terminate()
	second := addReplica(newBinary)
	old[1].Terminate()
	Eventually(follower.Exited()).Should(BeClosed())
	Eventually(leader.Ready).WithArguments(w.Ctx).Should(BeFalse())
	Consistently(call.Gone).ShouldNot(BeClosed())

	call.Output(`"late"`).Return(`"kept"`)
	Eventually(leader.Exited()).Should(BeClosed())
	Expect(errors.Join(leader.Wait(), follower.Wait())).To(Succeed())

	w.RunIn("first", v1alpha1.PhaseCompleted)
	w.TaskIn(call.Task, v1alpha1.PhaseCompleted)
	Eventually(early).Should(Receive(Equal("So. ")))
	for _, replica := range []*stack.Manager{first, second} {
		Expect(replica.Running()).To(BeTrue())
		// Each replica may need a moment of its own to find the database migrated.
		Eventually(via(replica).GetRun).WithArguments(w.Ctx, "first").Should(HaveField("Status", "completed"))
		rest := must(via(replica).StreamRun(w.StreamContext(), "first", stream.LastID()))
		Expect(textOf(rest)).To(Equal("So. Heard work completed. "))
		Expect(review(replica, "first").Outcomes()).To(HaveExactElements(result(`"kept"`)))
	}
	Expect(work.Calls()).To(HaveLen(1))
},
	Entry("when the leader stops first", true),
	Entry("when the leader stops last", false),
)
