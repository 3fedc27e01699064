package gateway

import (
	"cmp"
	"encoding/json"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

func (c *conversation) readCall(role chat.Role, part field, tool string) error {
	id, args := part.get("toolCallId"), part.get("args", "input")
	_, repeated := c.open[id.Str]
	switch {
	case role != chat.RoleAssistant:
		return part.refuse("only the assistant can call a tool")
	case id.Str == "":
		return id.refuse("must be a string that is not empty")
	case repeated:
		return id.refuse("%q is the id of an earlier call that has no result yet", id.Str)
	case tool == "":
		return part.get("toolName").refuse("must be a string that is not empty")
	case args.given() && !args.IsObject():
		return args.refuse("must be an object")
	}
	call := chat.Part{Type: chat.PartToolCall, CallID: id.Str, Tool: tool, Args: json.RawMessage("{}")}
	if args.given() {
		call.Args = json.RawMessage(args.Raw)
	}
	c.open[id.Str] = openCall{place: len(c.results), part: part}
	c.current.Parts = append(c.current.Parts, call)
	c.results = append(c.results, chat.Part{Type: chat.PartToolResult, CallID: id.Str, Tool: tool})
	return nil
}

func (c *conversation) answer(id field, result json.RawMessage, isError bool) error {
	call, open := c.open[id.Str]
	if !open {
		return id.refuse("must be that of an unanswered call in the assistant's message before it")
	}
	delete(c.open, id.Str)
	c.results[call.place].Result, c.results[call.place].IsError = result, isError
	return nil
}

// readResult reads the tool-result part of a model message.
func (c *conversation) readResult(role chat.Role, part field) error {
	if role != chat.RoleTool && role != chat.RoleAssistant {
		return part.refuse("a tool-result belongs in a message of the role tool")
	}
	result, isError := part.get("result", "output"), part.get("isError").Bool()
	if kind := result.get("type"); !part.get("result").Exists() {
		switch {
		case kind.is("text", "json", "content", "error-text", "error-json"):
			result, isError = result.get("value"), isError || kind.is("error-text", "error-json")
		case kind.is("execution-denied"):
			isError = true
		}
	}
	return c.answer(part.get("toolCallId"), result.value(), isError)
}

// readInvocation reads the tool part of a UI message, which holds a call and what came of it.
func (c *conversation) readInvocation(role chat.Role, part field, tool string) error {
	state := part.get("state")
	result, isError := part.get("result", "output").value(), part.get("isError").Bool()
	switch {
	case state.is("result", "output-available"):
	case state.is("output-error", "output-denied"):
		result, isError = jsonvalue.Encode("Error: "+cmp.Or(part.get("errorText").Str, "the call was denied or failed")), true
	case state.is("partial-call", "call", "input-streaming", "input-available",
		"approval-requested", "approval-responded"):
		// A front end keeps such a call when a turn is aborted.
		result, isError = jsonvalue.Encode("Error: the call did not finish, and its effect is unknown."), true
	default:
		return state.refuse("must be the state of a tool part, such as result or output-available")
	}
	if err := c.readCall(role, part, tool); err != nil {
		return err
	}
	return c.answer(part.get("toolCallId"), result, isError)
}
