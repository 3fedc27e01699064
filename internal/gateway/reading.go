package gateway

import (
	"errors"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/markdown"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

const threadPreviewBytes = 120

// previewOf returns the start of a thread's first message, on one line.
func (g *Gateway) previewOf(x *exchange, thread *store.Thread) (string, error) {
	first, err := g.Store.FirstPrompt(x.Context(), thread.ID)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return strings.Join(strings.Fields(jsonvalue.Head(first.Text(), threadPreviewBytes)), " "), err
}

// replyParsedMessages answers with a page of messages as a chat needs them: with their Markdown, and their runs.
func (g *Gateway) replyParsedMessages(x *exchange, thread store.ThreadRef, entries []store.Entry, page wire.Paging) error {
	runIDs, err := g.Store.RunIDs(store.ConversationOf(thread.ID))
	if err != nil {
		return err
	}
	list := x.newListReply("messages")
	for i, entry := range entries {
		if err := render.Messages(x.Context(), g.Store.Reader, thread, entries[i:i+1], func(message wire.Message) error {
			message.RunID = x.caller.EndUser().OwnID(runIDs[entry.Run])
			for j, part := range message.Content.Parts {
				if message.Role == string(chat.RoleAssistant) && part.Type == "text" {
					message.Content.Parts[j].Markdown = markdown.Parse(part.Text)
				}
			}
			return list.add(message)
		}); err != nil {
			return err
		}
	}
	x.reading.Release()
	return list.end(wire.MessageList{Paging: page})
}
