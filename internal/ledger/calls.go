package ledger

import (
	"errors"
	"fmt"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
	"github.com/offstage-dev/offstage/wire"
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
		moved := *call
		c.OnCommit(func() { telemetry.CallMoved(&moved, from, since) })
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

// HoldCall says what a pending call waits for.
func (l *Ledger) HoldCall(id, reason, message string) <-chan error {
	return l.enqueue(onCall(id, func(c *change, call *store.Call) error {
		if call.Phase == v1alpha1.PhasePending && c.enter(&call.Lifecycle, call.Phase, reason, message) {
			c.SaveCall(call)
		}
		return nil
	}))
}

// SetTerms fixes the settings of a task written by hand, once its Tool is known.
func (l *Ledger) SetTerms(id string, terms store.Terms, argsProblem error) error {
	return l.write(onCall(id, func(c *change, call *store.Call) error {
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
func (l *Ledger) FailCall(id, reason, message string) error {
	return l.write(onCall(id, func(c *change, call *store.Call) error { return c.failCall(call, reason, message) }))
}

// CancelCall cancels a call, if it is open.
func (l *Ledger) CancelCall(id, message string) error {
	return l.write(onCall(id, func(c *change, call *store.Call) error { return c.cancelCall(call, v1alpha1.ReasonCancelled, message) }))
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
	call.Error = nil
	if phase == v1alpha1.PhaseFailed {
		call.Error = &v1alpha1.TaskError{Reason: reason, Message: tidy(message)}
	}
	if err := errors.Join(c.move(call, phase, reason, message), c.stopChild(call, message)); err != nil {
		return err
	}

	var err error
	switch phase {
	case v1alpha1.PhaseCompleted:
		err = errors.Join(c.emitTask(wire.ChunkTaskCompleted, call), c.notifyTask(wire.TaskCompleted, call))
	case v1alpha1.PhaseFailed:
		err = errors.Join(c.emitTask(wire.ChunkTaskFailed, call), c.notifyTask(wire.TaskFailed, call))
	default:
		err = c.emitTask(wire.ChunkTaskCancelled, call)
	}
	if err != nil {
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
		if reply.Shown, err = c.copyValue(run.ID, call.Shown); err != nil {
			return err
		}
		result, err := c.Load(call.Result)
		if err := errors.Join(err, c.answer(run, reply, call, result, failureOf(call))); err != nil {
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

func failureOf(call *store.Call) *wire.Error {
	switch call.Phase {
	case v1alpha1.PhaseFailed:
		return &wire.Error{Name: call.Reason, Message: call.Message}
	case v1alpha1.PhaseCancelled:
		return &wire.Error{Name: call.Reason, Message: "The call was cancelled: " + call.Message}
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
			err = c.failRun(run, wire.Error{Name: v1alpha1.ReasonTaskFailed, Message: fmt.Sprintf("task %q failed: %s", call.Name, call.Message)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
