// Package mastra encodes the log's events as the chunks that Mastra's clients know.
//
// Package wire declares the same shapes for those who read them. They are written by hand here, since every reader
// of every stream pays for each chunk, and an event's values are JSON already.
package mastra

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/wire"
)

var chunkTypes = map[event.Type]wire.ChunkType{
	event.TurnStarted:      wire.ChunkStart,
	event.StepStarted:      wire.ChunkStepStart,
	event.TextStarted:      wire.ChunkTextStart,
	event.TextDelta:        wire.ChunkTextDelta,
	event.TextEnded:        wire.ChunkTextEnd,
	event.ReasoningStarted: wire.ChunkReasoningStart,
	event.ReasoningDelta:   wire.ChunkReasoningDelta,
	event.ReasoningEnded:   wire.ChunkReasoningEnd,
	event.ArgsStarted:      wire.ChunkArgsStart,
	event.ArgsDelta:        wire.ChunkArgsDelta,
	event.ArgsEnded:        wire.ChunkArgsEnd,
	event.CallMade:         wire.ChunkToolCall,
	event.CallOutput:       wire.ChunkToolOutput,
	event.CallSucceeded:    wire.ChunkToolResult,
	event.CallFailed:       wire.ChunkToolError,
	event.CallSuspended:    wire.ChunkToolSuspended,
	event.ResultShortened:  wire.ChunkToolShortened,
	event.TaskCreated:      wire.ChunkTaskStarted,
	event.StepFinished:     wire.ChunkStepFinish,
	event.TasksOpen:        wire.ChunkTaskProgress,
	event.TurnFinished:     wire.ChunkFinish,
	event.ObjectProduced:   wire.ChunkObjectResult,
	event.RunFailed:        wire.ChunkError,
	event.RunCancelled:     wire.ChunkAbort,
	event.StepRetracted:    wire.ChunkStepRetracted,
	event.ModelAwaited:     wire.ChunkModelWaiting,
	event.TaskRunning:      wire.ChunkTaskRunning,
	event.TaskResumed:      wire.ChunkTaskResumed,
	event.TaskOutput:       wire.ChunkTaskOutput,
	event.TaskSuspended:    wire.ChunkTaskSuspended,
	event.TaskCompleted:    wire.ChunkTaskCompleted,
	event.TaskFailed:       wire.ChunkTaskFailed,
	event.TaskCancelled:    wire.ChunkTaskCancelled,
	event.IdleTimeout:      wire.ChunkIdleTimeout,
	event.Resync:           wire.ChunkResync,
}

// Chunks returns the frames for an event, and none for one that Mastra's protocol has no chunk for.
// They hold a placeholder for each large value, and so must go through payload.Expand on their way out.
func Chunks(e *event.Event) []json.RawMessage {
	for nested := e; nested != nil; nested = nested.Inner {
		if chunkTypes[nested.Type] == "" {
			return nil
		}
	}
	w := writer{data: make([]byte, 0, sizeHint(e))}
	w.chunk(e.Type, e)
	return []json.RawMessage{w.data}
}

// sizeHint is enough for most chunks, so that one allocation does.
func sizeHint(e *event.Event) int {
	size := 128 + len(e.Run) + len(e.Text) + len(e.Value.JSON)
	if e.Call != nil {
		size += 384 + len(e.Call.Args.JSON)
	}
	if e.Message != "" {
		size += 384
	}
	if e.Inner != nil {
		size += sizeHint(e.Inner)
	}
	return size
}

// chunk writes e as an event of a kind, which is its own except where a task's output wraps that of its call.
func (w *writer) chunk(kind event.Type, e *event.Event) {
	w.open()
	w.text("type", string(chunkTypes[kind]))
	if from := sender(kind, e); from != "" {
		w.optionalText("runId", e.Run)
		w.text("from", from)
	}
	if kind == event.ObjectProduced {
		w.value("payload", e.Value)
		w.value("object", e.Value)
	} else {
		w.key("payload").open()
		w.payload(kind, e)
		w.close()
	}
	w.close()
}

// sender returns whom a chunk is from, or nothing if it is not a run's own.
func sender(kind event.Type, e *event.Event) string {
	switch kind {
	case event.CallOutput:
		return "USER"
	case event.TaskRunning, event.TaskResumed, event.TaskOutput, event.TaskSuspended,
		event.TaskCompleted, event.TaskFailed, event.TaskCancelled:
		return ""
	case event.Resync:
		if e.Run == "" {
			return ""
		}
	}
	return "AGENT"
}

func (w *writer) payload(kind event.Type, e *event.Event) {
	switch kind {
	case event.TextStarted, event.TextDelta, event.TextEnded,
		event.ReasoningStarted, event.ReasoningDelta, event.ReasoningEnded:
		w.text("id", e.Block)
		w.optionalText("text", e.Text)
	case event.TurnStarted:
		w.text("id", e.Agent)
		w.text("messageId", e.Message)
	case event.StepStarted:
		w.stepStart(e)
	case event.ArgsStarted, event.ArgsDelta, event.ArgsEnded,
		event.CallMade, event.CallOutput, event.CallSucceeded, event.CallFailed, event.CallSuspended:
		w.toolCall(kind, e)
	case event.TaskCreated, event.TaskRunning, event.TaskResumed, event.TaskOutput, event.TaskSuspended,
		event.TaskCompleted, event.TaskFailed, event.TaskCancelled:
		w.taskChange(e)
	case event.StepFinished, event.TurnFinished:
		w.finish(e)
	case event.ResultShortened:
		w.text("id", e.Shortened.ID)
		w.optionalText("toolCallId", e.Shortened.ToolCallID)
		w.optionalText("toolName", e.Shortened.ToolName)
		w.number("bytes", e.Shortened.Bytes)
		w.number("shownBytes", e.Shortened.ShownBytes)
	case event.TasksOpen:
		w.progress(e)
	case event.RunFailed, event.ModelAwaited:
		w.failure(e.Error)
	case event.RunCancelled, event.StepRetracted, event.IdleTimeout, event.Resync:
		w.text("message", e.Text)
	}
}

func (w *writer) stepStart(e *event.Event) {
	provider, model, _ := strings.Cut(e.Model, "/")
	w.text("messageId", e.Message)
	w.number("startedAt", e.At)
	w.text("modelId", model)
	w.text("provider", provider)
	w.literal("warnings", "[]")
	w.literal("request", "{}")
}

func (w *writer) toolCall(kind event.Type, e *event.Event) {
	call := cmp.Or(e.Call, &event.Call{})
	w.callNames(call)
	switch kind {
	case event.ArgsStarted, event.ArgsDelta, event.ArgsEnded:
		w.optionalText("argsTextDelta", e.Text)
	case event.CallMade:
		w.value("args", call.Args)
	case event.CallOutput:
		if e.Inner != nil {
			w.key("output").chunk(e.Inner.Type, e.Inner)
		} else {
			w.value("output", e.Value)
		}
	case event.CallSucceeded, event.CallFailed:
		w.value("args", call.Args)
		w.value("result", e.Value)
		w.failure(e.Error)
		w.taskMetadata(call)
	case event.CallSuspended:
		w.value("args", call.Args)
		w.value("suspendPayload", e.Value)
		w.taskMetadata(call)
	}
}

func (w *writer) callNames(call *event.Call) {
	w.text("toolCallId", call.ID)
	w.optionalText("toolName", call.Tool)
}

func (w *writer) taskChange(e *event.Event) {
	call := cmp.Or(e.Call, &event.Call{})
	w.text("taskId", call.Task)
	w.text("namespace", e.Namespace)
	w.text("toolName", call.Tool)
	w.text("toolCallId", call.ID)
	w.text("agentId", e.Agent)
	w.text("runId", e.Run)
	switch e.Type {
	case event.TaskRunning, event.TaskResumed:
		w.value("args", call.Args)
		w.time("startedAt", e.At)
	case event.TaskOutput:
		w.key("payload").chunk(event.CallOutput, e)
	case event.TaskSuspended:
		w.value("args", call.Args)
		w.time("suspendedAt", e.At)
		w.optionalNumber("suspension", int64(e.Suspension))
		w.value("suspendPayload", e.Value)
	case event.TaskCompleted, event.TaskFailed, event.TaskCancelled:
		w.time("completedAt", e.At)
		w.value("result", e.Value)
		w.failure(e.Error)
	}
}

func (w *writer) finish(e *event.Event) {
	finish := cmp.Or(e.Finish, &event.Finish{})
	w.text("messageId", e.Message)
	w.key("stepResult").open()
	w.text("reason", finish.Reason)
	w.flag("isContinued", finish.Continues)
	w.close()

	w.key("output").open()
	if e.Value.IsZero() {
		w.text("text", "")
	} else {
		w.value("text", e.Value)
	}
	w.list("toolCalls", len(finish.Calls), func(i int) {
		w.open()
		w.callNames(&finish.Calls[i])
		w.value("args", finish.Calls[i].Args)
		w.close()
	})
	w.key("usage").open()
	w.number("inputTokens", finish.Usage.InputTokens)
	w.number("outputTokens", finish.Usage.OutputTokens)
	w.number("totalTokens", finish.Usage.TotalTokens)
	w.optionalNumber("reasoningTokens", finish.Usage.ReasoningTokens)
	w.optionalNumber("cachedInputTokens", finish.Usage.CachedInputTokens)
	w.close()
	w.close()

	w.number("finishedAt", e.At)
	w.literal("metadata", "{}")
	if finish.TasksOpen {
		w.flag("backgroundTaskPending", true)
	}
}

func (w *writer) progress(e *event.Event) {
	w.list("taskIds", len(e.Tasks), func(i int) { w.quote(e.Tasks[i]) })
	w.number("runningCount", int64(len(e.Tasks)))
	w.number("elapsedMs", e.ElapsedMs)
}

func (w *writer) failure(cause *event.Error) {
	if cause == nil {
		return
	}
	w.key("error").open()
	w.text("message", cause.Message)
	w.optionalText("name", cause.Reason)
	w.optionalNumber("statusCode", int64(cause.StatusCode))
	w.close()
}
