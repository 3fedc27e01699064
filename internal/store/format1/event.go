// Package format1 reads what the first format of the database stored. That format no longer changes, so the package
// spells out its names itself, and shares none with the code that serves clients.
package format1

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
)

var eventTypes = map[string]event.Type{
	"start":                           event.TurnStarted,
	"step-start":                      event.StepStarted,
	"text-start":                      event.TextStarted,
	"text-delta":                      event.TextDelta,
	"text-end":                        event.TextEnded,
	"reasoning-start":                 event.ReasoningStarted,
	"reasoning-delta":                 event.ReasoningDelta,
	"reasoning-end":                   event.ReasoningEnded,
	"tool-call-input-streaming-start": event.ArgsStarted,
	"tool-call-delta":                 event.ArgsDelta,
	"tool-call-input-streaming-end":   event.ArgsEnded,
	"tool-call":                       event.CallMade,
	"tool-output":                     event.CallOutput,
	"tool-result":                     event.CallSucceeded,
	"tool-error":                      event.CallFailed,
	"tool-call-suspended":             event.CallSuspended,
	"step-finish":                     event.StepFinished,
	"finish":                          event.TurnFinished,
	"object-result":                   event.ObjectProduced,
	"error":                           event.RunFailed,
	"abort":                           event.RunCancelled,
	"step-retracted":                  event.StepRetracted,
	"idle-timeout":                    event.IdleTimeout,
	"resync":                          event.Resync,
	"background-task-started":         event.TaskCreated,
	"background-task-progress":        event.TasksOpen,
	"background-task-running":         event.TaskRunning,
	"background-task-resumed":         event.TaskResumed,
	"background-task-output":          event.TaskOutput,
	"background-task-suspended":       event.TaskSuspended,
	"background-task-completed":       event.TaskCompleted,
	"background-task-failed":          event.TaskFailed,
	"background-task-cancelled":       event.TaskCancelled,
}

// Event returns the event that is encoded as a stored chunk. It holds each value in place, whatever its size.
// A subagent's chunk stays the Value of its call's output, since nothing tells it from a tool's own JSON.
func Event(chunk []byte) (event.Event, error) {
	var envelope struct {
		Type    string          `json:"type"`
		RunID   string          `json:"runId"`
		Payload json.RawMessage `json:"payload"`
	}
	if err := json.Unmarshal(chunk, &envelope); err != nil {
		return event.Event{}, fmt.Errorf("reading a chunk: %w", err)
	}
	e := event.Event{Type: eventTypes[envelope.Type], Run: envelope.RunID}
	if e.Type == "" {
		return event.Event{}, fmt.Errorf("format 1 has no chunk of type %q", envelope.Type)
	}
	if err := readPayload(&e, envelope.Payload); err != nil {
		return event.Event{}, fmt.Errorf("reading a %s chunk: %w", envelope.Type, err)
	}
	return e, nil
}

func readPayload(e *event.Event, raw json.RawMessage) error {
	switch e.Type {
	case event.ObjectProduced:
		e.Value = payload.Of(raw)
		return nil
	case event.ArgsStarted, event.ArgsDelta, event.ArgsEnded,
		event.CallMade, event.CallOutput, event.CallSucceeded, event.CallFailed, event.CallSuspended:
		return readToolCall(e, raw)
	case event.TaskCreated, event.TaskRunning, event.TaskResumed, event.TaskOutput, event.TaskSuspended,
		event.TaskCompleted, event.TaskFailed, event.TaskCancelled:
		return readTaskChange(e, raw)
	case event.StepFinished, event.TurnFinished:
		return readFinish(e, raw)
	default:
		return readPlain(e, raw)
	}
}

// readPlain reads the payloads that hold no value.
func readPlain(e *event.Event, raw json.RawMessage) error {
	var stored struct {
		ID        string   `json:"id"`
		Text      string   `json:"text"`
		MessageID string   `json:"messageId"`
		StartedAt int64    `json:"startedAt"`
		ModelID   string   `json:"modelId"`
		Provider  string   `json:"provider"`
		TaskIDs   []string `json:"taskIds"`
		ElapsedMs int64    `json:"elapsedMs"`
		Message   string   `json:"message"`
		Error     *failure `json:"error"`
	}
	if err := json.Unmarshal(raw, &stored); err != nil {
		return err
	}
	switch e.Type {
	case event.TurnStarted:
		e.Agent, e.Message = stored.ID, stored.MessageID
	case event.StepStarted:
		e.Message, e.At, e.Model = stored.MessageID, stored.StartedAt, stored.Provider+"/"+stored.ModelID
	case event.TasksOpen:
		e.Tasks, e.ElapsedMs = stored.TaskIDs, stored.ElapsedMs
	case event.RunFailed:
		e.Error = (*event.Error)(stored.Error)
	case event.RunCancelled, event.StepRetracted, event.IdleTimeout, event.Resync:
		e.Text = stored.Message
	default:
		e.Block, e.Text = stored.ID, stored.Text
	}
	return nil
}

type failure struct {
	Reason     string `json:"name"`
	Message    string `json:"message"`
	StatusCode int    `json:"statusCode"`
}

// call is what the chunks of calls and of tasks share.
type call struct {
	ToolCallID     string          `json:"toolCallId"`
	ToolName       string          `json:"toolName"`
	Args           json.RawMessage `json:"args"`
	Output         json.RawMessage `json:"output"`
	Result         json.RawMessage `json:"result"`
	SuspendPayload json.RawMessage `json:"suspendPayload"`
	Error          *failure        `json:"error"`
}

func (c *call) made() event.Call {
	return event.Call{ID: c.ToolCallID, Tool: c.ToolName, Args: payload.Of(c.Args)}
}

// fill sets an event's call, its error, and its value, of which a chunk has at most one.
func (c *call) fill(e *event.Event) {
	e.Call, e.Error = new(c.made()), (*event.Error)(c.Error)
	for _, value := range []json.RawMessage{c.Output, c.Result, c.SuspendPayload} {
		if value != nil {
			e.Value = payload.Of(value)
		}
	}
}

func readToolCall(e *event.Event, raw json.RawMessage) error {
	var stored struct {
		call
		ArgsTextDelta    string `json:"argsTextDelta"`
		ProviderMetadata struct {
			Mastra struct {
				BackgroundTask struct {
					TaskID string `json:"taskId"`
					Status string `json:"status"`
				} `json:"backgroundTask"`
			} `json:"mastra"`
		} `json:"providerMetadata"`
	}
	if err := json.Unmarshal(raw, &stored); err != nil {
		return err
	}
	stored.fill(e)
	task := stored.ProviderMetadata.Mastra.BackgroundTask
	e.Text, e.Call.Task, e.Call.Status = stored.ArgsTextDelta, task.TaskID, task.Status
	return nil
}

func readTaskChange(e *event.Event, raw json.RawMessage) error {
	var stored struct {
		call
		TaskID      string    `json:"taskId"`
		Namespace   string    `json:"namespace"`
		AgentID     string    `json:"agentId"`
		RunID       string    `json:"runId"`
		StartedAt   time.Time `json:"startedAt"`
		SuspendedAt time.Time `json:"suspendedAt"`
		CompletedAt time.Time `json:"completedAt"`
		Suspension  int32     `json:"suspension"`
		// ToolOutput is a whole tool-output chunk of the same call.
		ToolOutput struct {
			Payload call `json:"payload"`
		} `json:"payload"`
	}
	if err := json.Unmarshal(raw, &stored); err != nil {
		return err
	}
	stored.Output = stored.ToolOutput.Payload.Output
	stored.fill(e)
	e.Namespace, e.Agent, e.Run = stored.Namespace, stored.AgentID, stored.RunID
	e.Call.Task, e.Suspension = stored.TaskID, stored.Suspension
	for _, at := range []time.Time{stored.StartedAt, stored.SuspendedAt, stored.CompletedAt} {
		if !at.IsZero() {
			e.At = at.UnixMilli()
		}
	}
	return nil
}

func readFinish(e *event.Event, raw json.RawMessage) error {
	var stored struct {
		MessageID  string `json:"messageId"`
		StepResult struct {
			Reason      string `json:"reason"`
			IsContinued bool   `json:"isContinued"`
		} `json:"stepResult"`
		Output struct {
			Text      json.RawMessage `json:"text"`
			ToolCalls []call          `json:"toolCalls"`
			Usage     struct {
				Input       int64 `json:"inputTokens"`
				Output      int64 `json:"outputTokens"`
				Total       int64 `json:"totalTokens"`
				Reasoning   int64 `json:"reasoningTokens"`
				CachedInput int64 `json:"cachedInputTokens"`
			} `json:"usage"`
		} `json:"output"`
		FinishedAt            int64 `json:"finishedAt"`
		BackgroundTaskPending bool  `json:"backgroundTaskPending"`
	}
	if err := json.Unmarshal(raw, &stored); err != nil {
		return err
	}
	finish := &event.Finish{
		Reason:    stored.StepResult.Reason,
		Continues: stored.StepResult.IsContinued,
		TasksOpen: stored.BackgroundTaskPending,
	}
	usage, tokens := &finish.Usage, stored.Output.Usage
	usage.InputTokens, usage.OutputTokens, usage.TotalTokens = tokens.Input, tokens.Output, tokens.Total
	usage.ReasoningTokens, usage.CachedInputTokens = tokens.Reasoning, tokens.CachedInput
	for _, call := range stored.Output.ToolCalls {
		finish.Calls = append(finish.Calls, call.made())
	}
	e.Message, e.At, e.Finish, e.Value = stored.MessageID, stored.FinishedAt, finish, payload.Of(stored.Output.Text)
	return nil
}
