package gateway

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/wire"
)

const (
	maxMessages = 4096
	// maxParts bounds one message, and maxAllParts the request.
	maxParts    = 1024
	maxAllParts = 32768
)

// conversation turns a caller's messages, in any form that Mastra takes, into ones that every provider takes:
// each message with calls is followed by one with all their results.
type conversation struct {
	messages []chat.Message
	// parts counts those that have been read.
	parts int
	// current is the message being read, and results has a place for each of its calls.
	current chat.Message
	results []chat.Part
	// open holds the calls that have no result yet, by id.
	open map[string]openCall
}

type openCall struct {
	place int
	part  field
}

func parseMessages(messages field) ([]chat.Message, error) {
	items, err := messages.oneOrMany(maxMessages)
	if err != nil {
		return nil, err
	}
	c := conversation{open: map[string]openCall{}}
	for _, message := range items {
		if err := c.read(message); err != nil {
			return nil, err
		}
		if c.parts > maxAllParts {
			return nil, messages.refuse("must have at most %d parts in all", maxAllParts)
		}
	}
	if err := c.begin(""); err != nil {
		return nil, err
	}
	answerable := false
	for _, message := range c.messages {
		if message.Role != chat.RoleSystem {
			answerable = message.Role != chat.RoleAssistant
		}
	}
	if !answerable {
		return nil, messages.refuse("must end with a message of the user, or with tool results")
	}
	return c.messages, nil
}

// begin closes the current message, and starts one of a role.
func (c *conversation) begin(role chat.Role) error {
	for _, result := range c.results {
		if call, open := c.open[result.CallID]; open {
			return call.part.refuse("call %q needs a tool-result before the next message of another role", result.CallID)
		}
	}
	if len(c.current.Parts) > 0 {
		c.messages = append(c.messages, c.current)
	}
	if len(c.results) > 0 {
		c.messages = append(c.messages, chat.Message{Role: chat.RoleTool, Parts: c.results})
	}
	c.current, c.results = chat.Message{Role: role}, nil
	return nil
}

func (c *conversation) read(message field) error {
	role, content, err := roleAndContent(message)
	if err != nil {
		return err
	}
	if role != chat.RoleTool {
		if err := c.begin(role); err != nil {
			return err
		}
	}
	parts, err := partsOf(message, content)
	if err != nil {
		return err
	}
	c.parts += len(parts)
	for _, part := range parts {
		if err := c.readPart(role, part); err != nil {
			return err
		}
	}
	if err := c.readExtras(role, message); err != nil {
		return err
	}
	// A front end keeps an empty answer when one is aborted, so only the assistant may have said nothing.
	if len(c.current.Parts) == 0 && (role == chat.RoleUser || role == chat.RoleSystem) {
		return badRequest(message.path+".content", "must not be empty")
	}
	return nil
}

func roleAndContent(message field) (chat.Role, field, error) {
	if message.Type == gjson.String {
		return chat.RoleUser, message, nil
	}
	if !message.IsObject() {
		return "", message, message.refuse("must be a string or an object")
	}
	content := message.get("content")
	switch role := message.get("role"); {
	case !role.given() || role.Str == wire.RoleSignal:
		return chat.RoleUser, content, nil
	case role.is("user", "assistant", "system", "tool"):
		return chat.Role(role.Str), content, nil
	default:
		return "", content, role.refuse("must be user, assistant, system or tool")
	}
}

// partsOf finds the parts of a UI message, a stored message or a model message. A string is one part.
func partsOf(message, content field) ([]field, error) {
	for _, parts := range []field{message.get("parts"), content.get("parts")} {
		if !parts.empty() {
			return parts.list(maxParts)
		}
	}
	if content.IsObject() && content.get("format").given() {
		content = content.get("content")
	}
	if !content.given() {
		return nil, nil
	}
	return content.oneOrMany(maxParts)
}

// readExtras reads what version 4 of the AI SDK keeps beside a message's parts.
func (c *conversation) readExtras(role chat.Role, message field) error {
	attachments, err := message.get("experimental_attachments").list(maxParts)
	if err != nil {
		return err
	}
	c.parts += len(attachments)
	for _, attachment := range attachments {
		if err := c.readFile(role, attachment); err != nil {
			return err
		}
	}
	if calls := message.get("tool_calls"); !calls.empty() {
		return calls.refuse("is not supported: give each call as a part of type tool-call")
	}
	if !message.get("parts").empty() {
		return nil
	}
	invocations, err := message.get("toolInvocations").list(maxParts)
	c.parts += len(invocations)
	for _, invocation := range invocations {
		if err := c.readInvocation(role, invocation, invocation.get("toolName").Str); err != nil {
			return err
		}
	}
	return err
}

func (c *conversation) readPart(role chat.Role, part field) error {
	kind := part.get("type")
	tool, ofTool := strings.CutPrefix(kind.Str, "tool-")
	switch {
	case kind.is("tool-result") && !part.get("state").given():
		return c.readResult(role, part)
	case role == chat.RoleTool:
		return part.refuse("must be a part of type tool-result, in a message of the role tool")
	case part.Type == gjson.String:
		return c.readText(part)
	case kind.is("text"):
		return c.readText(part.get("text"))
	case kind.is("image", "file"):
		return c.readFile(role, part)
	case kind.is("tool-invocation"):
		invocation := part.get("toolInvocation")
		return c.readInvocation(role, invocation, invocation.get("toolName").Str)
	case kind.is("dynamic-tool"):
		return c.readInvocation(role, part, part.get("toolName").Str)
	case ofTool && part.get("state").given():
		return c.readInvocation(role, part, tool)
	case kind.is("tool-call"):
		return c.readCall(role, part, part.get("toolName").Str)
	case kind.is("step-start"):
		return c.nextStep()
	case kind.is("reasoning", "redacted-reasoning", "source", "source-url", "source-document", "error"),
		strings.HasPrefix(kind.Str, "data-"):
		// These are for display. Providers refuse reasoning that they have not signed.
		return nil
	case part.IsObject():
		return kind.refuse("must be text, image, file, tool-call, tool-result or a tool part of a UI message")
	}
	return part.refuse("must be a string or an object")
}

// nextStep starts a new message within a UI message, once its calls so far are answered.
func (c *conversation) nextStep() error {
	if len(c.results) == 0 || len(c.open) > 0 {
		return nil
	}
	return c.begin(chat.RoleAssistant)
}

func (c *conversation) readText(text field) error {
	if text.Type != gjson.String {
		return text.refuse("must be a string")
	}
	if strings.TrimSpace(text.Str) == "" {
		return nil
	}
	err := c.nextStep()
	c.current.Parts = append(c.current.Parts, chat.Part{Type: chat.PartText, Text: text.Str})
	return err
}

func (c *conversation) readFile(role chat.Role, part field) error {
	if role != chat.RoleUser && role != chat.RoleAssistant {
		return part.refuse("a message of the role %s cannot hold a file", role)
	}
	file, err := parseFile(part)
	c.current.Parts = append(c.current.Parts, file)
	return err
}
