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
	w := newWriter(make([]byte, 0, sizeHint(e)))
	w.chunk(e.Type, e)
	return []json.RawMessage{w.Data}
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
	w.Open()
	w.Text("type", string(chunkTypes[kind]))
	if from := sender(kind, e); from != "" {
		w.OptionalText("runId", e.Run)
		w.Text("from", from)
	}
	if kind == event.ObjectProduced {
		w.value("payload", e.Value)
		w.value("object", e.Value)
	} else {
		w.Key("payload").Open()
		w.payload(kind, e)
		w.Close()
	}
	w.Close()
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
		w.Text("id", e.Block)
		w.OptionalText("text", e.Text)
	case event.TurnStarted:
		w.Text("id", e.Agent)
		w.Text("messageId", e.Message)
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
		w.Text("id", e.Shortened.ID)
		w.OptionalText("toolCallId", e.Shortened.ToolCallID)
		w.OptionalText("toolName", e.Shortened.ToolName)
		w.Number("bytes", e.Shortened.Bytes)
		w.Number("shownBytes", e.Shortened.ShownBytes)
	case event.TasksOpen:
		w.progress(e)
	case event.RunFailed, event.ModelAwaited:
		w.failure(e.Error)
	case event.RunCancelled, event.StepRetracted, event.IdleTimeout, event.Resync:
		w.Text("message", e.Text)
	}
}

func (w *writer) stepStart(e *event.Event) {
	provider, model, _ := strings.Cut(e.Model, "/")
	w.Text("messageId", e.Message)
	w.Number("startedAt", e.At)
	w.Text("modelId", model)
	w.Text("provider", provider)
	w.Literal("warnings", "[]")
	w.Literal("request", "{}")
}

func (w *writer) toolCall(kind event.Type, e *event.Event) {
	call := cmp.Or(e.Call, &event.Call{})
	w.callNames(call)
	switch kind {
	case event.ArgsStarted, event.ArgsDelta, event.ArgsEnded:
		w.OptionalText("argsTextDelta", e.Text)
	case event.CallMade:
		w.value("args", call.Args)
	case event.CallOutput:
		if e.Inner != nil {
			w.Key("output")
			w.chunk(e.Inner.Type, e.Inner)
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
	w.Text("toolCallId", call.ID)
	w.OptionalText("toolName", call.Tool)
}

func (w *writer) taskChange(e *event.Event) {
	call := cmp.Or(e.Call, &event.Call{})
	w.Text("taskId", call.Task)
	w.Text("namespace", e.Namespace)
	w.Text("toolName", call.Tool)
	w.Text("toolCallId", call.ID)
	w.Text("agentId", e.Agent)
	w.Text("runId", e.Run)
	switch e.Type {
	case event.TaskRunning, event.TaskResumed:
		w.value("args", call.Args)
		w.time("startedAt", e.At)
	case event.TaskOutput:
		w.Key("payload")
		w.chunk(event.CallOutput, e)
	case event.TaskSuspended:
		w.value("args", call.Args)
		w.time("suspendedAt", e.At)
		w.OptionalNumber("suspension", int64(e.Suspension))
		w.value("suspendPayload", e.Value)
	case event.TaskCompleted, event.TaskFailed, event.TaskCancelled:
		w.time("completedAt", e.At)
		w.value("result", e.Value)
		w.failure(e.Error)
	}
}

func (w *writer) finish(e *event.Event) {
	finish := cmp.Or(e.Finish, &event.Finish{})
	w.Text("messageId", e.Message)
	w.Key("stepResult").Open()
	w.Text("reason", finish.Reason)
	w.Flag("isContinued", finish.Continues)
	w.Close()

	w.Key("output").Open()
	if e.Value.IsZero() {
		w.Text("text", "")
	} else {
		w.value("text", e.Value)
	}
	w.list("toolCalls", len(finish.Calls), func(i int) {
		w.Open()
		w.callNames(&finish.Calls[i])
		w.value("args", finish.Calls[i].Args)
		w.Close()
	})
	w.Key("usage").Open()
	w.Number("inputTokens", finish.Usage.InputTokens)
	w.Number("outputTokens", finish.Usage.OutputTokens)
	w.Number("totalTokens", finish.Usage.TotalTokens)
	w.OptionalNumber("reasoningTokens", finish.Usage.ReasoningTokens)
	w.OptionalNumber("cachedInputTokens", finish.Usage.CachedInputTokens)
	w.Close()
	w.Close()

	w.Number("finishedAt", e.At)
	w.Literal("metadata", "{}")
	if finish.TasksOpen {
		w.Flag("backgroundTaskPending", true)
	}
}

func (w *writer) progress(e *event.Event) {
	w.list("taskIds", len(e.Tasks), func(i int) { w.Quote(e.Tasks[i]) })
	w.Number("runningCount", int64(len(e.Tasks)))
	w.Number("elapsedMs", e.ElapsedMs)
}

func (w *writer) failure(cause *event.Error) {
	if cause == nil {
		return
	}
	w.Key("error").Open()
	w.Text("message", cause.Message)
	w.OptionalText("name", cause.Reason)
	w.OptionalNumber("statusCode", int64(cause.StatusCode))
	w.Close()
}
