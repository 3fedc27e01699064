package stepper

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"k8s.io/utils/clock"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/store"
)

var eventTypes = map[model.DeltaKind]event.Type{
	model.TextStart: event.TextStarted, model.TextDelta: event.TextDelta, model.TextEnd: event.TextEnded,
	model.ArgsStart: event.ArgsStarted, model.ArgsDelta: event.ArgsDelta, model.ArgsEnd: event.ArgsEnded,
	model.ReasoningStart: event.ReasoningStarted, model.ReasoningDelta: event.ReasoningDelta,
	model.ReasoningEnd: event.ReasoningEnded,
}

// relay turns a model's stream into events on its run's stream.
type relay struct {
	// ctx is that of the step, which a Listener is not given.
	ctx    context.Context
	ledger *ledger.Ledger
	clock  clock.PassiveClock
	id     ledger.StepID
	run    *store.Run
	model  string
	// holdText keeps text and reasoning back, because output processors have yet to see them.
	holdText bool
	// claim is the memory of the reply, of which size bytes have come.
	claim *memory.Claim
	size  int

	feed *ledger.Feed
	err  error
	// began is when the first try did, and tried when the latest did. sent is what clients have of that one.
	began, tried time.Time
	sent         partial
}

// Begin starts a try, after retracting what an earlier try or another replica streamed.
func (r *relay) Begin() {
	if r.feed != nil || r.run.Streaming {
		r.close()
		r.err = store.Persist(r.ctx, func() error { return r.ledger.Retract(r.id) })
	}
	r.tried, r.sent = r.clock.Now(), partial{}
	r.began = cmp.Or(r.began, r.tried)
	r.feed, r.size = r.ledger.StepFeed(outlastInterrupt(r.ctx), r.id), 0
	r.feed.AddLazily(event.Event{
		Type: event.StepStarted, Message: ledger.MessageID(r.run), Model: r.model, At: r.tried.UnixMilli(),
	})
}

func (r *relay) Delta(delta model.Delta) {
	r.size += len(delta.Text)
	if r.size > memory.FreeBytes {
		// This fails only when the step has ended.
		_ = r.claim.Fit(r.ctx, r.size)
	}
	e := event.Event{Type: eventTypes[delta.Kind], Text: delta.Text}
	switch delta.Kind {
	case model.ArgsStart, model.ArgsDelta, model.ArgsEnd:
		e.Call = &event.Call{ID: delta.ID, Tool: delta.Tool}
	default:
		if r.holdText {
			return
		}
		e.Block = delta.ID
	}
	r.sent.add(&e)
	r.feed.Add(e)
}

// noteFailure adds the latest try to the run's history. The step goes on even if that is lost.
func (r *relay) noteFailure(failure *model.Error, pause time.Duration) {
	try := store.FailedTry{Model: r.model, StartedAt: r.tried, FailedAt: r.clock.Now(), Error: causeOf(failure)}
	if pause > 0 {
		try.RetryAt = try.FailedAt.Add(pause)
	}
	r.ledger.NoteFailedTry(r.id, try)
}

// rest ends the relay, and returns the events that are to be stored with the step.
func (r *relay) rest(message chat.Message) ([]event.Event, error) {
	events, err := r.feed.Rest()
	r.feed = nil
	for i, part := range message.Parts {
		if r.holdText && part.Type == chat.PartText && part.Text != "" {
			block := "txt-" + strconv.Itoa(i)
			events = append(events,
				event.Event{Type: event.TextStarted, Block: block},
				event.Event{Type: event.TextDelta, Block: block, Text: part.Text},
				event.Event{Type: event.TextEnded, Block: block})
		}
	}
	return events, errors.Join(r.err, err)
}

// close ends a try that is void. Its events are retracted, so it does not matter whether they all arrived.
func (r *relay) close() {
	if r.feed != nil {
		_ = r.feed.Close()
	}
}

// discard is close for a try whose unsent events nobody needs to see.
func (r *relay) discard() {
	if r.feed != nil {
		_, _ = r.feed.Rest()
	}
}
