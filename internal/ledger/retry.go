package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
)

// retryByHand refuses an applied retry, since nobody has checked that its author may read the original.
const retryByHand = "retryOf: only Offstage sets this; use kubectl offstage retry"

// RetryRun starts a run that takes up where a failed one stopped, or returns the one that an earlier request
// started. It may fail with a *Refusal.
func (l *Ledger) RetryRun(ref store.Ref) (*store.Run, error) {
	return returning(l, func(successor **store.Run) edit {
		return onRun(ref, func(c *change, run *store.Run) (err error) {
			if run.RetriedAs.ID == "" {
				*successor, err = c.retryRun(run)
				return err
			}
			*successor, err = c.Run(run.RetriedAs.ID)
			return orRetriedBefore(err, "run", &run.Lifecycle)
		})
	})
}

func orRetriedBefore(err error, kind string, record *store.Lifecycle) error {
	if errors.Is(err, store.ErrNotFound) {
		return refuse("%s %q was retried as %q, which has since been removed", kind, record.Name, record.RetriedAs.Name)
	}
	return err
}

func link(failed, successor *store.Lifecycle) {
	failed.RetriedAs = store.Link{ID: successor.ID, Name: successor.Name}
	successor.RetryOf = store.Link{ID: failed.ID, Name: failed.Name}
}

func (c *change) checkRetryOfRun(run *store.Run) error {
	_, threadExists := c.ThreadResource()
	switch {
	case run.Erased:
		return ErrStale
	case run.Phase != v1alpha1.PhaseFailed:
		return refuse("run %q is %s, and only a failed run can be retried", run.RunID, strings.ToLower(string(run.Phase)))
	case run.Parent != "":
		return refuse("run %q is a subagent's: retry the task that it worked for", run.RunID)
	case run.Reason == v1alpha1.ReasonThreadConflict, run.Reason == v1alpha1.ReasonRecordLost, run.Adopted:
		return refuse("run %q failed as %s, which a retry cannot mend: start a new run", run.RunID, run.Reason)
	case run.Thread.Name != "" && !threadExists:
		return refuse("the thread of run %q was deleted", run.RunID)
	case run.Discarded:
		return refuse("the answer of run %q was regenerated", run.RunID)
	}
	return c.checkInputIsNew(run)
}

// retryRun gives a successor the failed run's messages, and the tasks that no other run has taken over. Every call
// in those messages has its result, so only model steps are made again.
func (c *change) retryRun(failed *store.Run) (*store.Run, error) {
	if err := c.checkRetryOfRun(failed); err != nil {
		return nil, err
	}
	lastRole, err := c.LastRole(failed)
	if err != nil {
		return nil, err
	}
	tasks := c.LiveCalls(func(call *store.Call) bool {
		isFree := call.Mode == store.ModeBackground && call.Follower == ""
		return failed.UntilIdle && isFree && call.Thread.ID == failed.Thread.ID
	})
	if lastRole == "" && failed.Input.IsZero() && len(tasks) == 0 {
		return nil, refuse("run %q left no message or task to go on from: start a new run", failed.RunID)
	}

	run := c.successorOf(failed, failed.Timeout)
	link(&failed.Lifecycle, &run.Lifecycle)
	c.SaveRun(failed)
	c.MoveMessages(failed, run)
	run.Input, run.BuildsOnTasks = c.Copy(run.ID, failed.Input), failed.BuildsOnTasks || failed.Tasks.Total > 0
	run.MessageIDs = failed.MessageIDs
	if failed.Steps > 0 {
		run.Options.ToolChoice = ""
	}
	run.Stage = store.StageBlocked
	betweenTurns := run.Input.IsZero() && (lastRole == "" || lastRole == chat.RoleAssistant)
	if betweenTurns && len(tasks) > 0 {
		run.Stage = store.StageIdle
	}
	return run, c.takeOver(run, tasks...)
}

// RetryTask starts a task that makes a failed one's call again, or returns the one that an earlier request started.
// Without force, it refuses one whose tool may have had its effect. It may fail with a *Refusal.
func (l *Ledger) RetryTask(ref store.Ref, force bool) (*store.Call, error) {
	return returning(l, func(successor **store.Call) edit {
		return onCall(ref, func(c *change, call *store.Call) (err error) {
			if call.RetriedAs.ID != "" {
				*successor, err = c.Call(call.RetriedAs.ID)
				return orRetriedBefore(err, "task", &call.Lifecycle)
			}
			if err := checkRetryOfTask(call, force); err != nil {
				return err
			}
			*successor, err = c.retryTask(call)
			return err
		})
	})
}

// mayHaveHadEffect holds the reasons of failures that came after a tool, or a subagent's tools, may have acted.
var mayHaveHadEffect = []string{
	v1alpha1.ReasonInterrupted, v1alpha1.ReasonTimedOut, v1alpha1.ReasonRecordLost, v1alpha1.ReasonSubagentFailed,
	v1alpha1.ReasonInvalidResult, v1alpha1.ReasonResultTooLarge,
}

func checkRetryOfTask(call *store.Call, force bool) error {
	unknownEffect := call.Unconfirmed || slices.Contains(mayHaveHadEffect, call.Reason) || call.Subagent && call.Attempt > 0
	switch {
	case call.Erased:
		return ErrStale
	case call.Phase != v1alpha1.PhaseFailed:
		return refuse("task %q is %s, and only a failed task can be retried", call.Name, call.Status())
	case call.Reason == v1alpha1.ReasonInvalidArguments, call.Reason == v1alpha1.ReasonInvalidSpec:
		return refuse("task %q failed as %s, which a retry cannot mend: create a new task", call.Name, call.Reason)
	case unknownEffect && !force:
		return refuse("task %q failed as %s, so its effect is unknown: check that, and retry with force",
			call.Name, call.Reason)
	}
	return nil
}

func (c *change) retryTask(failed *store.Call) (*store.Call, error) {
	id := digest(fmt.Sprint(failed.ID, "/successor/", c.Next()))
	call := &store.Call{
		Lifecycle: c.begin(id, failed.Namespace, ObjectName(failed.Tool, id)),
		Mode:      store.ModeBackground, Tool: failed.Tool, ToolName: failed.ToolName, ToolCallID: failed.ToolCallID,
		Subagent: failed.Subagent, Args: c.Copy(id, failed.Args), Context: c.Copy(id, failed.Context),
		Origin: failed.Origin, Thread: failed.Thread, Traceparent: failed.Traceparent,
		Terms: failed.Terms, Asked: failed.Asked, KeySource: cmp.Or(failed.KeySource, failed.ID),
	}
	link(&failed.Lifecycle, &call.Lifecycle)
	c.noteTransition(call)
	c.SaveCall(failed)
	c.SaveCall(call)
	if call.Origin.Run != "" {
		if err := c.rejoinRun(call); err != nil {
			return nil, err
		}
	}
	if call.Terms != nil && call.Terms.RequireApproval {
		return call, c.askApproval(call)
	}
	return call, nil
}

// rejoinRun counts a retry among the tasks of the run that made the call, and finds a run to answer its outcome.
func (c *change) rejoinRun(call *store.Call) error {
	origin, err := c.Run(call.Origin.Run)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && !origin.GoneAt.IsZero():
		return refuse("the run that made task %q was deleted", call.RetryOf.Name)
	case err != nil:
		return err
	case origin.Parent != "":
		return refuse("task %q is a subagent's: retry the task that the subagent worked for", call.RetryOf.Name)
	}
	origin.Tasks.Total++
	origin.Tasks.Active++
	c.SaveRun(origin)
	c.exposeRun(origin)
	if !origin.UntilIdle || call.Thread.ID == "" {
		return nil
	}
	call.Owed = true
	if err := c.refollow(call); err != nil {
		return err
	}
	if call.Follower == "" {
		c.inherit(c.standIn(origin, call), call)
	}
	follower, err := c.Run(call.Follower)
	if err != nil {
		return err
	}
	return c.emit(follower, TaskEvent(event.TaskCreated, call))
}

// unlinkRun lets a run be retried again, after the API server has refused the object of its successor.
func (c *change) unlinkRun(successor *store.Run) {
	if successor.RetryOf.ID == "" {
		return
	}
	if failed, err := c.Run(successor.RetryOf.ID); err == nil {
		failed.RetriedAs = store.Link{}
		c.SaveRun(failed)
		c.MoveMessages(successor, failed)
	}
}

// unlinkTask is unlinkRun for a task.
func (c *change) unlinkTask(successor *store.Call) {
	if successor.RetryOf.ID == "" {
		return
	}
	if failed, err := c.Call(successor.RetryOf.ID); err == nil {
		failed.RetriedAs = store.Link{}
		c.SaveCall(failed)
	}
}
