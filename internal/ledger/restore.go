package ledger

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
)

// A status only ever repeats its record. One that is ahead shows that the database was restored from
// a backup, and that to go on from the record would do work a second time.

const behindMessage = "the object is further along than the database, which was restored from a backup; " +
	"it is not run again, and its effect is unknown"

// TaskIsAhead reports whether a task's status shows more than its open record.
func TaskIsAhead(call *store.Call, status *v1alpha1.BackgroundTaskStatus) bool {
	if !call.Open() {
		return false
	}
	return status.Phase.Final() ||
		status.Attempt > call.Attempt ||
		status.Suspension != nil && status.Suspension.Number > call.Suspensions()
}

// RunIsAhead reports whether a run's status shows more than its open record.
func RunIsAhead(run *store.Run, status *v1alpha1.AgentRunStatus) bool {
	return status.Phase.Final() ||
		status.Turns > run.Turns ||
		status.Tasks.Total > run.Tasks.Total ||
		status.Usage.TotalTokens > run.Usage.TotalTokens
}

// AdoptTask settles a call as its status says, so that its thread gets the true outcome, or fails it if that has none.
func (l *Ledger) AdoptTask(ref store.Ref, status *v1alpha1.BackgroundTaskStatus) error {
	return l.write(onCall(ref, func(c *change, call *store.Call) error { return c.adoptTask(call, status) }))
}

func (c *change) adoptTask(call *store.Call, status *v1alpha1.BackgroundTaskStatus) error {
	if !TaskIsAhead(call, status) {
		return nil
	}
	call.Attempt = max(call.Attempt, status.Attempt)
	if !status.Phase.Final() {
		return c.failCall(call, v1alpha1.ReasonRecordLost, behindMessage)
	}
	call.Adopted = true
	if status.Phase == v1alpha1.PhaseCompleted {
		call.Result = c.Keep(call.ID, adoptedResult(status))
	}
	return c.settle(call, status.Phase, status.Reason, status.Message)
}

func adoptedResult(status *v1alpha1.BackgroundTaskStatus) json.RawMessage {
	switch {
	case status.Result != nil:
		return status.Result.Raw
	case status.ResultPreview != nil:
		return jsonvalue.Encode("The result was lost when the database was restored. It began: " + status.ResultPreview.Start)
	default:
		return null
	}
}

// AdoptRun ends a run as its status says, or fails it if that is still open.
func (l *Ledger) AdoptRun(ref store.Ref, status *v1alpha1.AgentRunStatus) error {
	return l.write(onRun(ref, func(c *change, run *store.Run) error {
		if !run.Open() || !RunIsAhead(run, status) {
			return ErrStale
		}
		if !status.Phase.Final() {
			return c.failRun(run, event.Error{Reason: v1alpha1.ReasonRecordLost, Message: behindMessage})
		}
		run.Adopted = true
		return c.abortRun(run, status.Phase, status.Reason, status.Message, event.Event{
			Type: event.Resync, Text: "the rest of this stream was lost when the database was restored",
		})
	}))
}
