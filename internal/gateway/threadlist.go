package gateway

import (
	"cmp"
	"errors"
	"strings"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

const (
	threadsPerPage     = 100
	threadPreviewBytes = 120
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
	// The database cannot match metadata, so with that filter all threads are read and the page is cut here.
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
			matching++
			if page.Size > 0 && (matching-1)/page.Size != page.Number {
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

// previewOf returns the start of a thread's first message, on one line.
func (g *Gateway) previewOf(x *exchange, thread *store.Thread) (string, error) {
	first, err := g.Store.FirstPrompt(x.Context(), thread.ID)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return strings.Join(strings.Fields(jsonvalue.Head(first.Text(), threadPreviewBytes)), " "), err
}
