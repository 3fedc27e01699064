package ledger

import (
	"cmp"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
)

// discardedTwin returns the discarded call with the tool and arguments of a plan, if there is one. An open one
// comes before the latest. One that was cancelled before it started has done nothing, and does not count.
func (c *change) discardedTwin(run *store.Run, reply *store.Reply, plan *Plan) (*store.Call, error) {
	calls, err := c.DiscardedCalls(run.Thread.ID, reply.ToolName)
	if err != nil {
		return nil, err
	}
	var twins []*store.Call
	for _, call := range calls {
		if call.Phase == v1alpha1.PhaseCancelled && call.Attempt == 0 {
			continue
		}
		args, err := c.Load(call.Args)
		if err != nil {
			return nil, err
		}
		if jsonvalue.Equal(plan.Normalize(args), plan.Args) {
			twins = append(twins, call)
		}
	}
	if len(twins) == 0 {
		return nil, nil
	}
	return c.Call(twins[max(0, slices.IndexFunc(twins, (*store.Call).Open))].ID)
}

// startOrReuse starts a call, unless a discarded answer has made it. It then gets that one's result or its task.
func (c *change) startOrReuse(run *store.Run, reply *store.Reply, plan *Plan) error {
	twin, err := c.discardedTwin(run, reply, plan)
	if err != nil {
		return err
	} else if twin == nil {
		return c.start(run, reply, plan)
	}
	if !twin.Open() {
		twin.Inbox = 0
		c.SaveCall(twin)
		reply.Shown, reply.Images = c.Copy(run.ID, twin.Shown), c.Copy(run.ID, twin.Images)
		return c.setResult(run, reply, nil, twin.Result, failureOf(twin))
	}
	twin.Orphaned, run.BuildsOnTasks = false, true
	c.SaveCall(twin)
	if err := c.takeOver(run, twin); err != nil {
		return err
	}
	// The run's readers learn of the task as if it were new. The task stream has told of it already.
	events := []event.Event{TaskEvent(event.TaskCreated, twin)}
	if kind := StateEvent(twin); kind != "" {
		events = append(events, TaskEvent(kind, twin))
	}
	for _, e := range events {
		e.Call.ID = reply.ToolCallID
	}
	return cmp.Or(c.emit(run, events...), c.acknowledge(run, reply, twin))
}

// withdrawOrphans cancels the tasks of a discarded answer that wait for a person, once the new answer has not asked
// for them. Nobody in the chat could see them, and an approver might let both them and their replacements run.
func (c *change) withdrawOrphans(run *store.Run) error {
	if !run.ReusesCalls || run.Turn.Interrupted {
		return nil
	}
	for _, call := range c.LiveCalls(func(call *store.Call) bool {
		return call.Orphaned && call.Suspended() && call.Thread.ID == run.Thread.ID
	}) {
		if err := c.cancelCall(call, v1alpha1.ReasonCancelled, regeneratedMessage); err != nil {
			return err
		}
		// The model knows nothing of the call.
		call.Inbox = 0
	}
	return nil
}
