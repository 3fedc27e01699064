package ledger

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/offstage-dev/offstage/internal/event"
)

const (
	// feedBytes is how far a Feed lets its writer get ahead of the log.
	feedBytes = 1 << 20
	// Once all feeds together hold feedsBytes, each may get only crowdedFeedBytes ahead.
	feedsBytes       = 16 << 20
	crowdedFeedBytes = 8 << 10
	// eventBytes is what an event counts as, besides its text and value.
	eventBytes = 256
	// linger is how long an event waits for others to share its commit. A reply that comes all at once thus goes
	// into the log with its step, and costs no commit of its own.
	linger = 5 * time.Millisecond
	// longLinger is for an event that nobody waits for.
	longLinger = 100 * time.Millisecond
)

// heldByFeeds counts the bytes that all feeds have yet to commit.
var heldByFeeds atomic.Int64

func feedLimit() int {
	if heldByFeeds.Load() > feedsBytes {
		return crowdedFeedBytes
	}
	return feedBytes
}

// Feed batches events on their way into the log: all that come during one commit share the next.
type Feed struct {
	flush func([]event.Event) error

	mutex   sync.Mutex
	changed sync.Cond
	buffer  []event.Event
	size    int
	// timer starts the next flush, at due. It is nil while a flush is under way, or there is nothing to flush.
	timer    *time.Timer
	due      time.Time
	flushing bool
	closed   bool
	err      error
}

func newFeed(flush func([]event.Event) error) *Feed {
	f := &Feed{flush: flush}
	f.changed.L = &f.mutex
	return f
}

// Add queues an event, and blocks while the log is behind. After an error or the end of the feed it does nothing.
func (f *Feed) Add(e event.Event) { f.add(e, linger) }

// AddLazily is Add for an event that may as well wait for the next.
func (f *Feed) AddLazily(e event.Event) { f.add(e, longLinger) }

func (f *Feed) add(e event.Event, patience time.Duration) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for f.size > feedLimit() && f.err == nil && !f.closed {
		f.changed.Wait()
	}
	if f.closed || f.err != nil {
		return
	}
	size, limit := eventBytes+len(e.Text)+len(e.Value.JSON), feedLimit()
	f.buffer, f.size = append(f.buffer, e), f.size+size
	heldByFeeds.Add(int64(size))
	if f.size > limit {
		patience = 0
	}
	switch due := time.Now().Add(patience); {
	case f.flushing:
	case f.timer == nil:
		f.timer, f.due = time.AfterFunc(patience, f.pump), due
	case due.Before(f.due):
		f.timer.Reset(patience)
		f.due = due
	}
	// The writer has claimed the memory of a large event only until it goes on.
	for size > limit && (f.size > 0 || f.flushing) && f.err == nil && !f.closed {
		f.changed.Wait()
	}
}

func (f *Feed) pump() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.flushing {
		return
	}
	f.timer, f.flushing = nil, true
	for len(f.buffer) > 0 && f.err == nil {
		events, size := f.buffer, f.size
		f.buffer, f.size = nil, 0
		f.changed.Broadcast()
		f.mutex.Unlock()
		err := f.flush(events)
		heldByFeeds.Add(-int64(size))
		f.mutex.Lock()
		f.err = err
	}
	f.flushing = false
	f.changed.Broadcast()
}

// Rest ends the feed, and returns the events that no commit has taken. Unless it fails, all before them are in the log.
func (f *Feed) Rest() ([]event.Event, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.timer != nil {
		f.timer.Stop()
	}
	rest := f.buffer
	heldByFeeds.Add(-int64(f.size))
	f.buffer, f.size, f.closed = nil, 0, true
	f.changed.Broadcast()
	for f.flushing {
		f.changed.Wait()
	}
	return rest, f.err
}

// Close ends the feed, and waits until every event is in the log.
func (f *Feed) Close() error {
	rest, err := f.Rest()
	if err != nil || len(rest) == 0 {
		return err
	}
	return f.flush(rest)
}
