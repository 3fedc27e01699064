package service

import "context"

// Caller is whom the service works for.
type Caller interface {
	// Name is recorded with what the caller answers or cancels.
	Name() string
	// Authorize returns nil if the caller may take an action. Otherwise it returns an Error that is Forbidden, or
	// Unavailable if it cannot tell.
	Authorize(ctx context.Context, action Action) error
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
	Runs   Resource = "agentruns"
	Tasks  Resource = "backgroundtasks"
	// Threads has no objects. It exists in roles alone, so that reading runs does not open whole conversations.
	Threads Resource = "threads"
	// Usage is the tokens that agents have used, and Requests what runs have sent to their models.
	Usage    Resource = "usage"
	Requests Resource = "requests"
)

// InRoles returns the resource on which a role must grant an action.
func (r Resource) InRoles() Resource {
	switch r {
	case Usage:
		return Runs
	case Requests:
		return Threads
	default:
		return r
	}
}
