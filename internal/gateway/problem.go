package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/wire"
)

// problem is the body of a response that is not a success.
type problem struct {
	status int
	// retryAfter is for the header of that name, unless it is 0.
	retryAfter time.Duration
	Message    string  `json:"error"`
	Issues     []issue `json:"issues,omitempty"`
	// RunID and Reason are those of a run that failed. A spent budget, a trigger's skip and the refusal of an answer
	// have a Reason too.
	RunID  string `json:"runId,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Answer is the one that stands for a Suspension.
	Suspension int32        `json:"suspension,omitempty"`
	Answer     *wire.Answer `json:"answer,omitempty"`
}

type issue struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

func (p *problem) Error() string { return p.Message }

// shownTo returns the problem with a user's own ids. The ledger words its refusals with the stored ones.
func (p *problem) shownTo(user *enduser.User) *problem {
	shown := *p
	shown.Message, shown.Issues = user.ShowText(p.Message), nil
	for _, about := range p.Issues {
		shown.Issues = append(shown.Issues, issue{about.Field, user.ShowText(about.Message)})
	}
	return &shown
}

func problemf(status int, format string, args ...any) *problem {
	return &problem{status: status, Message: fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) *problem {
	return problemf(http.StatusNotFound, format, args...)
}

func conflict(format string, args ...any) *problem {
	return problemf(http.StatusConflict, format, args...)
}

func badRequest(field, format string, args ...any) *problem {
	message := fmt.Sprintf(format, args...)
	return &problem{status: http.StatusBadRequest, Message: field + ": " + message, Issues: []issue{{field, message}}}
}

var statusCodes = map[service.Kind]int{
	service.Internal:    http.StatusInternalServerError,
	service.NotFound:    http.StatusNotFound,
	service.Conflict:    http.StatusConflict,
	service.Gone:        http.StatusGone,
	service.Forbidden:   http.StatusForbidden,
	service.TooMany:     http.StatusTooManyRequests,
	service.Unavailable: http.StatusServiceUnavailable,
	service.Full:        http.StatusInsufficientStorage,
}

func asProblem(err error) *problem {
	if known, ok := errors.AsType[*problem](err); ok {
		return known
	}
	switch failure := service.AsError(err); failure.Kind {
	case service.Invalid:
		return badRequest(failure.Field, "%s", failure.Message)
	case service.Refused:
		return problemf(int(failure.Code), "%s", failure.Message)
	case service.Exhausted:
		return &problem{
			status: http.StatusTooManyRequests, retryAfter: failure.RetryAfter,
			Message: failure.Message, Reason: v1alpha1.ReasonBudgetExhausted,
		}
	default:
		p := problemf(statusCodes[failure.Kind], "%s", failure.Message)
		p.Reason = failure.Reason
		if failure.Task != nil {
			p.Suspension, p.Answer = failure.Suspension, render.Answer(failure.Task, failure.Suspension)
		}
		return p
	}
}
