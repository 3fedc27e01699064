package a2aserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/reply"
	"github.com/offstage-dev/offstage/internal/service"
)

const maxParts = 1024

// accept starts a task with a message, or gives the message to the task that it names. A message that has been
// accepted before does neither again.
func (h *handler) accept(ctx context.Context, request *a2a.SendMessageRequest) (*task, error) {
	if err := checkRequest(request); err != nil {
		return nil, err
	}
	message := request.Message
	// Clients choose their ids without regard to each other.
	key := string(service.SeriesOf("a2a", h.client.Caller, h.agent, message.ID))
	if message.TaskID != "" {
		return h.answer(ctx, message, key)
	}
	prompt, err := promptOf(message.Parts)
	if err != nil {
		return nil, err
	}
	thread := message.ContextID
	if thread == "" {
		thread = key
	}
	run, err := h.client.Ask(ctx, h.ref(a2a.TaskID(key)), thread, prompt)
	if err != nil {
		return nil, explain(ctx, err)
	}
	return h.taskOf(a2a.TaskID(key), run), nil
}

func (h *handler) answer(ctx context.Context, message *a2a.Message, key string) (*task, error) {
	t, err := h.find(ctx, "", message.TaskID)
	if err != nil {
		return nil, err
	}
	if message.ContextID != "" && message.ContextID != t.info.ContextID {
		return nil, invalid("message.contextId", "is not that of task %q", message.TaskID)
	}
	request := &service.ResumeRequest{Run: service.RunRequest{RunRef: h.ref(message.TaskID)}, Key: key}
	if request.Answer.Data, err = answerOf(message.Parts); err != nil {
		return nil, err
	}
	if name, given := message.Metadata["task"]; given {
		if request.Task, _ = name.(string); request.Task == "" {
			return nil, invalid("message.metadata.task", "must be the name of a task that waits for input")
		}
	}
	if _, err := h.client.Resume(ctx, h.client.Caller, request); err != nil {
		return nil, explain(ctx, err)
	}
	return t, nil
}

func checkRequest(request *a2a.SendMessageRequest) error {
	message := request.Message
	switch {
	case message == nil:
		return invalid("message", "is required")
	case message.ID == "":
		return invalid("message.messageId", "is required")
	case message.Role != a2a.MessageRoleUser:
		return invalid("message.role", "must be %s", a2a.MessageRoleUser)
	case len(message.Parts) > maxParts:
		return invalid("message.parts", "must have at most %d items", maxParts)
	case slices.Contains(message.Parts, nil):
		return invalid("message.parts", "must not hold null")
	case len(message.ReferenceTasks) > 0:
		return notSupported("message.referenceTaskIds", "an agent sees the earlier tasks of the same contextId")
	}
	if err := reply.CheckID(message.ID); err != nil {
		return invalid("message.messageId", "%v", err)
	}
	if err := reply.CheckID(message.ContextID); err != nil {
		return invalid("message.contextId", "%v", err)
	}
	if config := request.Config; config != nil && config.PushConfig != nil {
		return noPush()
	} else if config != nil && !acceptsText(config.AcceptedOutputModes) {
		return a2a.NewError(a2a.ErrUnsupportedContentType, "configuration.acceptedOutputModes: must include "+plainText)
	}
	return checkTenant(request.Tenant)
}

func acceptsText(modes []string) bool {
	return len(modes) == 0 || slices.ContainsFunc(modes, func(mode string) bool {
		return mode == "*/*" || mode == "text" || strings.HasPrefix(mode, "text/")
	})
}

// promptOf returns the user's message that has some parts. Data is shown to the model as JSON.
func promptOf(parts a2a.ContentParts) (chat.Message, error) {
	prompt := chat.Message{Role: chat.RoleUser}
	for i, given := range parts {
		part := chat.Part{Type: chat.PartFile, MediaType: given.MediaType, Filename: given.Filename}
		switch content := given.Content.(type) {
		case a2a.Text:
			if strings.TrimSpace(string(content)) == "" {
				continue
			}
			part = chat.Part{Type: chat.PartText, Text: string(content)}
		case a2a.Data:
			part = chat.Part{Type: chat.PartText, Text: string(jsonvalue.Encode(content.Value))}
		case a2a.Raw:
			if part.Data = content; len(content) == 0 {
				return prompt, invalid(fmt.Sprintf("message.parts[%d].raw", i), "must not be empty")
			}
			if part.MediaType == "" {
				part.MediaType, _, _ = strings.Cut(http.DetectContentType(content), ";")
			}
		case a2a.URL:
			// The manager never fetches it; the provider does.
			part.URL = string(content)
			if address, err := url.Parse(part.URL); err != nil || address.Scheme != "http" && address.Scheme != "https" {
				return prompt, invalid(fmt.Sprintf("message.parts[%d].url", i), "must be an http or https URL")
			}
		}
		prompt.Parts = append(prompt.Parts, part)
	}
	if len(prompt.Parts) == 0 {
		return prompt, invalid("message.parts", "must not be empty")
	}
	return prompt, nil
}

// answerOf returns the data for a suspension: a data part as it is, or a text as people type an answer.
func answerOf(parts a2a.ContentParts) (data json.RawMessage, err error) {
	if len(parts) != 1 {
		return nil, invalid("message.parts", "an answer must have one part")
	}
	switch content := parts[0].Content.(type) {
	case a2a.Data:
		data, err = jsonvalue.Parse(jsonvalue.Encode(content.Value))
	case a2a.Text:
		data, err = jsonvalue.Answer(string(content))
	default:
		return nil, a2a.NewError(a2a.ErrUnsupportedContentType, "message.parts: an answer must be text or data")
	}
	if err != nil {
		return nil, invalid("message.parts", "%v", err)
	}
	return data, nil
}
