// Package wire holds the JSON shapes of the gateway's routes, streams and callbacks.
package wire

import (
	"encoding/json"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// Time is an instant, written in UTC with milliseconds.
type Time struct{ time.Time }

// MarshalJSON writes the form that JavaScript's Date does.
func (t Time) MarshalJSON() ([]byte, error) { return t.AppendJSON(nil), nil }

// AppendJSON appends what MarshalJSON returns.
func (t Time) AppendJSON(data []byte) []byte {
	return t.UTC().AppendFormat(data, `"2006-01-02T15:04:05.000Z"`)
}

// Task is the record of a background task.
type Task struct {
	// ID is the name of the BackgroundTask.
	ID        string `json:"id"`
	Namespace string `json:"namespace"`
	// RecordID tells the task from others that had its name. Version rises with each change, and callbacks lack it.
	RecordID string `json:"recordId"`
	Version  int64  `json:"version,omitempty"`
	// Status is pending, running, suspended, completed, failed, cancelled or timed_out.
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`

	ToolName   string `json:"toolName"`
	ToolCallID string `json:"toolCallId"`
	AgentID    string `json:"agentId"`
	RunID      string `json:"runId"`
	ThreadID   string `json:"threadId,omitempty"`
	ResourceID string `json:"resourceId,omitempty"`
	// SubagentRunID names the run of a subagent's latest attempt.
	SubagentRunID string `json:"subagentRunId,omitempty"`

	// A list holds a preview in place of each value over 16 KiB.
	Args                  json.RawMessage   `json:"args,omitempty"`
	ArgsPreview           *v1alpha1.Preview `json:"argsPreview,omitempty"`
	Result                json.RawMessage   `json:"result,omitempty"`
	ResultPreview         *v1alpha1.Preview `json:"resultPreview,omitempty"`
	SuspendPayload        json.RawMessage   `json:"suspendPayload,omitempty"`
	SuspendPayloadPreview *v1alpha1.Preview `json:"suspendPayloadPreview,omitempty"`
	Error                 *Error            `json:"error,omitempty"`

	// LatestOutput is the tool's latest piece of output. One over 2 KiB is cut, and becomes a string.
	// A list has it only for open tasks.
	LatestOutput json.RawMessage `json:"latestOutput,omitempty"`
	// RetryOf names the failed task that this one retries, and RetriedAs the one that retries this one.
	RetryOf   string `json:"retryOf,omitempty"`
	RetriedAs string `json:"retriedAs,omitempty"`

	// Suspension is the number of the latest suspension.
	Suspension int32  `json:"suspension,omitempty"`
	AnsweredBy string `json:"answeredBy,omitempty"`

	Attempt    int32 `json:"attempt"`
	RetryCount int32 `json:"retryCount"`
	MaxRetries int32 `json:"maxRetries"`
	TimeoutMs  int64 `json:"timeoutMs"`

	CreatedAt   Time `json:"createdAt"`
	StartedAt   Time `json:"startedAt,omitzero"`
	SuspendedAt Time `json:"suspendedAt,omitzero"`
	CompletedAt Time `json:"completedAt,omitzero"`
	// History holds the latest changes of status, oldest first.
	History []Transition `json:"history,omitempty"`
	// Attempts and Suspensions hold the latest 100, oldest first. Callbacks lack them.
	Attempts    []Attempt    `json:"attempts,omitempty"`
	Suspensions []Suspension `json:"suspensions,omitempty"`
}

// Transition is a task's entry into a status. One that timed out has the status failed here.
type Transition struct {
	Status string `json:"status"`
	Reason string `json:"reason"`
	At     Time   `json:"at"`
}

// Error is why a task, a call or a run failed.
type Error struct {
	Message string `json:"message"`
	// Name is the reason, in one word.
	Name       string `json:"name,omitempty"`
	StatusCode int    `json:"statusCode,omitempty"`
}

// Run is the record of a run.
type Run struct {
	RunID string `json:"runId"`
	// Name is that of the AgentRun.
	Name       string `json:"name"`
	Namespace  string `json:"namespace"`
	AgentID    string `json:"agentId"`
	ThreadID   string `json:"threadId,omitempty"`
	ResourceID string `json:"resourceId,omitempty"`
	// RecordID tells the run from others that had its id. Version rises with each change, and callbacks lack it.
	RecordID string `json:"recordId"`
	Version  int64  `json:"version,omitempty"`
	// ParentRunID, ParentTaskID and ParentAttempt name what a subagent's run works for.
	ParentRunID   string `json:"parentRunId,omitempty"`
	ParentTaskID  string `json:"parentTaskId,omitempty"`
	ParentAttempt int32  `json:"parentAttempt,omitempty"`
	// ModelFailure is the latest failed try of the step that the run is still trying to make.
	ModelFailure *ModelFailure `json:"modelFailure,omitempty"`
	// Status is pending, running, suspended, completed, failed or cancelled.
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
	// PendingPrompt is the run's one message, of up to 16 KiB, until its first step stores that in the thread.
	PendingPrompt string `json:"pendingPrompt,omitempty"`
	// PromptDigest is the SHA-256, in hex, of the text of the last message that the run was started with.
	PromptDigest string `json:"promptDigest,omitempty"`
	// Text is the reply of the latest turn. A list holds a preview in place of one over 16 KiB.
	Text        string              `json:"text"`
	TextPreview *v1alpha1.Preview   `json:"textPreview,omitempty"`
	Turns       int32               `json:"turns"`
	Usage       v1alpha1.Usage      `json:"usage"`
	Tasks       v1alpha1.TaskCounts `json:"tasks"`
	ContinuedBy string              `json:"continuedBy,omitempty"`
	// InheritedTasks names the first 200 tasks that the run took over from others.
	InheritedTasks []string `json:"inheritedTasks,omitempty"`
	// RetryOf is the name of the failed run that this one retries, and RetriedAs of the one that retries this one.
	RetryOf   string `json:"retryOf,omitempty"`
	RetriedAs string `json:"retriedAs,omitempty"`

	ShortenedResults []v1alpha1.ShortenedResult `json:"shortenedResults,omitempty"`

	CreatedAt   Time `json:"createdAt"`
	StartedAt   Time `json:"startedAt,omitzero"`
	CompletedAt Time `json:"completedAt,omitzero"`
}

// EventType says what a callback tells of.
type EventType string

// The events. The data of the first four is a Task, and that of the others a Run.
const (
	TaskCompleted EventType = "task.completed"
	TaskFailed    EventType = "task.failed"
	TaskSuspended EventType = "task.suspended"
	TaskCancelled EventType = "task.cancelled"
	TurnFinished  EventType = "turn.finished"
	RunFinished   EventType = "run.finished"
)

// Event is the body of a callback.
type Event struct {
	// ID is the same each time that one event is delivered to one callback. A webhook has it as the header webhook-id.
	ID        string          `json:"-"`
	Type      EventType       `json:"type"`
	Timestamp Time            `json:"timestamp"`
	Data      json.RawMessage `json:"data"`
}

// Task decodes the data of a task's event.
func (e Event) Task() (task Task, err error) {
	err = json.Unmarshal(e.Data, &task)
	return task, err
}

// Run decodes the data of a turn's or run's event.
func (e Event) Run() (run Run, err error) {
	err = json.Unmarshal(e.Data, &run)
	return run, err
}

// TaskList is one page of tasks.
type TaskList struct {
	Tasks []Task `json:"tasks"`
	// Total counts the matching tasks of all pages.
	Total int `json:"total"`
}

// Resume is an answer to a suspension: the open one, unless Suspension or SuspendedAt names another.
type Resume struct {
	ResumeData  json.RawMessage `json:"resumeData,omitempty"`
	Suspension  int32           `json:"suspension,omitempty"`
	SuspendedAt string          `json:"suspendedAt,omitempty"`
	// RecordID has the answer refused if another task has taken the name. Reason is kept with the answer.
	RecordID string `json:"recordId,omitempty"`
	Reason   string `json:"reason,omitempty"`
}
