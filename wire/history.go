package wire

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// Attempt is one attempt of a task.
type Attempt struct {
	Number    int32 `json:"number"`
	StartedAt Time  `json:"startedAt"`
	EndedAt   Time  `json:"endedAt,omitzero"`
	// Outcome is running, completed, failed, suspended or cancelled.
	Outcome string `json:"outcome"`
	Error   *Error `json:"error,omitempty"`
	// SubagentRunID is the same for the attempts before and after a suspension.
	SubagentRunID string `json:"subagentRunId,omitempty"`
}

// Suspension is one question of a task.
type Suspension struct {
	Number         int32             `json:"number"`
	Approval       bool              `json:"approval,omitempty"`
	SuspendedAt    Time              `json:"suspendedAt"`
	Payload        json.RawMessage   `json:"payload,omitempty"`
	PayloadPreview *v1alpha1.Preview `json:"payloadPreview,omitempty"`
	Answer         *Answer           `json:"answer,omitempty"`
}

// Answer is what a suspension was answered with.
type Answer struct {
	Data        json.RawMessage   `json:"data,omitempty"`
	DataPreview *v1alpha1.Preview `json:"dataPreview,omitempty"`
	// Approved is set for an approval.
	Approved *bool `json:"approved,omitempty"`
	// By is empty for an answer that came in an annotation.
	By     string `json:"by,omitempty"`
	At     Time   `json:"at,omitzero"`
	Reason string `json:"reason,omitempty"`
}

// Output is one piece of what a call has printed. A subagent's is what it says and calls, and what its tools print.
type Output struct {
	// ID is the piece's place in the log.
	ID      int64 `json:"id"`
	Attempt int32 `json:"attempt,omitempty"`
	// Text has its own line breaks.
	Text string `json:"text"`
}

// OutputList is one page of a task's output.
type OutputList struct {
	Output  []Output `json:"output"`
	HasMore bool     `json:"hasMore"`
}

// ModelFailure is a request that a model did not reply to.
type ModelFailure struct {
	Turn      int32  `json:"turn"`
	Model     string `json:"model"`
	StartedAt Time   `json:"startedAt"`
	FailedAt  Time   `json:"failedAt"`
	Error     Error  `json:"error"`
	// RetryAt ends the wait that followed, if one did.
	RetryAt Time `json:"retryAt,omitzero"`
}

// Timeline is all that a run has done, but for its tasks.
type Timeline struct {
	Run Run `json:"run"`
	// Prompt is the text of the user's last message, and Files names its attachments.
	Prompt string   `json:"prompt,omitempty"`
	Files  []string `json:"files,omitempty"`

	Turns         []*TimelineTurn `json:"turns"`
	ModelFailures []ModelFailure  `json:"modelFailures"`
	Error         *Error          `json:"error,omitempty"`
}

// TimelineList is one page of a thread's runs.
type TimelineList struct {
	Runs []Timeline `json:"runs"`
	Paging
}

// TimelineTurn is one turn of a run.
type TimelineTurn struct {
	Number       int             `json:"number"`
	MessageID    string          `json:"messageId"`
	StartedAt    Time            `json:"startedAt,omitzero"`
	FinishedAt   Time            `json:"finishedAt,omitzero"`
	FinishReason string          `json:"finishReason,omitempty"`
	Steps        []*TimelineStep `json:"steps"`
}

// StepState says what became of a request to the model.
type StepState string

// The states.
const (
	StepStreaming StepState = "streaming"
	StepStored    StepState = "stored"
	// StepRetracted was given up, and made again.
	StepRetracted StepState = "retracted"
	// StepStopped was under way when its run ended. Its text is not in the thread.
	StepStopped StepState = "stopped"
)

// TimelineStep is one request to the model, with the calls that its reply made.
type TimelineStep struct {
	// ID is the place in the log at which the step began.
	ID           int64           `json:"id"`
	State        StepState       `json:"state"`
	Model        string          `json:"model"`
	StartedAt    Time            `json:"startedAt"`
	FinishedAt   Time            `json:"finishedAt,omitzero"`
	FinishReason string          `json:"finishReason,omitempty"`
	Usage        v1alpha1.Usage  `json:"usage,omitzero"`
	Text         string          `json:"text"`
	Markdown     []MarkdownNode  `json:"markdown"`
	Reasoning    string          `json:"reasoning,omitempty"`
	Calls        []*TimelineCall `json:"calls"`
}

// TimelineCall is a step's call, with what the model was told of it.
type TimelineCall struct {
	ToolCallID    string            `json:"toolCallId"`
	ToolName      string            `json:"toolName"`
	Args          json.RawMessage   `json:"args,omitempty"`
	ArgsPreview   *v1alpha1.Preview `json:"argsPreview,omitempty"`
	Result        json.RawMessage   `json:"result,omitempty"`
	ResultPreview *v1alpha1.Preview `json:"resultPreview,omitempty"`
	Error         *Error            `json:"error,omitempty"`
	TaskID        string            `json:"taskId,omitempty"`
	// Output is the end of what the call printed while its step waited.
	Output         string   `json:"output,omitempty"`
	SubagentRunIDs []string `json:"subagentRunIds,omitempty"`
}
