package ledger

import (
	"fmt"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
)

// longestWait is how long a run with work at stake and no timeout waits for its model.
const longestWait = 24 * time.Hour

// ModelFault is a failure of a step that time, or a new key or credit, may cure.
type ModelFault struct {
	Cause event.Error
	// Transient says that it may pass by itself.
	Transient bool
	// Patience is how long a run with nothing at stake waits, from the first try.
	Patience time.Duration
	// Began is when the step was tried, and Pause the time until the next try.
	Began time.Time
	Pause time.Duration
}

// AwaitModel has a run try its step again later, or fails it if it has waited for as long as it may.
//
// A run with work at stake gives up its thread meanwhile. Its messages are all stored by then and every call has a
// result, so other turns may come between. Any other run keeps the thread, since its prompt must keep its place.
func (l *Ledger) AwaitModel(id StepID, fault ModelFault) error {
	return l.write(onStep(id, func(c *change, run *store.Run) error {
		if run.Turn.Interrupted {
			return c.cutStep(run, &Step{})
		}
		wait := store.ModelWait{Since: fault.Began, Tries: 1, NextTry: c.Now.Add(fault.Pause), Pause: fault.Pause}
		if !run.ModelWait.Since.IsZero() {
			wait.Since, wait.Tries = run.ModelWait.Since, run.ModelWait.Tries+1
		}
		atStake, err := c.hasWorkAtStake(run, fault.Transient)
		if err != nil {
			return err
		}
		waited := c.Now.Sub(wait.Since)
		switch {
		case !atStake && waited >= fault.Patience:
			return c.failRun(run, fault.Cause)
		case !atStake:
			wait.Pause = min(wait.Pause, fault.Patience-waited)
			wait.NextTry = c.Now.Add(wait.Pause)
		case waited >= longestWait && run.Timeout.Or(0) == 0:
			fault.Cause.Message = "the model has been failing for a day: " + fault.Cause.Message
			return c.failRun(run, fault.Cause)
		default:
			run.Stage = store.StageAwaitingModel
			c.touch(run.Thread.ID)
		}
		run.ModelWait = wait
		noteRetry(run, wait.NextTry)
		c.SaveRun(run)
		return c.tellWait(run, fault.Cause)
	}))
}

// hasWorkAtStake reports whether a run's failure would waste a task, or leave an outcome without an answer.
// A new prompt on a thread does not count for the tasks that it inherits: those pass on if it fails.
func (c *change) hasWorkAtStake(run *store.Run, transient bool) (bool, error) {
	if run.Tasks.Total > 0 || run.BuildsOnTasks || run.Input.IsZero() && c.Awaited(run) != (store.Awaited{}) {
		return true, nil
	}
	// A subagent in the background is a task itself, and nobody's turn waits for it.
	parent, err := c.parentOf(run)
	return transient && parent != nil && parent.Mode == store.ModeBackground, err
}

// tellWait shows the cause of a wait in the status and, when it is news, on the stream.
func (c *change) tellWait(run *store.Run, cause event.Error) error {
	if err := c.retract(run, "the model failed"); err != nil {
		return err
	}
	cause.Message = Tidy(cause.Message)
	message := fmt.Sprintf("waiting for the model, which failed: %s", cause.Message)
	if !c.setRunPhase(run, v1alpha1.PhaseRunning, v1alpha1.ReasonWaitingForModel, message) {
		return nil
	}
	return c.emit(run, event.Event{Type: event.ModelAwaited, Error: &cause})
}

// WakeRun has a run that waits for its model try again, as soon as its thread is free.
func (l *Ledger) WakeRun(seen *store.Run) error {
	return l.write(onRun(seen.Ref(), func(c *change, run *store.Run) error {
		if run.Stage != store.StageAwaitingModel || run.ModelWait.Tries != seen.ModelWait.Tries {
			return ErrStale
		}
		run.ModelWait.NextTry = time.Time{}
		c.SaveRun(run)
		c.touch(run.Thread.ID)
		return nil
	}))
}

// resumeWoken gives a free thread to the oldest run that is due to try its model again, and returns its name.
func (c *change) resumeWoken(thread string) (holder string) {
	woken := c.OpenRuns(func(run *store.Run) bool {
		isAsleep := !run.ModelWait.NextTry.IsZero() || run.AwaitsBudget()
		return run.Stage == store.StageAwaitingModel && run.Thread.ID == thread && !isAsleep
	})
	if len(woken) == 0 {
		return ""
	}
	woken[0].Stage = store.StageStepping
	if woken[0].Reason != v1alpha1.ReasonWaitingForModel {
		c.setRunPhase(woken[0], v1alpha1.PhaseRunning, v1alpha1.ReasonInTurn, "")
	}
	c.SaveRun(woken[0])
	return woken[0].Name
}

// dropMootTurn ends a turn that waits for its model only to answer outcomes which another run has taken over.
func (c *change) dropMootTurn(run *store.Run) error {
	hasOwnWork := run.Turn.Steps > 0 || !run.Input.IsZero()
	if run.Stage != store.StageAwaitingModel || hasOwnWork || c.Awaited(run).Outcomes {
		return nil
	}
	lastAnswer := run.Text
	err := c.closeTurn(run, event.FinishAbort)
	run.Text = lastAnswer
	c.SaveRun(run)
	return err
}
