package replicas_test

import (
	"os"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("After a restore, a Last-Event-ID gets resync if it is from after the backup, and only then", func() {
	const taskStream = "/background-tasks/stream"

	// Each of these backs a database up, and returns the way to restore it as a new one.
	backUpSQLite := func(database string) (restore func() string) {
		backup := command(nil, os.Getenv("OFFSTAGE_MANAGER"), "backup", "--database="+database)
		return func() string {
			restored := newSQLite()
			Expect(os.WriteFile(restored, backup, 0o600)).To(Succeed())
			return restored
		}
	}
	backUpPostgres := func(database string) (restore func() string) {
		backup := command(nil, "pg_dump", "--format=custom", "--dbname="+database)
		return func() string {
			restored := newPostgres()
			command(backup, "pg_restore", "--single-transaction", "--dbname="+restored)
			return restored
		}
	}

	DescribeTable("on", func(create func() string, backUp func(string) func() string) {
		begin(create())
		work := w.Tool("work", world.Background, "idempotent: true")
		streams := map[string]world.Stream{taskStream: view(w.Manager, taskStream, "")}
		streams[firstRun], _ = startTask(w.Manager)
		call := work.Next()
		w.TaskIn(call.Task, running)
		// output returns the id of a new piece on each stream.
		output := func(piece string) map[string]string {
			call.Output(piece)
			ids := map[string]string{}
			for path, stream := range streams {
				stream.Until("background-task-output")
				ids[path] = stream.LastID()
			}
			return ids
		}
		keptIDs := output(`"kept"`)
		restore := backUp(w.Manager.Database)
		lostIDs := output(`"lost"`)

		w.Manager.Kill()
		w.Manager.Database = restore()
		w.Restart()
		call = work.Next()
		resume := func(path, id string) world.Stream {
			stream := view(w.Manager, path, id)
			DeferCleanup(stream.Close)
			return stream
		}
		expectResync := func(when string) {
			GinkgoHelper()
			for path, id := range lostIDs {
				Expect(resume(path, id).Next()).To(HaveField("Type", "resync"), "%s, %s", path, when)
			}
		}
		expectResync("before the log has grown")

		grown := slices.Repeat([]string{"new"}, 2000)
		for range grown {
			call.Output(`"new"`)
		}
		call.Return(`"found"`)
		expectOutcome(result(`"found"`))
		expectCursorsJudged := func(when string) {
			GinkgoHelper()
			for path, id := range keptIDs {
				chunks := resume(path, id).Until("background-task-completed")
				Expect(chunks.OfType("resync")).To(BeEmpty(), "%s, %s", path, when)
				Expect(outputs(chunks)).To(Equal(grown), "%s, %s", path, when)
			}
			expectResync(when)
		}
		expectCursorsJudged("once the log has grown")
		Expect(w.Manager.Stop(w.Ctx)).To(Succeed())
		w.Restart()
		expectCursorsJudged("after a further restart")
	},
		Entry("SQLite", newSQLite, backUpSQLite),
		Entry("PostgreSQL", newPostgres, backUpPostgres),
	)
})
