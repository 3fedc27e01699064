package store

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/offstage-dev/offstage/internal/workers"
)

const (
	// maxGroup and maxGroupBytes bound the writes that share a commit. Larger ones go alone.
	maxGroup      = 256
	maxGroupBytes = 1 << 20
	// overtakeAfter is how long a commit holds up the next. To wait that long makes for fewer and larger commits,
	// and a commit that takes longer, on a slow link or with a large value, holds up nobody.
	overtakeAfter = 4 * time.Millisecond
)

// committer commits the writes of different conversations together: all that arrive while the lanes are busy
// share the next commit.
type committer struct {
	store *Store
	// lanes holds those that are idle.
	lanes chan lane
	queue chan *submission
	// failure is why the database failed the latest commit, if it did.
	failure     atomic.Pointer[error]
	writability writability
}

type submission struct {
	*writes
	done chan result
}

// result is what became of one conversation's writes.
type result struct {
	// before is the id just before their first event.
	before int64
	err    error
}

func newCommitter(s *Store) *committer {
	return &committer{store: s, lanes: make(chan lane, postgresLanes), queue: make(chan *submission, maxGroup)}
}

// commit returns once it is known whether the writes are on disk.
func (c *committer) commit(w *writes) result {
	s := &submission{writes: w, done: make(chan result, 1)}
	closed := c.store.background.Done()
	select {
	case c.queue <- s:
	case <-closed:
		return result{err: ErrClosed}
	}
	select {
	case outcome := <-s.done:
		return outcome
	case <-closed:
		return result{err: ErrClosed}
	}
}

func (c *committer) run() {
	var next *submission
	var previous <-chan struct{}
	overtake := time.NewTimer(overtakeAfter)
	for {
		if next == nil {
			select {
			case next = <-c.queue:
			case <-c.store.background.Done():
				return
			}
		}
		if previous != nil {
			select {
			case <-previous:
			case <-overtake.C:
			}
		}
		idle, err := c.take()
		if errors.Is(err, ErrClosed) {
			return
		}
		var group []*submission
		group, next = c.gather(next)
		if err != nil {
			c.writability.failures.Add(1)
			fail(group, err)
			previous = nil
			continue
		}
		ended := make(chan struct{})
		previous = ended
		overtake.Reset(overtakeAfter)
		workers.Go(&c.store.routines, func() {
			defer close(ended)
			defer c.put(idle)
			c.commitOn(idle, group...)
		})
	}
}

// gather returns first with what else is queued and fits, and the first submission that did not fit.
func (c *committer) gather(first *submission) (group []*submission, left *submission) {
	group = []*submission{first}
	for size := first.size; len(group) < maxGroup && len(c.queue) > 0; {
		next := <-c.queue
		size += next.size
		if size > maxGroupBytes {
			return group, next
		}
		group = append(group, next)
	}
	return group, nil
}

// take waits for an idle lane.
func (c *committer) take() (lane, error) {
	select {
	case idle := <-c.lanes:
		return idle, nil
	case <-c.store.background.Done():
		return nil, ErrClosed
	case <-time.After(queryTimeout):
		return nil, classify(errors.New("earlier commits have yet to end"))
	}
}

func (c *committer) put(idle lane) { c.lanes <- idle }

// commitOn commits a group. If the database refuses it, each half is tried alone, so that only the writes which
// caused that fail.
func (c *committer) commitOn(on lane, group ...*submission) {
	all := make([]*writes, len(group))
	for i, s := range group {
		all[i] = s.writes
	}
	b := newBatch(all, c.store.options.Clock.Now())
	if c.store.shared {
		b.notices = noticesOf(c.store.id, all, b.ids)
	}
	receipt, err := on.commit(b)
	if refused(err) && len(group) > 1 {
		c.commitOn(on, group[:len(group)/2]...)
		c.commitOn(on, group[len(group)/2:]...)
		return
	}
	if errors.Is(err, ErrFailed) {
		c.failure.Store(&err)
		c.writability.failures.Add(1)
	}
	if err != nil {
		fail(group, err)
		return
	}
	c.failure.Store(nil)

	c.store.updateSlots(receipt.slots, receipt.head, false)
	growth := &logGrowth{after: receipt.head - b.ids, head: receipt.head}
	before := growth.after
	for _, s := range group {
		outcome := result{before: before}
		for _, row := range s.log {
			before += row.ids()
			growth.add(row, before)
		}
		if len(s.log) > 0 {
			growth.keys = append(growth.keys, ConversationTopic(s.fence.id))
		}
		s.done <- outcome
	}
	c.store.tail.advance(growth)
}

func fail(group []*submission, err error) {
	for _, s := range group {
		s.done <- result{err: err}
	}
}

// Failure returns why the database failed the latest commit or does not answer, or else nil.
func (s *Store) Failure() error {
	if s.unreachable.Load() {
		return fmt.Errorf("%w: it does not answer", ErrFailed)
	}
	if err := s.committer.failure.Load(); err != nil {
		return *err
	}
	return nil
}
