package aisdk

import (
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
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

	writer
	ids      callIDs
	hasParts bool
}

// Begin starts the message of which an entry is the first.
func (m *Message) Begin(first *wire.Message) []byte {
	m.data, m.ids, m.hasParts = m.data[:0], nil, false
	id, isAnswer := first.ID, first.Role == string(chat.RoleAssistant)
	if isAnswer && !strings.HasPrefix(id, "msg-") {
		id = ledger.AnswerID(ledger.RunOfMessage(id))
	}
	m.raw(`{"id":`).quote(id).text("role", first.Role).literal("parts", "[")
	if isAnswer {
		m.part("step-start").raw("}")
	}
	return m.data
}

// Add returns the parts of an entry.
func (m *Message) Add(entry *wire.Message) ([]byte, error) {
	m.data = m.data[:0]
	for i := range entry.Content.Parts {
		switch part := &entry.Content.Parts[i]; part.Type {
		case "text":
			m.part("text").text("text", part.Text).text("state", "done")
		case "reasoning":
			m.part("reasoning").text("text", part.Reasoning).text("state", "done")
		case "file":
			if m.part("file").text("mediaType", part.MimeType).text("url", part.Data); part.Filename != "" {
				m.text("filename", part.Filename)
			}
		case "tool-invocation":
			if err := m.tool(part); err != nil {
				return nil, err
			}
		default:
			continue
		}
		m.raw("}")
	}
	return m.data, nil
}

// End ends the message.
func (m *Message) End() []byte { return []byte("]}") }

func (m *Message) part(kind string) *writer {
	if m.hasParts {
		m.raw(",")
	}
	m.hasParts = true
	return m.raw(`{"type":`).quote(kind)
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
	m.part("tool-"+call.ToolName).text("toolCallId", m.ids.unique(call.ToolCallID)).value("input", call.Args).
		literal("providerExecuted", "true").metadata(task, status, question)
	switch {
	case question.asksApproval():
		m.text("state", "approval-requested").literal("approval", `{"id":`).
			quote(approvalID(task, question.Number)).raw("}")
	case call.State == "call", status == statusRunning, status == statusSuspended:
		m.text("state", "input-available")
	case call.State == "result":
		m.text("state", "output-available").value("output", call.Result)
	case status == statusCancelled:
		m.text("state", "output-error").text("errorText", cancelledText)
	case task != "" && strings.HasPrefix(call.ErrorText, ledger.DenialStart):
		m.text("state", "output-denied").literal("approval", `{"id":`).quote(approvalID(task, 1)).
			literal("approved", "false").text("reason", call.ErrorText).raw("}")
	default:
		m.text("state", "output-error").text("errorText", strings.TrimPrefix(call.ErrorText, "Error: "))
	}
	return nil
}
