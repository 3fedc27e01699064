package service

import (
	"context"

	"github.com/offstage-dev/offstage/internal/enduser"
)

// Caller is whom the service works for.
type Caller interface {
	// Name is recorded with what the caller answers or cancels.
	Name() string
	// Authorize returns nil if the caller may take an action. Otherwise it returns an Error that is Forbidden, or
	// Unavailable if it cannot tell.
	Authorize(ctx context.Context, action Action) error
	// EndUser is nil for staff. An end user is refused every Action, and reaches only what the service finds to be
	// theirs.
	EndUser() *enduser.User
}

// May reports whether a caller may take an action. It fails only if that cannot be told.
func May(ctx context.Context, caller Caller, action Action) (bool, error) {
	err := caller.Authorize(ctx, action)
	if err != nil && AsError(err).Kind == Forbidden {
		return false, nil
	}
	return err == nil, err
}

// Action is something that a caller wants to do, in the terms of Kubernetes roles.
type Action struct {
	Verb     string
	Resource Resource
	// Namespace and Name are empty for all of them.
	Namespace, Name string
}

// Resource is what an Action is on.
type Resource string

// The resources.
const (
	Agents Resource = "agents"
	Tools  Resource = "tools"
	Runs   Resource = "agentruns"
	Tasks  Resource = "backgroundtasks"
	// Triggers start runs without a caller.
	Triggers Resource = "agenttriggers"
	// Threads has no objects. It exists in roles alone, so that reading runs does not open whole conversations.
	Threads Resource = "threads"
)
