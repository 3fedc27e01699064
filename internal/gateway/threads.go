package gateway

import (
	"cmp"
	"net/http"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/service"
)

// maxIDLength is the bound that the API puts on the ids of runs, threads and resources.
const maxIDLength = 512

func threadReaders(t *service.ThreadRequest) readers {
	return readers{
		"resourceId": idInto(&t.Resource),
		"metadata":   objectInto(&t.Metadata),
		"title":      func(f field) error { return cmp.Or(f.checkSize(), into(&t.Title)(f)) },
	}
}

// newThreadReaders also takes what Mastra's client repeats from the query.
func newThreadReaders(t *service.ThreadRequest) readers {
	known := threadReaders(t)
	known["threadId"], known["agentId"], known["requestContext"] = idInto(&t.Name), ignore, ignore
	return known
}

func idInto(target *string) func(field) error {
	return func(f field) error {
		if utf8.RuneCountInString(f.Str) > maxIDLength {
			return f.refuse("must have at most %d characters", maxIDLength)
		}
		if err := into(target)(f); err != nil {
			return err
		}
		return f.checkID(*target)
	}
}

// threadRef names the thread in the path, which must belong to the query's resourceId.
func (x *exchange) threadRef() service.ThreadRef {
	return service.ThreadRef{
		Namespace: x.namespace, Name: x.PathValue("thread"), Resource: x.resourceFilter(),
	}
}

func (g *Gateway) createThread(x *exchange) error {
	agent := x.URL.Query().Get("agentId")
	thread, err := g.Service.CreateThread(x.Context(), x.caller, x.namespace, agent, deferredBody(x, newThreadReaders))
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, render.Thread(thread))
}

func (g *Gateway) getThread(x *exchange) error {
	thread, err := g.Service.Thread(x.Context(), x.caller, x.threadRef())
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, render.Thread(thread))
}

func (g *Gateway) updateThread(x *exchange) error {
	thread, err := g.Service.UpdateThread(x.Context(), x.caller, x.threadRef(), deferredBody(x, threadReaders))
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, render.Thread(thread))
}
