package render

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/mastra"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// Thread returns a thread's record.
func Thread(thread *store.Thread) wire.Thread {
	record := wire.Thread{
		ID: thread.Name, Namespace: thread.Namespace, ResourceID: thread.Resource, AgentID: thread.Agent,
		Title: thread.Title, Metadata: thread.Metadata,
		CreatedAt: wire.Time{Time: thread.CreatedAt}, UpdatedAt: wire.Time{Time: thread.UpdatedAt},
	}
	if len(record.Metadata) == 0 {
		record.Metadata = json.RawMessage("{}")
	}
	return record
}

// messageCost is how many times its size a message takes: decoded, and encoded with its text twice.
const messageCost = 6

// Messages shows each entry of a thread as one message, within the claim of ctx. Large results are placeholders for
// payload.Expand.
func Messages(
	ctx context.Context, db *store.Reader, thread store.ThreadRef, entries []store.Entry, visit func(wire.Message) error,
) error {
	reader := transcript{db: db, thread: thread.ID}
	for _, entry := range entries {
		stored, err := readEntry(ctx, db, thread.ID, entry)
		if err != nil {
			return err
		} else if len(stored) == 0 {
			// The thread was deleted in the meantime.
			continue
		}
		message := wire.Message{
			ID: MessageID(&stored[0]), Role: string(stored[0].Role),
			ThreadID: thread.Name, ResourceID: thread.Resource, CreatedAt: wire.Time{Time: entry.CreatedAt},
		}
		if message.Content, err = reader.content(stored); err != nil {
			return err
		}
		if task := stored[0].Outcome; task != "" {
			message.Role, message.Content.Metadata.TaskID = wire.RoleSignal, task
		}
		if err := visit(message); err != nil {
			return err
		}
	}
	return nil
}

// Unstored shows a user's message that has yet to join its thread.
func Unstored(message chat.Message) wire.Message {
	shown := wire.Message{ID: message.ID, Role: string(message.Role)}
	for _, part := range message.Parts {
		shown.Content.Parts = appendPart(shown.Content.Parts, part, false)
	}
	return shown
}

// MessageID returns the id of the entry that begins with a message.
func MessageID(first *store.Message) string {
	if first.ID != "" {
		return first.ID
	}
	return "msg-" + strconv.FormatInt(first.Position, 10)
}

func readEntry(ctx context.Context, db *store.Reader, thread string, entry store.Entry) ([]store.Message, error) {
	claim := memory.ClaimOf(ctx)
	claim.Release()
	if entry.Bytes > memory.FreeBytes {
		if err := claim.Resize(ctx, messageCost*entry.Bytes); err != nil {
			return nil, err
		}
	}
	stored, err := db.EntryMessages(thread, entry)
	if err != nil {
		return nil, err
	}
	size := 0
	for i := range stored {
		size += stored[i].FilledSize(true)
	}
	if size > max(entry.Bytes, memory.FreeBytes) {
		if err := claim.Resize(ctx, messageCost*size); err != nil {
			return nil, err
		}
	}
	return stored, db.Fill(stored, true)
}

// transcript holds the tasks of one run at a time.
type transcript struct {
	db     *store.Reader
	thread string
	// tasks holds background tasks by run, and then by the model's id for the call.
	tasks map[string]map[string][]*store.Call
}

func (t *transcript) content(stored []store.Message) (wire.MessageContent, error) {
	content := wire.MessageContent{Format: 2, Parts: []wire.MessagePart{}}
	var texts []string
	for i, message := range stored {
		if message.Role == chat.RoleTool {
			continue
		}
		if i > 0 {
			content.Parts = append(content.Parts, wire.MessagePart{Type: "step-start"})
		}
		if text := message.Text(); text != "" {
			texts = append(texts, text)
		}
		// The results of a message's calls are the next message, in the same order.
		var results []chat.Part
		if i+1 < len(stored) {
			results = stored[i+1].Parts
		}
		for _, part := range message.Parts {
			if part.Type != chat.PartToolCall {
				content.Parts = appendPart(content.Parts, part, message.Screened)
				continue
			}
			shown := invocation(part)
			if len(results) > 0 {
				if err := t.answer(&shown, message.Run, results[0]); err != nil {
					return content, err
				}
				results = results[1:]
			}
			content.Parts = append(content.Parts, shown)
		}
	}
	content.Content = strings.Join(texts, "\n\n")
	return content, nil
}

// appendPart leaves out the reasoning of a screened message, which no output processor has seen.
func appendPart(parts []wire.MessagePart, part chat.Part, screened bool) []wire.MessagePart {
	text := wire.MessagePart{Type: "text", Text: part.Text}
	switch {
	case part.Type == chat.PartFile:
		file := wire.MessagePart{Type: "file", MimeType: part.MediaType, Filename: part.Filename, Data: part.URL}
		if file.Data == "" {
			file.Data = "data:" + part.MediaType + ";base64," + base64.StdEncoding.EncodeToString(part.Data)
		}
		return append(parts, file)
	case part.Text == "":
	case part.Type == chat.PartText:
		return append(parts, text)
	case part.Type == chat.PartReasoning && !screened:
		return append(parts, wire.MessagePart{Type: "reasoning", Reasoning: part.Text, Details: []wire.MessagePart{text}})
	}
	return parts
}

func invocation(call chat.Part) wire.MessagePart {
	return wire.MessagePart{Type: "tool-invocation", ToolInvocation: &wire.ToolInvocation{
		State: "call", ToolCallID: call.CallID, ToolName: call.Tool, Args: call.Args,
	}}
}

// answer shows a call's result. Front ends look there for a task's outcome, so that takes the place of the
// acknowledgement.
func (t *transcript) answer(part *wire.MessagePart, run string, result chat.Part) error {
	shown := part.ToolInvocation
	if result.IsError {
		shown.State, shown.ErrorText = "output-error", jsonvalue.Text(result.Result)
		return nil
	}
	shown.State, shown.Result = "result", result.Result
	task, err := t.acknowledged(run, result)
	if task == nil {
		return err
	}
	part.ProviderMetadata = mastra.TaskMetadata(task.Name, task.Status())
	if task.Phase == v1alpha1.PhaseCompleted {
		shown.Result = task.Result.Embed()
	} else if !task.Open() {
		shown.State, shown.Result, shown.ErrorText = "output-error", nil, task.Message
	}
	return err
}

// acknowledged returns the background task that a tool result acknowledges, if any.
func (t *transcript) acknowledged(run string, result chat.Part) (*store.Call, error) {
	if t.tasks[run] == nil {
		calls, err := t.db.CallsOf(run)
		if err != nil {
			return nil, err
		}
		t.tasks = map[string]map[string][]*store.Call{run: {}}
		for _, call := range calls {
			if call.Mode == store.ModeBackground {
				t.tasks[run][call.ToolCallID] = append(t.tasks[run][call.ToolCallID], call)
			}
		}
	}
	// Some providers use the same ids in every step, but an acknowledgement also names its task.
	tasks := t.tasks[run][result.CallID]
	isNamed := func(task *store.Call) bool { return strings.Contains(string(result.Result), task.Name) }
	if i := slices.IndexFunc(tasks, isNamed); i >= 0 {
		return tasks[i], nil
	}
	// A regenerated answer acknowledges the tasks of the one that it replaced.
	name := ledger.AcknowledgedTask(result.Result)
	if name == "" {
		return nil, nil
	}
	task, err := t.db.TaskOfThread(t.thread, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return task, err
}
