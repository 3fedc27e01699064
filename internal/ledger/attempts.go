package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/wire"
)

const (
	// freeInterruptions is how often an idempotent tool runs again without spending a retry.
	freeInterruptions = 3
	maxRetryDelay     = 30 * time.Second
	maxRetryAfter     = time.Hour
	retryJitter       = 0.25
)

// AttemptID names one attempt of a call.
type AttemptID struct {
	Call   string
	Number int32
}

// Claim starts an attempt of a pending call. The tool may run once Claim has returned, and never before.
func (l *Ledger) Claim(id AttemptID) (claimed *store.Call, err error) {
	err = l.write(onCall(id.Call, func(c *change, call *store.Call) error {
		if call.Phase != v1alpha1.PhasePending || call.Attempt != id.Number-1 {
			return ErrStale
		}
		claimed, call.Attempt = call, id.Number
		call.Deadline, call.DrainsUntil = time.Time{}, time.Time{}
		if timeout := call.Terms.Timeout; timeout > 0 {
			call.Deadline = c.Now.Add(timeout)
		}
		announced := call.Announced
		call.Announced = true
		if err := c.move(call, v1alpha1.PhaseRunning, v1alpha1.ReasonAttemptStarted, ""); err != nil {
			return err
		}
		if !announced {
			kind := wire.ChunkTaskRunning
			if call.Suspension != nil {
				kind = wire.ChunkTaskResumed
			}
			if err := c.emitTask(kind, call); err != nil {
				return err
			}
		}
		if call.Subagent {
			return c.delegate(call)
		}
		return nil
	}))
	return claimed, err
}

// onAttempt drops whatever comes late from an attempt that is over.
func onAttempt(id AttemptID, apply func(*change, *store.Call) error) func(*change) error {
	return onCall(id.Call, func(c *change, call *store.Call) error {
		if call.Phase != v1alpha1.PhaseRunning || call.Attempt != id.Number {
			return ErrStale
		}
		return apply(c, call)
	})
}

// Retain tells the next leader that this replica goes on with the running attempts of some calls, up to a time.
func (l *Ledger) Retain(ids []string, until time.Time) error {
	return l.write(func(c *change) error {
		for _, id := range ids {
			if err := IgnoreStale(onCall(id, func(c *change, call *store.Call) error {
				if call.Phase == v1alpha1.PhaseRunning && !call.Subagent && !call.Terms.Pod {
					call.DrainsUntil = until
					c.SaveCall(call)
				}
				return nil
			})(c)); err != nil {
				return err
			}
		}
		return nil
	})
}

// NoteAttempt says what a running attempt waits for. An empty reason says that it no longer does.
func (l *Ledger) NoteAttempt(id AttemptID, reason, message string) <-chan error {
	return l.enqueue(onAttempt(id, func(c *change, call *store.Call) error {
		if c.enter(&call.Lifecycle, call.Phase, cmp.Or(reason, v1alpha1.ReasonAttemptStarted), message) {
			c.SaveCall(call)
		}
		return nil
	}))
}

// EndAttempt records how an attempt went: with a failure, or else with an outcome.
func (l *Ledger) EndAttempt(id AttemptID, outcome runner.Outcome, failure *runner.Error) error {
	return l.write(onAttempt(id, func(c *change, call *store.Call) error {
		if outcome.Value == nil {
			outcome.Value = null
		}
		switch {
		case failure != nil:
			return c.failAttempt(call, failure)
		case outcome.Suspended:
			if err := c.suspend(call, store.Suspension{Payload: c.Keep(call.ID, outcome.Value)}); err != nil {
				return err
			}
			return c.proceedAfter(call)
		default:
			if outcome.Shown != nil {
				call.Shown = c.Keep(call.ID, outcome.Shown)
			}
			return c.complete(call, outcome.Value)
		}
	}))
}

func (c *change) complete(call *store.Call, result json.RawMessage) error {
	call.Result = c.Keep(call.ID, result)
	return c.settle(call, v1alpha1.PhaseCompleted, v1alpha1.ReasonSucceeded, "")
}

// failAttempt tries again if the call's terms allow it, and otherwise fails the call.
func (c *change) failAttempt(call *store.Call, failure *runner.Error) error {
	reason, message := cmp.Or(failure.Reason, v1alpha1.ReasonToolError), failure.Message
	interrupted := reason == v1alpha1.ReasonInterrupted
	if interrupted {
		message += "; the effect of the attempt is unknown"
	}
	var delay time.Duration
	switch {
	case interrupted && call.Terms.Idempotent && call.Interruptions < freeInterruptions:
		call.Interruptions++
	case failure.Permanent || call.Retries >= call.Terms.MaxRetries:
		return c.failCall(call, reason, message)
	default:
		delay = wait.Jitter(min(c.ledger.RetryDelay<<min(call.Retries, 20), max(maxRetryDelay, c.ledger.RetryDelay)), retryJitter)
		delay = max(delay, min(failure.RetryAfter, maxRetryAfter))
		call.Retries++
	}
	call.NotBefore, call.Error = c.Now.Add(delay), &v1alpha1.TaskError{Reason: reason, Message: tidy(message)}
	return errors.Join(
		c.move(call, v1alpha1.PhasePending, v1alpha1.ReasonBackingOff,
			fmt.Sprintf("attempt %d failed, and the next starts after %s: %s", call.Attempt, delay.Round(time.Millisecond), message)),
		c.stopChild(call, message),
	)
}
