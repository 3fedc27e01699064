package stepper

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/offstage-dev/offstage/internal/event"
)

// interruptGrace is how long an interrupted step waits for the database to take what it has streamed.
const interruptGrace = 10 * time.Second

var errInterrupted = errors.New("a newer message interrupted the turn")

var endOf = map[event.Type]event.Type{
	event.TextStarted: event.TextEnded, event.ReasoningStarted: event.ReasoningEnded, event.ArgsStarted: event.ArgsEnded,
}

// partial is what clients have been sent of a try, in case it is interrupted.
type partial struct {
	text strings.Builder
	// endings are the events that would end the open blocks.
	endings []event.Event
}

func (p *partial) add(e *event.Event) {
	switch e.Type {
	case event.TextDelta:
		p.text.WriteString(e.Text)
	case event.TextStarted, event.ReasoningStarted, event.ArgsStarted:
		p.endings = append(p.endings, event.Event{Type: endOf[e.Type], Block: e.Block, Call: e.Call})
	case event.TextEnded, event.ReasoningEnded, event.ArgsEnded:
		p.endings = slices.DeleteFunc(p.endings, func(ending event.Event) bool {
			return ending.Type == e.Type && ending.Block == e.Block && (e.Call == nil || ending.Call.ID == e.Call.ID)
		})
	}
}

// outlastInterrupt returns a context that ends with a step's, but somewhat later if that is interrupted.
func outlastInterrupt(step context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(step))
	context.AfterFunc(step, func() {
		cause := context.Cause(step)
		if errors.Is(cause, errInterrupted) {
			time.Sleep(interruptGrace)
		}
		cancel(cause)
	})
	return ctx
}

// abandon deals with a step whose context has ended. If that was for a newer message, the text so far is stored.
func (s *Stepper) abandon(ctx context.Context, relay *relay) error {
	if !errors.Is(context.Cause(ctx), errInterrupted) || relay.feed == nil {
		return ctx.Err()
	}
	events, err := relay.feed.Rest()
	if err := errors.Join(relay.err, err); err != nil {
		return err
	}
	return s.Ledger.InterruptStep(relay.id, relay.sent.text.String(), append(events, relay.sent.endings...))
}
