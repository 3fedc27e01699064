package service

import (
	"context"
	"errors"
	"slices"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// ChatSink takes the messages of a chat, one at a time. It gets no retracted step, and Ask in place of TaskSuspended.
type ChatSink interface {
	Sink
	// Show begins a message afresh, in place of all that the client has of it. The events that follow are its.
	Show(message string) error
	// Ask tells what a task of the message waits for.
	Ask(task string, question Question) error
}

// errLookAgain ends the reading of one stream, since the records may now call for another.
var errLookAgain = errors.New("the chat has changed")

// chatReader shows the messages of some runs.
//
// Invariant: what the sink has had since its latest Show is all of the message shown, up to that one's cursor, and
// nothing of any other. Whatever cannot be appended to it, such as a retraction or news of another message, is
// told by showing a message again from its start. So nothing is doubled, whatever the client had before.
type chatReader struct {
	*Service
	ctx    context.Context
	caller Caller
	to     ChatSink
	// events is to, for what the caller may see of an event.
	events   Sink
	messages []*chatMessage
	shown    *chatMessage
}

// FollowChat delivers the messages of some runs of one thread until they are idle. A task is followed to its end
// even if a later run has taken it over, but what that run says is not delivered. With patient, it also waits while
// a task waits for somebody other than the caller.
func (s *Service) FollowChat(ctx context.Context, caller Caller, runs []*store.Run, patient bool, to ChatSink) error {
	r := &chatReader{Service: s, ctx: ctx, caller: caller, to: to, events: shownTo(caller, to)}
	for _, run := range runs {
		r.messages = append(r.messages, &chatMessage{run: run})
	}
	to.Begin()
	if len(runs) == 1 {
		// Most requests end here, with no look at any record.
		only := r.messages[0]
		if err := r.show(only); err != nil {
			return err
		}
		if err := r.followOwn(only); err != nil || !only.hasOpenTasks() {
			return err
		}
	}
	for over := false; !over; {
		var err error
		if over, err = r.round(patient); err != nil {
			return err
		}
	}
	// The stream ends as the last message did.
	if count := len(r.messages); count > 0 && r.shown != r.messages[count-1] {
		return r.show(r.messages[count-1])
	}
	return nil
}

// round brings all messages up to date, and then waits on the one stream that will have the next news.
func (r *chatReader) round(patient bool) (over bool, err error) {
	before, err := r.Store.Bounds()
	if err != nil {
		return false, err
	}
	if err := r.reload(); err != nil || len(r.messages) == 0 {
		return true, err
	}
	for _, m := range slices.Clone(r.messages) {
		if err := r.catchUpOn(m); err != nil {
			return false, err
		}
	}
	waits, err := r.readTasks()
	if err != nil {
		return false, err
	}
	live := slices.IndexFunc(r.messages, func(m *chatMessage) bool { return !m.run.StreamEnded })
	switch {
	case live >= 0:
		return false, r.followOwn(r.messages[live])
	case waits.changed:
		// The commit that ended a task may have begun a turn.
		return false, nil
	case len(r.messages) == 0, r.messages[len(r.messages)-1].failed:
		return true, nil
	}
	// A client sends its answer only once the stream has ended.
	if !waits.forTool && (!patient || !waits.forOthers || waits.forCaller) {
		return true, nil
	}
	return false, r.awaitTasks(before.Head)
}

// reload reads the runs again, and drops the messages that the client has dropped.
func (r *chatReader) reload() error {
	for _, m := range slices.Clone(r.messages) {
		run, err := r.Store.Run(m.run.ID)
		switch {
		case errors.Is(err, store.ErrNotFound):
			r.drop(m)
		case err != nil:
			return err
		case run.Discarded:
			r.drop(m)
		default:
			m.run = run
		}
	}
	return nil
}

func (r *chatReader) drop(m *chatMessage) {
	r.messages = slices.DeleteFunc(r.messages, func(other *chatMessage) bool { return other == m })
}

func (r *chatReader) readerOf(m *chatMessage) *runReader {
	take := func(id int64, e *event.Event) error { return r.take(m, id, e) }
	return &runReader{Service: r.Service, to: relay{r.to, take}, cursor: m.cursor}
}

// withoutLookAgain turns errLookAgain into success.
func withoutLookAgain(err error) error {
	if errors.Is(err, errLookAgain) {
		return nil
	}
	return err
}

// followOwn reads the stream of a message's run until it ends or leads on to another.
func (r *chatReader) followOwn(m *chatMessage) error {
	_, err := r.readerOf(m).followOne(r.ctx, m.run.ID, logStartOf(m.run, m.cursor))
	return withoutLookAgain(err)
}

func (r *chatReader) catchUpOn(m *chatMessage) error {
	_, err := r.readerOf(m).catchUp(r.ctx, m.run.ID, store.News{Unread: true})
	return withoutLookAgain(err)
}

// take handles the next event on the stream of a message's run.
func (r *chatReader) take(m *chatMessage, id int64, e *event.Event) error {
	switch e.Type {
	case event.AnswerDiscarded:
		r.drop(m)
		return errLookAgain
	case event.Resync:
		m.failed = true
		return r.events.Event(id, e)
	}
	m.cursor = id
	if changesTask(e) {
		return r.takeChange(e)
	}
	m.note(id, e)
	if r.shown != m || e.Type == event.StepRetracted {
		return r.show(m)
	}
	if err := r.events.Event(id, e); err != nil || e.Type != event.TurnFinished {
		return err
	}
	for _, other := range r.messages {
		if other.behind {
			if err := r.show(other); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeChange shows the new state of a task in the messages that have it.
func (r *chatReader) takeChange(e *event.Event) error {
	for _, m := range r.messages {
		task := m.tasks[e.Call.Task]
		if task == nil || task.ended() {
			continue
		}
		task.latest = e
		var err error
		switch {
		case r.shown == m && task.question == nil:
			err = r.showTask(m, task)
		case r.shown != m && r.shown.inTurn && e.Type == event.TaskOutput:
			// To go back and forth between progress and text would send both messages again and again.
			m.behind = true
		default:
			err = r.show(m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// show sends a message from its start, with its tasks as they were last seen.
func (r *chatReader) show(m *chatMessage) error {
	r.shown, m.behind = m, false
	if err := r.to.Show(ledger.AnswerID(m.run.ID)); err != nil || m.cursor == 0 {
		return err
	}
	again := relay{r.to, func(id int64, e *event.Event) error {
		switch {
		case id > m.cursor:
			return errLookAgain
		case changesTask(e), m.isRetracted(id):
			return nil
		default:
			return r.events.Event(id, e)
		}
	}}
	_, err := (&runReader{Service: r.Service, to: again}).catchUp(r.ctx, m.run.ID, store.News{Unread: true})
	if err = withoutLookAgain(err); err != nil {
		return err
	}
	for _, task := range m.tasks {
		if err := r.showTask(m, task); err != nil {
			return err
		}
	}
	return nil
}

// showTask leaves out a question that has been answered since, so that nobody is asked it again.
func (r *chatReader) showTask(m *chatMessage, task *chatTask) error {
	task.question = nil
	e := task.latest
	if e == nil {
		return nil
	} else if e.Type != event.TaskSuspended {
		return r.events.Event(0, e)
	}
	question, err := r.QuestionOf(r.ctx, r.caller, m.run.Thread.ID, e.Call.Task)
	if err != nil || question == nil || question.Number != e.Suspension {
		return err
	}
	task.question = question
	return r.to.Ask(e.Call.Task, *question)
}

// chatWaits says what the open tasks of a reader's messages wait for.
type chatWaits struct {
	forTool, forCaller, forOthers bool
	// changed says that a record was ahead of what had been shown.
	changed bool
}

// readTasks shows from their records the tasks whose events go to the stream of some other run.
func (r *chatReader) readTasks() (waits chatWaits, err error) {
	for _, m := range r.messages {
		for name, task := range m.tasks {
			if task.ended() {
				continue
			}
			call, err := r.Store.TaskOfThread(m.run.Thread.ID, name)
			if errors.Is(err, store.ErrNotFound) {
				continue
			} else if err != nil {
				return waits, err
			}
			if e := task.newsIn(call); e != nil {
				waits.changed = true
				if err := r.takeChange(e); err != nil {
					return waits, err
				}
			}
			switch {
			case !call.Open():
			case task.question == nil || !call.Suspended():
				waits.forTool = true
			case task.question.Answerable:
				waits.forCaller = true
			default:
				waits.forOthers = true
			}
		}
	}
	return waits, nil
}

// awaitTasks passes on the progress of the thread's tasks after a cursor, until one of them changes otherwise.
func (r *chatReader) awaitTasks(cursor int64) error {
	run := r.messages[0].run
	progress := relay{r.to, func(_ int64, e *event.Event) error {
		if e.Type != event.TaskOutput {
			return errLookAgain
		}
		// The task stream does not tell of an answer that was discarded.
		if err := r.reload(); err != nil {
			return err
		} else if len(r.messages) == 0 {
			return errLookAgain
		}
		return r.takeChange(e)
	}}
	if err := r.to.Flush(); err != nil {
		return err
	}
	scope := store.TaskScope{Namespace: run.Namespace, Thread: run.Thread.Name}
	return withoutLookAgain(r.newTaskReader(progress, scope, cursor).follow(r.ctx, neverOver))
}
