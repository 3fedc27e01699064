package a2aserver

import (
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/reply"
)

var errLeft = errors.New("the client has left")

// updates is a Listener that sends a task, and then each change to it.
//
// Invariant: the task that was sent, with the updates applied, has the artifacts that GetTask would return, and
// after them perhaps one empty one, whose text was retracted.
type updates struct {
	*task
	ctx   context.Context
	yield func(a2a.Event, error) bool
	// past takes the reply until the task has been sent, and is nil from then on.
	past *reply.Transcript
	// closed counts the paragraphs that have ended, and open says that the next has text.
	closed int
	open   bool
}

// stream sends the task until it has finished or needs input. With fromStart, the task comes empty and all of its
// text as updates. Otherwise it comes as it is now.
func (t *task) stream(ctx context.Context, fromStart bool, yield func(a2a.Event, error) bool) {
	u := &updates{task: t, ctx: ctx, yield: yield, past: &reply.Transcript{}}
	if err := u.follow(fromStart); err != nil && !errors.Is(err, errLeft) {
		yield(nil, explain(ctx, err))
	}
}

func (u *updates) follow(fromStart bool) error {
	if fromStart {
		if err := u.sendTask(u.statusOf(a2a.TaskStateWorking, "")); err != nil {
			return err
		}
	}
	result, err := u.client.FollowOwn(u.ctx, u.run, u)
	if err != nil {
		return err
	}
	if u.past != nil {
		return u.sendTask(u.status(result))
	}
	return u.sendStatus(u.status(result))
}

func (u *updates) send(event a2a.Event) error {
	if !u.yield(event, nil) {
		return errLeft
	}
	return nil
}

// sendTask sends the task, unless it has been sent.
func (u *updates) sendTask(status a2a.TaskStatus) error {
	if u.past == nil {
		return nil
	}
	whole, err := u.whole(u.ctx, u.past, status)
	if err != nil {
		return err
	}
	u.past = nil
	return u.send(whole)
}

func (u *updates) sendStatus(status a2a.TaskStatus) error {
	return u.send(&a2a.TaskStatusUpdateEvent{TaskID: u.info.TaskID, ContextID: u.info.ContextID, Status: status})
}

// sendText adds to the open paragraph's artifact, or replaces that if none is open.
func (u *updates) sendText(text string, last bool) error {
	return u.send(&a2a.TaskArtifactUpdateEvent{
		TaskID: u.info.TaskID, ContextID: u.info.ContextID,
		Artifact: artifact(u.closed, text), Append: u.open, LastChunk: last,
	})
}

func (u *updates) Text(text string) error {
	defer func() { u.open = true }()
	if u.past != nil {
		return u.past.Text(text)
	}
	return u.sendText(text, false)
}

func (u *updates) End(rest string, stored payload.Value) error {
	defer func() { u.closed, u.open = u.closed+1, false }()
	if u.past != nil {
		return u.past.End(rest, stored)
	}
	return u.sendText(rest, true)
}

// Retract empties the artifact, which the next paragraph then takes.
func (u *updates) Retract() error {
	u.open = false
	if u.past != nil {
		return u.past.Retract()
	}
	if err := u.sendText("", false); err != nil {
		return err
	}
	return u.Progress("The last text broke off, and its artifact has been emptied.")
}

func (u *updates) Progress(sentence string) error {
	if u.past != nil {
		return nil
	}
	return u.sendStatus(u.statusOf(a2a.TaskStateWorking, sentence))
}

func (u *updates) Wait(wait reply.Wait) error {
	if err := u.Flush(false); err != nil {
		return err
	}
	return u.sendStatus(u.statusOf(a2a.TaskStateWorking, wait.String(), wait))
}

// Flush leaves heartbeats to the SDK.
func (u *updates) Flush(bool) error { return u.sendTask(u.status(nil)) }
