package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/tenancy"
)

// Kind says what a caller can do about an error.
type Kind int

// The kinds.
const (
	// Internal is the manager's own fault.
	Internal Kind = iota
	// Invalid is a request with a bad field.
	Invalid
	NotFound
	Conflict
	// Gone is a run that has finished and has no record.
	Gone
	Forbidden
	// TooMany is a request beyond a limit of its caller's.
	TooMany
	// Unavailable may pass by itself.
	Unavailable
	// Full says that the database has no more room.
	Full
	// Refused says that the API server did not take a run, for a quota or an admission rule.
	Refused
	// Exhausted says that a daily budget is spent.
	Exhausted
)

// Error is what a caller may be told of a failure.
type Error struct {
	Kind    Kind
	Message string
	// Field is set for Invalid. The options of a run have the names of an AgentRun's spec.
	Field string
	// Code is set for Refused, to the API server's own.
	Code int32
	// RetryAfter is set for Exhausted, to the time until the budget has room.
	RetryAfter time.Duration
	// Reason tells apart the Conflicts of an answer. With AlreadyAnswered, the answer to Task's Suspension stands.
	Reason     string
	Task       *store.Call
	Suspension int32
}

// The reasons for which an answer is refused.
const (
	AlreadyAnswered = "AlreadyAnswered"
	NotSuspended    = "NotSuspended"
	Replaced        = "Replaced"
)

func (e *Error) Error() string {
	if e.Field != "" {
		return e.Field + ": " + e.Message
	}
	return e.Message
}

// Errorf returns an Error of a kind.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func invalid(field, format string, args ...any) *Error {
	return &Error{Kind: Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// orNotFound names what a lookup in the store did not find.
func orNotFound(err error, kind, name string) error {
	if errors.Is(err, store.ErrNotFound) {
		return Errorf(NotFound, "%s %q does not exist", kind, name)
	}
	return err
}

// AsError returns what to tell the caller of an error of the service or the store. It leaves out what only the
// manager's log should show.
func AsError(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if refusal, ok := errors.AsType[*ledger.Refusal](err); ok {
		if refusal.BadData {
			return invalid("resumeData", "%s", refusal.Message)
		}
		return Errorf(Conflict, "%s", refusal.Message)
	}
	if conflict, ok := errors.AsType[*ledger.ThreadConflict](err); ok {
		return invalid("memory.resource", "%v", conflict)
	}
	if refused, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return fromAPIServer(refused)
	}
	switch {
	case errors.Is(err, ledger.ErrStale), errors.Is(err, store.ErrNotFound):
		return Errorf(NotFound, "it was deleted in the meantime")
	case errors.Is(err, tenancy.ErrMissing):
		return Errorf(NotFound, "%v", tenancy.ErrMissing)
	case errors.Is(err, tenancy.ErrUnsettled):
		return Errorf(Unavailable, "%v", tenancy.ErrUnsettled)
	case errors.Is(err, store.ErrFull):
		return Errorf(Full, "the disk of the manager's database is full")
	case errors.Is(err, store.ErrNameTaken):
		return Errorf(Conflict, "%v", err)
	case errors.Is(err, store.ErrUpgrading):
		return Errorf(Unavailable, "the manager is being upgraded")
	case errors.Is(err, store.ErrUncertain):
		return Errorf(Unavailable, "the database did not confirm the request, which may have taken effect")
	case errors.Is(err, store.ErrFailed):
		return Errorf(Unavailable, "the manager cannot use its database; its log says why")
	case Stopping(err):
		return Errorf(Unavailable, "the manager is stopping")
	case Unreachable(err):
		return Errorf(Unavailable, "the API server could not be reached")
	}
	return Errorf(Internal, "the manager could not serve the request; its log says why")
}

// Stopping reports whether an error says only that the manager is stopping, or that the request was given up.
func Stopping(err error) bool {
	return errors.Is(err, context.Canceled) || store.IsOver(err)
}
