package gateway

import (
	"cmp"
	"slices"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/markdown"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

const messagesPerPage = 40

// listMessages counts pages from the newest message and keeps each in the order of the conversation, unless asked for
// an order.
func (g *Gateway) listMessages(x *exchange) error {
	thread, err := g.Service.Thread(x.Context(), x.caller, x.threadRef())
	if err != nil {
		return err
	}
	page, pageErr := x.page(messagesPerPage)
	by, direction, orderErr := x.order("createdAt")
	excluded, filterErr := x.messageFilter()
	parsed, markdownErr := x.flag("markdown", false)
	if err := cmp.Or(pageErr, orderErr, filterErr, markdownErr); err != nil {
		return err
	}
	entries, err := g.Store.ThreadEntries(thread.ID)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, excluded)
	total := len(entries)
	unordered := by == "" && direction == ""
	if unordered || direction == descending {
		slices.Reverse(entries)
	}
	entries = pageOf(entries, page)
	if unordered {
		slices.Reverse(entries)
	}
	if parsed {
		return g.replyParsedMessages(x, thread.ThreadRef, entries, paging(page, total))
	}
	return g.replyMessages(x, thread.ThreadRef, entries, func() (any, error) {
		return wire.MessageList{Paging: paging(page, total)}, nil
	})
}

// replyMessages answers with the messages of some entries, and then the other fields of an object.
func (g *Gateway) replyMessages(
	x *exchange, thread store.ThreadRef, entries []store.Entry, object func() (any, error),
) error {
	list := x.newListReply("messages")
	add := func(message wire.Message) error { return list.add(message) }
	if err := render.Messages(x.Context(), g.Store.Reader, thread, entries, add); err != nil {
		return err
	}
	x.reading.Release()
	rest, err := object()
	if err != nil {
		return err
	}
	return list.end(rest)
}

// replyParsedMessages answers with a page of messages as a chat needs them: with their Markdown, and their runs.
func (g *Gateway) replyParsedMessages(
	x *exchange, thread store.ThreadRef, entries []store.Entry, page wire.Paging,
) error {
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

// messageFilter reads the query's filter, and returns a test for the entries that it leaves out.
func (x *exchange) messageFilter() (excluded func(store.Entry) bool, err error) {
	if x.URL.Query().Has("include") {
		return nil, badRequest("include", "is not supported")
	}
	filter, err := x.object("filter")
	if err != nil {
		return nil, err
	}
	var start, end wire.Time
	var startExclusive, endExclusive bool
	date := func(target *wire.Time) func(field) error {
		return func(f field) (err error) {
			target.Time, err = parseDate(f.path, f.String())
			return err
		}
	}
	err = filter.read(readers{"dateRange": func(f field) error {
		return f.read(readers{
			"start":          date(&start),
			"end":            date(&end),
			"startExclusive": into(&startExclusive),
			"endExclusive":   into(&endExclusive),
		})
	}})
	return func(entry store.Entry) bool {
		at := entry.CreatedAt
		tooEarly := at.Before(start.Time) || startExclusive && at.Equal(start.Time)
		tooLate := !end.IsZero() && at.After(end.Time) || endExclusive && at.Equal(end.Time)
		return tooEarly || tooLate
	}, err
}
