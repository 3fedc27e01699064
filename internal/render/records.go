// Package render shows stored records in the shapes that clients know.
package render

import (
	"encoding/json"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// Task returns a task's record, with previews of its large values.
func Task(call *store.Call) wire.Task {
	task := wire.Task{
		ID: call.Name, Namespace: call.Namespace, Status: call.Status(), Reason: call.Reason, Message: call.Message,
		RecordID: call.ID, Version: call.Version, ToolName: call.ToolName, ToolCallID: call.ToolCallID,
		AgentID: call.Origin.Agent, RunID: call.Origin.RunID, ThreadID: call.Thread.Name, ResourceID: call.Thread.Resource,
		Args: call.Args.JSON, ArgsPreview: call.Args.Preview, Result: call.Result.JSON, ResultPreview: call.Result.Preview,
		Attempt: call.Attempt, RetryCount: call.Retries, SubagentRunID: call.ChildName,
		RetryOf: call.RetryOf.Name, RetriedAs: call.RetriedAs.Name,

		CreatedAt:   wire.Time{Time: call.CreatedAt},
		StartedAt:   wire.Time{Time: call.StartedAt},
		CompletedAt: wire.Time{Time: call.FinishedAt},
	}
	if call.Terms != nil {
		task.MaxRetries, task.TimeoutMs = call.Terms.MaxRetries, call.Terms.Timeout.Milliseconds()
	}
	if call.Error != nil {
		task.Error = &wire.Error{Message: call.Error.Message, Name: call.Error.Reason}
	}
	if suspension := call.Suspension; suspension != nil {
		task.Suspension, task.SuspendedAt = suspension.Number, wire.Time{Time: suspension.At}
		task.SuspendPayload, task.SuspendPayloadPreview = suspension.Payload.JSON, suspension.Payload.Preview
		task.AnsweredBy = call.Answers[suspension.Number].By
	}
	for _, transition := range call.History {
		task.History = append(task.History, wire.Transition{
			Status: strings.ToLower(string(transition.Phase)),
			Reason: transition.Reason,
			At:     wire.Time{Time: transition.At.UTC()},
		})
	}
	return task
}

// WholeTask returns a task's record with all of its values. The large ones are placeholders for payload.Expand.
func WholeTask(call *store.Call) wire.Task {
	task := Task(call)
	task.ArgsPreview, task.ResultPreview, task.SuspendPayloadPreview = nil, nil, nil
	task.Args, task.Result = call.Args.Embed(), call.Result.Embed()
	if call.Suspension != nil {
		task.SuspendPayload = call.Suspension.Payload.Embed()
	}
	return task
}

// Run returns a run's record, with a preview of a large answer.
func Run(run *store.Run) wire.Run {
	return wire.Run{
		RunID: run.RunID, Name: run.Name, Namespace: run.Namespace, AgentID: run.Agent,
		ThreadID: run.Thread.Name, ResourceID: run.Thread.Resource,
		Status: strings.ToLower(string(run.Phase)), Reason: run.Reason, Message: run.Message,
		Text: jsonvalue.Text(run.Text.JSON), TextPreview: run.Text.Preview, PendingPrompt: pendingPrompt(run),
		Turns: run.Turns, Usage: run.Usage, Tasks: run.Tasks, ContinuedBy: run.ContinuedBy,
		InheritedTasks: run.Inherited, RetryOf: run.RetryOf.Name, RetriedAs: run.RetriedAs.Name,
		ShortenedResults: run.Shortened, RecordID: run.ID, Version: run.Version, ModelFailure: currentFailure(run),
		ParentRunID: run.Delegation.RunID, ParentTaskID: run.Delegation.Task, ParentAttempt: run.Delegation.Attempt,
		PromptDigest: run.PromptDigest,

		CreatedAt:   wire.Time{Time: run.CreatedAt},
		StartedAt:   wire.Time{Time: run.StartedAt},
		CompletedAt: wire.Time{Time: run.FinishedAt},
	}
}

func pendingPrompt(run *store.Run) string {
	var input []chat.Message
	if json.Unmarshal(run.Input.JSON, &input) != nil || len(input) != 1 {
		return ""
	}
	return input[0].Text()
}

// WholeRun returns a run's record with all of its answer. A large one is a placeholder for payload.Expand.
func WholeRun(run *store.Run) wire.Run {
	record := Run(run)
	record.Text, record.TextPreview = run.Text.EmbedText(), nil
	return record
}
