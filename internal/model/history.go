package model

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/toolname"
)

// What stands in for a message that a provider demands and the thread lacks.
const (
	fillerOpening  = "(The conversation begins.)"
	fillerContinue = "Continue."
	fillerReceived = "(Tool results received.)"
	fillerNoResult = `"This call has no result."`
	fillerEmpty    = `"(empty)"`
)

// historyRules are what a provider demands of a conversation, beyond what all do.
type historyRules struct {
	// callID matches the ids that it accepts. Nil accepts all.
	callID *regexp.Regexp
	// alternate wants nobody to speak twice in a row.
	alternate bool
	// joinResults wants what the user says after tool results in the same message.
	joinResults bool
	// answerResults wants the assistant to speak between tool results and the user.
	answerResults bool
	// imagesInResults takes a tool's images within its result. Otherwise they follow in a user message.
	imagesInResults bool
}

// adapt returns the request with a history that the model's provider accepts.
// The assistant speaks neither first nor last. There are no system messages,
// nothing blank, no reasoning from another model, and after each message with
// calls exactly one with their results.
func (r historyRules) adapt(request Request, model string) Request {
	var system []string
	if !isBlank(request.System) {
		system = append(system, request.System)
	}
	history := make([]chat.Message, 0, len(request.Messages)+1)
	usedIDs := map[string]bool{}
	for i, message := range request.Messages {
		switch message.Role {
		case chat.RoleSystem:
			if text := message.Text(); !isBlank(text) {
				system = append(system, text)
			}
		case chat.RoleUser:
			history = r.add(history, chat.Message{Role: chat.RoleUser, Parts: userParts(message)})
		case chat.RoleAssistant:
			parts := assistantParts(message, model)
			results := r.pair(parts, resultsAtStart(request.Messages[i+1:]), usedIDs)
			history = r.add(history, chat.Message{Role: chat.RoleAssistant, Parts: parts})
			var images chat.Message
			if !r.imagesInResults {
				images = takeImages(results)
			}
			history = r.add(r.add(history, chat.Message{Role: chat.RoleTool, Parts: results}), images)
		case chat.RoleTool:
			// Its results were added with their calls.
		}
	}
	if len(history) == 0 || history[len(history)-1].Role == chat.RoleAssistant {
		history = append(history, chat.Say(chat.RoleUser, fillerContinue))
	}
	request.System, request.Messages = strings.Join(system, "\n\n"), history
	return request
}

func (r historyRules) add(history []chat.Message, message chat.Message) []chat.Message {
	if len(message.Parts) == 0 {
		return history
	}
	if len(history) == 0 {
		if message.Role != chat.RoleUser {
			history = append(history, chat.Say(chat.RoleUser, fillerOpening))
		}
		return append(history, message)
	}
	switch last := &history[len(history)-1]; {
	case r.alternate && last.Role == message.Role,
		r.joinResults && last.Role == chat.RoleTool && message.Role == chat.RoleUser:
		last.Parts = append(last.Parts, message.Parts...)
		return history
	case r.answerResults && last.Role == chat.RoleTool && message.Role == chat.RoleUser:
		history = append(history, chat.Say(chat.RoleAssistant, fillerReceived))
	}
	return append(history, message)
}

func userParts(message chat.Message) []chat.Part {
	var parts []chat.Part
	for _, part := range message.Parts {
		switch {
		case part.Type == chat.PartFile:
			parts = append(parts, plainFile(part))
		case part.Type == chat.PartText && !isBlank(part.Text):
			part = keepImages(part, isPortable)
			parts = append(append(parts, part), imageFiles(part)...)
		}
	}
	return parts
}

func assistantParts(message chat.Message, model string) []chat.Part {
	var parts []chat.Part
	answers := false
	for _, part := range message.Parts {
		switch {
		case part.Type == chat.PartToolCall, part.Type == chat.PartText && !isBlank(part.Text):
			answers = true
			parts = append(parts, part)
		case providerFieldsOf(model, part).Model != "":
			parts = append(parts, part)
		}
	}
	// Providers refuse reasoning that nothing follows.
	if !answers {
		return nil
	}
	return parts
}

func resultsAtStart(messages []chat.Message) []chat.Part {
	var results []chat.Part
	for _, message := range messages {
		if message.Role != chat.RoleTool && message.Role != chat.RoleSystem {
			break
		}
		results = append(results, message.Parts...)
	}
	return results
}

// pair makes the calls among parts legal, in place, and returns a result for each.
func (r historyRules) pair(parts, results []chat.Part, usedIDs map[string]bool) []chat.Part {
	var paired []chat.Part
	for i := range parts {
		call := &parts[i]
		if call.Type != chat.PartToolCall {
			continue
		}
		result := chat.Part{Type: chat.PartToolResult, Result: json.RawMessage(fillerNoResult), IsError: true}
		if at := slices.IndexFunc(results, func(p chat.Part) bool {
			return p.Type == chat.PartToolResult && p.CallID == call.CallID
		}); at >= 0 {
			result, results[at] = results[at], chat.Part{}
		}
		result = keepImages(result, isPortable)
		if isEmpty(result.Result) {
			result.Result = json.RawMessage(fillerEmpty)
		}
		if len(call.Args) == 0 {
			call.Args = json.RawMessage("{}")
		}
		// Some APIs carry these within a string, which the provider parses in turn.
		call.Args, result.Result = jsonvalue.ToValidUnicode(call.Args), jsonvalue.ToValidUnicode(result.Result)
		// A model can make up a name that its own provider then refuses.
		call.Tool = toolname.Legal(call.Tool)
		call.CallID = r.legalID(call.CallID, usedIDs)
		result.CallID, result.Tool = call.CallID, call.Tool
		paired = append(paired, result)
	}
	return paired
}

// legalID replaces an id in the same way on every step, which keeps prompt caches warm.
// Nine letters and digits suit every provider.
func (r historyRules) legalID(id string, used map[string]bool) string {
	isLegal := id != "" && (r.callID == nil || r.callID.MatchString(id))
	if !isLegal || used[id] {
		sum := sha256.Sum256(fmt.Append(nil, len(used), id))
		for used[shortID(sum)] {
			sum = sha256.Sum256(sum[:])
		}
		id = shortID(sum)
	}
	used[id] = true
	return id
}

func shortID(sum [sha256.Size]byte) string { return hex.EncodeToString(sum[:])[:9] }

// lastReply returns the position of the latest message that the model wrote, or 0.
func lastReply(history []chat.Message) int {
	for i, message := range slices.Backward(history) {
		if message.Role == chat.RoleAssistant && message.Text() != fillerReceived {
			return i
		}
	}
	return 0
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

var blankString = regexp.MustCompile(`^"( |\\[nrt])*"$`)

func isEmpty(result json.RawMessage) bool { return len(result) == 0 || blankString.Match(result) }

func hasPart(message chat.Message, kind chat.PartType) bool {
	return slices.ContainsFunc(message.Parts, func(part chat.Part) bool { return part.Type == kind })
}

// speaker is a message's role in a protocol that has the user bring tool results.
func speaker(message chat.Message) chat.Role {
	if message.Role == chat.RoleTool {
		return chat.RoleUser
	}
	return message.Role
}

// resultText returns a result as a JSON string. One that is a string already is not copied.
func resultText(result chat.Part) json.RawMessage {
	if result.Result[0] == '"' {
		return result.Result
	}
	return jsonvalue.Encode(string(result.Result))
}
