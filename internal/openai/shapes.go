// Package openai encodes a run's reply as OpenAI's Chat Completions do. An agent is a model.
package openai

import (
	"net/http"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/reply"
)

// Model describes an agent.
type Model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

// ModelOf returns the model that stands for an agent.
func ModelOf(agent *v1alpha1.Agent) Model {
	return Model{ID: agent.Name, Object: "model", Created: agent.CreationTimestamp.Unix(), OwnedBy: agent.Namespace}
}

// ModelList is a list of models.
type ModelList struct {
	Object string  `json:"object"`
	Data   []Model `json:"data"`
}

// ModelsOf returns the models that stand for agents.
func ModelsOf(agents []v1alpha1.Agent) ModelList {
	list := ModelList{Object: "list", Data: make([]Model, len(agents))}
	for i := range agents {
		list.Data[i] = ModelOf(&agents[i])
	}
	return list
}

// Completion is a whole reply, or a chunk of one.
type Completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index        int      `json:"index"`
	Message      *message `json:"message,omitempty"`
	Delta        *message `json:"delta,omitempty"`
	FinishReason *string  `json:"finish_reason"`
}

type message struct {
	Role    string  `json:"role,omitempty"`
	Content *string `json:"content,omitempty"`
}

type usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	TotalTokens      int64 `json:"total_tokens"`
	PromptDetails    struct {
		CachedTokens int64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		ReasoningTokens int64 `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func usageOf(result *reply.Result) *usage {
	used := result.Usage
	u := &usage{PromptTokens: used.InputTokens, CompletionTokens: used.OutputTokens, TotalTokens: used.TotalTokens}
	u.PromptDetails.CachedTokens = used.CachedInputTokens
	u.CompletionDetails.ReasoningTokens = used.ReasoningTokens
	return u
}

func finishReason(result *reply.Result) *string {
	switch result.Cut {
	case "":
		return new("stop")
	case event.FinishContentFilter:
		return new("content_filter")
	default:
		// It is the one reason by which a client knows that an answer is not whole.
		return new("length")
	}
}

// Failure is the body of an error, and the last frame of a stream that fails.
type Failure struct {
	Error struct {
		Message string  `json:"message"`
		Type    string  `json:"type"`
		Param   *string `json:"param"`
		Code    *string `json:"code"`
	} `json:"error"`
}

// NewFailure returns the failure for an HTTP status. The param and the code may be empty.
func NewFailure(status int, message, param, code string) (failure Failure) {
	failure.Error.Message, failure.Error.Type = message, errorType(status)
	if param != "" {
		failure.Error.Param = &param
	}
	if code != "" {
		failure.Error.Code = &code
	}
	return failure
}

func errorType(status int) string {
	switch {
	case status == http.StatusUnauthorized:
		return "authentication_error"
	case status == http.StatusForbidden:
		return "permission_error"
	case status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case status == http.StatusFailedDependency:
		return "run_error"
	case status >= http.StatusInternalServerError:
		return "server_error"
	default:
		return "invalid_request_error"
	}
}

// RunError says that a run gives no reply, or none that this stream can carry.
type RunError struct{ Code, Message string }

func (e *RunError) Error() string { return e.Message }

// errorOf returns the error for a run that failed or was cancelled, and otherwise nil.
func errorOf(result *reply.Result) error {
	switch {
	case result.Cancelled:
		return &RunError{Code: string(v1alpha1.PhaseCancelled), Message: result.Remarks()}
	case result.Failure != nil:
		return &RunError{Code: result.Failure.Reason, Message: result.Remarks()}
	}
	return nil
}
