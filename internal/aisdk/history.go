package aisdk

import (
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonwriter"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// Group returns the entries of each UI message. The turns of a run are one, in the place of the first.
func Group(entries []store.Entry) (groups [][]store.Entry) {
	places := map[string]int{}
	for _, entry := range entries {
		run := ledger.RunOfMessage(entry.Reply)
		place, begun := places[run]
		if !begun || run == "" {
			place, places[run] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], entry)
	}
	return groups
}

// Message writes one UI message, an entry at a time, as its stream would leave it. What its methods return is as
// for an Encoder.
type Message struct {
	// Question returns what a suspended task waits for, or nil if it no longer does.
	Question func(task string) (*Question, error)

	out      jsonwriter.Writer
	ids      callIDs
	hasParts bool
}

// Begin starts the message of which an entry is the first.
func (m *Message) Begin(first *wire.Message) []byte {
	m.out.Data, m.ids, m.hasParts = m.out.Data[:0], nil, false
	id, isAnswer := first.ID, first.Role == string(chat.RoleAssistant)
	if isAnswer && !strings.HasPrefix(id, "msg-") {
		id = ledger.AnswerID(ledger.RunOfMessage(id))
	}
	m.out.Raw(`{"id":`).Quote(id).Text("role", first.Role).Literal("parts", "[")
	if isAnswer {
		m.part("step-start").Raw("}")
	}
	return m.out.Data
}

// Add returns the parts of an entry.
func (m *Message) Add(entry *wire.Message) ([]byte, error) {
	m.out.Data = m.out.Data[:0]
	for i := range entry.Content.Parts {
		switch part := &entry.Content.Parts[i]; part.Type {
		case "text":
			m.part("text").Text("text", part.Text).Text("state", "done")
		case "reasoning":
			m.part("reasoning").Text("text", part.Reasoning).Text("state", "done")
		case "file":
			m.part("file").Text("mediaType", part.MimeType).Text("url", part.Data).OptionalText("filename", part.Filename)
		case "tool-invocation":
			if err := m.tool(part); err != nil {
				return nil, err
			}
		default:
			continue
		}
		m.out.Raw("}")
	}
	return m.out.Data, nil
}

// End ends the message.
func (m *Message) End() []byte { return []byte("]}") }

func (m *Message) part(kind string) *jsonwriter.Writer {
	if m.hasParts {
		m.out.Raw(",")
	}
	m.hasParts = true
	return m.out.Raw(`{"type":`).Quote(kind)
}

func (m *Message) tool(part *wire.MessagePart) (err error) {
	call := part.ToolInvocation
	var task, status string
	if metadata := part.ProviderMetadata; metadata != nil {
		task, status = metadata.Mastra.BackgroundTask.TaskID, metadata.Mastra.BackgroundTask.Status
	}
	var question *Question
	switch status {
	case statusSuspended:
		if question, err = m.Question(task); err != nil {
			return err
		}
	case "timed_out":
		status = statusFailed
	}
	m.part("tool-"+call.ToolName).Text("toolCallId", m.ids.unique(call.ToolCallID)).Value("input", call.Args).
		Literal("providerExecuted", "true")
	writeMetadata(&m.out, task, status, question)
	switch {
	case question.asksApproval():
		m.out.Text("state", "approval-requested").Literal("approval", `{"id":`).
			Quote(approvalID(task, question.Number)).Raw("}")
	case call.State == "call", status == statusRunning, status == statusSuspended:
		m.out.Text("state", "input-available")
	case call.State == "result":
		m.out.Text("state", "output-available").Value("output", call.Result)
	case status == statusCancelled:
		m.out.Text("state", "output-error").Text("errorText", cancelledText)
	case task != "" && strings.HasPrefix(call.ErrorText, ledger.DenialStart):
		m.out.Text("state", "output-denied").Literal("approval", `{"id":`).Quote(approvalID(task, 1)).
			Literal("approved", "false").Text("reason", call.ErrorText).Raw("}")
	default:
		m.out.Text("state", "output-error").Text("errorText", strings.TrimPrefix(call.ErrorText, "Error: "))
	}
	return nil
}
