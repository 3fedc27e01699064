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
