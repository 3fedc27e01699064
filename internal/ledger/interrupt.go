package ledger

import (
	"errors"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
)

// interruptTurn ends the turn on a thread, if a run waits that asks for that and could then start.
//
// A step under way is only marked: the replica that makes it has the text so far, and stores it with InterruptStep.
// Runs that are queued ahead of the one that interrupts still begin in order, so their messages keep their places.
func (c *change) interruptTurn(thread string) error {
	if !c.hasInterrupter(thread) {
		return nil
	}
	for _, run := range c.OpenRuns(func(run *store.Run) bool { return run.Thread.ID == thread && run.InTurn() }) {
		if run.Turn.Interrupted {
			continue
		}
		run.Turn.Interrupted = true
		c.SaveRun(run)
		if run.Stage == store.StageAwaitingCalls {
			return c.detachCalls(run)
		}
	}
	return nil
}

func (c *change) hasInterrupter(thread string) bool {
	for run := range c.PeekOpenRuns(thread) {
		if run.Interrupts && run.Stage == store.StageQueued && !c.isBehindBlocked(run) {
			return true
		}
	}
	return false
}

// isBehindBlocked reports whether headOfQueue would hold a queued run back for an older one.
func (c *change) isBehindBlocked(run *store.Run) bool {
	for other := range c.PeekOpenRuns(run.Thread.ID) {
		goesFirst := other.Reason == v1alpha1.ReasonAccepted || other.Agent == run.Agent
		if other.Stage == store.StageBlocked && other.Position < run.Position && goesFirst {
			return true
		}
	}
	return false
}

func stopForInterrupt(run *store.Run) {
	run.Turn.StopReason, run.Turn.StopMessage = v1alpha1.ReasonInterrupted, "a newer message interrupted the turn"
}

// detachCalls ends a turn whose step waits for calls. They go on as background tasks.
func (c *change) detachCalls(run *store.Run) error {
	awaited, err := c.awaitedCalls(run)
	if err != nil {
		return err
	}
	c.setRunPhase(run, v1alpha1.PhaseRunning, v1alpha1.ReasonInTurn, "")
	for _, call := range awaited {
		_, reply, err := c.unanswered(call)
		if err != nil {
			return err
		}
		unannounced := call.Mode == store.ModeInline && call.Announced
		if err := c.promote(run, call, store.ModeBackground); err != nil {
			return err
		}
		c.SaveCall(call)
		if unannounced {
			err = c.emitTask(event.TaskRunning, call)
		}
		if err := errors.Join(err, c.acknowledge(run, reply, call)); err != nil {
			return err
		}
	}
	if run.Turn.StopReason == "" {
		stopForInterrupt(run)
	}
	run.Turn.Step.Finish = event.FinishAbort
	return c.proceed(run)
}

// InterruptStep ends a turn that is marked as interrupted. text is what clients have been sent of its step, and
// events are those that are not in the log yet.
func (l *Ledger) InterruptStep(id StepID, text string, events []event.Event) error {
	return l.write(onStep(id, func(c *change, run *store.Run) error {
		if !run.Turn.Interrupted {
			return ErrStale
		}
		return c.cutStep(run, &Step{Message: chat.Say(chat.RoleAssistant, text), Events: events})
	}))
}

// cutStep keeps the text of a step, and ends its turn. None of its calls starts, and its outcomes stay in the
// inbox, since they have had no whole answer.
func (c *change) cutStep(run *store.Run, step *Step) error {
	stopForInterrupt(run)
	if err := c.storeInput(run); err != nil {
		return err
	}
	text := step.Message.Text()
	if text == "" {
		if err := c.retract(run, run.Turn.StopMessage); err != nil {
			return err
		}
		return c.endTurn(run, event.FinishAbort)
	}
	kept := &Step{Message: chat.Say(chat.RoleAssistant, text), Finish: event.FinishAbort, Charge: step.Charge}
	if err := errors.Join(c.tally(run, kept), c.emit(run, step.Events...)); err != nil {
		return err
	}
	c.appendReply(run, kept.Message)
	return c.proceed(run)
}
