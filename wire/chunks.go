package wire

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// Chunk is one frame of a stream. Its Type says which shape the Payload has.
type Chunk[Payload any] struct {
	Type ChunkType `json:"type"`
	// RunID and From are left out of the seven task chunks.
	RunID   string  `json:"runId,omitempty"`
	From    string  `json:"from,omitempty"`
	Payload Payload `json:"payload"`
	// Object repeats the payload of an object-result chunk, where Mastra's clients look for it.
	Object json.RawMessage `json:"object,omitempty"`
}

// ChunkType is the kind of a Chunk.
type ChunkType string

// Chunks of a turn, with their payloads.
const (
	ChunkStart          ChunkType = "start"                           // Start
	ChunkStepStart      ChunkType = "step-start"                      // StepStart
	ChunkTextStart      ChunkType = "text-start"                      // Text
	ChunkTextDelta      ChunkType = "text-delta"                      // Text
	ChunkTextEnd        ChunkType = "text-end"                        // Text
	ChunkReasoningStart ChunkType = "reasoning-start"                 // Text
	ChunkReasoningDelta ChunkType = "reasoning-delta"                 // Text
	ChunkReasoningEnd   ChunkType = "reasoning-end"                   // Text
	ChunkArgsStart      ChunkType = "tool-call-input-streaming-start" // ToolCall
	ChunkArgsDelta      ChunkType = "tool-call-delta"                 // ToolCall
	ChunkArgsEnd        ChunkType = "tool-call-input-streaming-end"   // ToolCall
	ChunkToolCall       ChunkType = "tool-call"                       // ToolCall
	ChunkToolOutput     ChunkType = "tool-output"                     // ToolCall
	ChunkToolResult     ChunkType = "tool-result"                     // ToolCall
	ChunkToolError      ChunkType = "tool-error"                      // ToolCall
	ChunkToolSuspended  ChunkType = "tool-call-suspended"             // ToolCall
	ChunkToolShortened  ChunkType = "tool-result-shortened"           // v1alpha1.ShortenedResult
	ChunkStepFinish     ChunkType = "step-finish"                     // Finish
	ChunkFinish         ChunkType = "finish"                          // Finish
	ChunkObjectResult   ChunkType = "object-result"                   // the reply that fits the output schema
	ChunkError          ChunkType = "error"                           // Failure
	ChunkAbort          ChunkType = "abort"                           // Notice
	ChunkStepRetracted  ChunkType = "step-retracted"                  // Notice
	ChunkModelWaiting   ChunkType = "waiting-for-model"               // Failure
	ChunkIdleTimeout    ChunkType = "idle-timeout"                    // Notice
	ChunkResync         ChunkType = "resync"                          // Notice
	ChunkTaskStarted    ChunkType = "background-task-started"         // TaskChange
	ChunkTaskProgress   ChunkType = "background-task-progress"        // Progress
)

// The seven task chunks. Each has a TaskChange as its payload.
const (
	ChunkTaskRunning   ChunkType = "background-task-running"
	ChunkTaskResumed   ChunkType = "background-task-resumed"
	ChunkTaskOutput    ChunkType = "background-task-output"
	ChunkTaskSuspended ChunkType = "background-task-suspended"
	ChunkTaskCompleted ChunkType = "background-task-completed"
	ChunkTaskFailed    ChunkType = "background-task-failed"
	ChunkTaskCancelled ChunkType = "background-task-cancelled"
)

// Start begins a turn.
type Start struct {
	// ID is the agent's name.
	ID        string `json:"id"`
	MessageID string `json:"messageId"`
}

// StepStart begins a call of the model.
type StepStart struct {
	MessageID string    `json:"messageId"`
	StartedAt int64     `json:"startedAt"`
	ModelID   string    `json:"modelId"`
	Provider  string    `json:"provider"`
	Warnings  [0]string `json:"warnings"`
	Request   struct{}  `json:"request"`
}

// Text is the start, a piece or the end of a block of text or reasoning.
type Text struct {
	ID   string `json:"id"`
	Text string `json:"text,omitempty"`
}

// ToolCall tells of a call that the model makes.
type ToolCall struct {
	ToolCallID       string            `json:"toolCallId"`
	ToolName         string            `json:"toolName,omitempty"`
	ArgsTextDelta    string            `json:"argsTextDelta,omitempty"`
	Args             json.RawMessage   `json:"args,omitempty"`
	Output           json.RawMessage   `json:"output,omitempty"`
	Result           json.RawMessage   `json:"result,omitempty"`
	Error            *Error            `json:"error,omitempty"`
	SuspendPayload   json.RawMessage   `json:"suspendPayload,omitempty"`
	ProviderMetadata *ProviderMetadata `json:"providerMetadata,omitempty"`
}

// ProviderMetadata names the task behind a tool result, where Mastra's clients look for it.
type ProviderMetadata struct {
	Mastra struct {
		BackgroundTask struct {
			TaskID string `json:"taskId"`
			Status string `json:"status"`
		} `json:"backgroundTask"`
	} `json:"mastra"`
}

// Finish ends a step, or a turn with the text and usage of all its steps.
type Finish struct {
	MessageID  string `json:"messageId"`
	StepResult struct {
		Reason      string `json:"reason"`
		IsContinued bool   `json:"isContinued"`
	} `json:"stepResult"`
	Output struct {
		Text      string         `json:"text"`
		ToolCalls []ToolCall     `json:"toolCalls"`
		Usage     v1alpha1.Usage `json:"usage"`
	} `json:"output"`
	// FinishedAt is in Unix milliseconds.
	FinishedAt            int64    `json:"finishedAt"`
	Metadata              struct{} `json:"metadata"`
	BackgroundTaskPending bool     `json:"backgroundTaskPending,omitempty"`
	// Messages is set at the end of a turn.
	Messages *TurnMessages `json:"messages,omitempty"`
}

// TurnMessages are those of one turn, as the AI SDK's model messages. All is User and then NonUser.
type TurnMessages struct {
	All     []json.RawMessage `json:"all"`
	User    []json.RawMessage `json:"user"`
	NonUser []json.RawMessage `json:"nonUser"`
}

// Failure is why a run failed, or waits for its model.
type Failure struct {
	Error Error `json:"error"`
}

// Notice explains something that happened to a stream.
type Notice struct {
	Message string `json:"message"`
}

// Progress lists a run's open tasks.
type Progress struct {
	TaskIDs      []string `json:"taskIds"`
	RunningCount int      `json:"runningCount"`
	ElapsedMs    int64    `json:"elapsedMs"`
}

// TaskChange tells of a task. The fields after RunID depend on the chunk's type.
type TaskChange struct {
	TaskID     string `json:"taskId"`
	Namespace  string `json:"namespace"`
	ToolName   string `json:"toolName"`
	ToolCallID string `json:"toolCallId"`
	AgentID    string `json:"agentId"`
	RunID      string `json:"runId"`

	Args           json.RawMessage `json:"args,omitempty"`
	StartedAt      Time            `json:"startedAt,omitzero"`
	SuspendedAt    Time            `json:"suspendedAt,omitzero"`
	CompletedAt    Time            `json:"completedAt,omitzero"`
	Suspension     int32           `json:"suspension,omitempty"`
	SuspendPayload json.RawMessage `json:"suspendPayload,omitempty"`
	Result         json.RawMessage `json:"result,omitempty"`
	Error          *Error          `json:"error,omitempty"`
	// Payload is a whole tool-output chunk.
	Payload json.RawMessage `json:"payload,omitempty"`
}
