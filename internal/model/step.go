// Package model makes one step of a conversation with a language model.
package model

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
)

// Endpoint is a model with its Secrets filled in.
type Endpoint struct {
	// Namespace is that of the Agent, which decides whether the manager's own credentials may serve it.
	Namespace string
	Spec      v1alpha1.Model
	APIKey    string
	Header    http.Header
	// CABundle holds the PEM certificates of the model's caBundleRef.
	CABundle string
}

// Request is everything that a model is shown in one step.
type Request struct {
	System   string
	Messages []chat.Message
	Tools    []Tool
	// ToolChoice is empty, auto, none, required, or the name of one of Tools.
	ToolChoice string
	// Settings replace those of the Endpoint, one by one.
	Settings v1alpha1.ModelSettings
	// RetryFor, unless it is 0, bounds the time within which a failure that may pass is retried.
	RetryFor time.Duration
	// CheckAnswer, if set, says what is wrong with the text of a reply that makes no call.
	CheckAnswer func(text string) error
	// Observe, if set, is told of each try when it has ended, however it did.
	Observe func(*Try)
	// OnFailure, if set, is told of each try that fails, and of the pause before the next. That is 0 if there is none.
	OnFailure func(failure *Error, pause time.Duration)
}

// Tool is a tool as a model sees it.
type Tool struct {
	// Name matches ^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$ and is unique in its Request.
	Name        string
	Description string
	// InputSchema is a JSON Schema with the type object and a properties keyword.
	InputSchema json.RawMessage
}

// Listener follows a step as it streams. Its methods are called from one goroutine.
type Listener interface {
	// Begin starts each try. What an earlier try delivered is void.
	Begin()
	Delta(Delta)
}

// DeltaKind says what a Delta reports.
type DeltaKind int

// The kinds of Delta. Each start is matched by an end with the same ID.
const (
	TextStart DeltaKind = iota
	TextDelta
	TextEnd
	ReasoningStart
	ReasoningDelta
	ReasoningEnd
	ArgsStart
	ArgsDelta
	ArgsEnd
)

// Delta is one piece of a streaming reply.
type Delta struct {
	Kind DeltaKind
	// ID names the block of text or reasoning, or is the CallID that the Reply will have.
	ID string
	// Tool is set for ArgsStart and ArgsDelta.
	Tool string
	Text string
}

// FinishReason is why a model stopped, in the words of Mastra's chunks.
type FinishReason string

// The reasons why a reply ends properly.
const (
	FinishStop          FinishReason = "stop"
	FinishToolCalls     FinishReason = "tool-calls"
	FinishLength        FinishReason = "length"
	FinishContentFilter FinishReason = "content-filter"
)

// Reply is a step whose stream ended properly.
type Reply struct {
	// Message is the assistant's. Its calls have ids that are unique within it.
	Message chat.Message
	// BrokenArgs says, by call id, why the model's arguments were not a JSON object.
	// Such a call has the arguments {} in Message, and must not be run.
	BrokenArgs map[string]string
	Finish     FinishReason
	// Usage counts the replies that were asked for again too.
	Usage v1alpha1.Usage
	// RequestTokens is the provider's count of the one request that this reply answers.
	RequestTokens int64
}

// Empty reports whether the model ended its turn with no text and no call. Reasoning is no answer.
func (r *Reply) Empty() bool { return r.Finish == FinishStop && isBlank(r.Message.Text()) }

// Error is a failure that retrying did not, or cannot, cure.
type Error struct {
	// Message is the provider's own, where it gave one. It holds no secret.
	Message    string
	StatusCode int
	// Rejected says that the provider refused what the request holds, as it does
	// for length or content, so a request with less in it may pass.
	Rejected bool
	// TooLong is set, with Rejected, if the cause is the request's size.
	TooLong *TooLong
	// Outage says that the fault is the provider's, the key's or the credit's, so the same request may pass later.
	// Transient says that it may pass by itself within moments, and RetryAfter when the provider expects that.
	Outage, Transient bool
	RetryAfter        time.Duration
}

func (e *Error) Error() string { return e.Message }
