package wire

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// RequestList is one page of the requests that a run sent to its models, oldest first.
type RequestList struct {
	Requests []ModelRequest `json:"requests"`
	// Total counts the requests of all pages. It is 0 for a run whose Agent did not have recordRequests.
	Total int `json:"total"`
}

// The purposes of a ModelRequest.
const (
	PurposeStep    = "step"
	PurposeSummary = "summary"
)

// ModelRequest is one try of a step as the provider got it, less credentials, with its reply or its error.
type ModelRequest struct {
	// Turn and Step count from 1 through the whole run. The tries of one step have the same Step.
	Turn    int32  `json:"turn"`
	Step    int32  `json:"step"`
	Purpose string `json:"purpose"`
	Model   string `json:"model"`

	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	// Body is in the provider's own format.
	Body json.RawMessage `json:"body"`

	StartedAt  Time  `json:"startedAt"`
	DurationMs int64 `json:"durationMs"`
	// Either Reply or Error is set.
	Reply *ModelReply    `json:"reply,omitempty"`
	Error *ModelError    `json:"error,omitempty"`
	Usage v1alpha1.Usage `json:"usage"`
	// Estimated says that the provider did not report all of Usage.
	Estimated bool `json:"estimated,omitempty"`
}

// ModelReply is what a model replied.
type ModelReply struct {
	Text          string          `json:"text"`
	ReasoningText string          `json:"reasoningText,omitempty"`
	ToolCalls     []ModelToolCall `json:"toolCalls,omitempty"`
	FinishReason  string          `json:"finishReason"`
	// Withheld says that the text and reasoning are left out, because the run has output processors.
	Withheld bool `json:"withheld,omitempty"`
}

// ModelToolCall is a call in a ModelReply.
type ModelToolCall struct {
	ToolCallID string          `json:"toolCallId"`
	ToolName   string          `json:"toolName"`
	Args       json.RawMessage `json:"args"`
}

// ModelError is why a try got no reply.
type ModelError struct {
	Message    string `json:"message"`
	StatusCode int    `json:"statusCode,omitempty"`
}
