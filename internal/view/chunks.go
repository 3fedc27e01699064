package view

import (
	"encoding/json"
	"fmt"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/mastra"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// MessageID names the answer of a run's latest turn.
func MessageID(run *store.Run) string { return fmt.Sprintf("%s-%d", run.ID, run.Turns) }

// TaskChange returns what every chunk about a task has.
func TaskChange(call *store.Call) wire.TaskChange {
	return wire.TaskChange{
		TaskID: call.Name, Namespace: call.Namespace, ToolName: call.ToolName, ToolCallID: call.ToolCallID,
		AgentID: call.Origin.Agent, RunID: call.Origin.RunID,
	}
}

// TaskChunk returns the chunk for a change of a task's phase.
func TaskChunk(db *store.Reader, kind wire.ChunkType, call *store.Call) (json.RawMessage, error) {
	task, err := WholeTask(db, call)
	change := TaskChange(call)
	switch kind {
	case wire.ChunkTaskRunning, wire.ChunkTaskResumed:
		change.Args, change.StartedAt = task.Args, task.StartedAt
	case wire.ChunkTaskSuspended:
		change.Args, change.SuspendedAt = task.Args, task.SuspendedAt
		change.Suspension, change.SuspendPayload = task.Suspension, task.SuspendPayload
	case wire.ChunkTaskCancelled:
		change.CompletedAt = task.CompletedAt
	default:
		change.CompletedAt, change.Result, change.Error = task.CompletedAt, task.Result, task.Error
	}
	return jsonvalue.Encode(wire.Chunk[wire.TaskChange]{Type: kind, Payload: change}), err
}

// ToolOutput returns the chunk for one piece of a call's output.
func ToolOutput(call *store.Call, output json.RawMessage) json.RawMessage {
	return jsonvalue.Encode(wire.Chunk[wire.ToolCall]{
		Type: wire.ChunkToolOutput, RunID: call.Origin.RunID, From: "USER",
		Payload: wire.ToolCall{ToolCallID: call.ToolCallID, ToolName: call.ToolName, Output: output},
	})
}

// TaskOutput wraps a ToolOutput for the streams of tasks.
func TaskOutput(call *store.Call, toolOutput json.RawMessage) json.RawMessage {
	change := TaskChange(call)
	change.Payload = toolOutput
	return jsonvalue.Encode(wire.Chunk[wire.TaskChange]{Type: wire.ChunkTaskOutput, Payload: change})
}

// TaskMetadata names the task behind a tool result. An inline call has none.
func TaskMetadata(call *store.Call) *wire.ProviderMetadata {
	if call == nil || call.Mode == store.ModeInline {
		return nil
	}
	return mastra.TaskMetadata(call.Name, call.Status())
}
