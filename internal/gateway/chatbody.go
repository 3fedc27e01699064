package gateway

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/aisdk"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/service"
)

const (
	// maxNewMessages bounds the user's messages at the end of a history, and maxAnswers the answers in all of it.
	maxNewMessages = 100
	maxAnswers     = 100
)

// chatBody is what the AI SDK's DefaultChatTransport sends, with any options of a run that the app has added.
type chatBody struct {
	runRequest
	regenerates bool
	// messageID names the message that is regenerated, edited or continued.
	messageID string
}

func (b *chatBody) readers() readers {
	known := b.runRequest.readers()
	known["id"], known["resourceId"] = idInto(&b.thread.Name), idInto(&b.thread.Resource)
	known["messageId"] = idInto(&b.messageID)
	known["trigger"] = func(f field) error {
		b.regenerates = f.is("regenerate-message")
		if !b.regenerates && !f.is("submit-message") {
			return f.refuse("must be submit-message or regenerate-message")
		}
		return nil
	}
	known["message"] = instead("send a list as messages, which may hold only the last one")
	known["memory"], known["threadId"] = instead("the chat's id is its thread"), instead("the chat's id is its thread")
	known["runId"] = instead("a request is safe to repeat by the ids of its messages")
	known["untilIdle"], known["maxIdleMs"] = instead("a chat lasts until idle"), instead("a chat lasts until idle")
	known["structuredOutput"] = instead("use the generate route")
	known["tools"] = instead("list the tools in the Agent")
	known["clientTools"] = instead("make a Tool that suspends, and answer it with addToolOutput")
	return known
}

// news returns what a history asks for. The rest of it is only the client's copy of the thread, and is not trusted.
func (b *chatBody) news(run *service.RunRequest) (*service.ChatRequest, error) {
	if b.thread.Name == "" {
		return nil, badRequest("id", "is required: it names the chat")
	}
	messages, err := b.messages.list(maxMessages)
	if err != nil {
		return nil, err
	} else if len(messages) == 0 {
		return nil, badRequest("messages", "must have at least one")
	}
	request := &service.ChatRequest{Run: *run}
	target, firstNew := messages[len(messages)-1], 0
	for i, message := range messages {
		switch role := message.get("role"); {
		case role.is("user"):
		case role.is("assistant"):
			firstNew = i + 1
			if request.Answers, err = appendAnswers(request.Answers, message); err != nil {
				return nil, err
			}
		case role.is("system"):
			return nil, role.refuse("system is not supported: the Agent has the instructions")
		default:
			return nil, role.refuse("must be user or assistant")
		}
		if b.messageID != "" && !b.regenerates && message.get("id").Str == b.messageID {
			target = message
		}
	}
	if len(request.Answers) > maxAnswers {
		return nil, b.messages.refuse("must hold at most %d answers", maxAnswers)
	}

	if target.get("role").is("assistant") {
		if b.regenerates {
			return nil, b.messages.refuse("must end with the user's message, whose answer is to be regenerated")
		}
		request.Continues, err = messageID(target)
		return request, err
	}
	if target.path != messages[len(messages)-1].path {
		return nil, badRequest("messageId", "names a user's message, which must then be the last")
	}
	// An edited message comes with its own id.
	edited := b.messageID != "" && b.messageID == target.get("id").Str
	request.Run.Chat.Regenerates = b.regenerates || edited
	return request, b.takeMessages(&request.Run, messages[firstNew:])
}

func messageID(message field) (id string, err error) {
	if message.get("id").Str == "" {
		return "", message.get("id").refuse("must be a string that is not empty")
	}
	err = idInto(&id)(message.get("id"))
	return id, err
}

// takeMessages gives a run the user's messages that nothing has answered.
func (b *chatBody) takeMessages(run *service.RunRequest, messages []field) error {
	if len(messages) > maxNewMessages {
		return b.messages.refuse("must end with at most %d messages of the user", maxNewMessages)
	}
	for _, message := range messages {
		id, err := messageID(message)
		if err != nil {
			return err
		} else if slices.Contains(run.Chat.MessageIDs, id) {
			return message.get("id").refuse("is that of an earlier message")
		}
		run.Chat.MessageIDs = append(run.Chat.MessageIDs, id)
	}
	ids := run.Chat.MessageIDs
	run.Messages = func() (parsed []chat.Message, err error) {
		for i, message := range messages {
			said, err := parseUserMessage(message)
			if err != nil {
				return nil, err
			}
			said.ID = ids[i]
			parsed = append(parsed, said)
		}
		return parsed, nil
	}
	return nil
}

func parseUserMessage(message field) (chat.Message, error) {
	parts, err := message.get("parts").list(maxParts)
	if err != nil {
		return chat.Message{}, err
	}
	c := conversation{current: chat.Message{Role: chat.RoleUser}}
	for _, part := range parts {
		switch kind := part.get("type"); {
		case kind.is("text"):
			err = c.readText(part.get("text"))
		case kind.is("file"):
			err = c.readFile(chat.RoleUser, part)
		default:
			err = kind.refuse("%.100q is not supported in a user's message: use text or file", kind.Str)
		}
		if err != nil {
			return chat.Message{}, err
		}
	}
	if len(c.current.Parts) == 0 {
		return chat.Message{}, message.get("parts").refuse("must not be empty")
	}
	return c.current, nil
}

// appendAnswers adds what addToolApprovalResponse and addToolOutput have put into a message.
func appendAnswers(answers []service.ChatAnswer, message field) ([]service.ChatAnswer, error) {
	// Most messages of a long history have none.
	if !strings.Contains(message.Raw, `"approval-responded"`) && !strings.Contains(message.Raw, `"suspension"`) {
		return answers, nil
	}
	parts, err := message.get("parts").list(maxAllParts)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		answer := service.ChatAnswer{Message: message.get("id").Str}
		state, metadata := part.get("state"), part.get("toolMetadata")
		switch isAsked := metadata.get("suspension").given(); {
		case state.is("approval-responded"):
			err = readApproval(&answer, part.get("approval"))
		case isAsked && state.is("output-available"):
			answer.Task, answer.Data = metadata.get("taskId").Str, part.get("output").value()
			err = countInto(&answer.Suspension, 1)(metadata.get("suspension"))
		case isAsked && state.is("output-error"):
			err = state.refuse("output-error is not supported as an answer: give an output, or cancel the task")
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

func readApproval(answer *service.ChatAnswer, approval field) error {
	var known bool
	id, approved, reason := approval.get("id"), approval.get("approved"), approval.get("reason")
	answer.Task, answer.Suspension, known = aisdk.ParseApprovalID(id.Str)
	switch {
	case !known:
		return id.refuse("must be the id of a request for approval from this chat's stream")
	case !approved.IsBool():
		return approved.refuse("must be true or false")
	case reason.given() && reason.Type != gjson.String:
		return reason.refuse("must be a string")
	}
	answer.Decide(approved.Bool(), reason.Str)
	return nil
}
