package replicas_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

var _ = Describe("Slots across replicas", func() {
	const callsPerRun = 4

	// beginWithReplicas has the model make callsPerRun calls in each run, whose arguments name the run.
	beginWithReplicas := func(count int, flag string) []*stack.Manager {
		GinkgoHelper()
		flags := []string{"--global-concurrency=100", "--per-agent-concurrency=100", flag}
		begin(newPostgres(), flags...)
		replicas := []*stack.Manager{w.Manager}
		for len(replicas) < count {
			replicas = append(replicas, addReplica(flags...))
		}
		w.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			if len(request.WithRole(scripted.RoleAssistant)) > 0 {
				return scripted.Say("So.")
			}
			call := scripted.Call{Name: "work", Arguments: fmt.Sprintf(`{"run": %q}`, request.Last().Text)}
			return scripted.Reply{Calls: slices.Repeat([]scripted.Call{call}, callsPerRun)}
		})
		return replicas
	}
	awaitWaiting := func(count int) {
		GinkgoHelper()
		Eventually(func() ([]wire.Task, error) {
			list, err := via(w.Manager).ListTasks(w.Ctx, client.TaskFilter{Statuses: []string{"pending"}})
			return list.Tasks, err
		}).Should(And(HaveLen(count), HaveEach(HaveField("Reason", v1alpha1.ReasonWaitingForSlot))))
	}

	// The limit is no multiple of the replicas, and more than one of them can fill.
	const limit = callsPerRun + 1
	DescribeTable("are filled and never exceeded under", func(flag, agentField, toolField string) {
		replicas := beginWithReplicas(3, flag)
		work := w.Tool("work", world.Background, toolField)
		w.Agent("helper", "tools: [work]", agentField)
		for i, replica := range replicas {
			startOn(replica, "helper", fmt.Sprint("run-", i))
		}
		tasks := len(replicas) * callsPerRun
		var holders []*world.Call
		for range limit {
			holders = append(holders, work.Next())
		}
		for waiting := tasks - limit; waiting > 0; waiting-- {
			awaitWaiting(waiting)
			Expect(work.Calls()).To(HaveLen(tasks - waiting))
			holders[0].Return(`1`)
			holders = append(holders[1:], work.Next())
		}
		for _, holder := range holders {
			holder.Return(`1`)
		}
		for i := range replicas {
			w.RunIn(fmt.Sprint("run-", i), completed)
		}
		Expect(work.MaxInFlight()).To(Equal(limit))
		Expect(work.Calls()).To(HaveLen(tasks))
	},
		Entry("--global-concurrency", fmt.Sprint("--global-concurrency=", limit), "", ""),
		Entry("--per-agent-concurrency", fmt.Sprint("--per-agent-concurrency=", limit), "", ""),
		Entry("an agent's limit", "--backpressure=queue", fmt.Sprintf("backgroundTasks: {concurrency: %d}", limit), ""),
		Entry("a tool's limit", "--backpressure=queue", "", fmt.Sprintf("background: {concurrency: %d}", limit)),
	)

	DescribeTable("reach a task despite the backlog of", func(busyReplica int, agent string, mostAhead int) {
		replicas := beginWithReplicas(2, "--global-concurrency=1")
		busy, quiet := replicas[busyReplica], replicas[1-busyReplica]
		work := w.Tool("work", world.Background)
		w.Agent("busy", "tools: [work]")
		w.Agent("other", "tools: [work]")

		startOn(busy, "busy", "older")
		holder := work.Next()
		awaitWaiting(callsPerRun - 1)
		startOn(quiet, agent, "quiet")
		awaitWaiting(2*callsPerRun - 1)
		for i := range 3 {
			startOn(busy, "busy", fmt.Sprint("newer-", i))
		}
		awaitWaiting(5*callsPerRun - 1)

		for ahead := 0; ; ahead++ {
			holder.Return(`1`)
			if holder = work.Next(); strings.Contains(holder.Body, "quiet") {
				break
			}
			Expect(ahead).To(BeNumerically("<", mostAhead), "tasks of the backlog that came first")
		}
		Expect(work.MaxInFlight()).To(Equal(1))
	},
		// Slots go to each waiting agent in turn, and to its oldest task.
		Entry("another agent on the leader", 0, "other", 1),
		Entry("another agent on a follower", 1, "other", 1),
		Entry("its own agent on the leader", 0, "busy", callsPerRun-1),
		Entry("its own agent on a follower", 1, "busy", callsPerRun-1),
	)
})
