package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/retry"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	// freeInterruptions is how often an idempotent tool runs again without spending a retry.
	freeInterruptions = 3
	maxRetryDelay     = 30 * time.Second
	maxRetryAfter     = time.Hour
	notReadyDelay     = 2 * time.Second
	retryJitter       = 0.25
)

// AttemptID names one attempt of a call.
type AttemptID struct {
	Call   store.Ref
	Number int32
}

// Grant gives a pending call a slot within limits, for the owner of its conversation to Claim. It may fail with
// store.ErrNoSlot. The attempt does not start here, so that one whose owner has just died is not lost with it.
func (l *Ledger) Grant(ref store.Ref, limits map[string]int) error {
	return l.write(onCall(ref, func(c *change, call *store.Call) error {
		if call.Phase != v1alpha1.PhasePending || call.Reason != v1alpha1.ReasonWaitingForSlot {
			return ErrStale
		}
		call.Granted = true
		c.KeepTo(limits)
		c.SaveCall(call)
		return nil
	}))
}

// Claim starts an attempt of a pending call in this replica, which must own its conversation. The tool may run once
// Claim has returned, and never before. Unless the call was granted a slot it takes one within limits, and may fail
// with store.ErrNoSlot. It is safe to repeat after store.ErrUncertain.
func (l *Ledger) Claim(id AttemptID, limits map[string]int) (*store.Call, error) {
	return returning(l, func(claimed **store.Call) edit {
		return onCall(id.Call, func(c *change, call *store.Call) error {
			*claimed = call
			if call.Attempt == id.Number && call.RunsOn(c.Replica()) {
				return nil
			}
			if call.Phase != v1alpha1.PhasePending || call.Attempt != id.Number-1 || !c.Owned() {
				return ErrStale
			}
			c.KeepTo(limits)
			return c.startAttempt(call)
		})
	})
}

func (c *change) startAttempt(call *store.Call) error {
	call.Attempt++
	call.Attempts = store.Remember(call.Attempts, store.Attempt{Number: call.Attempt, StartedAt: c.Now.UnixMilli()})
	call.Deadline, call.Replica = time.Time{}, ""
	if timeout := call.Terms.Timeout; timeout > 0 {
		call.Deadline = c.Now.Add(timeout)
	}
	if !call.Subagent && !call.Terms.Pod && call.Job == nil {
		call.Replica = c.Replica()
	}
	announced := call.Announced
	call.Announced = true
	if err := c.move(call, v1alpha1.PhaseRunning, v1alpha1.ReasonAttemptStarted, ""); err != nil {
		return err
	}
	if !announced {
		kind := event.TaskRunning
		if call.Suspension != nil {
			kind = event.TaskResumed
		}
		if err := c.emitTask(kind, call); err != nil {
			return err
		}
	}
	if call.Subagent {
		return c.delegate(call)
	}
	return nil
}

// onAttempt drops whatever comes late from an attempt that is over.
func onAttempt(id AttemptID, apply func(*change, *store.Call) error) edit {
	return onCall(id.Call, func(c *change, call *store.Call) error {
		if call.Phase != v1alpha1.PhaseRunning || call.Attempt != id.Number {
			return ErrStale
		}
		return apply(c, call)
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

// Failure is why an attempt failed.
type Failure struct {
	Reason, Message string
	// Permanent says that another attempt would fail in the same way.
	Permanent bool
	// RetryAfter is the least delay before another attempt.
	RetryAfter time.Duration
	// Unconfirmed says that the tool may have had its effect.
	Unconfirmed bool
}

// Ending is how an attempt went: with a Failure, or else with a Value.
type Ending struct {
	// Output is that part of the attempt's output which is not in the log yet.
	Output  []event.Event
	Failure *Failure
	// Value is the result or, if Suspended, the question.
	Value     json.RawMessage
	Suspended bool
	// Shown is a chat.Shown, if the model is to see that in place of the result.
	Shown json.RawMessage
	// LiveJob is the address of the call's job, if that outlives the attempt. It waits for the answer to a
	// suspension, and is stopped after a failure.
	LiveJob json.RawMessage
	// Session is set if the thread's session with the tool is to be recorded.
	Session *store.Session
}

// EndAttempt records how an attempt went.
func (l *Ledger) EndAttempt(id AttemptID, ending Ending) error {
	if ending.Value == nil {
		ending.Value = null
	}
	return l.write(onAttempt(id, func(c *change, call *store.Call) error {
		if err := c.emitOutput(call, ending.Output); err != nil {
			return err
		}
		c.leaveJob(call, &ending)
		if ending.Session != nil {
			c.SaveSession(call.Thread.ID, *ending.Session)
		}
		switch {
		case ending.Failure != nil:
			return c.failAttempt(call, ending.Failure)
		case ending.Suspended:
			if err := c.suspend(call, store.Suspension{Payload: c.Keep(call.ID, ending.Value)}); err != nil {
				return err
			}
			return c.proceedAfter(call)
		default:
			c.keepShown(call, ending.Shown)
			return c.complete(call, ending.Value)
		}
	}))
}

func (c *change) complete(call *store.Call, result json.RawMessage) error {
	call.Result = c.Keep(call.ID, result)
	return c.settle(call, v1alpha1.PhaseCompleted, v1alpha1.ReasonSucceeded, "")
}

// failAttempt tries again if the call's terms allow it, and otherwise fails the call.
func (c *change) failAttempt(call *store.Call, failure *Failure) error {
	reason, message := cmp.Or(failure.Reason, v1alpha1.ReasonToolError), failure.Message
	interrupted := reason == v1alpha1.ReasonInterrupted
	if interrupted {
		message += "; the effect of the attempt is unknown"
	}
	call.Unconfirmed = call.Unconfirmed || failure.Unconfirmed
	var delay time.Duration
	switch {
	case interrupted && call.Terms.Idempotent && call.Interruptions < freeInterruptions:
		call.Interruptions++
	case reason == v1alpha1.ReasonToolNotReady && !failure.Permanent && call.Mode == store.ModeBackground:
		// The call never reached the tool, so a task waits for it and spends no retry.
		delay = wait.Jitter(notReadyDelay, retryJitter)
	case failure.Permanent || call.Retries >= call.Terms.MaxRetries:
		return c.failCall(call, reason, message)
	default:
		first := c.ledger.RetryDelay
		delay = wait.Jitter(retry.Backoff(first, max(maxRetryDelay, first), int(call.Retries)), retryJitter)
		delay = max(delay, min(failure.RetryAfter, maxRetryAfter))
		call.Retries++
	}
	call.NotBefore, call.Error = c.Now.Add(delay), &v1alpha1.TaskError{Reason: reason, Message: Tidy(message)}
	status := fmt.Sprintf("attempt %d failed, and the next starts after %s: %s",
		call.Attempt, delay.Round(time.Millisecond), message)
	return errors.Join(
		c.move(call, v1alpha1.PhasePending, v1alpha1.ReasonBackingOff, status),
		c.stopChild(call, message),
	)
}
