package ledger

import (
	"slices"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
)

// pastErrorBytes bounds the message of each error in a record's history.
const pastErrorBytes = 1 << 10

// noteAttemptEnded completes the history of a call that has just left the phase Running.
func (c *change) noteAttemptEnded(call *store.Call) {
	attempt := call.LatestAttempt()
	if attempt == nil {
		return
	}
	attempt.EndedAt, attempt.Outcome = c.Now.UnixMilli(), call.Phase
	cause := call.Error
	switch {
	case call.AwaitsBudget():
		// The next attempt goes on with the same run, as it does after a question.
		attempt.Outcome = v1alpha1.PhaseSuspended
		cause = &v1alpha1.TaskError{Reason: call.Reason, Message: call.Message}
	case call.Phase == v1alpha1.PhasePending:
		attempt.Outcome = v1alpha1.PhaseFailed
	}
	if cause != nil {
		attempt.Error = &v1alpha1.TaskError{Reason: cause.Reason, Message: jsonvalue.Shorten(cause.Message, pastErrorBytes)}
	}
}

// linkChild lets clients find a subagent's run from the call's running attempt, and the call from that run.
func (c *change) linkChild(call *store.Call, child *store.Run) {
	if attempt := call.LatestAttempt(); attempt != nil {
		attempt.Child = child.RunID
	}
	child.Delegation = store.Delegation{RunID: call.Origin.RunID, Task: call.Name, Attempt: call.Attempt}
	c.SaveRun(child)
	c.SaveCall(call)
}

// NoteFailedTry remembers that a model did not answer a step's request. It does not wait for the commit.
func (l *Ledger) NoteFailedTry(id StepID, try store.FailedTry) {
	try.Error.Message = jsonvalue.Shorten(Tidy(try.Error.Message), pastErrorBytes)
	l.enqueue(onStep(id, func(c *change, run *store.Run) error {
		try.Turn, try.Step = run.Turns, run.Steps
		run.FailedTries = store.Remember(run.FailedTries, try)
		c.SaveRun(run)
		return nil
	}))
}

// noteRetry sets the end of the wait that follows the latest failed try of a run's step.
func noteRetry(run *store.Run, at time.Time) {
	if last := len(run.FailedTries) - 1; last >= 0 && run.FailedTries[last].Step == run.Steps {
		run.FailedTries = slices.Clone(run.FailedTries)
		run.FailedTries[last].RetryAt = at
	}
}
