package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/offstage-dev/offstage/internal/store"
)

// withdrawnFor is how long a withdrawn run is remembered after it is surely not in the database, which gives caches
// time to show that its object has gone.
const withdrawnFor = 10 * time.Minute

var errWithdrawn = errors.New("the request for this run was refused")

// RefusedBy reports whether a run must never start after its admission has failed with err.
//
// A run with an id of its client's is left alone, unless the disk is full. Another replica may have started it, and
// the client that repeats its request must find that run and not begin a second.
func (a *Admission) RefusedBy(err error) bool {
	failed := errors.Is(err, store.ErrFailed) || errors.Is(err, store.ErrEvicted)
	return a.Refusable && failed && (a.Object.Spec.RunID == "" || errors.Is(err, store.ErrFull))
}

// withdraw sees to it that a run whose admission failed never starts here. The commit may yet take effect, so it
// is followed by one that drops the run.
func (l *Ledger) withdraw(ref store.Ref) {
	l.withdrawn.Store(ref.ID, true)
	go func() {
		_ = store.Persist(context.Background(), func() error { return <-l.enqueue(onRun(ref, (*change).dropRun)) })
		time.AfterFunc(withdrawnFor, func() { l.withdrawn.Delete(ref.ID) })
	}()
}

// Withdrawn reports whether the request for a run was refused, although the run may have an object or a record.
func (l *Ledger) Withdrawn(run string) bool {
	_, withdrawn := l.withdrawn.Load(run)
	return withdrawn
}
