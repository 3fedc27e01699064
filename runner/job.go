package runner

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// Job is work that goes on in a service after the request that started it, and that any manager can follow.
type Job struct {
	// Address is all that the runner needs to find the job again. It is stored, and shown to nobody.
	Address json.RawMessage
	// Description names the job in the task's status, so it must hold no secret.
	Description string
	// Progress is what the job says of itself, if anything. It is published when it changes.
	Progress json.RawMessage
	// PollAfter is how long to wait before the next poll. Zero leaves that to the manager.
	PollAfter time.Duration
}

// Poller is a Runner whose Run may return an Outcome with a Job. Its other methods get that job's address in
// Attempt.Job, possibly in another process, and no arguments. Each may be repeated.
type Poller interface {
	Runner
	// Poll gets a job's state once. The outcome has a Job for as long as that lives, even if it is suspended.
	// An error is only a failed poll, unless it is a *JobError.
	Poll(ctx context.Context, attempt *Attempt) (Outcome, error)
	// StopJob returns nil once the job is stopped or gone, and ErrUnstoppable if it never will be.
	StopJob(ctx context.Context, attempt *Attempt) error
	// CloseJob is called once the end of a job is stored, to free what was kept for it.
	CloseJob(ctx context.Context, attempt *Attempt)
}

// ErrUnstoppable says that a service does not stop jobs.
var ErrUnstoppable = errors.New("the service does not stop jobs")

// JobError ends the attempt that follows a job.
type JobError struct {
	Failure *Error
	// Live says that the job may still be running, and has to be stopped.
	Live bool
}

func (e *JobError) Error() string { return e.Failure.Message }

// JobGone reports a job that its service no longer knows. It may have had its effect, so it is not started again.
func JobGone(cause *Error) *JobError {
	return &JobError{Failure: &Error{
		Reason: cause.Reason, Message: "the job is gone, and its effect is unknown: " + cause.Message, Permanent: true,
	}}
}
