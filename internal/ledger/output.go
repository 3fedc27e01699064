package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

const outputRetryDelay = 250 * time.Millisecond

// Output returns the event that an OutputFeed takes for one piece of a tool's output.
func Output(value json.RawMessage) event.Event { return event.Event{Value: payload.Of(value)} }

// OutputFeed returns a feed for the output of an attempt. It holds output through an outage of the database, until
// ctx ends. A batch is sent again only when it is certain that it was not stored.
func (l *Ledger) OutputFeed(ctx context.Context, id AttemptID) *Feed {
	return newFeed(func(outputs []event.Event) error {
		for {
			var err error
			select {
			case err = <-l.enqueue(onAttempt(id, func(c *change, call *store.Call) error {
				return c.emitOutput(call, outputs)
			})):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			if !errors.Is(err, store.ErrFailed) {
				return err
			}
			select {
			case <-ctx.Done():
				return err
			case <-time.After(outputRetryDelay):
			}
		}
	})
}
