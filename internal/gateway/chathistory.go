package gateway

import (
	"github.com/offstage-dev/offstage/internal/aisdk"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// chatHistory answers with a list of UI messages.
type chatHistory struct {
	*listReply
	message aisdk.Message
	// sent holds the ids of the user's messages, since a run may store one while the thread is read.
	sent map[string]bool
}

// listChatMessages gives a chat as useChat takes it. One that has yet to begin has no messages.
func (g *Gateway) listChatMessages(x *exchange) error {
	thread, runs, err := g.Service.ChatThread(x.Context(), x.caller, x.chatRef())
	if err != nil {
		return err
	}
	history := &chatHistory{listReply: x.newListReply("messages"), sent: map[string]bool{}}
	if thread != nil {
		history.message.Question = func(task string) (*aisdk.Question, error) {
			question, err := g.Service.QuestionOf(x.Context(), x.caller, thread.ID, task)
			return (*aisdk.Question)(question), err
		}
		if err := history.addThread(g.Store.Reader, thread.ThreadRef, runs); err != nil {
			return err
		}
	}
	if err := history.write([]byte("]}\n")); err != nil {
		return err
	}
	return history.flush()
}

func (h *chatHistory) addThread(db *store.Reader, thread store.ThreadRef, runs []*store.Run) error {
	entries, err := db.ThreadEntries(thread.ID)
	if err != nil {
		return err
	}
	for _, group := range aisdk.Group(entries) {
		if err := h.addMessage(func(visit func(wire.Message) error) error {
			return render.Messages(h.exchange.Context(), db, thread, group, visit)
		}); err != nil {
			return err
		}
	}
	// A user's message joins the thread only with the first step of its answer.
	for _, run := range runs {
		if !run.Open() || run.Discarded {
			continue
		}
		if err := h.exchange.reading.Fit(h.exchange.Context(), run.Input.Size()); err != nil {
			return err
		}
		waiting, err := ledger.Input(db.Load, run)
		if err != nil {
			return err
		}
		for _, message := range waiting {
			if message.ID == "" || h.sent[message.ID] {
				continue
			}
			if err := h.addMessage(func(visit func(wire.Message) error) error {
				return visit(render.Unstored(message))
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// addMessage makes one message of the entries that each visits. An outcome is none: its call shows it.
func (h *chatHistory) addMessage(each func(func(wire.Message) error) error) error {
	begun := false
	err := each(func(entry wire.Message) error {
		if entry.Role == wire.RoleSignal {
			return nil
		}
		if !begun {
			h.beginItem()
			begun, h.sent[entry.ID] = true, true
			h.pending = append(h.pending, h.message.Begin(&entry)...)
		}
		parts, err := h.message.Add(&entry)
		if err != nil {
			return err
		}
		return payload.Expand(parts, h.exchange.values, h.write)
	})
	if err != nil || !begun {
		return err
	}
	return h.write(h.message.End())
}
