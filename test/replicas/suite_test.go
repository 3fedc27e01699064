package replicas_test

import (
	"database/sql"
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/sse"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

const (
	running   = v1alpha1.PhaseRunning
	suspended = v1alpha1.PhaseSuspended
	completed = v1alpha1.PhaseCompleted
	failed    = v1alpha1.PhaseFailed
	cancelled = v1alpha1.PhaseCancelled
)

var (
	site = world.NewSite(stack.Options{})
	// w is the spec's world. Its Manager starts first, and so leads.
	w *world.World

	databases = world.NewDatabases()
	postgres  = databases.Server
)

func TestReplicas(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Replicas")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func newPostgres() string { return databases.NewPostgres() }
func newSQLite() string   { return world.NewSQLite() }

// begin makes the spec's world, under a new manager on a database.
func begin(database string, flags ...string) {
	GinkgoHelper()
	site.Manager.Database = database
	w = site.New(flags...)
	DeferCleanup(site.Manager.Kill)
	must(stack.AwaitLeader(w.Ctx, w.Manager))
}

// addReplica starts another manager on the same database.
func addReplica(flags ...string) *stack.Manager {
	GinkgoHelper()
	replica := newManager(os.Getenv("OFFSTAGE_MANAGER"), w.Manager.Database)
	Expect(replica.Start(w.Ctx, flags...)).To(Succeed())
	return replica
}

func newManager(binary, database string) *stack.Manager {
	GinkgoHelper()
	manager := must(w.Stack.NewManager(binary))
	manager.Database = database
	DeferCleanup(func() {
		if manager.Close(); CurrentSpecReport().Failed() {
			GinkgoWriter.Printf("Another manager's log:\n%s\n", manager.LogTail())
		}
	})
	return manager
}

// connect opens the spec's PostgreSQL database, to get in a manager's way.
func connect() *sql.DB {
	GinkgoHelper()
	db := must(sql.Open("pgx", w.Manager.Database))
	DeferCleanup(db.Close)
	return db
}

// via is a client that talks to one replica.
func via(replica *stack.Manager) *client.Client {
	GinkgoHelper()
	return must(client.New(client.Config{URL: replica.URL, Token: w.Stack.Admin.Token, Namespace: w.Namespace}))
}

func gateway(replica *stack.Manager) sse.Client {
	streams := w.Gateway()
	streams.URL = replica.URL + "/namespaces/" + w.Namespace + "/api"
	return streams
}

// view opens a path below /api on one replica, after an id unless that is empty.
func view(replica *stack.Manager, path, after string) world.Stream {
	GinkgoHelper()
	return world.Stream{Stream: must(gateway(replica).After(after).Get(w.StreamContext(), path))}
}

const firstRun = "/runs/first/stream"

// startRun has a replica start the run "first", whose agent has these tools, and returns its stream.
func startRun(replica *stack.Manager, tools string, spec ...string) world.Stream {
	GinkgoHelper()
	w.Agent("helper", append(spec, "tools: ["+tools+"]")...)
	Eventually(func() error {
		_, err := gateway(replica).Get(w.StreamContext(), "/agents/helper")
		return err
	}).Should(Succeed())
	body := world.JSON("runId: first, messages: Go., untilIdle: true, memory: {thread: chat}")
	return world.Stream{Stream: must(gateway(replica).Post(w.StreamContext(), "/agents/helper/stream", body))}
}

// startTask is startRun for a model that calls the tool "work" and ends its turn. It returns the chunks of that turn.
func startTask(replica *stack.Manager) (world.Stream, sse.Chunks) {
	GinkgoHelper()
	stream := startRun(replica, "work")
	w.Step().Call("work", `{}`)
	w.Step().Say("Started.")
	return stream, stream.Until("finish")
}

// expectOutcome answers the continuation, which must hold one outcome, and waits for the run's end.
func expectOutcome(matcher OmegaMatcher) {
	GinkgoHelper()
	Expect(w.Step().Say("Done.").Outcomes()).To(HaveExactElements(matcher))
	Expect(w.RunIn("first", completed).Status.Turns).To(BeEquivalentTo(2))
}

func result(json string) OmegaMatcher {
	return And(HaveField("Status", "completed"), HaveField("Result", MatchJSON(json)))
}

// outputs returns what a stream has of tools' output.
func outputs(chunks sse.Chunks) (pieces []string) {
	for _, chunk := range chunks.OfType("background-task-output") {
		pieces = append(pieces, chunk.Field("payload", "payload", "output"))
	}
	return pieces
}

// awaitQueued waits until a task wants a slot.
func awaitQueued(task string) {
	GinkgoHelper()
	Eventually(via(w.Manager).GetTask).WithArguments(w.Ctx, task).Should(HaveField("Reason", v1alpha1.ReasonWaitingForSlot))
}
