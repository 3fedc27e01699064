package ledger

import (
	"errors"
	"fmt"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

const maxHistory = 16

// move changes a call's phase, and keeps its history and its run's counts in step.
func (c *change) move(call *store.Call, phase v1alpha1.Phase, reason, message string) error {
	from, since := call.Phase, call.PhaseAt
	if from == v1alpha1.PhasePending && call.NotBefore.After(since) {
		since = call.NotBefore
	}
	if c.enter(&call.Lifecycle, phase, reason, message) && from != phase {
		c.noteTransition(call)
		if from == v1alpha1.PhaseRunning {
			c.noteAttemptEnded(call)
		}
		call.Granted = false
		if needsObject(phase) {
			c.exposeCall(call)
		}
		c.closeIfObjectless(call)
		moved := *call
		c.OnCommit(func(int64) { telemetry.CallMoved(&moved, from, since) })
	}
	c.SaveCall(call)
	if call.Origin.Run == "" || call.Mode == store.ModeInline {
		return nil
	}
	var probe v1alpha1.TaskCounts
	if counterOf(&probe, from) == counterOf(&probe, phase) {
		return nil
	}
	run, err := c.Run(call.Origin.Run)
	if err != nil {
		return err
	}
	*counterOf(&run.Tasks, from)--
	*counterOf(&run.Tasks, phase)++
	// A run stays for as long as its tasks do.
	keepUntil(&run.Lifecycle, call.KeepUntil)
	c.SaveRun(run)
	c.touch(call.Thread.ID)
	return nil
}

func (c *change) noteTransition(call *store.Call) {
	number := int32(1)
	if count := len(call.History); count > 0 {
		number = call.History[count-1].Number + 1
		call.History = call.History[max(0, count-maxHistory+1):]
	}
	call.History = append(call.History, store.Transition{Number: number, Phase: call.Phase, Reason: call.Reason, At: c.Now})
}

func counterOf(counts *v1alpha1.TaskCounts, phase v1alpha1.Phase) *int32 {
	switch phase {
	case v1alpha1.PhaseSuspended:
		return &counts.Suspended
	case v1alpha1.PhaseCompleted:
		return &counts.Completed
	case v1alpha1.PhaseFailed:
		return &counts.Failed
	case v1alpha1.PhaseCancelled:
		return &counts.Cancelled
	default:
		return &counts.Active
	}
}

// HoldCall says what a pending call waits for, and takes back any slot that it was granted. seen is the call as
// the caller knows it; if that has since been granted a slot, nothing changes.
func (l *Ledger) HoldCall(seen *store.Call, reason, message string) error {
	return l.write(onCall(seen.Ref(), func(c *change, call *store.Call) error {
		if call.Phase != v1alpha1.PhasePending || call.Attempt != seen.Attempt || call.Granted != seen.Granted {
			return ErrStale
		}
		if c.enter(&call.Lifecycle, call.Phase, reason, message) || call.Granted {
			call.Granted = false
			c.SaveCall(call)
		}
		return nil
	}))
}

// SetTerms fixes the settings of a task written by hand, once its Tool is known.
func (l *Ledger) SetTerms(ref store.Ref, terms store.Terms, argsProblem error) error {
	return l.write(onCall(ref, func(c *change, call *store.Call) error {
		if !call.Open() || call.Terms != nil {
			return ErrStale
		}
		call.Terms = &terms
		switch {
		case argsProblem != nil:
			return c.failCall(call, v1alpha1.ReasonInvalidArguments, "args: "+argsProblem.Error())
		case terms.RequireApproval:
			return c.askApproval(call)
		default:
			return c.move(call, v1alpha1.PhasePending, v1alpha1.ReasonAccepted, "")
		}
	}))
}

// FailCall ends a call that cannot be run.
func (l *Ledger) FailCall(ref store.Ref, reason, message string) error {
	return l.write(onCall(ref, func(c *change, call *store.Call) error { return c.failCall(call, reason, message) }))
}

// CancelCall cancels a call, if it is open.
func (l *Ledger) CancelCall(ref store.Ref, message string) error {
	return l.write(onCall(ref, func(c *change, call *store.Call) error {
		return c.cancelCall(call, v1alpha1.ReasonCancelled, message)
	}))
}

func (c *change) failCall(call *store.Call, reason, message string) error {
	return c.settle(call, v1alpha1.PhaseFailed, reason, message)
}

func (c *change) cancelCall(call *store.Call, reason, message string) error {
	return c.settle(call, v1alpha1.PhaseCancelled, reason, withEffect(call, message))
}

func withEffect(call *store.Call, message string) string {
	if call.Attempt == 0 {
		return message
	}
	return message + "; the tool had started, so its effect is unknown"
}

// settle ends an open call and hands its outcome on. It is the only way to a final phase.
func (c *change) settle(call *store.Call, phase v1alpha1.Phase, reason, message string) error {
	if !call.Open() {
		return nil
	}
	if call.Mode == store.ModeBackground && call.Thread.ID != "" {
		call.Inbox = c.Next()
	}
	c.stopJob(call)
	call.Error = nil
	if phase == v1alpha1.PhaseFailed {
		call.Error = &v1alpha1.TaskError{Reason: reason, Message: Tidy(message)}
	}
	if err := errors.Join(c.move(call, phase, reason, message), c.stopChild(call, message)); err != nil {
		return err
	}

	kind := event.TaskCancelled
	switch phase {
	case v1alpha1.PhaseCompleted:
		kind = event.TaskCompleted
		c.notifyTask(store.TaskCompleted, call)
	case v1alpha1.PhaseFailed:
		kind = event.TaskFailed
		c.notifyTask(store.TaskFailed, call)
	default:
		c.notifyTask(store.TaskCancelled, call)
	}
	if err := c.emitTask(kind, call); err != nil {
		return err
	}
	return c.handOn(call)
}

// handOn gives a settled call's outcome to the step that waits for it, if one does.
func (c *change) handOn(call *store.Call) error {
	run, reply, err := c.unanswered(call)
	if err != nil {
		return err
	}
	if reply != nil {
		reply.Shown, reply.Images = c.Copy(run.ID, call.Shown), c.Copy(run.ID, call.Images)
		if err := c.setResult(run, reply, call, call.Result, failureOf(call)); err != nil {
			return err
		}
	}
	if call.Mode == store.ModeInline {
		c.DeleteCall(call.ID)
	} else if err := c.failStrictRun(call); err != nil {
		return err
	}
	if reply != nil && run.Open() {
		return c.proceed(run)
	}
	return nil
}

func failureOf(call *store.Call) *event.Error {
	switch call.Phase {
	case v1alpha1.PhaseFailed:
		return &event.Error{Reason: call.Reason, Message: call.Message}
	case v1alpha1.PhaseCancelled:
		return &event.Error{Reason: call.Reason, Message: "The call was cancelled: " + call.Message}
	default:
		return nil
	}
}

// failStrictRun applies failOnTaskFailure to the run that made a failed task and the one that follows it.
func (c *change) failStrictRun(call *store.Call) error {
	for _, id := range []string{call.Origin.Run, call.Follower} {
		if id == "" || call.Phase != v1alpha1.PhaseFailed {
			continue
		}
		run, err := c.Run(id)
		if err == nil && run.Options.FailOnTaskFailure {
			err = c.failRun(run, event.Error{Reason: v1alpha1.ReasonTaskFailed, Message: fmt.Sprintf("task %q failed: %s", call.Name, call.Message)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
