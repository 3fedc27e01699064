package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// The kinds of failure, for [errors.Is].
var (
	ErrInvalid      = errors.New("invalid request")
	ErrUnauthorized = errors.New("not signed in")
	ErrForbidden    = errors.New("forbidden")
	ErrNotFound     = errors.New("not found")
	// ErrConflict means that the run or task is in no state for the request, such as an answer to a finished task.
	ErrConflict = errors.New("conflict")
	// ErrBudgetExhausted means that a daily budget is spent. [StatusError.RetryAfter] says for how long.
	ErrBudgetExhausted = errors.New("the budget is spent")
	// ErrCut means that a stream broke before its end and could not be resumed. Its run or tasks go on.
	ErrCut = errors.New("the stream was cut off")
)

var kinds = map[int]error{
	http.StatusBadRequest:            ErrInvalid,
	http.StatusRequestEntityTooLarge: ErrInvalid,
	http.StatusUnauthorized:          ErrUnauthorized,
	http.StatusForbidden:             ErrForbidden,
	http.StatusNotFound:              ErrNotFound,
	http.StatusGone:                  ErrNotFound,
	http.StatusConflict:              ErrConflict,
}

// StatusError is a refusal by the gateway, or by something in front of it.
type StatusError struct {
	StatusCode int    `json:"-"`
	Message    string `json:"error"`
	// Issues name the fields of an invalid request.
	Issues []Issue `json:"issues"`
	// Reason is one of those of a run, if any applies.
	Reason string `json:"reason"`
	// RetryAfter is how long the gateway asks the client to wait, if it does.
	RetryAfter time.Duration `json:"-"`
}

// Issue is what is wrong with one field of a request.
type Issue struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

func (e *StatusError) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Message, e.StatusCode) }

// Unwrap returns the kind of failure, if it has one.
func (e *StatusError) Unwrap() error {
	if e.Reason == v1alpha1.ReasonBudgetExhausted {
		return ErrBudgetExhausted
	}
	return kinds[e.StatusCode]
}

func refusal(response *http.Response) *StatusError {
	refused := &StatusError{StatusCode: response.StatusCode}
	refused.RetryAfter, _ = time.ParseDuration(response.Header.Get("Retry-After") + "s")
	// What did arrive of a broken body is still the best explanation.
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if json.Unmarshal(body, refused) != nil || refused.Message == "" {
		refused.Message = jsonvalue.Shorten(strings.TrimSpace(string(body)), 512)
	}
	if refused.Message == "" {
		refused.Message = http.StatusText(response.StatusCode)
	}
	return refused
}

// isTemporary reports whether the same request may soon succeed.
func isTemporary(err error) bool {
	if errors.Is(err, ErrBudgetExhausted) {
		return false
	}
	refused, ok := errors.AsType[*StatusError](err)
	return !ok || refused.StatusCode >= http.StatusInternalServerError ||
		refused.StatusCode == http.StatusRequestTimeout || refused.StatusCode == http.StatusTooManyRequests
}
