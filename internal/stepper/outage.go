package stepper

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/store"
)

// lateTry is how long after its time a run's next try is still made at once.
const lateTry = time.Second

// fail deals with a step that no model would answer: its run waits if that may help, and otherwise fails.
func (s *Stepper) fail(ctx context.Context, run *store.Run, relay *relay, err error) error {
	failure, _ := errors.AsType[*model.Error](err)
	failure = cmp.Or(failure, &model.Error{Message: err.Error()})
	cause := causeOf(failure)
	if !failure.Outage {
		relay.close()
		return store.Persist(ctx, func() error { return s.Ledger.FailRun(run.Ref(), cause, failure.Rejected) })
	}
	relay.discard()
	fault := ledger.ModelFault{
		Cause: cause, Transient: failure.Transient, Began: cmp.Or(relay.began, s.Clock.Now()),
		Pause: s.Model.Pause(run.ModelWait.Tries, failure),
	}
	if failure.Transient {
		fault.Patience = s.Model.Patience()
	}
	if err := store.Persist(ctx, func() error { return s.Ledger.AwaitModel(stepID(run), fault) }); err != nil {
		return err
	}
	s.queue.Add(run.Ref())
	return nil
}

func causeOf(failure *model.Error) event.Error {
	return event.Error{Reason: v1alpha1.ReasonModelError, Message: failure.Message, StatusCode: failure.StatusCode}
}

// awaitTry reports whether a run has yet to wait for its next try, and if so has it looked at again then.
func (s *Stepper) awaitTry(run *store.Run) (waits bool, err error) {
	if wait := untilTry(run.ModelWait, s.Clock.Now()); wait > 0 {
		s.queue.AddAfter(run.Ref(), wait)
		return true, nil
	}
	if run.Stage != store.StageAwaitingModel {
		return false, nil
	}
	if run.ModelWait.NextTry.IsZero() {
		// It is awake, and waits for its thread.
		return true, nil
	}
	return true, s.Ledger.WakeRun(run)
}

// untilTry returns the time until a waiting run's next try. One that was missed, as while no manager ran, comes a
// whole number of pauses later. So the runs stay spread out, and do not all call the provider after a restart.
func untilTry(wait store.ModelWait, now time.Time) time.Duration {
	if wait.NextTry.IsZero() {
		return 0
	}
	late := now.Sub(wait.NextTry)
	if late < 0 {
		return -late
	}
	late %= max(wait.Pause, 1)
	if late > lateTry {
		return wait.Pause - late
	}
	return 0
}
