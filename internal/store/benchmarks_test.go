package store_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/test/stack"
)

// runsPerThread is how many runs each conversation of the benchmark has. Each run has one task.
const runsPerThread = 10

// BenchmarkLists reads the first page of the console's lists, among RUNS runs (50,000).
func BenchmarkLists(b *testing.B) {
	g := NewWithT(b)
	runs, err := strconv.Atoi(cmp.Or(os.Getenv("RUNS"), "50000"))
	g.Expect(err).NotTo(HaveOccurred())
	server, err := stack.StartPostgres(b.Context())
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(server.Remove()).To(Succeed()) }()
	url, err := server.NewDatabase(b.Context())
	g.Expect(err).NotTo(HaveOccurred())

	for _, database := range [][2]string{{"sqlite", filepath.Join(b.TempDir(), "offstage.db")}, {"postgres", url}} {
		db, err := store.Open(b.Context(), store.Options{Location: database[1], Clock: clock.RealClock{}})
		g.Expect(err).NotTo(HaveOccurred())
		for thread := range runs / runsPerThread {
			g.Expect(addThread(db, thread)).To(Succeed())
		}
		for name, list := range lists(db) {
			b.Run(database[0]+"/"+name, func(b *testing.B) {
				for b.Loop() {
					if items, err := list(); err != nil || items == 0 {
						b.Fatalf("the list has %d items: %v", items, err)
					}
				}
			})
		}
		g.Expect(db.Close()).To(Succeed())
	}
}

func addThread(db *store.Store, number int) error {
	name := fmt.Sprint("thread-", number)
	ref := store.ThreadRef{ID: store.ThreadID("ns", name), Name: name, Resource: fmt.Sprint("user-", number%100)}
	text := payload.OfText(strings.Repeat("word ", 100))
	return db.ChangeNew(store.ConversationOf(ref.ID), func(tx *store.Tx) error {
		tx.SaveThread(&store.Thread{ThreadRef: ref, Namespace: "ns", Title: "About " + name, UpdatedAt: tx.Now})
		for i := range runsPerThread {
			run := newRun(tx, fmt.Sprint("run-", number, "-", i), v1alpha1.PhaseCompleted)
			run.Namespace, run.Agent, run.Thread, run.Text, run.CreatedAt = "ns", "helper", ref, text, tx.Now
			call := &store.Call{
				Lifecycle: lifecycle(tx, "task-of-"+run.ID, v1alpha1.PhaseCompleted), Mode: store.ModeBackground,
				Origin: store.Origin{Run: run.ID, RunID: run.ID}, Thread: ref, Result: text,
			}
			call.Namespace, call.CreatedAt = "ns", tx.Now
			if i == 0 && number%100 == 0 {
				run.Phase, call.Phase = v1alpha1.PhaseFailed, v1alpha1.PhaseSuspended
			}
			tx.SaveRun(run)
			tx.SaveCall(call)
		}
		return nil
	})
}

func lists(db *store.Store) map[string]func() (int, error) {
	page := store.Page{Size: 50, Descending: true}
	runs := func(search store.RunSearch) func() (int, error) {
		search.Namespace = "ns"
		return func() (int, error) { return countItems(db.SearchRuns(search, page)) }
	}
	tasks := func(filter store.TaskFilter) func() (int, error) {
		filter.Namespace = "ns"
		return func() (int, error) { return countItems(db.ListTasks(filter, page)) }
	}
	threads := store.ThreadFilter{Namespace: "ns", Text: "thread-1", FirstResource: "user-1", ByUpdate: true}
	return map[string]func() (int, error){
		"runs":           runs(store.RunSearch{}),
		"failed runs":    runs(store.RunSearch{Phases: []string{"failed"}}),
		"runs by time":   runs(store.RunSearch{From: time.Now().Add(-time.Hour)}),
		"runs by name":   runs(store.RunSearch{Text: "RUN-1-"}),
		"runs of thread": runs(store.RunSearch{ThreadName: "thread-1"}),
		"tasks":          tasks(store.TaskFilter{}),
		"inbox":          tasks(store.TaskFilter{Statuses: []string{"suspended"}}),
		"tasks of run":   tasks(store.TaskFilter{TaskScope: store.TaskScope{RunID: "run-1-1"}}),
		"threads":        func() (int, error) { return countItems(db.ListThreads(threads, page)) },
	}
}

func countItems[T any](listing *store.Listing[T], err error) (items int, _ error) {
	if err == nil {
		err = listing.Each(context.Background(), func(T) error { items++; return nil })
	}
	return items, err
}
