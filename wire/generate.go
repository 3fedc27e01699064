package wire

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// Generation is a run's stream gathered into one response. It covers every turn.
type Generation struct {
	RunID string `json:"runId"`
	// Status is the run's. It is running if the response came at maxIdleMs.
	Status string `json:"status"`
	// GeneratedStep sums up the steps. Its FinishReason is that of the last turn, or suspended.
	GeneratedStep
	// TotalUsage repeats Usage.
	TotalUsage v1alpha1.Usage  `json:"totalUsage"`
	Steps      []GeneratedStep `json:"steps"`
	// Object is the reply that fits structuredOutput.
	Object json.RawMessage `json:"object,omitempty"`
	// SuspendPayload is the question of a suspended task, if the run has one.
	SuspendPayload *ToolCall `json:"suspendPayload,omitempty"`
	// Messages are those that the run added to its thread.
	Messages []Message `json:"messages"`
}

// GeneratedStep is one reply of the model, with the results of its calls.
type GeneratedStep struct {
	Text          string         `json:"text"`
	ReasoningText string         `json:"reasoningText,omitempty"`
	FinishReason  string         `json:"finishReason"`
	Usage         v1alpha1.Usage `json:"usage"`
	// ToolCalls holds tool-call chunks, and ToolResults tool-result chunks.
	ToolCalls   []json.RawMessage `json:"toolCalls"`
	ToolResults []json.RawMessage `json:"toolResults"`
}
