package render

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// Millis returns the time of some Unix milliseconds, and no time for 0.
func Millis(at int64) wire.Time {
	if at == 0 {
		return wire.Time{}
	}
	return wire.Time{Time: time.UnixMilli(at)}
}

// Error returns an event's error, or nil.
func Error(cause *event.Error) *wire.Error {
	if cause == nil {
		return nil
	}
	return &wire.Error{Message: cause.Message, Name: cause.Reason, StatusCode: cause.StatusCode}
}

// showValue returns a value as a record has it: its JSON, or else a preview.
type showValue func(payload.Value) (json.RawMessage, *v1alpha1.Preview)

func previewed(value payload.Value) (json.RawMessage, *v1alpha1.Preview) {
	return value.JSON, value.Preview
}
func embedded(value payload.Value) (json.RawMessage, *v1alpha1.Preview) { return value.Embed(), nil }

// TaskWithHistory is Task with the task's attempts and suspensions, which callbacks go without.
func TaskWithHistory(call *store.Call) wire.Task { return withHistory(Task(call), call, previewed) }

// WholeTaskWithHistory is the same for WholeTask.
func WholeTaskWithHistory(call *store.Call) wire.Task {
	return withHistory(WholeTask(call), call, embedded)
}

func withHistory(task wire.Task, call *store.Call, show showValue) wire.Task {
	for _, attempt := range call.Attempts {
		shown := wire.Attempt{
			Number: attempt.Number, StartedAt: Millis(attempt.StartedAt), EndedAt: Millis(attempt.EndedAt),
			Outcome: strings.ToLower(string(cmp.Or(attempt.Outcome, v1alpha1.PhaseRunning))), SubagentRunID: attempt.Child,
		}
		if cause := attempt.Error; cause != nil {
			shown.Error = &wire.Error{Message: cause.Message, Name: cause.Reason}
		}
		task.Attempts = append(task.Attempts, shown)
	}
	for _, suspension := range call.AllSuspensions() {
		task.Suspensions = append(task.Suspensions, showSuspension(call, suspension, show))
	}
	return task
}

func showSuspension(call *store.Call, suspension store.Suspension, show showValue) wire.Suspension {
	shown := wire.Suspension{
		Number: suspension.Number, Approval: suspension.Approval, SuspendedAt: wire.Time{Time: suspension.At},
	}
	shown.Payload, shown.PayloadPreview = show(suspension.Payload)
	answer, answered := call.Answers[suspension.Number]
	if !answered {
		return shown
	}
	shown.Answer = &wire.Answer{By: answer.By, At: wire.Time{Time: answer.At}, Reason: answer.Reason}
	shown.Answer.Data, shown.Answer.DataPreview = show(answer.Data)
	if suspension.Approval {
		approved, reason := ledger.Verdict(answer.Data.JSON)
		shown.Answer.Approved, shown.Answer.Reason = approved, cmp.Or(reason, answer.Reason)
	}
	return shown
}

// Answer returns the answer to one of a task's suspensions, with a preview of large data, or nil if it has none.
func Answer(call *store.Call, number int32) *wire.Answer {
	for _, suspension := range call.AllSuspensions() {
		if suspension.Number == number {
			return showSuspension(call, suspension, previewed).Answer
		}
	}
	if _, answered := call.Answers[number]; !answered {
		return nil
	}
	// The question is forgotten.
	return showSuspension(call, store.Suspension{Number: number}, previewed).Answer
}

// ModelFailure returns a try that failed.
func ModelFailure(try store.FailedTry) wire.ModelFailure {
	return wire.ModelFailure{
		Turn: try.Turn, Model: try.Model, Error: *Error(&try.Error), StartedAt: wire.Time{Time: try.StartedAt},
		FailedAt: wire.Time{Time: try.FailedAt}, RetryAt: wire.Time{Time: try.RetryAt},
	}
}

// currentFailure returns the latest failed try of the step that a run is still trying to make, or nil.
func currentFailure(run *store.Run) *wire.ModelFailure {
	trying := run.Stage == store.StageStepping || run.Stage == store.StageAwaitingModel
	if !trying || len(run.FailedTries) == 0 {
		return nil
	}
	last := run.FailedTries[len(run.FailedTries)-1]
	if last.Turn != run.Turns || last.Step != run.Steps {
		return nil
	}
	return new(ModelFailure(last))
}
