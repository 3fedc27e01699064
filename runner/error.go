package runner

import (
	"fmt"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// Error is a failure that says what kind it is.
type Error struct {
	// Reason is one CamelCase word for the task's status.
	Reason string
	// Message reaches the model and the status, so it must hold no secret.
	Message string
	// Permanent says that another attempt would fail in the same way.
	Permanent bool
	// RetryAfter is the least delay before another attempt.
	RetryAfter time.Duration
	// Unconfirmed says that the call may have reached the tool, which gave no whole answer.
	Unconfirmed bool
}

// Unconfirm marks an error as one after which the tool's effect is unknown, and returns it.
func (e *Error) Unconfirm() *Error {
	e.Unconfirmed = true
	return e
}

func (e *Error) Error() string { return e.Message }

// Interrupted reports an attempt that was cut off through no fault of the tool, with its effect unknown.
func Interrupted(cause string) *Error {
	return &Error{Reason: v1alpha1.ReasonInterrupted, Message: cause}
}

// TooLarge reports a result past MaxResultBytes.
func TooLarge() *Error {
	return &Error{
		Reason:    v1alpha1.ReasonResultTooLarge,
		Message:   fmt.Sprintf("the tool's result is over the limit of %d MiB", MaxResultBytes>>20),
		Permanent: true,
	}
}
