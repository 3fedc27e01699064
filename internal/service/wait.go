package service

import (
	"context"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

// Outcome is where things stand at the end of a run's stream.
type Outcome struct {
	// Last is the run, or the last one that continued it. If that has failed, no other field is set.
	Last *store.Run
	// Suspended is the oldest of its suspended tasks, if it has any.
	Suspended *store.Call
	// Entries are what the first run added to its thread.
	Entries []store.Entry
}

// Wait follows a run from its start, as FollowRun does, and returns its outcome.
func (s *Service) Wait(
	ctx context.Context, caller Caller, run *store.Run, maxIdle time.Duration, to Sink,
) (*Outcome, error) {
	last, err := s.followRun(ctx, run, 0, maxIdle, shownTo(caller, to))
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{}
	if outcome.Last, err = s.Store.Run(last); err != nil {
		return nil, err
	}
	user := caller.EndUser()
	outcome.Last = user.ShowRun(outcome.Last)
	if outcome.Last.Phase == v1alpha1.PhaseFailed {
		return outcome, nil
	}
	suspended, err := s.suspendedCalls(outcome.Last)
	if err != nil {
		return nil, err
	} else if len(suspended) > 0 {
		outcome.Suspended = user.ShowCall(suspended[0])
	}
	outcome.Entries, err = s.Store.RunEntries(run.ID)
	return outcome, err
}
