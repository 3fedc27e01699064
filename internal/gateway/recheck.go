package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/tenancy"
)

// grant is the caller of one request. It remembers what they were allowed, so that a stream can ask again.
type grant struct {
	service.Caller
	// authorization is the request's header, which the authenticator removes.
	authorization string
	// uid is that of the request's namespace, and unusable why its data may not be used. Only a caller who is
	// allowed learns of that.
	uid      types.UID
	unusable error

	mutex   sync.Mutex
	actions []service.Action
	// revoked is why the caller is no longer allowed.
	revoked atomic.Pointer[problem]
}

func (g *grant) Authorize(ctx context.Context, action service.Action) error {
	if err := g.Caller.Authorize(ctx, action); err != nil {
		return err
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.actions = append(g.actions, action)
	return g.unusable
}

// checkNamespace comes before any read of the database, which could otherwise find an earlier namespace's data.
func (g *Gateway) checkNamespace(x *exchange) {
	if guard := g.Service.Namespaces; x.namespace == "" {
		x.grant.unusable = guard.CheckAll(x.Context())
	} else {
		x.grant.uid, x.grant.unusable = guard.Check(x.Context(), x.namespace)
	}
	if errors.Is(x.grant.unusable, tenancy.ErrMissing) {
		x.grant.unusable = service.Errorf(service.NotFound, "namespace %q does not exist", x.namespace)
	}
}

// whileAllowed serves a request that may last, and ends it once its caller would be refused.
func (g *Gateway) whileAllowed(x *exchange, serve func(*Gateway, *exchange) error) error {
	ctx, cancel := context.WithCancel(x.Context())
	defer cancel()
	request := x.WithContext(ctx)
	x.Request = request
	// Most streams end first, and so cost no goroutine.
	timer := time.AfterFunc(g.Options.RecheckInterval, func() {
		for ctx.Err() == nil {
			if refusal := g.recheck(request, x.grant, x.namespace); refusal != nil {
				x.grant.revoked.Store(refusal)
				cancel()
			}
			select {
			case <-ctx.Done():
			case <-time.After(g.Options.RecheckInterval):
			}
		}
	})
	defer timer.Stop()
	err := serve(g, x)
	if refusal := x.grant.revoked.Load(); refusal != nil && err != nil {
		return refusal
	}
	return err
}

// cutOff returns why no more may be sent of a response, or nil. A slow reader could otherwise go on for long.
func (x *exchange) cutOff() error {
	if x.grant == nil || !x.streaming {
		return nil
	}
	if refusal := x.grant.revoked.Load(); refusal != nil {
		return clientGone(refusal)
	}
	return nil
}

// recheck returns why a request would be refused now. A cluster that cannot be asked refuses nothing, so that
// streams go on through an outage of the API server.
func (g *Gateway) recheck(request *http.Request, granted *grant, namespace string) *problem {
	ctx := request.Context()
	again := (&http.Request{URL: request.URL, TLS: request.TLS, Header: http.Header{}}).WithContext(ctx)
	again.Header.Set("Authorization", granted.authorization)
	caller, err := g.identify(again, cmp.Or(namespace, allNamespaces))
	if err == nil && !stillReaches(granted.EndUser(), caller.EndUser()) {
		err = service.Errorf(service.Forbidden, "an Agent no longer takes this token")
	}
	granted.mutex.Lock()
	actions := slices.Clone(granted.actions)
	granted.mutex.Unlock()
	for i := 0; i < len(actions) && err == nil; i++ {
		err = caller.Authorize(ctx, actions[i])
	}
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		if refusal := asProblem(err); refusal.status != http.StatusServiceUnavailable {
			return refusal
		}
		return nil
	}
	if granted.uid == "" {
		return nil
	}
	uid, err := g.Service.Namespaces.Check(ctx, namespace)
	if errors.Is(err, tenancy.ErrMissing) || uid != "" && uid != granted.uid {
		return notFound("namespace %q was deleted", namespace)
	}
	return nil
}
