package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
)

// maxOpenRuns bounds the runs of one end user in a namespace.
const maxOpenRuns = 5

// EndUserCaller returns the Caller for an end user.
func EndUserCaller(user *enduser.User) Caller { return endUserCaller{user} }

type endUserCaller struct{ *enduser.User }

func (c endUserCaller) EndUser() *enduser.User { return c.User }

// Authorize refuses everything. An end user has no roles, and reaches only what checks that it is their own.
func (endUserCaller) Authorize(_ context.Context, action Action) error {
	return Errorf(Forbidden, "an end user may not %s %s", action.Verb, action.Resource)
}

// authorizeOwn asks for the right of staff. It lets an end user through, so whoever calls it must then keep to
// what that user owns.
func authorizeOwn(ctx context.Context, caller Caller, action Action) error {
	if caller.EndUser() != nil {
		return nil
	}
	return caller.Authorize(ctx, action)
}

// AuthorizeList checks that a caller may list a resource, and returns the filter that the list must have.
func AuthorizeList(ctx context.Context, caller Caller, resource Resource, namespace string) (*store.Owner, error) {
	return caller.EndUser().Owner(), authorizeOwn(ctx, caller, Action{"list", resource, namespace, ""})
}

// StoredResource returns the value to look for when a caller names a resource. Staff name an end user's with its
// issuer, and an end user has only their own.
func StoredResource(caller Caller, issuer, resource string) string {
	if user := caller.EndUser(); user != nil {
		issuer = user.Issuer
	}
	if resource == "" {
		return ""
	}
	return enduser.Resource(issuer, resource)
}

func forbiddenField(field string) *Error {
	return Errorf(Forbidden, "%s: an end user may not set this", field)
}

// identityOf returns who an end user is to an agent. resource is the one that their request names, if any.
func identityOf(user *enduser.User, agent, resource string) (enduser.Identity, error) {
	identity, allowed := user.Identity(agent)
	if !allowed {
		return identity, Errorf(Forbidden, "this token is not for agent %q", agent)
	}
	if resource != "" && enduser.Resource(user.Issuer, resource) != identity.Resource {
		return identity, Errorf(Forbidden, "the resource %q is not that of this token: leave it out", resource)
	}
	return identity, nil
}

func checkOwnID(field, id string) error {
	if utf8.RuneCountInString(id) > enduser.MaxIDLength {
		return invalid(field, "must have at most %d characters", enduser.MaxIDLength)
	}
	return nil
}

// refuseOptions keeps an end user from changing how the agent works. It covers every option, present and future.
// An empty list asks for nothing, and clients send those by themselves.
func refuseOptions(request *RunRequest) error {
	switch {
	case request.ExtraInstructions != "":
		return forbiddenField("instructions")
	case len(request.Context) > len("{}"):
		return forbiddenField("context")
	}
	options := request.Options
	if len(options.ModelSettings.StopSequences) == 0 {
		options.ModelSettings.StopSequences = nil
	}
	if len(options.OutputProcessors) == 0 {
		options.OutputProcessors = nil
	}
	if !reflect.ValueOf(options).IsZero() {
		return forbiddenField(jsonvalue.FirstDifference(jsonvalue.Encode(options), json.RawMessage("{}")))
	}
	return nil
}

// asStored returns a request with the ids, resource and context that its run is to have. For staff, that is the
// request itself.
func (s *Service) asStored(caller Caller, request *RunRequest) (*RunRequest, error) {
	user := caller.EndUser()
	if user == nil {
		return request, nil
	}
	identity, err := identityOf(user, request.Agent, request.Thread.Resource)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(checkOwnID("runId", request.ID), checkOwnID("memory.thread", request.Thread.Name)); err != nil {
		return nil, err
	}
	if err := refuseOptions(request); err != nil {
		return nil, err
	}
	stored := *request
	stored.user, stored.ID, stored.Context = user, user.StoredID(request.ID), identity.Context
	stored.Options = v1alpha1.RunOptions{}
	stored.Thread.Name, stored.Thread.Resource = user.StoredID(request.Thread.Name), identity.Resource
	if request.Messages != nil {
		stored.Messages = func() ([]chat.Message, error) { return newUserMessages(request.Messages) }
	}
	if stored.Thread.Name == "" {
		return &stored, nil
	}
	thread, err := s.Store.Thread(store.ThreadID(request.Namespace, stored.Thread.Name))
	switch {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return nil, err
	case !user.OwnsThread(thread):
		return nil, errThreadOfOtherToken(request.Thread.Name)
	}
	return &stored, nil
}

// ownThread returns the agent and resource of a thread that an end user creates.
func ownThread(user *enduser.User, asked string, request ThreadRequest) (agent, resource string, err error) {
	agent = cmp.Or(asked, user.Agents()[0])
	identity, err := identityOf(user, agent, request.Resource)
	return agent, identity.Resource, cmp.Or(err, checkOwnID("threadId", request.Name))
}

func errThreadOfOtherToken(name string) error {
	return Errorf(Conflict, "thread %q was begun with an agent or resource that this token is not for", name)
}

// newUserMessages returns the user's messages at the end of a history. The rest is on the thread already, or else
// is the user's own idea of what the agent and its tools have said.
func newUserMessages(read Deferred[[]chat.Message]) ([]chat.Message, error) {
	messages, err := read()
	if err != nil {
		return nil, err
	}
	messages = slices.DeleteFunc(messages, func(message chat.Message) bool { return message.Role == chat.RoleSystem })
	first := len(messages)
	for first > 0 && messages[first-1].Role == chat.RoleUser {
		first--
	}
	if first == len(messages) {
		return nil, invalid("messages", "must end with a message of the user")
	}
	return messages[first:], nil
}

// withinOpenRuns starts a run unless its end user has too many. runID is the stored one, or empty.
//
// A user's requests to one replica take turns, so each other replica can add at most one run too many.
func (s *Service) withinOpenRuns(
	user *enduser.User, namespace, runID string, start func() (*store.Run, error),
) (*store.Run, error) {
	if user == nil {
		return start()
	}
	key := namespace + "/" + user.Name()
	s.starts.Lock(key)
	defer func() { _ = s.starts.Unlock(key) }()
	open, err := s.Store.CountOpenRuns(namespace, user.Owner(), runID)
	if err != nil {
		return nil, err
	}
	if open >= maxOpenRuns {
		return nil, Errorf(TooMany, "an end user may have %d open runs: wait for one to end, or cancel it", maxOpenRuns)
	}
	return start()
}

// checkAnswerer lets an end user answer only a call's latest suspension, and only if that is meant for them. It
// gives the answer that suspension's number, so that it cannot reach one that opens in the meantime.
func checkAnswerer(caller Caller, call *store.Call, answer *Answer) error {
	if caller.EndUser() == nil {
		return nil
	}
	latest := call.Suspensions()
	switch {
	case answer.Suspension == 0 && !call.Suspended():
		return Errorf(Conflict, "task %q is %s, not suspended", call.Name, call.Status())
	case answer.Suspension != 0 && answer.Suspension != latest:
		return Errorf(Conflict, "the latest suspension of task %q is %d, not %d", call.Name, latest, answer.Suspension)
	case !call.Suspension.ForEndUser:
		return Errorf(Forbidden, "only staff may answer task %q", call.Name)
	}
	answer.Suspension = latest
	return nil
}

// shownTo returns a sink that gets only what a caller may see of each event.
func shownTo(caller Caller, to Sink) Sink {
	user := caller.EndUser()
	if user == nil {
		return to
	}
	return relay{to, func(id int64, e *event.Event) error { return to.Event(id, user.ShowEvent(e)) }}
}
