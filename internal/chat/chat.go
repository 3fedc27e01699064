// Package chat holds a conversation as Offstage stores it, whichever provider it came from.
package chat

import (
	"encoding/json"
	"strings"
)

// Role is who speaks in a message.
type Role string

// The roles. A tool message follows an assistant message and answers all its calls, in order.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a thread.
type Message struct {
	Role Role `json:"role"`
	// ID is the one that clients know, if a stream or a client gave the message one. No model sees it.
	ID    string `json:"id,omitempty"`
	Parts []Part `json:"parts"`
	// Outcome names the task whose outcome this user message carries.
	Outcome string `json:"outcome,omitempty"`
	// Screened says that output processors saw the text but not the reasoning, which is therefore shown to nobody.
	Screened bool `json:"screened,omitempty"`
}

// PartType says which fields of a Part are set.
type PartType string

// The types of part.
const (
	PartText       PartType = "text"
	PartReasoning  PartType = "reasoning"
	PartFile       PartType = "file"
	PartToolCall   PartType = "tool-call"
	PartToolResult PartType = "tool-result"
)

// Part is one piece of a message.
type Part struct {
	Type PartType `json:"type"`
	// Text is set for text and reasoning.
	Text string `json:"text,omitempty"`

	// CallID and Tool are set for calls and results. Tool is the name that the model knows.
	// The text of an outcome has them too, with Args that may be cut, and then are a string.
	CallID string `json:"callId,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// Args is always a JSON object.
	Args json.RawMessage `json:"args,omitempty"`
	// Result is any JSON. A model is sent a string as its text, and anything else as JSON.
	Result  json.RawMessage `json:"result,omitempty"`
	IsError bool            `json:"isError,omitempty"`
	// Excerpt stands in for a large Result, or for the result of the outcome in this text.
	Excerpt *Excerpt `json:"excerpt,omitempty"`
	// Images are those that a tool returned with this result, or with the outcome in this text.
	Images []Image `json:"images,omitempty"`

	// A file has a MediaType, and Data or a URL.
	MediaType string `json:"mediaType,omitempty"`
	Filename  string `json:"filename,omitempty"`
	Data      []byte `json:"data,omitempty"`
	URL       string `json:"url,omitempty"`

	// Provider holds what a provider wants back unchanged, such as a reasoning signature.
	Provider json.RawMessage `json:"provider,omitempty"`
}

// Image is a picture that a tool returned.
type Image struct {
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

// Shown is a tool's result as a model is to see it.
type Shown struct {
	Result json.RawMessage `json:"result"`
	Images []Image         `json:"images,omitempty"`
}

// Say returns a message of plain text.
func Say(role Role, text string) Message {
	return Message{Role: role, Parts: []Part{{Type: PartText, Text: text}}}
}

// Text joins the message's text parts.
func (m Message) Text() string {
	if len(m.Parts) == 1 && m.Parts[0].Type == PartText {
		return m.Parts[0].Text
	}
	var text strings.Builder
	for _, part := range m.Parts {
		if part.Type == PartText {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// Calls returns the message's tool calls.
func (m Message) Calls() []Part {
	var calls []Part
	for _, part := range m.Parts {
		if part.Type == PartToolCall {
			calls = append(calls, part)
		}
	}
	return calls
}
