package store_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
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
		db, err = store.Open(context.Background(), store.Options{Location: path, Clock: clock})
		Expect(err).NotTo(HaveOccurred())
	}
	write := func(change func(*store.Tx)) {
		GinkgoHelper()
		Expect(db.Change("run", func(tx *store.Tx) error { change(tx); return nil })).To(Succeed())
	}
	sweep := func(after time.Duration) {
		clock.Step(after)
		Expect(db.Sweep(context.Background(), time.Hour)).To(Succeed())
	}
	const completed = v1alpha1.PhaseCompleted
	BeforeEach(func() {
		path, clock = newLocation(), clocktesting.NewFakeClock(time.Now())
		open()
		DeferCleanup(func() error { return db.Close() })
	})

	It("keeps nothing of a change that fails, and all of those that share its commit", func() {
		gate := make(chan struct{})
		var results []<-chan error
		for _, id := range []string{"first", "before", "fails", "after"} {
			results = append(results, db.Enqueue("shared", func(tx *store.Tx) error {
				<-gate
				if err := saveRun(id)(tx); err != nil || id != "fails" {
					return err
				}
				return errors.New("no")
			}))
		}
		close(gate)
		Expect([]error{<-results[1], <-results[2], <-results[3]}).To(HaveExactElements(BeNil(), MatchError("no"), BeNil()))
		Expect(db.Run("fails")).Error().To(MatchError(store.ErrNotFound))
		Expect(texts(db, "fails")).To(BeEmpty())
		Expect(texts(db, "after")).To(Equal([]string{"after"}))
	})

	It("fails only the change that the database refuses, of many that share commits", func() {
		Expect(db.Change("first", saveRun("taken"))).To(Succeed())
		results := make([]<-chan error, 40)
		for i := range results {
			results[i] = db.Enqueue(fmt.Sprint(i%20), func(tx *store.Tx) error {
				run := newRun(tx, fmt.Sprint("run-", i), completed)
				if i == 27 {
					run.Name = "taken"
				}
				tx.SaveRun(run)
				return nil
			})
		}
		for i, result := range results {
			if i == 27 {
				Expect(<-result).To(MatchError(store.ErrNameTaken))
			} else {
				Expect(<-result).To(Succeed())
			}
		}
	})

	It("knows the cursors that it gave out, and no others, across a restart", func() {
		var cursor int64
		write(func(tx *store.Tx) {
			tx.Emit("run", say("one"))
			tx.OnCommit(func(before int64) { cursor = before + 1 })
		})
		Expect(db.Issued(cursor + 100)).To(BeFalse())
		Expect(db.Close()).To(Succeed())
		clock.Step(time.Second)
		open()
		write(func(tx *store.Tx) { tx.Emit("run", slices.Repeat([]event.Event{say("more")}, 200)...) })
		Expect(db.Issued(cursor)).To(BeTrue())
		Expect(db.Issued(cursor + 100)).To(BeFalse())
		Expect(texts(db, "run")).To(HaveLen(201))
	})

	It("removes all of a deleted run with a private thread, once streams have had time to end", func() {
		var run *store.Run
		large := jsonvalue.Encode(strings.Repeat("é", 100<<10))
		write(func(tx *store.Tx) {
			run = newRun(tx, "run", completed)
			run.Text, run.GoneAt = tx.Keep(run.ID, large), tx.Now
			tx.SaveRun(run)
			tx.Append(run, chat.Say(chat.RoleUser, "hello"))
			tx.Emit(run.ID, event.Event{Value: run.Text})
			waiting := &store.Call{Lifecycle: lifecycle(tx, "call", completed), Thread: run.Thread, Inbox: tx.Next()}
			waiting.GoneAt = tx.Now
			tx.SaveCall(waiting)
		})
		sweep(time.Second)
		segments, _, err := db.RunEvents(run.ID, 0)
		Expect(err).NotTo(HaveOccurred())
		copied := segments[0].Events[0].Value
		Expect(db.Load(run.Text)).To(Equal(large))
		Expect(db.Load(copied)).To(Equal(large))
		Expect(db.RunEntries(run.ID)).To(HaveLen(1))

		sweep(time.Minute)
		Expect(db.Run(run.ID)).Error().To(MatchError(store.ErrNotFound))
		Expect(db.Load(run.Text)).Error().To(MatchError(store.ErrNotFound))
		Expect(db.Load(copied)).Error().To(MatchError(store.ErrNotFound))
		Expect(db.RunEntries(run.ID)).To(BeEmpty())
		Expect(db.RunEvents(run.ID, 0)).To(BeEmpty())
		Expect(db.Call("call")).Error().To(MatchError(store.ErrNotFound), "an outcome that nobody can take any more")
	})

	DescribeTable("streams a large value in parts", func(size int) {
		large := jsonvalue.Encode(strings.Repeat("x", size-2))
		var kept payload.Value
		write(func(tx *store.Tx) { kept = tx.Keep("owner", large) })
		write(func(tx *store.Tx) { kept = tx.Copy("other", tx.Copy("other", kept)) })
		var whole []byte
		Expect(db.Stream(kept, func(part []byte) error {
			Expect(len(part)).To(BeNumerically("<=", 128<<10))
			whole = append(whole, part...)
			return nil
		})).To(Succeed())
		Expect(bytes.Equal(whole, large)).To(BeTrue())
	}, Entry(nil, 20<<10), Entry(nil, 128<<10), Entry(nil, 300<<10))

	It("trims old events from the task stream, says how far, and leaves them on their run's", func() {
		scope := store.TaskScope{Namespace: "ns", Task: "task"}
		var old int64
		write(func(tx *store.Tx) {
			tx.EmitTask("run", scope, say("old"))
			tx.OnCommit(func(before int64) { old = before + 1 })
		})
		clock.Step(59 * time.Minute)
		write(func(tx *store.Tx) { tx.EmitTask("run", scope, say("new")) })
		sweep(2 * time.Minute)

		Expect(db.Bounds()).To(HaveField("Trimmed", old))
		Expect(db.TaskEvents(scope, 0, math.MaxInt64)).To(HaveExactElements(HaveField("Events", ConsistOf(say("new")))))
		Expect(texts(db, "run")).To(Equal([]string{"old", "new"}))
	})

	It("shows a run all of its own messages and the last of the others, as they come", func() {
		var own, other *store.Run
		add := func(runs ...**store.Run) {
			write(func(tx *store.Tx) {
				for _, run := range runs {
					tx.Append(*run, chat.Say(chat.RoleUser, (*run).ID))
				}
			})
		}
		window := func() (said []string) {
			seen, err := db.Window(own, 2)
			Expect(err).NotTo(HaveOccurred())
			for _, message := range seen.Messages {
				said = append(said, message.Text())
			}
			return said
		}
		write(func(tx *store.Tx) {
			own, other = newRun(tx, "own", v1alpha1.PhaseRunning), newRun(tx, "other", v1alpha1.PhaseRunning)
			tx.SaveRun(own)
		})
		add(&own)
		Expect(window()).To(Equal([]string{"own"}))
		add(&other, &other, &own, &other)
		Expect(window()).To(Equal([]string{"own", "other", "own", "other"}))
		add(&own)
		Expect(window()).To(Equal([]string{"own", "other", "own", "other", "own"}))
	})

	It("keeps an upload until each run that brought it has taken it", func() {
		messages := json.RawMessage(`["hello"]`)
		digest := store.Digest(messages)
		Expect(errors.Join(db.AddUpload("ns", digest, messages), db.AddUpload("ns", digest, messages))).To(Succeed())
		Expect(db.Upload("other", digest)).Error().To(MatchError(store.ErrNotFound))
		for range 2 {
			Expect(db.Upload("ns", digest)).To(Equal(payload.Of(messages)))
			Expect(db.ReleaseUpload("ns", digest)).To(Succeed())
		}
		Expect(db.Upload("ns", digest)).Error().To(MatchError(store.ErrNotFound))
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
		Expect(store.Open(context.Background(), store.Options{Location: path, Clock: clock})).Error().To(MatchError(ContainSubstring("run a newer manager")))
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
		Expect(openStore(path).Change("run", saveRun("run"))).To(Succeed())
		Expect(store.Backup(ctx, path, backup)).To(Succeed())
		Expect(openStore(backup).RunEvents("run", 0)).To(HaveLen(1))
		for _, file := range []string{path, backup} {
			Expect(os.Stat(file)).To(HaveField("Mode()", os.FileMode(0o600)))
		}
	})
})
