package ledger

import (
	"sync"
	"time"

	"github.com/offstage-dev/offstage/internal/event"
)

const (
	// feedBytes is how far a Feed lets its writer get ahead of the log.
	feedBytes = 1 << 20
	// eventBytes is what an event counts as, besides its text and value.
	eventBytes = 256
	// linger is how long an event waits for others to share its commit. A reply that comes all at once thus goes
	// into the log with its step, and costs no commit of its own.
	linger = 5 * time.Millisecond
	// longLinger is for an event that nobody waits for.
	longLinger = 100 * time.Millisecond
)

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
	for f.size > feedBytes && f.err == nil && !f.closed {
		f.changed.Wait()
	}
	if f.closed || f.err != nil {
		return
	}
	f.buffer, f.size = append(f.buffer, e), f.size+eventBytes+len(e.Text)+len(e.Value.JSON)
	if f.size > feedBytes {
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
}

func (f *Feed) pump() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.flushing {
		return
	}
	f.timer, f.flushing = nil, true
	for len(f.buffer) > 0 && f.err == nil {
		events := f.buffer
		f.buffer, f.size = nil, 0
		f.changed.Broadcast()
		f.mutex.Unlock()
		err := f.flush(events)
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
