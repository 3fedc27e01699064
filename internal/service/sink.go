package service

import (
	"bytes"

	"github.com/offstage-dev/offstage/internal/store"
)

// Sink takes a stream, on the goroutine that follows it. The stream is whole if following returns nil, and the
// adapter then flushes what is left along with its own ending.
type Sink interface {
	// Begin comes first. An error before it means that the request was refused.
	Begin()
	// Event takes an event, whose id is the cursor after it. One with the id 0 is for this reader alone.
	Event(id int64, data []byte)
	// Mark moves the cursor without an event.
	Mark(id int64)
	// Flush is called before each wait. Its error ends the stream.
	Flush() error
	// Heartbeat is called when a wait is long.
	Heartbeat()
}

// deliver hands on those of an event's chunks that come after a cursor.
func deliver(to Sink, event store.Event, after int64) {
	id := event.ID - int64(bytes.Count(event.Body, []byte("\n")))
	for data := range bytes.SplitSeq(event.Body, []byte("\n")) {
		if id > after {
			to.Event(id, data)
		}
		id++
	}
}
