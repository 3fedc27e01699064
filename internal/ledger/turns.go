package ledger

import (
	"encoding/json"
	"errors"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/view"
	"github.com/offstage-dev/offstage/wire"
)

func (c *change) newFinish(run *store.Run, reason, text string, usage v1alpha1.Usage) wire.Finish {
	finish := wire.Finish{MessageID: view.MessageID(run), FinishedAt: c.Now.UnixMilli()}
	finish.StepResult.Reason = reason
	finish.Output.Text, finish.Output.Usage, finish.Output.ToolCalls = text, usage, []wire.ToolCall{}
	return finish
}

// endTurn gives up the thread after a turn that ran its course.
func (c *change) endTurn(run *store.Run, finish string) error {
	if run.Turn.StopReason == v1alpha1.ReasonMaxTurnsReached {
		return c.failRun(run, wire.Error{Name: run.Turn.StopReason, Message: run.Turn.StopMessage})
	}
	if err := errors.Join(c.closeTurn(run, finish), c.notifyRun(wire.TurnFinished, run, run.OnTurnFinished)); err != nil {
		return err
	}
	if !run.UntilIdle {
		return c.completeRun(run)
	}
	c.SaveRun(run)
	c.touch(run.Thread.ID)
	return nil
}

func (c *change) closeTurn(run *store.Run, finish string) error {
	run.Stage, run.Text, run.Turn.Text = store.StageIdle, run.Turn.Text, store.Value{}
	text, err := c.text(run.Text)
	return errors.Join(err, c.emit(run, view.Chunk(run.RunID, wire.ChunkFinish, c.newFinish(run, finish, text, run.Turn.Usage))))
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
	return nil, c.emit(run, jsonvalue.Encode(wire.Chunk[json.RawMessage]{
		Type: wire.ChunkObjectResult, RunID: run.RunID, From: "AGENT", Payload: object, Object: object,
	}))
}
