package wire

import (
	"encoding/json"
	"strconv"
)

// Thread is a named conversation.
type Thread struct {
	ID         string `json:"id"`
	Namespace  string `json:"namespace"`
	ResourceID string `json:"resourceId"`
	// AgentID is the agent that the thread began with.
	AgentID   string          `json:"agentId,omitempty"`
	Title     string          `json:"title"`
	Metadata  json.RawMessage `json:"metadata"`
	CreatedAt Time            `json:"createdAt"`
	// UpdatedAt is the time of the latest message or change.
	UpdatedAt Time `json:"updatedAt"`
	// Preview is the start of the first message. A list has it on request, for a thread with no title.
	Preview string `json:"preview,omitempty"`
}

// Paging says which part of a list a response holds.
type Paging struct {
	Total   int      `json:"total"`
	Page    int      `json:"page"`
	PerPage PageSize `json:"perPage"`
	HasMore bool     `json:"hasMore"`
}

// PageSize is 0 for a list that is not split, which is written as false.
type PageSize int

// MarshalJSON writes a number, or false.
func (s PageSize) MarshalJSON() ([]byte, error) {
	if s == 0 {
		return []byte("false"), nil
	}
	return strconv.AppendInt(nil, int64(s), 10), nil
}

// UnmarshalJSON reads a number, or false.
func (s *PageSize) UnmarshalJSON(data []byte) error {
	if string(data) == "false" {
		data = []byte("0")
	}
	return json.Unmarshal(data, (*int)(s))
}

// ThreadList is one page of threads.
type ThreadList struct {
	Threads []Thread `json:"threads"`
	Paging
}

// MessageList is one page of a thread's messages.
type MessageList struct {
	Messages []Message `json:"messages"`
	// UIMessages is always null, as it is with Mastra's own memory.
	UIMessages *struct{} `json:"uiMessages"`
	Paging
}

// RoleSignal is the role of a message that brought the model the outcome of a task.
const RoleSignal = "signal"

// Message is what a user said, a whole turn of the agent, or the outcome of a task.
type Message struct {
	ID string `json:"id"`
	// Role is user, assistant or RoleSignal.
	Role       string         `json:"role"`
	ThreadID   string         `json:"threadId,omitempty"`
	ResourceID string         `json:"resourceId,omitempty"`
	CreatedAt  Time           `json:"createdAt"`
	Content    MessageContent `json:"content"`
	// RunID names the run that added the message, while that is kept. A list has it along with Markdown.
	RunID string `json:"runId,omitempty"`
}

// MessageContent is the body of a Message.
type MessageContent struct {
	// Format is always 2.
	Format int           `json:"format"`
	Parts  []MessagePart `json:"parts"`
	// Content joins the text parts.
	Content  string          `json:"content,omitempty"`
	Metadata MessageMetadata `json:"metadata,omitzero"`
}

// MessageMetadata names the task whose outcome a signal holds.
type MessageMetadata struct {
	TaskID string `json:"taskId"`
}

// MessagePart is one piece of a Message.
type MessagePart struct {
	// Type is text, reasoning, file, tool-invocation or step-start.
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	// Markdown is an assistant's text as a tree, on request.
	Markdown []MarkdownNode `json:"markdown,omitempty"`

	Reasoning string `json:"reasoning,omitempty"`
	// Details repeats the reasoning as one text part.
	Details []MessagePart `json:"details,omitempty"`

	MimeType string `json:"mimeType,omitempty"`
	Filename string `json:"filename,omitempty"`
	// Data is a URL, which may be a data URL.
	Data string `json:"data,omitempty"`

	ToolInvocation   *ToolInvocation   `json:"toolInvocation,omitempty"`
	ProviderMetadata *ProviderMetadata `json:"providerMetadata,omitempty"`
}

// ToolInvocation is a call with what has come of it.
type ToolInvocation struct {
	// State is call, result or output-error.
	State      string          `json:"state"`
	ToolCallID string          `json:"toolCallId"`
	ToolName   string          `json:"toolName"`
	Args       json.RawMessage `json:"args"`
	Result     json.RawMessage `json:"result,omitempty"`
	ErrorText  string          `json:"errorText,omitempty"`
}
