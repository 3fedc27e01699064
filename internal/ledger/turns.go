package ledger

import (
	"errors"
	"strconv"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/internal/store"
)

// MessageID names the answer of a run's latest turn.
func MessageID(run *store.Run) string { return run.ID + "-" + strconv.Itoa(int(run.Turns)) }

func (c *change) finished(kind event.Type, run *store.Run, text payload.Value, finish event.Finish) event.Event {
	return event.Event{Type: kind, Message: MessageID(run), At: c.Now.UnixMilli(), Value: text, Finish: &finish}
}

// endTurn gives up the thread after a turn that ran its course.
func (c *change) endTurn(run *store.Run, finish string) error {
	if run.Turn.StopReason == v1alpha1.ReasonMaxTurnsReached {
		return c.failRun(run, event.Error{Reason: run.Turn.StopReason, Message: run.Turn.StopMessage})
	}
	if err := c.closeTurn(run, finish); err != nil {
		return err
	}
	c.notifyRun(store.TurnFinished, run, run.OnTurnFinished)
	if !run.UntilIdle {
		return c.completeRun(run)
	}
	c.SaveRun(run)
	c.touch(run.Thread.ID)
	return nil
}

func (c *change) closeTurn(run *store.Run, finish string) error {
	run.ModelWait, run.BudgetWait = store.ModelWait{}, store.BudgetWait{}
	run.Stage, run.Text, run.Turn.Text = store.StageIdle, run.Turn.Text, payload.Value{}
	return c.emit(run, c.finished(event.TurnFinished, run, run.Text, event.Finish{Reason: finish, Usage: run.Turn.Usage}))
}

// checkOutput holds a run's last answer to its output schema, and leaves it as bare JSON.
func (c *change) checkOutput(run *store.Run) (problem, err error) {
	if run.Options.OutputSchema == nil {
		return nil, nil
	}
	text, err := c.text(run.Text)
	if err != nil {
		return nil, err
	}
	wanted, problem := schema.Compile(run.Options.OutputSchema)
	object, misfit := wanted.ReadAnswer(text)
	if problem = errors.Join(problem, misfit); problem != nil {
		return problem, nil
	}
	run.Text = c.Keep(run.ID, jsonvalue.Encode(string(object)))
	return nil, c.emit(run, event.Event{Type: event.ObjectProduced, Value: payload.Of(object)})
}
