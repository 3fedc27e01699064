package replicas_test

import (
	"bytes"
	"os"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/world"
)

// engine has the commands that docs/operations.md gives for one database.
type engine struct {
	create  func() string
	backUp  func(database string) []byte
	restore func(backup []byte, database string)
}

func command(stdin []byte, program string, args ...string) []byte {
	GinkgoHelper()
	cmd := exec.CommandContext(w.Ctx, program, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), GinkgoWriter
	return must(cmd.Output())
}

var _ = DescribeTableSubtree("A backup, taken while the manager runs,", func(e engine) {
	var work *world.Endpoint
	BeforeEach(func() {
		begin(e.create(), "--global-concurrency=1")
		work = w.Tool("work", world.Background, "idempotent: true")
	})

	restore := func(backup []byte) {
		GinkgoHelper()
		w.Manager.Kill()
		w.Manager.Database = e.create()
		e.restore(backup, w.Manager.Database)
		w.Restart()
	}

	// review returns the model's view of the thread in a later run, which comes after any of the thread's older work.
	review := func() *world.Step {
		GinkgoHelper()
		w.Run("later", "agent: helper, prompt: Well., memory: {thread: chat}")
		step := w.Step().Say("Fine.")
		Expect(step.Last().Text).To(Equal("Well."))
		w.RunIn("later", completed)
		return step
	}

	It("brings back a conversation, its stream and its open question", func() {
		stream, chunks := startTask(w.Manager)
		task := work.Next().Suspend(`"Which day?"`).Task
		chunks = append(chunks, stream.Rest()...)
		w.TaskIn(task, suspended)

		restore(e.backUp(w.Manager.Database))
		Expect(view(w.Manager, firstRun, "").Rest()).To(Equal(chunks))
		w.Kubectl("annotate", "task", task, v1alpha1.AnnotationResume+"=Monday")
		Expect(work.Next().Return(`"booked"`).Body).To(And(ContainSubstring("Which day?"), ContainSubstring("Monday")))
		expectOutcome(result(`"booked"`))
		Expect(w.LastStep().Count("Started.")).To(Equal(1))
	})

	It("runs nothing again that the cluster's objects show as begun", func() {
		stream, _ := startTask(w.Manager)
		call := work.Next()
		for _, task := range []string{"finished", "begun", "untouched"} {
			w.Task(task, "tool: work")
			awaitQueued(task)
		}
		backup := e.backUp(w.Manager.Database)

		call.Return(`"found"`)
		expectOutcome(result(`"found"`))
		stream.Rest()
		w.TaskIn(call.Task, completed)
		// Tasks written by hand share a queue, oldest first.
		w.TaskIn(work.Next().Return(`"kept"`).Task, completed)
		w.TaskIn(work.Next().Task, running)

		restore(backup)
		Expect(view(w.Manager, firstRun, stream.LastID()).Rest().Types()).To(ContainElement("resync"))
		Expect(work.Next().Return(`1`).Task).To(Equal("untouched"))
		w.TaskIn("untouched", completed)
		w.TaskIn("begun", failed, v1alpha1.ReasonRecordLost)
		Expect(must(via(w.Manager).GetTask(w.Ctx, "finished")).Result).To(MatchJSON(`"kept"`))
		Expect(review().Outcomes()).To(HaveExactElements(result(`"found"`)))
		Expect(w.RunIn("first", completed).Status.Text).To(Equal("Done."))
		Expect(work.Calls()).To(HaveLen(4))
	})

	It("runs no finished task again that it has never heard of", func() {
		startRun(w.Manager, "work")
		step := w.Step()
		before := w.RunIn("first", running)
		backup := e.backUp(w.Manager.Database)
		step.Call("work", `{}`)
		w.Step()
		w.TaskIn(work.Next().Return(`"found"`).Task, completed)

		// A run's progress is written at most once a second, so its status can be as old as the backup.
		w.Manager.Kill()
		before.ResourceVersion = must(w.GetRun("first")).ResourceVersion
		Expect(w.Client.Status().Update(w.Ctx, before)).To(Succeed())
		restore(backup)
		w.Step().Call("work", `{}`)
		Eventually(func() []world.Outcome { return w.Step().Say("So.").Outcomes() }).Should(HaveExactElements(result(`"found"`)))
		w.RunIn("first", completed)
		Expect(work.Calls()).To(HaveLen(1))
	})
},
	Entry("of SQLite", engine{
		create: newSQLite,
		backUp: func(database string) []byte {
			return command(nil, os.Getenv("OFFSTAGE_MANAGER"), "backup", "--database="+database)
		},
		restore: func(backup []byte, database string) { Expect(os.WriteFile(database, backup, 0o600)).To(Succeed()) },
	}),
	Entry("of PostgreSQL", engine{
		create: newPostgres,
		backUp: func(database string) []byte {
			return command(nil, "pg_dump", "--format=custom", "--dbname="+database)
		},
		restore: func(backup []byte, database string) {
			command(backup, "pg_restore", "--single-transaction", "--dbname="+database)
			// This only saves the wait for the leases in the dump to run out.
			must(connect().ExecContext(w.Ctx, `DELETE FROM replicas`))
		},
	}),
)
