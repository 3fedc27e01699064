package scripted

import (
	"encoding/json"
	"net/http"
	"strings"
)

// The roles that a message may have.
const (
	RoleSystem    = "system"
	RoleDeveloper = "developer"
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// Request is a chat completion request as the model received it.
type Request struct {
	Model    string    `json:"model"`
	Messages []Message `json:"messages"`
	Tools    []Tool    `json:"tools"`
	Stream   bool      `json:"stream"`

	Header http.Header `json:"-"`
	// Body is the whole request, for the fields that are not decoded here.
	Body json.RawMessage `json:"-"`
}

// Message is one entry of a conversation.
type Message struct {
	Role string
	// Text is the content, with its parts joined if it has several.
	Text string
	// Calls are an assistant's.
	Calls []Call
	// CallID names the call that a tool message answers.
	CallID string
}

// Call is a model's request to run a tool.
type Call struct {
	// ID may be left empty in a reply, where it is then made up.
	ID   string
	Name string
	// Arguments are sent as they are, JSON or not.
	Arguments string
}

// Tool is a function that the request offers to the model.
type Tool struct {
	Name        string
	Description string
	// Parameters is a JSON Schema.
	Parameters json.RawMessage
}

// SystemPrompt returns the instructions, from however many messages hold them.
func (r Request) SystemPrompt() string {
	var parts []string
	for _, message := range r.Messages {
		if message.isInstruction() {
			parts = append(parts, message.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// Last returns the final message. Every request that reaches a script has one.
func (r Request) Last() Message {
	return r.Messages[len(r.Messages)-1]
}

// WithRole returns the messages of one role, in order.
func (r Request) WithRole(role string) []Message {
	var messages []Message
	for _, message := range r.Messages {
		if message.Role == role {
			messages = append(messages, message)
		}
	}
	return messages
}

// Count returns how often text occurs in the messages and in their calls' arguments.
func (r Request) Count(text string) int {
	count := 0
	for _, message := range r.Messages {
		count += strings.Count(message.Text, text)
		for _, call := range message.Calls {
			count += strings.Count(call.Arguments, text)
		}
	}
	return count
}

// ToolNames returns the names of the offered tools, in order.
func (r Request) ToolNames() []string {
	var names []string
	for _, tool := range r.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// Tool returns the offered tool of that name, or the zero Tool.
func (r Request) Tool(name string) Tool {
	for _, tool := range r.Tools {
		if tool.Name == name {
			return tool
		}
	}
	return Tool{}
}

// Properties returns the schema of each argument. It is nil unless Parameters describes an object
// with properties.
func (t Tool) Properties() map[string]json.RawMessage {
	var schema struct {
		Type       string                     `json:"type"`
		Properties map[string]json.RawMessage `json:"properties"`
	}
	if json.Unmarshal(t.Parameters, &schema) != nil || schema.Type != "object" {
		return nil
	}
	return schema.Properties
}

func (m Message) isInstruction() bool {
	return m.Role == RoleSystem || m.Role == RoleDeveloper
}

// UnmarshalJSON reads OpenAI's form of a message.
func (m *Message) UnmarshalJSON(data []byte) error {
	var wire struct {
		Role       string     `json:"role"`
		Content    content    `json:"content"`
		ToolCalls  []wireCall `json:"tool_calls"`
		ToolCallID string     `json:"tool_call_id"`
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	*m = Message{Role: wire.Role, Text: string(wire.Content), CallID: wire.ToolCallID}
	for _, call := range wire.ToolCalls {
		m.Calls = append(m.Calls, Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return nil
}

// UnmarshalJSON reads OpenAI's form of a tool.
func (t *Tool) UnmarshalJSON(data []byte) error {
	type function Tool
	return json.Unmarshal(data, &struct {
		Function *function `json:"function"`
	}{(*function)(t)})
}

// content is a string or a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct {
		Text content `json:"text"`
	}
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*c += part.Text
	}
	return err
}
