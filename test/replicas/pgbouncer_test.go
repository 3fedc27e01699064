package replicas_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("Behind a stock PgBouncer in session mode", func() {
	It("two replicas do a run with a task, through a failover", func(ctx SpecContext) {
		pooler := must(postgres().StartPgBouncer(ctx))
		DeferCleanup(pooler.Close)
		begin(pooler.URL(newPostgres()))
		survivor, work := addReplica(), w.Tool("work", world.Background, "idempotent: true")
		startTask(w.Manager)
		viewer := view(survivor, firstRun, "")
		first := work.Next().Output(`"one"`)
		Expect(outputs(viewer.Until("background-task-output"))).To(Equal([]string{"one"}))

		w.Manager.Kill()
		must(stack.AwaitLeader(w.Ctx, survivor))
		second := work.Next().Output(`"two"`).Return(`"found"`)
		Expect(second.Header.Get("Idempotency-Key")).To(Equal(first.Header.Get("Idempotency-Key")))
		expectOutcome(result(`"found"`))
		rest := viewer.Rest()
		Expect(outputs(rest)).To(Equal([]string{"two"}))
		Expect(rest.Text()).To(Equal("Done."))
		Expect(work.Calls()).To(HaveLen(2))
	})
})
