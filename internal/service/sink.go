package service

import (
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
)

// Sink takes a stream, on the goroutine that follows it. The stream is whole if following returns nil, and the
// adapter then flushes what is left along with its own ending.
type Sink interface {
	// Begin comes first. An error before it means that the request was refused.
	Begin()
	// Event takes an event, whose id is the cursor after it. One with the id 0 is for this reader alone.
	// The sink must not change it. It reads the event's large values from the store, with payload.Expand.
	// Its error ends the stream.
	Event(id int64, e *event.Event) error
	// Mark moves the cursor without an event.
	Mark(id int64)
	// Flush is called before each wait. Its error ends the stream.
	Flush() error
	// Heartbeat is called when a wait is long.
	Heartbeat()
}

// relay is a sink that gives its events to take, and all else to the Sink within.
type relay struct {
	Sink
	take Visit
}

func (r relay) Event(id int64, e *event.Event) error { return r.take(id, e) }

// deliver hands on those of a segment's events that come after a cursor.
func deliver(to Sink, segment store.Segment, cursor int64) error {
	for id, e := range segment.After(cursor) {
		if err := to.Event(id, e); err != nil {
			return err
		}
	}
	return nil
}

// resync tells a reader that it cannot be given all that followed its cursor.
func resync(to Sink, why string) error {
	return to.Event(0, &event.Event{Type: event.Resync, Text: why})
}

// issued reports whether a cursor is of this database, and not of another or of this one before it was restored.
func (s *Service) issued(cursor int64) (bool, error) {
	if cursor == 0 {
		return true, nil
	}
	return s.Store.Issued(cursor)
}
