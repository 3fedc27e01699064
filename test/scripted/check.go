package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// Check returns everything in a request that a strict provider would refuse, or nil.
func Check(request Request) error {
	var found faults
	found.checkEnds(request.Messages)
	found.checkPairs(request.Messages)
	for i, message := range request.Messages {
		found.checkMessage(i, message)
	}
	found.checkTools(request.Tools)
	return errors.Join(found...)
}

type faults []error

func (f *faults) addf(format string, args ...any) {
	*f = append(*f, fmt.Errorf(format, args...))
}

func (f *faults) checkEnds(messages []Message) {
	conversation := slices.DeleteFunc(slices.Clone(messages), Message.isInstruction)
	if len(conversation) == 0 {
		f.addf("messages: there is nothing to answer")
		return
	}
	if conversation[0].Role == RoleAssistant {
		f.addf("messages: the conversation starts with an assistant message")
	}
	if conversation[len(conversation)-1].Role == RoleAssistant {
		f.addf("messages: the conversation ends on an assistant message")
	}
}

// checkPairs requires that each call is answered once, before any message that is not a result.
func (f *faults) checkPairs(messages []Message) {
	var open []Call
	var caller int
	reportOpen := func() {
		for _, call := range open {
			f.addf("messages[%d]: call %q has no result right after it", caller, call.ID)
		}
	}
	for i, message := range messages {
		if message.Role != RoleTool {
			reportOpen()
			open, caller = slices.Clone(message.Calls), i
			continue
		}
		if at := slices.IndexFunc(open, func(call Call) bool { return call.ID == message.CallID }); at >= 0 {
			open = slices.Delete(open, at, at+1)
		} else {
			f.addf("messages[%d]: result %q answers no open call", i, message.CallID)
		}
	}
	reportOpen()
}

func (f *faults) checkMessage(i int, message Message) {
	if !message.isInstruction() && !slices.Contains([]string{RoleUser, RoleAssistant, RoleTool}, message.Role) {
		f.addf("messages[%d]: unknown role %q", i, message.Role)
	}
	if strings.TrimSpace(message.Text) == "" && len(message.Calls) == 0 {
		f.addf("messages[%d]: the %s message is empty", i, message.Role)
	}
	seen := map[string]bool{}
	for _, call := range message.Calls {
		if call.ID == "" {
			f.addf("messages[%d]: a call has no id", i)
		} else if seen[call.ID] {
			f.addf("messages[%d]: call id %q is used twice", i, call.ID)
		}
		seen[call.ID] = true
		if !toolName.MatchString(call.Name) {
			f.addf("messages[%d]: call %q has the illegal tool name %q", i, call.ID, call.Name)
		}
		var arguments map[string]json.RawMessage
		if json.Unmarshal([]byte(call.Arguments), &arguments) != nil || arguments == nil {
			f.addf("messages[%d]: the arguments of call %q are not a JSON object", i, call.ID)
		}
	}
}

func (f *faults) checkTools(tools []Tool) {
	seen := map[string]bool{}
	for i, tool := range tools {
		if !toolName.MatchString(tool.Name) {
			f.addf("tools[%d]: the name %q is illegal", i, tool.Name)
		}
		if seen[tool.Name] {
			f.addf("tools[%d]: the name %q is used twice", i, tool.Name)
		}
		seen[tool.Name] = true
		if tool.Properties() == nil {
			f.addf("tools[%d]: the parameters of %q are not of type object with properties", i, tool.Name)
		}
	}
}
