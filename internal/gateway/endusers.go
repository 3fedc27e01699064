package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/issuers"
)

// maxUserStreams keeps one end user from taking all of a replica's streams.
const maxUserStreams = 32

// agentsWithEndUsers returns those of the namespace in a path. There are none in one that is not served.
func (g *Gateway) agentsWithEndUsers(ctx context.Context, namespace string) ([]v1alpha1.Agent, error) {
	namespace = cmp.Or(namespace, g.Options.DefaultNamespace)
	if served := g.Options.Namespaces; len(served) > 0 && !slices.Contains(served, namespace) {
		return nil, nil
	}
	return g.Catalog.AgentsWithEndUsers(ctx, namespace)
}

// identifyEndUser returns the end user behind a request. That is nil, with no error, unless the token names the
// issuer and audience of an Agent in the namespace.
func (g *Gateway) identifyEndUser(request *http.Request, namespace string) (*enduser.User, error) {
	ctx := request.Context()
	scheme, text, _ := strings.Cut(strings.TrimSpace(request.Header.Get("Authorization")), " ")
	token, isJWT := issuers.Parse(strings.TrimSpace(text))
	if !isJWT || !strings.EqualFold(scheme, "Bearer") {
		return nil, nil
	}
	agents, err := g.agentsWithEndUsers(ctx, namespace)
	if err != nil {
		return nil, err
	}
	signIn := signIn{gateway: g, token: token, verdicts: map[tokenCheck]verdict{}}
	var refusal error
	for i := range agents {
		if agent := &agents[i]; token.IsFor(agent.Spec.EndUsers) {
			refusal = cmp.Or(signIn.allow(ctx, agent), refusal)
		}
	}
	switch {
	case signIn.user != nil && len(signIn.user.Agents()) > 0:
		return signIn.user, nil
	case refusal == nil:
		return nil, nil
	case errors.Is(refusal, issuers.ErrUnavailable):
		// Clients sign their user out after a 401, so that must not be the answer while nobody can tell.
		return nil, problemf(http.StatusServiceUnavailable, "%v; the manager's log says why", refusal)
	default:
		return nil, problemf(http.StatusUnauthorized, "the end user's token is not valid: %v", refusal)
	}
}

// signIn checks one token for several agents, which often share their settings.
type signIn struct {
	gateway  *Gateway
	token    issuers.Token
	verdicts map[tokenCheck]verdict
	user     *enduser.User
}

type tokenCheck struct{ audience, caBundle string }

type verdict struct {
	claims enduser.Claims
	err    error
}

// allow lets the user use an agent, if the token is valid for it.
func (s *signIn) allow(ctx context.Context, agent *v1alpha1.Agent) error {
	catalog := s.gateway.Catalog
	bundle, err := catalog.IssuerBundle(ctx, agent)
	if err != nil {
		// The Agent's status says what is wrong.
		return issuers.ErrUnavailable
	}
	check := tokenCheck{agent.Spec.EndUsers.Audience, bundle}
	result, checked := s.verdicts[check]
	if !checked {
		result.claims, result.err = catalog.Issuers.Verify(ctx, s.token, check.audience, check.caBundle)
		s.verdicts[check] = result
	}
	if result.err != nil {
		return result.err
	}
	if s.user == nil {
		if s.user, err = enduser.New(s.token.Issuer, result.claims); err != nil {
			return err
		}
	}
	return s.user.Allow(agent, result.claims)
}

// admitEndUser refuses an end user a route that is not for them, or an agent that does not take their token.
func (x *exchange) admitEndUser(forEndUsers bool) error {
	user := x.caller.EndUser()
	if user == nil {
		return nil
	}
	if !forEndUsers {
		return problemf(http.StatusForbidden, "an end user may not use this route")
	}
	if agent := x.PathValue("agent"); agent != "" && !slices.Contains(user.Agents(), agent) {
		return problemf(http.StatusForbidden, "this token is not for agent %q", agent)
	}
	return x.grant.unusable
}

// stillReaches reports whether a user who is checked again may still reach all that they could: they have each of
// their agents, with the same resource.
func stillReaches(before, now *enduser.User) bool {
	if before == nil || now == nil {
		return before == now
	}
	resources := now.Owner().Resources
	for agent, resource := range before.Owner().Resources {
		if resources[agent] != resource {
			return false
		}
	}
	return true
}

// userStreams counts the open streams of each end user.
type userStreams struct {
	mutex sync.Mutex
	open  map[string]int
}

// add changes the count of a user's streams, and returns the new one. It is always 0 for staff.
func (s *userStreams) add(user *enduser.User, change int) int {
	if user == nil {
		return 0
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.open == nil {
		s.open = map[string]int{}
	}
	name := user.Name()
	open := s.open[name] + change
	s.open[name] = open
	if open == 0 {
		delete(s.open, name)
	}
	return open
}
