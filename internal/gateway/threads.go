package gateway

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/view"
)

// maxIDLength is the bound that the API puts on the ids of runs, threads and resources.
const maxIDLength = 512

// threadRequest is a thread as a caller describes it.
type threadRequest struct {
	id, resource string
	title        *string
	metadata     json.RawMessage
}

func (t *threadRequest) readers() readers {
	return readers{
		"resourceId": idInto(&t.resource),
		"metadata":   objectInto(&t.metadata),
		"title":      func(f field) error { return cmp.Or(f.checkSize(), into(&t.title)(f)) },
	}
}

// creationReaders also takes what Mastra's client repeats from the query.
func (t *threadRequest) creationReaders() readers {
	known := t.readers()
	known["threadId"], known["agentId"], known["requestContext"] = idInto(&t.id), ignore, ignore
	return known
}

func idInto(target *string) func(field) error {
	return func(f field) error {
		if utf8.RuneCountInString(f.Str) > maxIDLength {
			return f.refuse("must have at most %d characters", maxIDLength)
		}
		return into(target)(f)
	}
}

func (t *threadRequest) apply(tx *store.Tx, thread *store.Thread) error {
	if err := ledger.ThreadConflict(thread, t.resource); err != nil {
		return conflict("%v", err)
	}
	thread.Resource, thread.UpdatedAt = cmp.Or(thread.Resource, t.resource), tx.Now
	if t.title != nil {
		thread.Title = *t.title
	}
	if t.metadata != nil {
		thread.Metadata = t.metadata
	}
	tx.SaveThread(thread)
	return nil
}

// createThread returns a thread that exists as it is, so that a request is safe to repeat.
func (g *Gateway) createThread(x *exchange) error {
	if err := g.authorize(x, "create", resourceThreads, ""); err != nil {
		return err
	}
	var request threadRequest
	if err := x.decode(request.creationReaders()); err != nil {
		return err
	}
	name := cmp.Or(request.id, strings.ToLower(rand.Text()))
	id, existed := store.ThreadID(x.namespace, name), true
	var thread *store.Thread
	if err := g.Store.Write(func(tx *store.Tx) (err error) {
		if thread, err = tx.Thread(id); !errors.Is(err, store.ErrNotFound) {
			return err
		}
		existed, thread = false, &store.Thread{
			ThreadRef: store.ThreadRef{ID: id, Name: name}, Namespace: x.namespace, Agent: x.URL.Query().Get("agentId"), CreatedAt: tx.Now,
		}
		return request.apply(tx, thread)
	}); err != nil {
		return err
	}
	if existed {
		if err := g.authorize(x, "get", resourceThreads, name); err != nil {
			return err
		}
		if err := ledger.ThreadConflict(thread, request.resource); err != nil {
			return conflict("%v", err)
		}
	}
	return x.reply(http.StatusOK, view.Thread(thread))
}

// labelThread gives a run's thread the title and metadata of its request, where it has none.
func (g *Gateway) labelThread(run *store.Run, request threadRequest) error {
	if request.title == nil && request.metadata == nil {
		return nil
	}
	return g.Store.Write(func(tx *store.Tx) error {
		thread, err := tx.Thread(run.Thread.ID)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if thread.Title != "" {
			request.title = nil
		}
		if len(thread.Metadata) > 0 {
			request.metadata = nil
		}
		return request.apply(tx, thread)
	})
}

// thread returns the thread in the path, if the caller may use a verb on it and it belongs to the query's resourceId.
func (g *Gateway) thread(x *exchange, verb string) (*store.Thread, error) {
	name := x.PathValue("thread")
	if err := g.authorize(x, verb, resourceThreads, name); err != nil {
		return nil, err
	}
	thread, err := g.Store.Thread(store.ThreadID(x.namespace, name))
	if err == nil && ledger.ThreadConflict(thread, x.URL.Query().Get("resourceId")) != nil {
		err = store.ErrNotFound
	}
	return thread, orNotFound(err, "thread", name)
}

func (g *Gateway) getThread(x *exchange) error {
	thread, err := g.thread(x, "get")
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, view.Thread(thread))
}

func (g *Gateway) updateThread(x *exchange) error {
	thread, err := g.thread(x, "patch")
	if err != nil {
		return err
	}
	var request threadRequest
	if err := x.decode(request.readers()); err != nil {
		return err
	}
	if err := g.Store.Write(func(tx *store.Tx) (err error) {
		if thread, err = tx.Thread(thread.ID); err != nil {
			return err
		}
		return request.apply(tx, thread)
	}); err != nil {
		return err
	}
	return x.reply(http.StatusOK, view.Thread(thread))
}

func (g *Gateway) deleteThread(x *exchange) error {
	thread, err := g.thread(x, "delete")
	if err != nil {
		return err
	}
	if err := g.Ledger.DeleteThread(thread.ID); err != nil {
		return err
	}
	g.Catalog.ForgetThread(thread.ID)
	return x.reply(http.StatusOK, map[string]string{"result": "Thread deleted"})
}
