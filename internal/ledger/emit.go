package ledger

import (
	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
)

// emit adds events to a run's stream. Those of a subagent are also the output of its task.
func (c *change) emit(run *store.Run, events ...event.Event) error {
	if len(events) == 0 {
		return nil
	}
	for _, e := range events {
		e.Run = run.RunID
		c.Emit(run.ID, e)
	}
	c.keepEnded(run)
	parent, err := c.parentOf(run)
	if parent == nil || parent.Phase != v1alpha1.PhaseRunning {
		return err
	}
	outputs := make([]event.Event, len(events))
	for i, inner := range events {
		inner.Run = run.RunID
		outputs[i].Inner = &inner
	}
	return c.emitOutput(parent, outputs)
}

// emitOutput tells of a call's output. Each of outputs has only its Value or Inner.
func (c *change) emitOutput(call *store.Call, outputs []event.Event) error {
	if len(outputs) == 0 {
		return nil
	}
	wrap := func(template event.Event) []event.Event {
		wrapped := make([]event.Event, len(outputs))
		for i, output := range outputs {
			wrapped[i] = template
			wrapped[i].Value, wrapped[i].Inner = output.Value, output.Inner
		}
		return wrapped
	}
	if call.Mode != store.ModeInline {
		c.noteLatestOutput(call, outputs)
		c.EmitOutput(call, wrap(TaskEvent(event.TaskOutput, call))...)
		if err := c.keepFollowerEnded(call); err != nil {
			return err
		}
	}
	if call.Mode == store.ModeBackground {
		return nil
	}
	run, err := c.Run(call.Origin.Run)
	if err != nil {
		return err
	}
	named := &event.Call{ID: call.ToolCallID, Tool: call.ToolName}
	return c.emit(run, wrap(event.Event{Type: event.CallOutput, Call: named})...)
}

// TaskEvent returns an event of a task, with what its record says for that kind.
func TaskEvent(kind event.Type, call *store.Call) event.Event {
	e := event.Event{
		Type: kind, Namespace: call.Namespace, Agent: call.Origin.Agent, Run: call.Origin.RunID,
		Call: &event.Call{ID: call.ToolCallID, Tool: call.ToolName, Task: call.Name},
	}
	switch kind {
	case event.TaskRunning, event.TaskResumed:
		e.Call.Args, e.At = call.Args, call.StartedAt.UnixMilli()
	case event.TaskOutput:
		e.Attempt = call.Attempt
	case event.TaskSuspended:
		e.Call.Args, e.At = call.Args, call.Suspension.At.UnixMilli()
		e.Suspension, e.Value, e.ForEndUser = call.Suspension.Number, call.Suspension.Payload, call.Suspension.ForEndUser
	case event.TaskCompleted, event.TaskFailed, event.TaskCancelled:
		e.At, e.Value = call.FinishedAt.UnixMilli(), call.Result
		if call.Error != nil {
			e.Error = &event.Error{Reason: call.Error.Reason, Message: call.Error.Message}
		}
	}
	return e
}

// StateEvent returns the kind of event that tells of a task's phase, and none for a pending one.
func StateEvent(call *store.Call) event.Type {
	switch call.Phase {
	case v1alpha1.PhaseRunning:
		return event.TaskRunning
	case v1alpha1.PhaseSuspended:
		return event.TaskSuspended
	case v1alpha1.PhaseCompleted:
		return event.TaskCompleted
	case v1alpha1.PhaseFailed:
		return event.TaskFailed
	case v1alpha1.PhaseCancelled:
		return event.TaskCancelled
	default:
		return ""
	}
}

// emitTask tells the task stream, and the run that follows the task, of its new phase.
func (c *change) emitTask(kind event.Type, call *store.Call) error {
	if call.Mode == store.ModeInline {
		return nil
	}
	c.EmitTask(call.Follower, call.Scope(), TaskEvent(kind, call))
	return c.keepFollowerEnded(call)
}

func (c *change) keepFollowerEnded(call *store.Call) error {
	if call.Follower == "" {
		return nil
	}
	follower, err := c.Run(call.Follower)
	if err == nil {
		c.keepEnded(follower)
	}
	return err
}

// keepEnded repeats the end marker after events that come to a suspended run. Readers look only at the last event.
func (c *change) keepEnded(run *store.Run) {
	if run.StreamEnded {
		c.Mark(run.ID, store.MarkerEnd, "")
	}
}

// markStream ends or reopens a run's stream, as its phase asks.
func (c *change) markStream(run *store.Run) {
	ended := run.Phase == v1alpha1.PhaseSuspended || run.Phase.Final()
	if ended == run.StreamEnded {
		return
	}
	marker := store.MarkerOpen
	run.StreamEnded = ended
	if ended {
		marker = store.MarkerEnd
	}
	c.Mark(run.ID, marker, "")
}
