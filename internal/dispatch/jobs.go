package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/slots"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/runner"
)

const (
	// pollsPerTool bounds the polls that a replica has under way, so that a service which hangs holds up no other.
	pollsPerTool = 32
	pollTimeout  = 30 * time.Second
	// pollGrace is how long a poll may outlast its attempt's deadline, or the dispatcher.
	pollGrace = 3 * time.Second

	// Unless the service or the Tool sets it, the delay between polls is a part of the attempt's age, within bounds.
	pollsPerAge   = 10
	minPollDelay  = time.Second
	maxPollDelay  = 30 * time.Second
	pollJitter    = 0.1
	maxAskedDelay = time.Hour
	// storedDelay is the least delay that is worth a write, so that the next owner keeps to it too.
	storedDelay = time.Minute

	// pollFailureLimit is how long every poll may fail before an attempt with no earlier deadline gives up.
	pollFailureLimit = 24 * time.Hour
	maxProgressBytes = 64 << 10
)

// nextPoll is when an attempt's job is due.
type nextPoll struct {
	attempt int32
	at      time.Time
}

func (d *Dispatcher) pollDelay(call *store.Call, asked time.Duration) time.Duration {
	usual := min(max(d.Clock.Since(call.PhaseAt)/pollsPerAge, minPollDelay), maxPollDelay)
	return wait.Jitter(cmp.Or(min(max(asked, 0), maxAskedDelay), usual), pollJitter)
}

// startJob stores the job that an attempt has started.
func (d *Dispatcher) startJob(
	ctx context.Context, call *store.Call, tool target, job *runner.Job, ending ledger.Ending,
) {
	stored := store.Job{
		Address: job.Address, Description: job.Description, PollAt: d.Clock.Now().Add(d.pollDelay(call, job.PollAfter)),
		Tool: v1alpha1.ToolSpec{HTTP: tool.Tool.Spec.HTTP, MCP: tool.Tool.Spec.MCP},
	}
	_ = persist(ctx, func() error { return d.Ledger.StartJob(call, stored, ending.Output) })
}

// followJob polls the job of a running call if that is due. Until then the job is only a timer of the queue.
// The last poll is at the deadline or after it, so a result that came while no manager ran is kept.
func (d *Dispatcher) followJob(ctx context.Context, call *store.Call) {
	ref, due := call.Ref(), call.Job.PollAt
	if known, ok := d.nextPolls.Load(ref); ok && known.(nextPoll).attempt == call.Attempt {
		due = known.(nextPoll).at
	}
	if !call.Deadline.IsZero() && call.Deadline.Before(due) {
		due = call.Deadline
	}
	if delay := due.Sub(d.Clock.Now()); delay > 0 {
		d.queue.AddAfter(ref, delay)
		return
	}
	name := call.Slots().Tool
	full := d.polls.Acquire(slots.Request[store.Ref]{
		ID: ref, Group: name, Position: due.UnixMilli(), Limits: []slots.Limit{{Name: name, Max: pollsPerTool}},
	})
	if full != nil {
		return
	}
	launched := d.launch(ctx, call, func(working context.Context) {
		defer d.polls.Release(ref)
		d.poll(working, ctx, call)
	})
	if !launched {
		d.polls.Release(ref)
	}
}

// forgetJob drops what is kept for a call that this replica no longer polls.
func (d *Dispatcher) forgetJob(ref store.Ref) {
	d.nextPolls.Delete(ref)
	d.polls.Release(ref)
}

// jobAttempt returns what a runner needs to reach a call's job.
func (d *Dispatcher) jobAttempt(ctx context.Context, call *store.Call) (runner.Poller, *runner.Attempt, target, error) {
	var tool target
	var err error
	if tool.Callable, tool.header, err = d.Catalog.JobTool(ctx, call.Namespace, call.Tool, call.Job.Tool); err != nil {
		return nil, nil, tool, err
	}
	withoutArgs := *call
	withoutArgs.Args = payload.Value{}
	attempt, err := d.newAttempt(&withoutArgs, tool)
	attempt.Job, attempt.Output = call.Job.Address, func(json.RawMessage) {}
	return d.Catalog.Runners[call.Job.Tool.Runner()].(runner.Poller), attempt, tool, err
}

// poll asks for a job's state once, and stores what is new. stopping ends with the dispatcher.
//
// Invariant: an attempt that ends while its job may still run stores the job's address with its ending, so that the
// job is stopped or answered later.
func (d *Dispatcher) poll(ctx, stopping context.Context, call *store.Call) {
	limit := pollTimeout
	if !call.Deadline.IsZero() {
		limit = min(limit, max(call.Deadline.Sub(d.Clock.Now()), pollGrace))
	}
	result := d.Memory.Results.NewClaim()
	defer result.Close()
	polling, cancel := context.WithTimeout(memory.WithClaim(ctx, result), limit)
	defer cancel()
	defer context.AfterFunc(stopping, func() { time.AfterFunc(pollGrace, cancel) })()

	var outcome runner.Outcome
	poller, attempt, tool, err := d.jobAttempt(polling, call)
	if err == nil {
		outcome, err = poller.Poll(polling, attempt)
	}
	var ending ledger.Ending
	ended, hasEnded := errors.AsType[*runner.JobError](err)
	switch {
	case hasEnded:
		ending.Failure = failureOf(ended.Failure)
		if ended.Live {
			ending.LiveJob = call.Job.Address
		}
	case err != nil && errors.Is(polling.Err(), context.Canceled):
		return
	case err == nil && (outcome.Job == nil || outcome.Suspended):
		ending = ledger.Ending{Value: outcome.Value, Suspended: outcome.Suspended, Shown: outcome.Shown}
		ending.Failure = failureOf(checkOutcome(tool.Callable, outcome, nil))
		if outcome.Job != nil {
			ending.LiveJob, ending.Suspended = outcome.Job.Address, ending.Failure == nil
		}
	default:
		ending.Failure = failureOf(d.overdue(call, err))
		if ending.Failure == nil {
			d.recordPoll(ctx, call, outcome.Job, err)
			return
		}
		ending.LiveJob = call.Job.Address
	}
	err = persist(ctx, func() error { return d.Ledger.EndAttempt(attemptID(call), ending) })
	if err == nil && ending.LiveJob == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pollGrace)
		defer cancel()
		poller.CloseJob(ctx, attempt)
	}
}

// overdue returns why an attempt stops following a job that has not ended, or nil. problem is that of the latest poll.
func (d *Dispatcher) overdue(call *store.Call, problem error) *runner.Error {
	now, since := d.Clock.Now(), call.Job.FailingSince
	switch {
	case !call.Deadline.IsZero() && !now.Before(call.Deadline):
		failure := timedOut(call)
		if problem != nil {
			failure.Message += "; the latest poll failed: " + problem.Error()
		}
		return failure
	case problem != nil && !since.IsZero() && now.Sub(since) >= pollFailureLimit:
		message := fmt.Sprintf("every poll has failed for a day, so the job's effect is unknown: %v", problem)
		return &runner.Error{Reason: v1alpha1.ReasonToolError, Message: message}
	default:
		return nil
	}
}

// recordPoll schedules the next poll, after one that found a job or had a problem. It writes only if there is news.
func (d *Dispatcher) recordPoll(ctx context.Context, call *store.Call, job *runner.Job, problem error) {
	var poll ledger.Poll
	var asked time.Duration
	if problem == nil {
		poll.Address, poll.Progress, asked = job.Address, job.Progress, job.PollAfter
	} else {
		poll.Problem = problem.Error()
		if failure, ok := errors.AsType[*runner.Error](problem); ok {
			asked = failure.RetryAfter
		}
	}
	if problem == nil && call.Job.OutputBytes > maxOutputBytes {
		note := fmt.Sprintf("[further output is dropped: a job may have %d MiB]", maxOutputBytes>>20)
		poll.Progress = jsonvalue.Encode(note)
	} else if len(poll.Progress) > maxProgressBytes || jsonvalue.CheckDepth(poll.Progress) != nil {
		poll.Progress = jsonvalue.Encode(jsonvalue.Shorten(string(poll.Progress), maxProgressBytes))
	}
	poll.Next = d.Clock.Now().Add(d.pollDelay(call, asked))
	d.nextPolls.Store(call.Ref(), nextPoll{attempt: call.Attempt, at: poll.Next})
	if poll.IsNews(call) || asked >= storedDelay {
		_ = persist(ctx, func() error { return d.Ledger.NotePoll(attemptID(call), poll) })
	}
}

// awaitStop holds back a retry while the job of the attempt before may be alive.
func (d *Dispatcher) awaitStop(ctx context.Context, call *store.Call) {
	d.slots.Release(call.Ref())
	if call.Reason != v1alpha1.ReasonStoppingJob {
		message := "the next attempt starts when " + call.Job.Description + " has been stopped"
		d.record(ctx, call, func() error { return d.Ledger.HoldCall(call, v1alpha1.ReasonStoppingJob, message) })
	}
}

// StopJob makes one try at stopping the job of a delivery's call. After the last, the job counts as unstoppable.
func (d *Dispatcher) StopJob(ctx context.Context, call *store.Call, isLast bool) error {
	poller, attempt, _, err := d.jobAttempt(ctx, call)
	if err == nil {
		err = poller.StopJob(ctx, attempt)
	}
	if err != nil && !errors.Is(err, runner.ErrUnstoppable) && !isLast {
		return err
	}
	return ledger.IgnoreStale(d.Ledger.JobStopped(attemptID(call), err == nil))
}
