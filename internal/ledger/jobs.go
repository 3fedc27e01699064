package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
)

// StartJob hands an attempt over to the job that it has started. From then on it belongs to no replica. started is
// the call as the attempt knows it: if that attempt is over, nobody will follow the job, and it is stopped.
func (l *Ledger) StartJob(started *store.Call, job store.Job, output []event.Event) error {
	job.Attempt = started.Attempt
	return l.write(edit{started.Conversation, func(c *change) error {
		call, err := c.Call(started.ID)
		switch {
		case errors.Is(err, store.ErrNotFound):
			c.queueStop(started, job)
		case err != nil:
			return err
		case call.Job != nil && bytes.Equal(call.Job.Address, job.Address):
			// The change is repeated, or the service gave two attempts one job.
		case call.Phase != v1alpha1.PhaseRunning || call.Attempt != started.Attempt:
			c.queueStop(call, job)
		default:
			call.Job, call.Replica = &job, ""
			c.showJob(call, "")
			return c.emitOutput(call, output)
		}
		return nil
	}})
}

// showJob says in a running call's status that it follows its job, or why the latest poll failed.
func (c *change) showJob(call *store.Call, problem string) {
	reason, message := v1alpha1.ReasonFollowingJob, "following "+call.Job.Description
	if problem != "" {
		reason, message = v1alpha1.ReasonPollFailed, "the job goes on, but the latest poll failed: "+problem
	}
	c.enter(&call.Lifecycle, call.Phase, reason, message)
	c.SaveCall(call)
}

// Poll is what a poll found of a job that has not ended.
type Poll struct {
	// Problem is why the poll failed. Address and Progress are then empty.
	Problem           string
	Address, Progress json.RawMessage
	Next              time.Time
}

// IsNews reports whether the poll found anything that a call's record lacks.
func (p *Poll) IsNews(call *store.Call) bool {
	if p.Problem != "" {
		// The cause is not kept current: it often differs each time, by a port or a request id.
		return call.Reason != v1alpha1.ReasonPollFailed
	}
	isMoved := !bytes.Equal(p.Address, call.Job.Address)
	return isMoved || call.Reason != v1alpha1.ReasonFollowingJob || p.hasProgressed(call.Job)
}

func (p *Poll) hasProgressed(job *store.Job) bool {
	return len(p.Progress) > 0 && !bytes.Equal(p.Progress, null) && digest(string(p.Progress)) != job.Progress
}

// NotePoll records a poll. Progress is output only if it has changed, whichever replica saw it last.
func (l *Ledger) NotePoll(id AttemptID, poll Poll) error {
	return l.write(onAttempt(id, func(c *change, call *store.Call) error {
		job := *call.Job
		call.Job, job.PollAt = &job, poll.Next
		if poll.Problem == "" {
			job.Address, job.FailingSince = poll.Address, time.Time{}
		} else if job.FailingSince.IsZero() {
			job.FailingSince = c.Now
		}
		c.showJob(call, poll.Problem)
		if !poll.hasProgressed(&job) {
			return nil
		}
		job.Progress = digest(string(poll.Progress))
		job.OutputBytes += len(poll.Progress)
		return c.emitOutput(call, []event.Event{Output(poll.Progress)})
	}))
}

// leaveJob settles what becomes of a call's job when an attempt ends.
func (c *change) leaveJob(call *store.Call, ending *Ending) {
	switch {
	case call.Job == nil:
	case ending.LiveJob == nil:
		call.Job = nil
	case ending.Suspended:
		call.Job = new(*call.Job)
		call.Job.Address, call.Job.PollAt, call.Job.FailingSince = ending.LiveJob, time.Time{}, time.Time{}
	default:
		c.stopJob(call)
	}
}

// stopJob has a call's job stopped, if it has one. No further attempt starts until JobStopped.
func (c *change) stopJob(call *store.Call) {
	if call.Job == nil || call.Job.Stopping {
		return
	}
	call.Job = new(*call.Job)
	call.Job.Stopping = true
	c.queueStop(call, *call.Job)
}

func (c *change) queueStop(call *store.Call, job store.Job) {
	delivery := c.newDelivery(store.JobAbandoned, &call.Lifecycle, v1alpha1.Callback{})
	delivery.Call = &store.Call{
		Lifecycle: store.Lifecycle{
			ID: call.ID, Conversation: call.Conversation, Namespace: call.Namespace, Name: call.Name,
		},
		Tool: call.Tool, Attempt: job.Attempt, Job: &job,
	}
	c.AddJobStop(delivery)
}

// JobStopped lets a call's next attempt start, once the request to stop the job of an attempt is over. Unless the job
// is gone, that attempt follows it instead of starting a second.
func (l *Ledger) JobStopped(id AttemptID, gone bool) error {
	return l.write(onCall(id.Call, func(c *change, call *store.Call) error {
		job := call.Job
		if !call.Open() || job == nil || !job.Stopping || job.Attempt != id.Number {
			return ErrStale
		}
		call.Job = nil
		if !gone {
			call.Job = new(*job)
			call.Job.Stopping, call.Job.FailingSince = false, time.Time{}
		}
		c.SaveCall(call)
		return nil
	}))
}
