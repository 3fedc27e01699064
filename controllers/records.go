package controllers

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/offstage-dev/offstage/internal/store"
)

const relistDelay = time.Second

// records gives a reconciler the record for a name. It keeps those that the store has just told of, so that work
// under way costs no reads, and has their names reconciled.
type records[R comparable] struct {
	enqueuer
	clock     clock.WithDelayedExecution
	lifecycle func(R) *store.Lifecycle
	read      func(types.NamespacedName) (R, error)
	names     func() ([]types.NamespacedName, error)

	mutex  sync.Mutex
	latest map[types.NamespacedName]R
	// delays holds a timer for each open record whose object is not due yet. Most end first, and are never reconciled.
	delays map[string]clock.Timer
}

// source brings every name that has a record, and then those whose records change.
func (r *records[R]) source() source.Source {
	r.latest, r.delays = map[types.NamespacedName]R{}, map[string]clock.Timer{}
	return source.Func(func(ctx context.Context, queue requestQueue) error {
		err := r.start(ctx, queue)
		go r.enqueueAll()
		return err
	})
}

func (r *records[R]) enqueueAll() {
	_ = wait.PollUntilContextCancel(r.started.Load().ctx, relistDelay, true, func(context.Context) (bool, error) {
		keys, err := r.names()
		for _, key := range keys {
			r.enqueue(key)
		}
		return err == nil, nil
	})
}

// observe takes in records that have changed. missed says that others may have too.
func (r *records[R]) observe(changed []R, missed bool) {
	if !r.running() {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if missed {
		clear(r.latest)
		go r.enqueueAll()
	}
	for _, record := range changed {
		l := r.lifecycle(record)
		r.watchDelay(l)
		if l.Object == store.ObjectDelayed {
			continue
		}
		if known, found := r.latest[l.Key()]; !found || byAge(r.lifecycle(known), l) <= 0 {
			r.latest[l.Key()] = record
		}
		r.enqueue(l.Key())
	}
}

func byAge(a, b *store.Lifecycle) int {
	return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.Version, b.Version))
}

func (r *records[R]) watchDelay(l *store.Lifecycle) {
	timer, waits := r.delays[l.ID], l.Object == store.ObjectDelayed && l.Open()
	switch key := l.Key(); {
	case waits && timer == nil:
		r.delays[l.ID] = r.clock.AfterFunc(l.ObjectAt.Sub(r.clock.Now()), func() { r.enqueue(key) })
	case !waits && timer != nil:
		timer.Stop()
		delete(r.delays, l.ID)
	}
}

// holds reports whether a record for a name has just changed.
func (r *records[R]) holds(key types.NamespacedName) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	_, found := r.latest[key]
	return found
}

// get returns the record for a name, or nil.
func (r *records[R]) get(key types.NamespacedName) (none R, err error) {
	r.mutex.Lock()
	record, found := r.latest[key]
	if found && !r.lifecycle(record).GoneAt.IsZero() {
		// Another record may have the name by now.
		delete(r.latest, key)
		found = false
	}
	r.mutex.Unlock()
	if found {
		return record, nil
	}
	if record, err = r.read(key); errors.Is(err, store.ErrNotFound) {
		return none, nil
	}
	return record, err
}

// forget frees a record that has ended and needs nothing more for now, unless it has changed again.
func (r *records[R]) forget(record R) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if l := r.lifecycle(record); !l.Open() && r.latest[l.Key()] == record {
		delete(r.latest, l.Key())
	}
}
