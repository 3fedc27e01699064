package ledger

import (
	"context"
	"encoding/json"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// Output returns the event that an OutputFeed takes for one piece of a tool's output.
func Output(value json.RawMessage) event.Event { return event.Event{Value: payload.Of(value)} }

// OutputFeed returns a feed for the output of an attempt. It holds output through an outage of the database, until
// ctx ends. A batch is sent again only when it is certain that it was not stored.
func (l *Ledger) OutputFeed(ctx context.Context, id AttemptID) *Feed {
	return newFeed(func(outputs []event.Event) error {
		return l.persist(ctx, onAttempt(id, func(c *change, call *store.Call) error { return c.emitOutput(call, outputs) }))
	})
}
