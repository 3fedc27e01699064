package store_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

var _ = DescribeTableSubtree("Store", func(newLocation func() string) {
	var (
		path  string
		clock *clocktesting.FakeClock
		db    *store.Store
	)
	open := func() {
		var err error
		db, err = store.Open(context.Background(), path, clock)
		Expect(err).NotTo(HaveOccurred())
	}
	write := func(change func(*store.Tx)) {
		GinkgoHelper()
		Expect(db.Write(func(tx *store.Tx) error { change(tx); return nil })).To(Succeed())
	}
	sweep := func(after time.Duration) {
		clock.Step(after)
		write(func(tx *store.Tx) { Expect(tx.Sweep(time.Hour)).To(BeFalse()) })
	}
	newRun := func(id string) *store.Run {
		return &store.Run{Lifecycle: store.Lifecycle{ID: id, Name: id, Phase: v1alpha1.PhaseCompleted}, Thread: store.ThreadRef{ID: id}}
	}
	BeforeEach(func() {
		path, clock = newLocation(), clocktesting.NewFakeClock(time.Now())
		open()
		DeferCleanup(func() error { return db.Close() })
	})

	It("keeps nothing of a change that fails, and all of those that share its commit", func() {
		var observed []string
		db.Observe(func(changes *store.Changes) { observed = append(observed, changes.Streams...) })
		gate := make(chan struct{})
		var results []<-chan error
		for _, id := range []string{"before", "fails", "after"} {
			results = append(results, db.Enqueue(func(tx *store.Tx) error {
				<-gate
				tx.SaveRun(newRun(id))
				tx.Emit(id, json.RawMessage(`1`))
				if id == "fails" {
					return errors.New("no")
				}
				return nil
			}))
		}
		close(gate)
		Expect([]error{<-results[0], <-results[1], <-results[2]}).To(HaveExactElements(BeNil(), MatchError("no"), BeNil()))
		Expect(observed).To(Equal([]string{"before", "after"}))
		Expect(db.Run("fails")).Error().To(MatchError(store.ErrNotFound))
		Expect(db.Run("after")).To(HaveField("ID", "after"))
	})

	It("fails a change in which a write failed", func() {
		twin := newRun("twin")
		twin.Name = "first"
		Expect(db.Write(func(tx *store.Tx) error {
			tx.SaveRun(newRun("first"))
			tx.SaveRun(twin)
			return nil
		})).NotTo(Succeed())
		Expect(db.Run("first")).Error().To(MatchError(store.ErrNotFound))
	})

	It("never gives out an id twice, even after a restart with an empty log", func() {
		var before int64
		write(func(tx *store.Tx) { before = tx.Next() })
		Expect(db.Close()).To(Succeed())
		open()
		write(func(tx *store.Tx) { Expect(tx.Next()).To(BeNumerically(">", before)) })
	})

	It("removes all of a deleted run with a private thread, once streams have had time to end", func() {
		run, large := newRun("run"), jsonvalue.Encode(strings.Repeat("é", payload.InlineBytes))
		write(func(tx *store.Tx) {
			run.Text, run.GoneAt = tx.Keep(run.ID, large), tx.Now
			tx.SaveRun(run)
			tx.Append(run, chat.Say(chat.RoleUser, "hello"))
			tx.Emit(run.ID, large)
		})
		sweep(time.Second)
		Expect(db.Load(run.Text)).To(Equal(large))
		Expect(db.Window(run, 0)).To(HaveLen(1))

		sweep(time.Minute)
		Expect(db.Run(run.ID)).Error().To(MatchError(store.ErrNotFound))
		Expect(db.Load(run.Text)).Error().To(MatchError(store.ErrNotFound))
		Expect(db.Window(run, 40)).To(BeEmpty())
		Expect(db.RunEvents(run.ID, 0)).To(BeEmpty())
	})

	It("trims old events from the task stream, says how far, and leaves them on their run's", func() {
		scope := store.TaskScope{Namespace: "ns", Task: "task"}
		write(func(tx *store.Tx) { tx.EmitTask("run", scope, json.RawMessage(`"old"`)) })
		clock.Step(59 * time.Minute)
		write(func(tx *store.Tx) { tx.EmitTask("run", scope, json.RawMessage(`"new"`)) })
		sweep(2 * time.Minute)

		Expect(db.Bounds()).To(Equal(store.Bounds{Trimmed: 1, Head: 2}))
		Expect(db.TaskEvents(scope, 0, 2)).To(HaveExactElements(HaveField("Body", BeEquivalentTo(`"new"`))))
		Expect(db.RunEvents("run", 0)).To(HaveLen(2))
	})

	It("shows a run all of its own messages and the last of the others", func() {
		own, other := newRun("own"), newRun("other")
		other.Thread = own.Thread
		write(func(tx *store.Tx) {
			for i, run := range []*store.Run{own, other, other, own, other} {
				tx.Append(run, chat.Say(chat.RoleUser, fmt.Sprint(i)))
			}
		})
		Expect(db.Window(own, 2)).To(HaveExactElements(
			HaveField("Text()", "0"), HaveField("Text()", "2"), HaveField("Text()", "3"), HaveField("Text()", "4")))
	})

	It("keeps an upload until each run that brought it has taken it", func() {
		var digest string
		messages := json.RawMessage(`["hello"]`)
		write(func(tx *store.Tx) { _, digest = tx.Upload("ns", messages), tx.Upload("ns", messages) })
		take := func(namespace string) (taken json.RawMessage, err error) {
			write(func(tx *store.Tx) { taken, err = tx.TakeUpload(namespace, digest) })
			return taken, err
		}
		Expect(take("other")).Error().To(MatchError(store.ErrNotFound))
		Expect(take("ns")).To(Equal(messages))
		Expect(take("ns")).To(Equal(messages))
		Expect(take("ns")).Error().To(MatchError(store.ErrNotFound))
	})

	It("keeps ids that are any text, and finds them again", func() {
		name := "a\x00b/ 潮 '%"
		thread := &store.Thread{ThreadRef: store.ThreadRef{ID: store.ThreadID("ns", name), Name: name, Resource: name}, Namespace: "ns"}
		write(func(tx *store.Tx) { tx.SaveThread(thread) })
		Expect(db.Thread(thread.ID)).To(HaveField("ThreadRef", thread.ThreadRef))
		Expect(db.Thread("ns/\xff")).Error().To(MatchError(store.ErrNotFound))
	})

	It("refuses the database of a newer manager", func() {
		driver, source := "pgx", path
		if !store.IsPostgres(path) {
			driver, source = "sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()
		}
		raw, err := sql.Open(driver, source)
		Expect(err).NotTo(HaveOccurred())
		defer raw.Close()
		Expect(db.Close()).To(Succeed())
		Expect(raw.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)).Error().NotTo(HaveOccurred())
		Expect(store.Open(context.Background(), path, clock)).Error().To(MatchError(ContainSubstring("run a newer manager")))
		Expect(raw.Exec(`DELETE FROM goose_db_version WHERE version_id = 9999`)).Error().NotTo(HaveOccurred())
		open()
	})
},
	Entry("on SQLite", newSQLite),
	Entry("on PostgreSQL", newPostgres),
)

var _ = Describe("A SQLite file", func() {
	It("is readable by its owner alone, as is a backup that is made while it is in use", func(ctx context.Context) {
		path, backup := newSQLite(), filepath.Join(GinkgoT().TempDir(), "backup.db")
		Expect(openStore(path).Write(func(tx *store.Tx) error {
			tx.Emit("run", json.RawMessage("1"))
			return nil
		})).To(Succeed())
		Expect(store.Backup(ctx, path, backup)).To(Succeed())
		Expect(openStore(backup).RunEvents("run", 0)).To(HaveLen(1))
		for _, file := range []string{path, backup} {
			Expect(os.Stat(file)).To(HaveField("Mode()", os.FileMode(0o600)))
		}
	})
})
