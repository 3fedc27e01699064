package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// changeTimeout is how long Change waits for the outcome.
	changeTimeout = 12 * time.Second
	// optimisticTries is how often a change may lose to another replica's before it locks the conversation.
	optimisticTries = 2
	maxTries        = 10
	refreshDelay    = 250 * time.Millisecond
)

// request is a change that waits for its turn.
type request struct {
	apply func(*Tx) error
	// refresh has the conversation read again first.
	refresh bool
	// isNew says that the conversation need not be read, if nothing is known of it.
	isNew bool
	// alone says that it must be the first of its commit.
	alone bool
	done  chan error
	// taken is set by whoever comes first: the goroutine that serves it, or the caller who gives up.
	taken atomic.Bool
}

// Change runs apply on a conversation, and returns once what it wrote is on disk. If apply fails, nothing of it is
// kept. Changes of one conversation run in the order in which they were given.
//
// apply runs again if another replica changed the conversation first, so it must have no effect but on the Tx and
// on variables that it sets each time. After ErrUncertain it may still run, and take effect.
func (s *Store) Change(conversation string, apply func(*Tx) error) error {
	return s.await(conversation, &request{apply: apply})
}

// ChangeNew is Change for a conversation that most likely does not exist, and so is not read first.
func (s *Store) ChangeNew(conversation string, apply func(*Tx) error) error {
	return s.await(conversation, &request{apply: apply, isNew: true})
}

// Sync returns once the outcome of every earlier change of a conversation is known, and the conversation is current.
func (s *Store) Sync(conversation string) error {
	return s.await(conversation, &request{refresh: true, apply: func(*Tx) error { return nil }})
}

func (s *Store) await(conversation string, r *request) error {
	timeout := time.NewTimer(changeTimeout)
	defer timeout.Stop()
	select {
	case err := <-s.enqueue(conversation, r):
		return err
	case <-timeout.C:
		if r.taken.CompareAndSwap(false, true) {
			return fmt.Errorf("%w: an earlier change of the conversation has yet to commit", ErrFailed)
		}
		return ErrUncertain
	}
}

// Enqueue is Change without the wait, and without its time limit: the outcome comes when it is certain.
func (s *Store) Enqueue(conversation string, apply func(*Tx) error) <-chan error {
	return s.enqueue(conversation, &request{apply: apply})
}

func (s *Store) enqueue(conversation string, r *request) <-chan error {
	r.done = make(chan error, 1)
	if !s.submit(conversation, r) {
		r.done <- ErrClosed
	}
	return r.done
}

// process serves the requests that were queued.
func (c *conversation) process(requests []*request) {
	requests = slices.DeleteFunc(requests, func(r *request) bool { return !r.taken.CompareAndSwap(false, true) })
	refresh := c.behind || slices.ContainsFunc(requests, func(r *request) bool { return r.refresh })
	if len(requests) == 0 {
		if c.behind && c.refresh() != nil {
			time.Sleep(refreshDelay)
		}
		return
	}
	c.loaded = c.loaded || requests[0].isNew && c.version == 0
	for len(requests) > 0 {
		requests = requests[c.settle(requests, refresh):]
		refresh = false
	}
}

// settle commits the first of some requests together, reports their outcomes, and returns how many that were.
//
// Invariant: no request is decided on a state older than the request. Writes prove their state current by
// passing the fence. Where nothing is written, as when every request fails, the state is read again instead.
func (c *conversation) settle(requests []*request, refresh bool) (settled int) {
	failed := map[*request]error{}
	for try := 0; ; try++ {
		d, outcome := c.try(requests, failed, refresh || try > 0, try >= optimisticTries)
		err := outcome.err
		switch {
		case errors.Is(err, errConflict) && try < maxTries:
			continue
		case errors.Is(err, errConflict):
			err = fmt.Errorf("%w: %w", ErrFailed, err)
		case errors.Is(err, ErrNoSlot) && d.failSlotTakers(failed):
			c.store.readSlots()
			continue
		case refused(err) && d != nil && len(d.txs) > 1:
			// Only one of them may be at fault.
			requests = requests[:1]
			continue
		}
		if d == nil {
			for _, r := range requests {
				r.done <- err
			}
			return len(requests)
		}
		d.report(outcome.before, err)
		return len(d.txs)
	}
}

// try decides the requests and commits their writes. With lock, no other replica can get in between, so that one
// which changes the conversation without pause cannot starve this one. It returns no decision if it made none.
func (c *conversation) try(requests []*request, failed map[*request]error, refresh, lock bool) (*decision, result) {
	commit := c.store.committer.commit
	if lock {
		locked, err := c.store.committer.take()
		if err != nil {
			return nil, result{err: err}
		}
		defer c.store.committer.put(locked)
		defer locked.unlock()
		if err := locked.lock(c.id); err != nil {
			return nil, result{err: err}
		}
		commit = func(w *writes) result {
			s := &submission{writes: w, done: make(chan result, 1)}
			c.store.committer.commitOn(locked, s)
			return <-s.done
		}
	}
	refresh = refresh || !c.loaded
	if refresh {
		if err := c.refresh(); err != nil {
			return nil, result{err: err}
		}
	}

	defer c.releaseLoads()
	d := c.decide(requests, failed)
	defer c.countStepping()
	switch {
	case d.fence != nil:
		outcome := commit(d.writes)
		if outcome.err == nil {
			c.commit(d.writes)
		}
		return d, outcome
	case refresh || !c.store.shared:
		return d, result{before: c.store.tail.head()}
	default:
		return d, result{err: errConflict}
	}
}

// decision is what some requests would write, on one state.
type decision struct {
	*writes
	txs []*Tx
}

// decide runs requests in turn, each on the writes of those before, until one must end the commit.
func (c *conversation) decide(requests []*request, failed map[*request]error) *decision {
	d := &decision{writes: newWrites()}
	for _, r := range requests {
		if r.alone && len(d.txs) > 0 {
			break
		}
		tx := c.begin(d.writes, r)
		d.txs = append(d.txs, tx)
		tx.err = failed[r]
		if tx.err == nil {
			tx.err = r.apply(tx)
		}
		if tx.err == nil {
			d.absorb(tx.finish())
		}
		if d.final || d.size > maxGroupBytes {
			break
		}
	}
	c.seal(d.writes)
	return d
}

// failSlotTakers marks the requests that take a slot as failed, and reports whether there were any.
func (d *decision) failSlotTakers(failed map[*request]error) (found bool) {
	for _, tx := range d.txs {
		if tx.err == nil && tx.limits != nil {
			failed[tx.request], found = ErrNoSlot, true
		}
	}
	return found
}

// report tells each request's caller how it went. before is the id just before the commit's first event.
func (d *decision) report(before int64, err error) {
	for _, tx := range d.txs {
		if err != nil {
			tx.request.done <- err
			continue
		}
		if tx.err == nil {
			for _, committed := range tx.committed {
				committed(before + tx.earlierIDs)
			}
		}
		tx.request.done <- tx.err
	}
}

// seal completes writes with the rows of their records and the fence. It leaves the fence nil if there is nothing
// to commit.
func (c *conversation) seal(w *writes) {
	next := c.header
	next.hasCalls = anyOf((*Call).Open, w.calls, c.calls)
	next.open = next.hasCalls || anyOf((*Run).Open, w.runs, c.runs)
	next.owner = c.nextOwner(next)
	if w.empty() && next == c.header {
		return
	}
	// The rows that are added below come from maps, and so have distinct ids.
	w.dropReplacedRows()
	if w.changesState() || next != c.header || c.version == 0 {
		next.version = c.store.nextPosition(c.version)
	}
	if w.thread != nil {
		next.namespace, next.thread = w.thread.Namespace, w.thread.ID
		w.add(saveThread, w.thread.columns()...)
	}
	if n := len(w.appends); n > 0 && next.thread != "" {
		w.add(touchThread, next.thread, w.appends[n-1].CreatedAt.UnixMilli())
	}
	for id, output := range w.outputs {
		w.add(saveOutput, outputID(id), id, []byte(output))
	}
	if slices.Contains(w.erased, next.thread) {
		next.thread = ""
	}
	deletes := w.final
	for id, run := range w.runs {
		if run == nil {
			deletes = true
			w.add(deleteRun, id)
			continue
		}
		run.Version, next.namespace = next.version, run.Namespace
		w.add(saveRun, run.columns()...)
	}
	for id, call := range w.calls {
		if call == nil {
			deletes = true
			w.add(deleteCall, id)
			continue
		}
		call.Version, next.namespace = next.version, call.Namespace
		w.add(saveCall, call.columns()...)
	}
	if deletes {
		next.reset = next.version
	}
	w.fence = &fence{id: c.id, previous: c.version, header: next}
	w.fence.assigned = !c.open && next.owner != "" && next.owner != c.store.id
}

// commit takes writes that are on disk into the state, and tells observers.
func (c *conversation) commit(w *writes) {
	changes := &Changes{Deliveries: w.outbox}
	c.mutex.Lock()
	ownerChanged := c.owner != w.fence.owner
	c.extendWindows(w)
	c.header, c.holder = w.fence.header, cmp.Or(w.holder, c.holder)
	if w.thread != nil {
		c.resource = &w.thread.Resource
	}
	c.merge(w.runs, w.calls, changes)
	c.mutex.Unlock()
	c.publish(changes, ownerChanged && w.fence.owner == "")
	if w.fence.assigned {
		// That replica may have left since it was read of.
		c.store.noteOrphans()
	}
	c.store.forgetThreads(w.erased...)
	// Statements have deleted what the records do not show.
	c.loaded = !w.final
}
