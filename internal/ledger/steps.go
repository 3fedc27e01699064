package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// StepID names the step that a run is about to make.
type StepID struct {
	Run    store.Ref
	Number int32
}

// CallID returns the id of the step's call at a position.
func (s StepID) CallID(position int) string {
	return fmt.Sprintf("%s/%d/%d", s.Run.ID, s.Number, position)
}

// Step is a reply of the model, with what to do about it.
type Step struct {
	// Outcomes are the inbox entries that were in the request.
	Outcomes []Outcome
	// Input is the run's own, if the caller has read it. That spares reading it again.
	Input   []chat.Message
	Message chat.Message
	// Finish is why the model stopped.
	Finish string
	// Charge is for this reply and all the tries before it.
	Charge Charge
	// Plans has an entry for each of the reply's calls.
	Plans    []Plan
	MaxSteps int32
	// Events are those of the step that are not in the log yet.
	Events []event.Event
	View   View
}

// Outcome is an inbox entry as the model was told it.
type Outcome struct {
	Call    string
	Message chat.Message
}

// onStep drops whatever comes late from a step that is over, or from a replica that no longer makes it.
func onStep(id StepID, apply func(*change, *store.Run) error) edit {
	return onRun(id.Run, func(c *change, run *store.Run) error {
		if run.Stage != store.StageStepping || run.Steps != id.Number || !c.Owned() {
			return ErrStale
		}
		if run.Phase != v1alpha1.PhaseRunning {
			c.setRunPhase(run, v1alpha1.PhaseRunning, v1alpha1.ReasonInTurn, "")
		}
		return apply(c, run)
	})
}

// StepFeed returns a feed for the events of a step under way. It holds them through an outage of the database,
// until ctx ends. After an error the step must be made again.
func (l *Ledger) StepFeed(ctx context.Context, id StepID) *Feed {
	return newFeed(func(events []event.Event) error {
		return l.persist(ctx, onStep(id, func(c *change, run *store.Run) error {
			if !run.Streaming {
				run.Streaming = true
				c.SaveRun(run)
			}
			return c.emit(run, events...)
		}))
	})
}

// Retract tells clients to discard what they have of a step, which starts again.
func (l *Ledger) Retract(id StepID) error {
	return l.write(onStep(id, func(c *change, run *store.Run) error { return c.retract(run, "the step starts again") }))
}

func (c *change) retract(run *store.Run, why string) error {
	if !run.Streaming {
		return nil
	}
	run.Streaming = false
	c.SaveRun(run)
	return c.emit(run, event.Event{
		Type: event.StepRetracted, Text: "discard everything since step-start: " + why, At: c.Now.UnixMilli(),
	})
}

// RecordStep stores a step, takes its outcomes out of the inbox, and plans its calls.
// It fails with store.ErrNoSlot if it claims an attempt that has none.
func (l *Ledger) RecordStep(id StepID, step *Step) error {
	return l.write(onStep(id, func(c *change, run *store.Run) error {
		if err := c.charge(run, step.Charge); err != nil {
			return err
		}
		if run.Turn.Interrupted && len(step.Plans) > 0 {
			return c.cutStep(run, step)
		}
		for _, outcome := range step.Outcomes {
			call, err := c.Call(outcome.Call)
			if err != nil {
				return err
			}
			call.Inbox = 0
			c.SaveCall(call)
			c.Append(run, outcome.Message)
		}
		if step.Input != nil && !run.Input.IsZero() {
			c.Append(run, step.Input...)
			run.Input = payload.Value{}
		}
		if err := errors.Join(c.storeInput(run), c.tally(run, step), c.emit(run, step.Events...)); err != nil {
			return err
		}
		if err := c.noteView(run, step.View); err != nil {
			return err
		}
		if len(step.Message.Parts) > 0 {
			c.appendReply(run, step.Message)
		}
		if err := c.plan(run, id, step); err != nil {
			return err
		}
		if err := c.proceed(run); err != nil {
			return err
		}
		return c.claimPlanned(id, step.Plans)
	}))
}

// BlockStep fails a run whose reply must not be kept.
func (l *Ledger) BlockStep(id StepID, message string) error {
	return l.FailStep(id, event.Error{Reason: v1alpha1.ReasonOutputBlocked, Message: message})
}

// FailStep fails a run whose reply is of no use.
func (l *Ledger) FailStep(id StepID, cause event.Error) error {
	return l.write(onStep(id, func(c *change, run *store.Run) error { return c.failRun(run, cause) }))
}

// storeInput moves a run's own messages to its thread.
func (c *change) storeInput(run *store.Run) error {
	messages, err := Input(c.Load, run)
	c.Append(run, messages...)
	run.Input = payload.Value{}
	return err
}

// Loader returns the whole of a value.
type Loader func(payload.Value) (json.RawMessage, error)

// Input returns those of a run's own messages that are not in its thread yet.
func Input(load Loader, run *store.Run) (messages []chat.Message, err error) {
	raw, err := load(run.Input)
	if raw != nil {
		err = json.Unmarshal(raw, &messages)
	}
	return messages, err
}

// tally adds a step to the counts and text of its run and turn.
func (c *change) tally(run *store.Run, step *Step) error {
	turn := &run.Turn
	run.Steps++
	run.Stage, run.Streaming = store.StageAwaitingCalls, false
	run.ModelWait, run.BuildsOnTasks = store.ModelWait{}, run.BuildsOnTasks || len(step.Outcomes) > 0
	run.BudgetWait = store.BudgetWait{}
	turn.Steps++
	turn.MaxSteps = step.MaxSteps

	text := step.Message.Text()
	turn.Step = &store.Step{Text: c.Keep(run.ID, jsonvalue.Encode(text)), Finish: step.Finish, Usage: step.Charge.Usage()}
	earlier, err := c.text(turn.Text)
	switch {
	case earlier == "" || run.Options.OutputSchema != nil:
		turn.Text = turn.Step.Text
	case text != "":
		turn.Text = c.Keep(run.ID, jsonvalue.Encode(earlier+"\n\n"+text))
	}
	return err
}
