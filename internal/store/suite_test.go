package store_test

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/test/stack"
)

func TestStore(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Store")
}

var postgres *stack.Postgres

var _ = BeforeSuite(func(ctx context.Context) {
	var err error
	postgres, err = stack.StartPostgres(ctx)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(postgres.Remove)
})

func newSQLite() string { return filepath.Join(GinkgoT().TempDir(), "a dir?", "100% #1.db") }

func newPostgres() string {
	url, err := postgres.NewDatabase(context.Background())
	Expect(err).NotTo(HaveOccurred())
	return url
}

func openStore(location string) *store.Store {
	GinkgoHelper()
	db, err := store.Open(context.Background(), store.Options{Location: location, Address: "address", StepLimit: 2, Clock: clock.RealClock{}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(db.Close)
	return db
}

func passes(context.Context, []*store.Run, []*store.Call) error { return nil }

func say(text string) event.Event { return event.Event{Type: event.TextDelta, Text: text} }

// texts returns what the events of a run's stream say.
func texts(db *store.Store, stream string) (said []string) {
	GinkgoHelper()
	for cursor, more := int64(0), true; more; {
		var segments []store.Segment
		var err error
		segments, more, err = db.RunEvents(stream, cursor)
		Expect(err).NotTo(HaveOccurred())
		for _, segment := range segments {
			for id, e := range segment.After(cursor) {
				said, cursor = append(said, e.Text), id
			}
		}
	}
	return said
}

func lifecycle(tx *store.Tx, id string, phase v1alpha1.Phase) store.Lifecycle {
	return store.Lifecycle{ID: id, Conversation: tx.Conversation(), Position: tx.Next(), Name: id, Phase: phase}
}

func newRun(tx *store.Tx, id string, phase v1alpha1.Phase) *store.Run {
	return &store.Run{Lifecycle: lifecycle(tx, id, phase), RunID: id, Thread: store.ThreadRef{ID: tx.Conversation()}}
}

// saveRun is a change that adds an open run, with one event.
func saveRun(id string) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		tx.SaveRun(newRun(tx, id, v1alpha1.PhasePending))
		tx.Emit(id, say(id))
		return nil
	}
}
