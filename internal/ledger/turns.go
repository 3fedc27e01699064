package ledger

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/internal/store"
)

// MessageID names the answer of a run's latest turn.
func MessageID(run *store.Run) string { return run.ID + "-" + strconv.Itoa(int(run.Turns)) }

// RunOfMessage returns the id of the run that gave a message its id.
func RunOfMessage(id string) string { return id[:max(0, strings.LastIndexByte(id, '-'))] }

var noMessages = payload.Of(json.RawMessage("[]"))

func (c *change) turnStarted(run *store.Run) event.Event {
	e := event.Event{
		Type: event.TurnStarted, Agent: run.Agent, Message: MessageID(run), At: c.Now.UnixMilli(), Value: noMessages,
	}
	if run.Input.JSON != nil {
		e.Value = run.Input
	}
	return e
}

// appendReply stores the reply of a run's latest step. A turn's first has the id that its stream gave out. Later
// ones add their number, since an outcome between two steps makes two entries of one turn.
func (c *change) appendReply(run *store.Run, reply chat.Message) {
	reply.ID = MessageID(run)
	if run.Turn.Steps > 1 {
		reply.ID += "." + strconv.Itoa(int(run.Turn.Steps))
	}
	c.Append(run, reply)
}

func (c *change) finished(kind event.Type, run *store.Run, text payload.Value, finish event.Finish) event.Event {
	return event.Event{Type: kind, Message: MessageID(run), At: c.Now.UnixMilli(), Value: text, Finish: &finish}
}

// endTurn gives up the thread after a turn that ran its course.
func (c *change) endTurn(run *store.Run, finish string) error {
	if run.Turn.StopReason == v1alpha1.ReasonMaxTurnsReached {
		return c.failRun(run, event.Error{Reason: run.Turn.StopReason, Message: run.Turn.StopMessage})
	}
	if err := errors.Join(c.withdrawOrphans(run), c.closeTurn(run, finish)); err != nil {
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
	problem = errors.Join(problem, misfit)
	if problem != nil {
		return problem, nil
	}
	run.Text = c.Keep(run.ID, jsonvalue.Encode(string(object)))
	return nil, c.emit(run, event.Event{Type: event.ObjectProduced, Value: payload.Of(object)})
}
