package gateway

import (
	"cmp"
	"slices"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

const (
	threadsPerPage  = 100
	messagesPerPage = 40
)

func (g *Gateway) listThreads(x *exchange) error {
	owner, err := service.AuthorizeList(x.Context(), x.caller, service.Threads, x.namespace)
	if err != nil {
		return err
	}
	page, pageErr := x.page(threadsPerPage)
	by, direction, orderErr := x.order("createdAt", "updatedAt")
	metadata, metadataErr := x.object("metadata")
	previews, previewsErr := x.flag("previews", false)
	if err := cmp.Or(pageErr, orderErr, metadataErr, previewsErr); err != nil {
		return err
	}
	page.Descending = direction != ascending
	query := x.URL.Query()
	filter := store.ThreadFilter{
		Namespace: x.namespace, Among: x.among, Resource: x.resourceFilter(), Owner: owner, ByUpdate: by == "updatedAt",
		Agent: query.Get("onlyAgentId"), Text: query.Get("search"), FirstResource: query.Get("firstResourceId"),
	}
	if previews && x.caller.EndUser() == nil {
		// A preview is part of a message, which the right to list threads does not open.
		action := service.Action{Verb: "get", Resource: service.Threads, Namespace: x.namespace}
		if err := x.caller.Authorize(x.Context(), action); err != nil {
			return err
		}
	}
	asked := page
	if !metadata.empty() {
		asked.Size = 0
	}
	threads, err := g.Store.ListThreads(filter, asked)
	if err != nil {
		return err
	}
	list, wanted, matching := x.newListReply("threads"), metadata.value(), 0
	if err := threads.Each(x.Context(), func(thread *store.Thread) error {
		if !metadata.empty() {
			if jsonvalue.FirstDifference(wanted, thread.Metadata) != "" {
				return nil
			}
			if matching++; page.Size > 0 && (matching-1)/page.Size != page.Number {
				return nil
			}
		}
		shown := render.Thread(x.caller.EndUser().ShowThread(thread))
		if previews && thread.Title == "" {
			if shown.Preview, err = g.previewOf(x, thread); err != nil {
				return err
			}
		}
		return list.add(shown)
	}); err != nil {
		return err
	}
	if metadata.empty() {
		matching = threads.Total
	}
	return list.end(wire.ThreadList{Paging: paging(page, matching)})
}

// listMessages counts pages from the newest message and keeps each in the order of the conversation, unless asked for an order.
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
	if entries = pageOf(entries, page); unordered {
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
		return f.read(readers{"start": date(&start), "end": date(&end), "startExclusive": into(&startExclusive), "endExclusive": into(&endExclusive)})
	}})
	return func(entry store.Entry) bool {
		at := entry.CreatedAt
		return at.Before(start.Time) || startExclusive && at.Equal(start.Time) || !end.IsZero() && at.After(end.Time) || endExclusive && at.Equal(end.Time)
	}, err
}

func pageOf[T any](items []T, page store.Page) []T {
	if page.Size == 0 {
		return items
	}
	items = items[min(page.Number*page.Size, len(items)):]
	return items[:min(page.Size, len(items))]
}

func paging(page store.Page, total int) wire.Paging {
	return wire.Paging{Total: total, Page: page.Number, PerPage: wire.PageSize(page.Size), HasMore: page.Size > 0 && (page.Number+1)*page.Size < total}
}
