package gateway

import (
	"cmp"
	"net/http"

	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/service"
)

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
