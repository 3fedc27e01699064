package ledger

import (
	"cmp"
	"errors"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
)

// A run that waits for a daily budget is AwaitingModel, like one whose provider is down, and so holds no thread.
//
// If it is a subagent's, its call goes back to Pending, where it holds no slot and has no deadline. So does each call
// above that, if nothing else works below it. Work comes back from the top down, as after a suspension: the highest
// call is queued, and each one that has its slot again queues those below it. The last wakes the run.

// AwaitBudget has a run wait before its next step, or go on waiting. It fails one that has nothing to lose, once
// that has waited for a day. wait needs no Since.
func (l *Ledger) AwaitBudget(id StepID, wait store.BudgetWait, message string) error {
	return l.write(onRun(id.Run, func(c *change, run *store.Run) error {
		isDue := run.Stage == store.StageStepping || run.AwaitsBudget()
		if !isDue || run.Steps != id.Number || !c.Owned() {
			return ErrStale
		}
		if run.Turn.Interrupted {
			return c.cutStep(run, &Step{})
		}
		return c.awaitBudget(run, wait, message)
	}))
}

func (c *change) awaitBudget(run *store.Run, wait store.BudgetWait, message string) error {
	atStake, err := c.hasWorkAtStake(run, false)
	if err := errors.Join(err, c.retract(run, "the budget is spent")); err != nil {
		return err
	}
	wait.Since = cmp.Or(run.BudgetWait.Since, c.Now)
	run.Stage, run.ModelWait, run.BudgetWait = store.StageAwaitingModel, store.ModelWait{}, wait
	c.SaveRun(run)
	c.touch(run.Thread.ID)

	cause := event.Error{Reason: v1alpha1.ReasonBudgetExhausted, Message: message}
	phase := v1alpha1.PhaseRunning
	if run.Steps == 0 && !atStake {
		end := wait.Since.Add(longestWait)
		if !c.Now.Before(end) {
			cause.Message = "the run has waited for a day: " + message
			return c.failRun(run, cause)
		}
		phase = v1alpha1.PhasePending
		if end.Before(wait.Until) {
			run.BudgetWait.Until = end
		}
	}
	if c.setRunPhase(run, phase, cause.Reason, message) {
		if err := c.emit(run, event.Event{Type: event.ModelAwaited, Error: &cause}); err != nil {
			return err
		}
	}
	return c.reportToParent(run)
}

// EndBudgetWait has a run that waits for a budget go on, once it has its thread or its task has a slot.
func (l *Ledger) EndBudgetWait(ref store.Ref) error {
	return l.write(onRun(ref, func(c *change, run *store.Run) error {
		if !run.AwaitsBudget() {
			return ErrStale
		}
		switch parent, err := c.pausedParent(run); {
		case err != nil:
			return err
		case parent != nil:
			return c.requeue(parent)
		}
		// The agent's other runs on the thread have the same budgets. Woken together, they keep their order.
		for _, waiting := range c.OpenRuns(func(other *store.Run) bool {
			return other.AwaitsBudget() && other.Thread.ID == run.Thread.ID && other.Agent == run.Agent
		}) {
			c.wakeFromBudget(waiting)
		}
		return nil
	}))
}

func (c *change) wakeFromBudget(run *store.Run) {
	run.BudgetWait.Until = time.Time{}
	c.setRunPhase(run, run.Phase, v1alpha1.ReasonWaitingForThread, waitsForEarlierRuns)
	c.SaveRun(run)
	c.touch(run.Thread.ID)
}

// joinBudgetWait keeps a turn that has just begun behind an earlier message to its agent which a budget has held
// up. It reports whether it did, and the thread is then free again.
func (c *change) joinBudgetWait(run *store.Run) (joined bool, err error) {
	var ahead *store.Run
	for other := range c.PeekOpenRuns(run.Thread.ID) {
		isHeldUp := other.Stage == store.StageAwaitingModel && !other.BudgetWait.Since.IsZero()
		if isHeldUp && other.Agent == run.Agent && !other.Input.IsZero() {
			if ahead == nil || other.Position > ahead.Position {
				ahead = other
			}
		}
	}
	switch {
	case ahead == nil:
		return false, nil
	case ahead.AwaitsBudget():
		return true, c.awaitBudget(run, ahead.BudgetWait, ahead.Message)
	}
	run.Stage, run.BudgetWait = store.StageAwaitingModel, store.BudgetWait{Since: c.Now}
	c.wakeFromBudget(run)
	return true, nil
}

// holdForBudget takes the slot and the deadline from a subagent's call, whose run can do nothing but wait.
func (c *change) holdForBudget(call *store.Call, message string) error {
	return c.movePending(call, v1alpha1.ReasonBudgetExhausted, message)
}

// requeue has a call that was held for a budget go on, after the calls above it.
func (c *change) requeue(call *store.Call) error {
	if !call.AwaitsBudget() {
		return nil
	}
	origin, err := c.Run(call.Origin.Run)
	if err != nil {
		return err
	}
	switch above, err := c.pausedParent(origin); {
	case err != nil:
		return err
	case above != nil:
		return c.requeue(above)
	}
	return c.movePending(call, v1alpha1.ReasonResumed, "")
}

// movePending moves a subagent's call, and has the run that waits for it show why.
func (c *change) movePending(call *store.Call, reason, message string) error {
	if err := c.move(call, v1alpha1.PhasePending, reason, message); err != nil {
		return err
	}
	c.touch(call.Thread.ID)
	return c.proceedAfter(call)
}
