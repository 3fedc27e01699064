package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

const regeneratedMessage = "the answer was regenerated"

// discardRuns tells the readers of the runs that another replaces to show no more of them. That comes before the
// interruption, whose events would make a client put the old answer back.
func (c *change) discardRuns(heir *store.Run) error {
	since, err := c.firstRunAt(heir.Thread.ID, heir.Replaces)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	runs, err := c.originsOf(c.LiveCalls(func(call *store.Call) bool { return call.Thread.ID == heir.Thread.ID }))
	if err != nil {
		return err
	}
	runs = append(runs, c.OpenRuns(func(run *store.Run) bool { return run.Thread.ID == heir.Thread.ID })...)
	for _, run := range runs {
		if run.Position < since || run.Discarded || run.ID == heir.ID {
			continue
		}
		run.Discarded = true
		c.SaveRun(run)
		if err := c.emit(run, event.Event{Type: event.AnswerDiscarded}); err != nil {
			return err
		}
	}
	return nil
}

// replaceAnswer clears the way for a run that regenerates, as its first turn begins.
func (c *change) replaceAnswer(heir *store.Run) error {
	if err := c.rewind(heir); err != nil {
		return err
	}
	return c.endDiscardedRuns(heir)
}

// endDiscardedRuns gives heir all that the runs which it replaces wait for, and so ends them. Clients show nothing
// more of a discarded run, so they would miss any answer that it gave later.
func (c *change) endDiscardedRuns(heir *store.Run) error {
	for _, run := range c.OpenRuns(func(run *store.Run) bool {
		return run.Discarded && (run.Stage == store.StageIdle || run.Stage == store.StageAwaitingModel)
	}) {
		followed := c.LiveCalls(func(call *store.Call) bool { return call.Follower == run.ID })
		if err := c.takeOver(heir, followed...); err != nil {
			return err
		}
		if run.Stage != store.StageAwaitingModel {
			continue
		}
		why := event.Event{Type: event.RunCancelled, Text: regeneratedMessage}
		if err := c.abortRun(run, v1alpha1.PhaseCancelled, v1alpha1.ReasonCancelled, why.Text, why); err != nil {
			return err
		}
	}
	return nil
}

// rewind takes the message that a run replaces off its thread, with all that followed.
//
// Invariant: nothing that a tool has done, or may yet do, is forgotten. No other turn is under way, so each call in
// those messages has a result or a background task. Each that was not refused leaves a Discarded record, which lasts
// as long as the thread and which startOrReuse finds. An outcome of an earlier answer's task goes back to the inbox.
func (c *change) rewind(run *store.Run) error {
	place, err := c.PlaceOf(run.Thread.ID, run.Replaces)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	removed, err := c.Rewind(run.Thread.ID, place.Position)
	if err != nil {
		return err
	}
	var calls []chat.Part
	for i := range removed {
		message := &removed[i]
		if err := c.discardRunOf(message, place); err != nil {
			return err
		}
		switch {
		case message.Outcome != "":
			err = c.tellAgain(run, message.Outcome)
		case message.Role == chat.RoleAssistant:
			err = c.fillBody(message)
			calls = message.Calls()
		case message.Role == chat.RoleTool:
			err = c.discardCalls(run, calls, message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// discardRunOf marks the run that began with a removed message, unless discardRuns has.
func (c *change) discardRunOf(message *store.Message, from store.Place) error {
	isPrompt := message.Role == chat.RoleUser && message.Outcome == ""
	if !isPrompt && message.Run != from.Run {
		return nil
	}
	run, err := c.Run(message.Run)
	if err == nil && !run.Discarded {
		run.Discarded = true
		c.SaveRun(run)
	}
	return IgnoreStale(staleIfMissing(err))
}

func (c *change) fillBody(message *store.Message) error {
	raw, err := c.Load(message.Large.Body)
	if raw == nil || err != nil {
		return err
	}
	var whole [1]chat.Message
	err = json.Unmarshal(raw, &whole)
	message.Message = whole[0]
	return err
}

// taskOfThread returns the change's copy of a thread's task, or nil if it has none with the name.
func (c *change) taskOfThread(run *store.Run, name string) (*store.Call, error) {
	// The database may not have the task yet, or have it as an inline call.
	if live := c.LiveCalls(func(call *store.Call) bool { return call.Name == name }); len(live) > 0 {
		return live[0], nil
	}
	task, err := c.StoredTask(run.Namespace, name)
	if errors.Is(err, store.ErrNotFound) || err == nil && task.Thread.ID != run.Thread.ID {
		return nil, nil
	}
	return task, err
}

// tellAgain puts a removed outcome back in the inbox, if the thread still has its call.
func (c *change) tellAgain(run *store.Run, name string) error {
	task, err := c.taskOfThread(run, name)
	if task == nil || err != nil || task.Orphaned {
		return err
	}
	task.Inbox, task.Follower = c.Next(), run.ID
	c.SaveCall(task)
	return nil
}

// discardCalls keeps what came of a step's calls. results is the message that answers them.
func (c *change) discardCalls(run *store.Run, calls []chat.Part, results *store.Message) error {
	if err := c.fillBody(results); err != nil {
		return err
	}
	for i, part := range results.Parts[:min(len(calls), len(results.Parts))] {
		var task *store.Call
		var err error
		if name := AcknowledgedTask(part.Result); name != "" {
			task, err = c.taskOfThread(run, name)
		}
		switch {
		case err != nil, wasRefused(part):
		case task == nil:
			c.keepResult(run, calls[i], part, results.Large.Results[i])
		default:
			err = c.discardTask(run, task)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wasRefused reports whether a tool result is that of a call which never reached its tool, and may be made again.
func wasRefused(result chat.Part) bool {
	return result.IsError && strings.HasPrefix(jsonvalue.Text(result.Result), errorStart+NotRunStart)
}

// discardTask marks a task, and any that retries it. Those that are open go on, for the run to follow.
func (c *change) discardTask(run *store.Run, task *store.Call) error {
	task.Discarded, task.Orphaned = true, true
	c.SaveCall(task)
	if task.Open() {
		return c.takeOver(run, task)
	} else if task.RetriedAs.ID == "" {
		return nil
	}
	retry, err := c.Call(task.RetriedAs.ID)
	if err != nil {
		return IgnoreStale(staleIfMissing(err))
	}
	return c.discardTask(run, retry)
}

// keepResult makes a record of a call that had ended within its step. Like any inline call, it is listed nowhere.
func (c *change) keepResult(run *store.Run, call, result chat.Part, large store.Result) {
	id := digest(fmt.Sprint(run.ID, "/discarded/", c.Next()))
	kept := &store.Call{
		Lifecycle: c.begin(id, run.Namespace, ObjectName(call.Tool, id)),
		Mode:      store.ModeInline, ToolName: call.Tool, ToolCallID: call.CallID, Args: c.Keep(id, call.Args),
		Thread: run.Thread, Terms: &store.Terms{}, Discarded: true,
	}
	if large.IsZero() {
		large.Value = payload.Of(result.Result)
	}
	if len(result.Images) > 0 {
		large.Images = payload.Of(jsonvalue.Encode(result.Images))
	}
	if result.IsError {
		message := strings.TrimPrefix(jsonvalue.Text(result.Result), errorStart)
		c.enter(&kept.Lifecycle, v1alpha1.PhaseFailed, v1alpha1.ReasonToolError, message)
	} else {
		kept.Result, kept.Images = c.Copy(id, large.Value), c.Copy(id, large.Images)
		c.enter(&kept.Lifecycle, v1alpha1.PhaseCompleted, v1alpha1.ReasonSucceeded, "")
	}
	c.SaveCall(kept)
}
