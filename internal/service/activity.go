package service

import (
	"context"
	"errors"
	"strings"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
)

// Focus names one thread, run or task.
type Focus struct {
	Namespace, Thread, Run, Task string
}

// Draft is the text of the step that a run's model is writing, or wrote last.
type Draft struct {
	// Run is the id by which clients know the run, and Step the id of the event that began the step.
	Run             string
	Step, StartedAt int64
	Text            strings.Builder
}

func (d *Draft) add(id int64, e *event.Event) {
	switch e.Type {
	case event.StepStarted:
		d.Step, d.StartedAt = id, e.At
		d.Text.Reset()
	case event.TextDelta:
		d.Text.WriteString(e.Text)
	}
}

// ActivitySink takes what goes on in a focus.
type ActivitySink interface {
	// Output takes a TaskOutput or a CallOutput.
	Output(id int64, e *event.Event) error
	// Draft takes a step's whole text, once it has grown.
	Draft(draft *Draft) error
}

// Activity is a reader's place in the text and output of a focus, which may have many runs.
//
// Invariant: the sink has had all output up to Cursor, and drafts holds the text of its runs as it was there. A
// reader who resumes on another replica thus needs only the cursor: drafts are read again from the runs' streams.
type Activity struct {
	Focus
	// Conversation is the one that the focus belongs to.
	Conversation string
	Cursor       int64
	// Skipped says that the log did not reach to the cursor that was asked for.
	Skipped bool

	service      *Service
	subscription *store.Subscription
	// task is set if that is the focus.
	task *store.Call
	// runs holds those that events have named, by the ids that clients know. It has nil for one outside the focus.
	runs   map[string]*store.Run
	drafts map[string]*Draft
	// grown is the draft that has text which the sink has yet to get.
	grown *Draft
	begun bool
}

// FollowActivity begins to follow a focus after a cursor. With none, it gives all output of a task, and of a thread
// or run what is yet to come. The Activity must be closed.
func (s *Service) FollowActivity(ctx context.Context, caller Caller, focus Focus, cursor *int64) (*Activity, error) {
	a := &Activity{Focus: focus, service: s, runs: map[string]*store.Run{}, drafts: map[string]*Draft{}}
	if err := a.find(ctx, caller); err != nil {
		return nil, err
	}
	a.subscription = s.Store.Subscribe(store.ConversationTopic(a.Conversation), 0)
	if err := a.seek(cursor); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *Activity) find(ctx context.Context, caller Caller) (err error) {
	s, watched := a.service, Runs
	if a.Task != "" {
		watched = Tasks
	}
	if err := caller.Authorize(ctx, Action{"watch", watched, a.Namespace, ""}); err != nil {
		return err
	}
	switch {
	case a.Task != "":
		if a.task, err = s.Task(ctx, caller, TaskRef{Namespace: a.Namespace, Name: a.Task}); err == nil {
			a.Conversation = a.task.Conversation
		}
	case a.Run != "":
		var run *store.Run
		if run, err = s.Run(ctx, caller, RunRef{Namespace: a.Namespace, ID: a.Run}); err == nil {
			a.Conversation, a.runs[run.RunID] = run.Conversation, run
		}
	default:
		a.Conversation = store.ConversationOf(store.ThreadID(a.Namespace, a.Thread))
		err = s.checkThreadRuns(ctx, caller, ThreadRef{Namespace: a.Namespace, Name: a.Thread})
	}
	return err
}

func (a *Activity) seek(cursor *int64) error {
	bounds, err := a.service.Store.Bounds()
	if err != nil {
		return err
	}
	if a.task == nil {
		a.Cursor = bounds.Head
	}
	if cursor == nil {
		return nil
	}
	issued, err := a.service.issued(*cursor)
	// A task's output is never trimmed.
	trimmed := a.task == nil && *cursor < bounds.Trimmed
	a.Skipped = !issued || trimmed
	if !a.Skipped {
		a.Cursor = *cursor
	}
	return err
}

// Wake receives when there may be more to read.
func (a *Activity) Wake() <-chan struct{} { return a.subscription.Wake }

// Close ends the reader.
func (a *Activity) Close() { a.subscription.Close() }

// Read hands on all that has come since it was last called.
func (a *Activity) Read(ctx context.Context, to ActivitySink) error {
	news := a.subscription.News()
	if a.begun {
		a.Cursor = max(a.Cursor, news.QuietThrough)
	} else {
		if err := a.begin(ctx, to); err != nil {
			return err
		}
		news.Unread = true
	}
	if !news.Unread {
		return nil
	}
	if a.task != nil {
		return a.service.readOutput(ctx, a.task, &a.Cursor, to.Output)
	}
	if err := readLog(ctx, &a.Cursor, func(after int64) ([]store.Segment, bool, error) {
		return a.service.Store.ConversationEvents(a.Conversation, after)
	}, func(id int64, e *event.Event) error { return a.take(ctx, id, e, to) }); err != nil {
		return err
	}
	return a.sendGrown(to)
}

// begin sends the text that was under way at the cursor.
func (a *Activity) begin(ctx context.Context, to ActivitySink) error {
	a.begun = true
	if a.task != nil {
		return nil
	}
	streaming, err := a.service.Store.StreamingRuns(a.Conversation)
	if err != nil {
		return err
	}
	for _, id := range streaming {
		run, err := a.lookUp(id)
		if err != nil {
			return err
		} else if !a.showsText(run) {
			continue
		}
		if a.grown, err = a.draftOf(ctx, run); err != nil {
			return err
		}
		if err := a.sendGrown(to); err != nil {
			return err
		}
	}
	return nil
}

func (a *Activity) take(ctx context.Context, id int64, e *event.Event, to ActivitySink) error {
	isOutput := e.Type == event.TaskOutput || e.Type == event.CallOutput
	if !isOutput && e.Type != event.StepStarted && e.Type != event.TextDelta && e.Type != event.TurnFinished {
		return nil
	}
	run, err := a.lookUp(e.Run)
	switch {
	case err != nil:
		return err
	case isOutput && (run != nil || a.Thread != ""):
		// A thread's task may outlive its run.
		return to.Output(id, e)
	case !a.showsText(run):
		return nil
	case e.Type == event.TurnFinished:
		delete(a.drafts, e.Run)
		delete(a.runs, e.Run)
		return nil
	}
	if e.Type == event.StepStarted {
		// The text of the step before goes out first, and none of it is needed again.
		a.drafts[e.Run] = &Draft{Run: e.Run}
	}
	draft, err := a.draftOf(ctx, run)
	if err == nil && draft != a.grown {
		err = a.sendGrown(to)
	}
	if err != nil {
		return err
	}
	draft.add(id, e)
	a.grown = draft
	return nil
}

func (a *Activity) sendGrown(to ActivitySink) error {
	draft := a.grown
	a.grown = nil
	if draft == nil || draft.Text.Len() == 0 {
		return nil
	}
	return to.Draft(draft)
}

// showsText reports whether a run's text is part of the focus. That of a subagent is the output of its task.
func (a *Activity) showsText(run *store.Run) bool {
	return run != nil && (run.RunID == a.Run || a.Thread != "" && run.Parent == "")
}

// draftOf returns a run's draft. If the reader has not seen its step begin, it reads the run's stream to the cursor.
func (a *Activity) draftOf(ctx context.Context, run *store.Run) (*Draft, error) {
	if draft := a.drafts[run.RunID]; draft != nil {
		return draft, nil
	}
	draft := &Draft{Run: run.RunID}
	a.drafts[run.RunID] = draft
	return draft, a.service.ReadTurns(ctx, run, func(id int64, e *event.Event) error {
		if id > a.Cursor {
			return errEnough
		}
		draft.add(id, e)
		return nil
	})
}

// lookUp returns a run if it is the focus, is on its thread, or works for such a run. Otherwise it returns nil.
func (a *Activity) lookUp(id string) (*store.Run, error) {
	if run, known := a.runs[id]; known || id == "" {
		return run, nil
	}
	run, err := a.service.Store.RunKnownAs(a.Namespace, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && run.Conversation != a.Conversation {
		run, err = nil, nil
	}
	if err != nil {
		return nil, err
	}
	if run != nil && a.Thread == "" && id != a.Run {
		parent, err := a.lookUp(run.Delegation.RunID)
		if err != nil {
			return nil, err
		} else if parent == nil {
			run = nil
		}
	}
	a.runs[id] = run
	return run, nil
}
