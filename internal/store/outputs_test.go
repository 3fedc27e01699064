package store_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

var _ = DescribeTableSubtree("A task's output", func(newLocation func() string) {
	var (
		clock *clocktesting.FakeClock
		db    *store.Store
		call  *store.Call
		large payload.Value
	)
	write := func(change func(*store.Tx)) {
		GinkgoHelper()
		Expect(db.Change("run", func(tx *store.Tx) error { change(tx); return nil })).To(Succeed())
	}
	sweep := func(after time.Duration) {
		clock.Step(after)
		Expect(db.Sweep(context.Background(), time.Hour)).To(Succeed())
	}
	BeforeEach(func() {
		var err error
		clock = clocktesting.NewFakeClock(time.Now())
		db, err = store.Open(context.Background(), store.Options{Location: newLocation(), Clock: clock})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(db.Close)
		write(func(tx *store.Tx) {
			tx.SaveRun(newRun(tx, "run", v1alpha1.PhaseCompleted))
			call = &store.Call{
				Lifecycle: lifecycle(tx, "task", v1alpha1.PhaseFailed), Mode: store.ModeBackground, Follower: "run",
			}
			tx.SaveCall(call)
			tx.EmitOutput(call, event.Event{Value: payload.Of(jsonvalue.Encode(strings.Repeat("x", 20<<10)))})
		})
		segments, _, err := db.OutputEvents(call, 0)
		Expect(err).NotTo(HaveOccurred())
		large = segments[0].Events[0].Value
	})

	// Each of these ends one reason to keep the output.
	ends := map[string]func(){
		"retention": func() { sweep(2 * time.Hour) },
		"run": func() {
			write(func(tx *store.Tx) {
				run, _ := tx.Run("run")
				run.GoneAt = tx.Now
				tx.SaveRun(run)
			})
			sweep(time.Minute)
		},
		"task": func() { write(func(tx *store.Tx) { tx.DeleteCall("task") }) },
	}
	DescribeTable("lasts until the task, its run and the task stream's retention have all ended", func(order ...string) {
		for _, name := range order {
			Expect(db.Load(large)).To(HaveLen(20<<10 + 2))
			if name == "task" {
				segments, _, err := db.OutputEvents(call, 0)
				Expect(err).NotTo(HaveOccurred())
				Expect(segments).To(HaveLen(1))
			}
			ends[name]()
		}
		Expect(db.Load(large)).Error().To(MatchError(store.ErrNotFound))
		segments, _, err := db.ConversationEvents("run", 0)
		Expect(err).NotTo(HaveOccurred())
		Expect(segments).To(BeEmpty())
	},
		Entry(nil, "retention", "run", "task"),
		Entry(nil, "run", "task", "retention"),
		Entry(nil, "task", "retention", "run"),
	)

	It("is erased with its thread, though it is on no stream any more", func() {
		ends["retention"]()
		ends["run"]()
		write(func(tx *store.Tx) { tx.EraseCall(call) })
		Expect(db.Load(large)).Error().To(MatchError(store.ErrNotFound))
	})
}, Entry("on SQLite", newSQLite), Entry("on PostgreSQL", newPostgres))
