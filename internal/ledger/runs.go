package ledger

import (
	"cmp"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

// Unblock queues a run whose agent has become usable.
func (l *Ledger) Unblock(ref store.Ref, agent *v1alpha1.Agent) error {
	return l.write(onRun(ref, func(c *change, run *store.Run) error {
		if !run.Open() || run.Stage != store.StageBlocked {
			return ErrStale
		}
		c.queue(run, agent)
		return nil
	}))
}

func (c *change) queue(run *store.Run, agent *v1alpha1.Agent) {
	run.Stage = store.StageQueued
	run.OnTurnFinished, run.OnRunFinished = agent.Spec.OnTurnFinished, agent.Spec.OnRunFinished
	c.SaveRun(run)
	c.touch(run.Thread.ID)
}

// HoldRun says what a run needs before it can call its model.
func (l *Ledger) HoldRun(ref store.Ref, reason, message string) error {
	return l.write(onRun(ref, func(c *change, run *store.Run) error {
		if run.Stage == store.StageBlocked || run.Stage == store.StageStepping {
			c.setRunPhase(run, v1alpha1.PhasePending, reason, message)
			c.touch(run.Thread.ID)
		}
		return nil
	}))
}

// setRunPhase saves a run whose phase, reason or message is new, and reports whether it did.
func (c *change) setRunPhase(run *store.Run, phase v1alpha1.Phase, reason, message string) bool {
	if !c.enter(&run.Lifecycle, phase, reason, message) {
		return false
	}
	if needsObject(phase) {
		c.exposeRun(run)
	}
	c.markStream(run)
	c.SaveRun(run)
	return true
}

// AttachRun notes the object that was created for a run's record.
func (l *Ledger) AttachRun(ref store.Ref, uid types.UID) error {
	return l.write(onRun(ref, func(c *change, run *store.Run) error {
		run.UID = uid
		c.SaveRun(run)
		return nil
	}))
}

// TimeOutRun fails a run that is still open, and cancels the tasks that it created.
func (l *Ledger) TimeOutRun(ref store.Ref, message string) error {
	return l.write(onRun(ref, func(c *change, run *store.Run) error {
		if !run.Open() {
			return nil
		}
		return c.stopRun(run, v1alpha1.PhaseFailed, v1alpha1.ReasonTimedOut, message)
	}))
}

// StopRun ends a run, if it is open, and cancels the tasks that it created.
func (l *Ledger) StopRun(ref store.Ref, phase v1alpha1.Phase, reason, message string) error {
	return l.write(onRun(ref, func(c *change, run *store.Run) error { return c.stopRun(run, phase, reason, message) }))
}

// DropRun cancels a run whose object is gone, and frees its name.
func (l *Ledger) DropRun(ref store.Ref) error {
	return l.write(onRun(ref, (*change).dropRun))
}

func (c *change) dropRun(run *store.Run) error {
	if c.keepID(run) {
		return nil
	}
	if run.GoneAt.IsZero() {
		run.GoneAt = c.Now
		c.SaveRun(run)
	}
	return c.stopRun(run, v1alpha1.PhaseCancelled, v1alpha1.ReasonDeleted, "the run was deleted")
}

func (c *change) stopRun(run *store.Run, phase v1alpha1.Phase, reason, message string) error {
	if run.Open() {
		if err := c.abandonStep(run, message); err != nil {
			return err
		}
	}
	c.waive(func(call *store.Call) bool { return call.Origin.Run == run.ID && call.Open() })
	for _, call := range c.LiveCalls(func(call *store.Call) bool { return call.Origin.Run == run.ID }) {
		if err := c.cancelCall(call, v1alpha1.ReasonCancelled, "its run was stopped: "+message); err != nil {
			return err
		}
	}
	if phase == v1alpha1.PhaseFailed {
		return c.failRun(run, event.Error{Reason: reason, Message: message})
	}
	return c.abortRun(run, phase, reason, message, event.Event{Type: event.RunCancelled, Text: message})
}

// FailRun fails a run that cannot go on. Its tasks do, and the thread's next turn gets their outcomes.
// With dropInput, messages that a provider refused stay out of the thread, where they would fail every later turn.
// It is for the replica that makes the run's steps, and stale on any other.
func (l *Ledger) FailRun(ref store.Ref, cause event.Error, dropInput bool) error {
	return l.write(onRun(ref, func(c *change, run *store.Run) error {
		if !c.Owned() {
			return ErrStale
		}
		if dropInput {
			run.RefusedInput, run.Input = run.Input, payload.Value{}
		}
		return c.failRun(run, cause)
	}))
}

func (c *change) failRun(run *store.Run, cause event.Error) error {
	cause.Message = Tidy(cause.Message)
	return c.abortRun(run, v1alpha1.PhaseFailed, cause.Reason, cause.Message,
		event.Event{Type: event.RunFailed, Error: &cause})
}

// abortRun ends an open run early, with an event that says why.
func (c *change) abortRun(run *store.Run, phase v1alpha1.Phase, reason, message string, why event.Event) error {
	if !run.Open() {
		return nil
	}
	if err := errors.Join(c.abandonStep(run, message), c.emit(run, why)); err != nil {
		return err
	}
	if run.InTurn() || run.Stage == store.StageAwaitingModel {
		finish := event.FinishError
		if phase == v1alpha1.PhaseCancelled {
			finish = event.FinishAbort
		}
		// A run that has given up the thread would put its messages in the middle of another's turn.
		if run.InTurn() {
			if err := c.storeInput(run); err != nil {
				return err
			}
		}
		if err := c.closeTurn(run, finish); err != nil {
			return err
		}
	}
	if err := c.passOn(run, reason); err != nil {
		return err
	}
	return c.concludeRun(run, phase, reason, message)
}

// completeRun ends a run that has nothing left to do.
func (c *change) completeRun(run *store.Run) error {
	if problem, err := c.checkOutput(run); err != nil {
		return err
	} else if problem != nil {
		return c.failRun(run, event.Error{
			Reason: v1alpha1.ReasonInvalidOutput, Message: "the answer does not fit outputSchema: " + problem.Error(),
		})
	}
	reason := cmp.Or(run.Turn.StopReason, v1alpha1.ReasonSucceeded)
	return c.concludeRun(run, v1alpha1.PhaseCompleted, reason, run.Turn.StopMessage)
}

func (c *change) concludeRun(run *store.Run, phase v1alpha1.Phase, reason, message string) error {
	run.Stage = ""
	c.setRunPhase(run, phase, reason, message)
	c.OnCommit(func(int64) { telemetry.RunEnded(run) })
	c.touch(run.Thread.ID)
	if mayFollow := phase != v1alpha1.PhaseCompleted || run.Adopted; run.UntilIdle && mayFollow {
		c.unfollow(run)
	}
	c.notifyRun(store.RunFinished, run, run.OnRunFinished)
	return c.reportToParent(run)
}
