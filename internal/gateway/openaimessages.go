package gateway

import (
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
)

// parseCompletionMessages reads OpenAI's messages. Those of the system and the developer become instructions.
// A thread has its own history, so on one only the messages after the assistant's last are new.
func parseCompletionMessages(list field, onThread bool) (messages []chat.Message, instructions string, err error) {
	items, err := list.list(maxMessages)
	if err != nil {
		return nil, "", err
	}
	var system []string
	parts := 0
	for _, item := range items {
		message, err := parseCompletionMessage(item)
		if err != nil {
			return nil, "", err
		}
		parts += len(message.Parts)
		if parts > maxAllParts {
			return nil, "", list.refuse("must have at most %d parts in all", maxAllParts)
		}
		switch {
		case message.Role == chat.RoleAssistant && onThread:
			messages = nil
		case len(message.Parts) == 0:
		case message.Role == chat.RoleSystem:
			system = append(system, message.Text())
		default:
			messages = append(messages, message)
		}
	}
	if len(messages) == 0 || messages[len(messages)-1].Role != chat.RoleUser {
		return nil, "", list.refuse("must end with a message of the user")
	}
	instructions = strings.Join(system, "\n\n")
	if len(instructions) > maxOptionBytes {
		return nil, "", list.refuse("the system messages are over the limit of %d KiB", maxOptionBytes>>10)
	}
	return messages, strings.Clone(instructions), nil
}

func parseCompletionMessage(item field) (chat.Message, error) {
	var c conversation
	noClientTools := instead("the Agent has its own tools, and runs them itself")
	switch role := item.get("role"); {
	case role.is("user", "assistant", "system"):
		c.current.Role = chat.Role(role.Str)
	case role.is("developer"):
		c.current.Role = chat.RoleSystem
	case role.is("tool", "function"):
		return c.current, noClientTools(role)
	default:
		return c.current, role.refuse("must be user, assistant, system or developer")
	}
	err := item.read(readers{
		"role": ignore, "content": c.readCompletionContent, "refusal": c.readText,
		"tool_calls": noClientTools, "function_call": noClientTools,
		// Clients send back what they were given, with these added.
		"annotations": ignore, "parsed": ignore,
	})
	if err == nil && c.current.Role == chat.RoleUser && len(c.current.Parts) == 0 {
		err = item.get("content").refuse("must not be empty")
	}
	return c.current, err
}

func (c *conversation) readCompletionContent(content field) error {
	if !content.IsArray() {
		return c.readText(content)
	}
	parts, err := content.list(maxParts)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err := c.readCompletionPart(part); err != nil {
			return err
		}
	}
	return nil
}

func (c *conversation) readCompletionPart(part field) error {
	kind := part.get("type")
	if kind.is("text", "refusal") {
		return c.readText(part.get(kind.Str))
	}
	if !kind.is("image_url", "file") {
		return kind.refuse("is not supported: it must be text, image_url or file")
	}
	if c.current.Role != chat.RoleUser {
		return part.refuse("only a message of the user can hold a file")
	}
	body := part.get(kind.Str)
	if id := body.get("file_id"); !id.empty() {
		return id.refuse("is not supported: give the file in file_data")
	}
	file := chat.Part{Filename: body.get("filename").Str}
	file, err := completeFile(file, body.get("url", "file_data"), kind.is("image_url"))
	c.current.Parts = append(c.current.Parts, file)
	return err
}
