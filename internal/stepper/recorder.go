package stepper

import (
	"context"
	"crypto/rand"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/store"
)

// recorder keeps the requests of one step. It stores each before the next is made, and so holds no body beyond the
// one that the step has claimed memory for.
type recorder struct {
	// ctx is that of the step, which an observer is not given.
	ctx    context.Context
	ledger *ledger.Ledger
	run    *store.Run
	// withhold keeps the text of replies out, because output processors have yet to see it.
	withhold bool
	// stored holds the ids of the pieces that the run has.
	stored map[int64]bool
}

func (s *Stepper) newRecorder(ctx context.Context, run *store.Run, withhold bool) (*recorder, error) {
	stored, err := s.store.Work.StoredPieces(run.ID)
	return &recorder{ctx: ctx, ledger: s.Ledger, run: run, withhold: withhold, stored: stored}, err
}

func (r *recorder) record(try *model.Try, tokens store.Tokens, isSummary bool) {
	recording := ledger.Recording{Request: store.Request{
		ID: rand.Text(), Turn: r.run.Turns, Step: r.run.Steps + 1, Summary: isSummary,
		Model: try.Endpoint.Spec.Name, URL: try.URL(), Header: try.Header(),
		StartedAt: try.Began.UTC(), Duration: try.Took, Usage: tokens.Usage, Estimated: tokens.Estimated > 0,
	}}
	request := &recording.Request
	switch {
	case try.Reply != nil:
		request.Reply = &store.RequestReply{Finish: string(try.Reply.Finish), Withheld: r.withhold && !isSummary}
		recording.Message = try.Reply.Message
	case r.ctx.Err() != nil:
		request.Error = &event.Error{Message: "the try was cut off: " + context.Cause(r.ctx).Error()}
	default:
		request.Error = &event.Error{Message: try.Err.Message, StatusCode: try.Err.StatusCode}
	}
	for _, piece := range store.PiecesOf(r.run.ID, try.Body) {
		request.Pieces = append(request.Pieces, piece.ID)
		if !r.stored[piece.ID] {
			r.stored[piece.ID] = true
			recording.Pieces = append(recording.Pieces, piece)
		}
	}

	ctx, cancel := withGrace(r.ctx)
	defer cancel()
	if err := ledger.IgnoreStale(r.ledger.RecordRequest(ctx, r.run.Ref(), recording)); err != nil {
		// The next request must not count on these pieces.
		clear(r.stored)
		log.FromContext(ctx).Error(err, "Could not record a request", "run", r.run.Name)
	}
}
