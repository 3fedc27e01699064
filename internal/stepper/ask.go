package stepper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/offstage-dev/offstage/internal/model"
)

const (
	// A replica remembers so many stated limits for so long, which spares other threads their first refusal.
	maxKnownLimits = 1024
	knownLimitLife = time.Hour
	// maxContexts bounds the models that a bookmark knows of.
	maxContexts = 16

	cannotFit = "the new message does not fit the model's context even alone, with the agent's instructions and tools"
)

// ask gets a reply to a window, which it shrinks until the provider takes it. request is without messages.
//
// It ends, since each request after a refusal is smaller than the one before, or leaves out one more stage of results.
func (s *Stepper) ask(
	ctx context.Context, w *window, endpoint model.Endpoint, request model.Request, listener model.Listener, m *meter,
) (*model.Reply, error) {
	key := fmt.Sprint(endpoint.Spec.Name, " ", endpoint.Spec.BaseURL, " ", endpoint.Spec.ContextTokens)
	g := s.gaugeOf(w, endpoint, key)
	maxOutput := ptr.Deref(cmp.Or(request.Settings.MaxOutputTokens, endpoint.Spec.MaxOutputTokens), 0)
	fixed := len(request.System) + toolSize(readResult.Tool)
	for _, tool := range request.Tools {
		fixed += toolSize(tool)
	}

	request.Observe = m.observeStep
	// refusal is the latest for size, and refused the size of its request.
	var refusal *model.Error
	ceiling, refused := unlimited, unlimited
	for {
		room := min(g.capacity(maxOutput), ceiling) - fixed
		w.fit(room - w.reserveSummary(room))
		if err := s.summarize(ctx, w, endpoint, room, m); err != nil {
			return nil, err
		}
		size := fixed + len(w.summary()) + w.size(every)
		if size >= refused {
			failure := *refusal
			failure.Message = cannotFit + ": " + failure.Message
			return nil, &failure
		}
		if limit := endpoint.Spec.ContextTokens; limit > 0 && surelyOver(w, fixed, limit) {
			message := fmt.Sprintf("%s: it has %d bytes, and model.contextTokens is %d", cannotFit, size, limit)
			return nil, &model.Error{Message: message, Rejected: true, TooLong: &model.TooLong{Limit: limit}}
		}

		reply, err := s.Model.Step(ctx, endpoint, w.complete(request, room), listener)
		failure, _ := errors.AsType[*model.Error](err)
		switch {
		case err == nil:
			g.count(size, reply.RequestTokens)
			w.remember(key, g)
			return reply, nil
		case failure != nil && failure.TooLong != nil:
			ceiling = size * 9 / 10
			if refusal != nil {
				ceiling = size * 2 / 3
			}
			refusal, refused = failure, size
			g.refuse(size, failure.TooLong, s.Clock.Now())
			if g.GuessedAt.IsZero() {
				s.limits.Add(endpoint.Namespace+" "+key, g.Limit, knownLimitLife)
			}
		case failure == nil || !failure.Rejected || !w.stub():
			return nil, err
		default:
			// A stub may be longer than a short result.
			refused = unlimited
		}
	}
}

// gaugeOf returns what is known of a model's context. An edit of the model changes its key, and so starts afresh.
func (s *Stepper) gaugeOf(w *window, endpoint model.Endpoint, key string) *gauge {
	g := &gauge{w.bookmark.Contexts[key]}
	if !g.GuessedAt.IsZero() && s.Clock.Since(g.GuessedAt) > guessLife {
		g.Limit, g.GuessedAt = 0, time.Time{}
	}
	if g.Limit == 0 {
		known, _ := s.limits.Get(endpoint.Namespace + " " + key)
		stated, _ := known.(int64)
		g.Limit = cmp.Or(stated, endpoint.Spec.ContextTokens)
	}
	return g
}

// surelyOver reports whether a new message is over a limit however well it is tokenized. Where there is doubt the
// provider decides, but some cut a prompt and say nothing.
func surelyOver(w *window, fixed int, limit int64) bool {
	const bytesPerToken = 6
	size := w.size(func(e *entry) bool { return e.Position == 0 && e.call == nil })
	return size > 0 && int64(fixed+size)/bytesPerToken > limit
}

// remember keeps a gauge in the bookmark, once the thread is long enough for the limit to matter.
func (w *window) remember(key string, g *gauge) {
	_, known := w.bookmark.Contexts[key]
	isShort := w.bookmark.Start == 0 && g.tokens(w.size(every)) < g.Limit/4
	if g.Limit == 0 || !known && isShort && g.GuessedAt.IsZero() && len(w.bookmark.Shortened) == 0 {
		return
	}
	contexts := maps.Clone(w.bookmark.Contexts)
	if len(contexts) >= maxContexts {
		contexts = nil
	}
	w.bookmark.Contexts = put(contexts, key, g.ModelContext)
}

// complete returns a request with the window's messages, and with read_result once the model has needed it.
func (w *window) complete(request model.Request, room int) model.Request {
	request.Messages = w.messages()
	for _, e := range w.entries {
		for _, result := range e.shortened {
			w.bookmark.ReadsResults = w.bookmark.ReadsResults || w.bookmark.Shortened[result.ID] >= 0
		}
	}
	if w.bookmark.ReadsResults && w.agent.Find(readResultName) == nil {
		request.Tools = append(slices.Clip(request.Tools), readResult.Tool)
		w.run = new(*w.run)
		w.run.ReadLimit = max(minReadLimit, min(w.maxResultBytes, room/3))
	}
	return request
}
