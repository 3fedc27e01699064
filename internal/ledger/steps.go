package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/view"
	"github.com/offstage-dev/offstage/wire"
)

// StepID names the step that a run is about to make.
type StepID struct {
	Run    string
	Number int32
}

// CallID returns the id of the step's call at a position.
func (s StepID) CallID(position int) string {
	return fmt.Sprintf("%s/%d/%d", s.Run, s.Number, position)
}

// Step is a reply of the model, with what to do about it.
type Step struct {
	// Outcomes are the inbox entries that were in the request.
	Outcomes []Outcome
	Reply    model.Reply
	// Plans has an entry for each of the reply's calls.
	Plans    []Plan
	MaxSteps int32
	// Chunks are those of the step that have not been streamed yet.
	Chunks []json.RawMessage
}

// Outcome is an inbox entry as the model was told it.
type Outcome struct {
	Call    string
	Message chat.Message
}

func onStep(id StepID, apply func(*change, *store.Run) error) func(*change) error {
	return onRun(id.Run, func(c *change, run *store.Run) error {
		if run.Stage != store.StageStepping || run.Steps != id.Number {
			return ErrStale
		}
		if run.Phase != v1alpha1.PhaseRunning {
			c.setRunPhase(run, v1alpha1.PhaseRunning, v1alpha1.ReasonInTurn, "")
		}
		return apply(c, run)
	})
}

// StepFeed returns a feed for the chunks of a step under way.
func (l *Ledger) StepFeed(id StepID) *Feed {
	// A step whose chunks were not stored is made again.
	return newFeed(func(error) bool { return false }, func(take func() []json.RawMessage) <-chan error {
		return l.enqueue(onStep(id, func(c *change, run *store.Run) error {
			chunks := take()
			if !run.Streaming && len(chunks) > 0 {
				run.Streaming = true
				c.SaveRun(run)
			}
			return c.emit(run, chunks...)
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
	return c.emit(run, view.Chunk(run.RunID, wire.ChunkStepRetracted, wire.Notice{Message: "discard everything since step-start: " + why}))
}

// RecordStep stores a step, takes its outcomes out of the inbox, and plans its calls.
func (l *Ledger) RecordStep(id StepID, step *Step) error {
	return l.write(onStep(id, func(c *change, run *store.Run) error {
		for _, outcome := range step.Outcomes {
			call, err := c.Call(outcome.Call)
			if err != nil {
				return err
			}
			call.Inbox = 0
			c.SaveCall(call)
			c.Append(run, outcome.Message)
		}
		if err := errors.Join(c.storeInput(run), c.tally(run, step), c.emit(run, step.Chunks...)); err != nil {
			return err
		}
		if len(step.Reply.Message.Parts) > 0 {
			c.Append(run, step.Reply.Message)
		}
		if err := c.plan(run, id, step); err != nil {
			return err
		}
		return c.proceed(run)
	}))
}

// BlockStep fails a run whose reply must not be kept. Its tokens were spent all the same.
func (l *Ledger) BlockStep(id StepID, usage v1alpha1.Usage, message string) error {
	return l.write(onStep(id, func(c *change, run *store.Run) error {
		run.Usage.Add(usage)
		run.Turn.Usage.Add(usage)
		return c.failRun(run, wire.Error{Name: v1alpha1.ReasonOutputBlocked, Message: message})
	}))
}

// storeInput moves a run's own messages to its thread.
func (c *change) storeInput(run *store.Run) error {
	messages, err := Input(&c.Reader, run)
	c.Append(run, messages...)
	run.Input = store.Value{}
	return err
}

// Input returns those of a run's own messages that are not in its thread yet.
func Input(db *store.Reader, run *store.Run) (messages []chat.Message, err error) {
	raw, err := db.Load(run.Input)
	if raw != nil {
		err = json.Unmarshal(raw, &messages)
	}
	return messages, err
}

// Shown returns a result as the model is to see it.
func Shown(db *store.Reader, result, override store.Value) (shown chat.Shown, err error) {
	if override.IsZero() {
		shown.Result, err = db.Load(result)
		return shown, err
	}
	raw, err := db.Load(override)
	if err == nil {
		err = json.Unmarshal(raw, &shown)
	}
	return shown, err
}

// tally adds a step to the counts, usage and text of its run and turn.
func (c *change) tally(run *store.Run, step *Step) error {
	reply, turn := &step.Reply, &run.Turn
	run.Steps++
	run.Stage, run.Streaming = store.StageAwaitingCalls, false
	run.Usage.Add(reply.Usage)
	turn.Steps++
	turn.MaxSteps = step.MaxSteps
	turn.Usage.Add(reply.Usage)

	text := reply.Message.Text()
	turn.Step = &store.Step{Text: c.Keep(run.ID, jsonvalue.Encode(text)), Finish: string(reply.Finish), Usage: reply.Usage}
	earlier, err := c.text(turn.Text)
	switch {
	case earlier == "" || run.Options.OutputSchema != nil:
		turn.Text = turn.Step.Text
	case text != "":
		turn.Text = c.Keep(run.ID, jsonvalue.Encode(earlier+"\n\n"+text))
	}
	return err
}

// answer fills in the tool result of a call. call is nil if the tool was never started.
func (c *change) answer(run *store.Run, reply *store.Reply, call *store.Call, result json.RawMessage, failure *wire.Error) error {
	args, err := c.Load(reply.Args)
	kind, chunk := wire.ChunkToolResult, wire.ToolCall{
		ToolCallID: reply.ToolCallID, ToolName: reply.ToolName, Args: args, Result: result, ProviderMetadata: view.TaskMetadata(call),
	}
	if failure != nil {
		kind, chunk.Error, result = wire.ChunkToolError, failure, jsonvalue.Encode("Error: "+failure.Message)
	}
	reply.Result, reply.IsError = c.Keep(run.ID, result), failure != nil
	return errors.Join(err, c.emit(run, view.Chunk(run.RunID, kind, chunk)))
}

// unanswered returns the run whose step waits for a call, and the place for the result. Both are nil if none does.
func (c *change) unanswered(call *store.Call) (*store.Run, *store.Reply, error) {
	if call.Mode == store.ModeBackground {
		return nil, nil, nil
	}
	run, err := c.Run(call.Origin.Run)
	if err != nil || run.Turn.Step == nil {
		return nil, nil, err
	}
	replies := run.Turn.Step.Replies
	if i := slices.IndexFunc(replies, func(reply store.Reply) bool { return reply.Call == call.ID && reply.Result.IsZero() }); i >= 0 {
		return run, &replies[i], nil
	}
	return nil, nil, nil
}

// awaitedCalls returns the calls that a run's step still waits for.
func (c *change) awaitedCalls(run *store.Run) ([]*store.Call, error) {
	var calls []*store.Call
	for _, reply := range run.Turn.Step.Replies {
		if reply.Result.IsZero() {
			call, err := c.Call(reply.Call)
			if err != nil {
				return nil, err
			}
			calls = append(calls, call)
		}
	}
	return calls, nil
}

// proceed takes a run as far as the answers to its step's calls allow.
func (c *change) proceed(run *store.Run) error {
	if parent, err := c.pausedParent(run); parent != nil || err != nil {
		c.SaveRun(run)
		return errors.Join(err, c.reportToParent(run))
	}
	awaited, err := c.awaitedCalls(run)
	if err != nil {
		return err
	}
	if len(awaited) > 0 {
		return c.await(run, awaited)
	}

	turn := &run.Turn
	finish, called := turn.Step.Finish, len(turn.Step.Replies) > 0
	switch {
	case turn.StopReason != "":
	case called && turn.Steps >= turn.MaxSteps:
		turn.StopReason, turn.StopMessage = v1alpha1.ReasonMaxStepsReached, fmt.Sprintf("the turn stopped at maxSteps (%d) before the model had answered", turn.MaxSteps)
	case called:
	case finish == string(model.FinishLength):
		turn.StopReason, turn.StopMessage = v1alpha1.ReasonOutputTruncated, "the answer was cut off at the model's output limit"
	case finish == string(model.FinishContentFilter):
		turn.StopReason, turn.StopMessage = v1alpha1.ReasonOutputBlocked, "the provider's content filter stopped the answer"
	}
	goesOn := called && turn.StopReason == ""
	c.setRunPhase(run, v1alpha1.PhaseRunning, v1alpha1.ReasonInTurn, "")
	if err := c.closeStep(run, goesOn); err != nil {
		return err
	}
	if !goesOn {
		return c.endTurn(run, finish)
	}
	run.Stage = store.StageStepping
	c.SaveRun(run)
	return c.reportToParent(run)
}

// await suspends a run whose step waits only for suspended calls.
func (c *change) await(run *store.Run, awaited []*store.Call) error {
	var suspended []string
	for _, call := range awaited {
		if call.Phase == v1alpha1.PhaseSuspended {
			suspended = append(suspended, call.Name)
		}
	}
	phase, reason, message := v1alpha1.PhaseRunning, v1alpha1.ReasonInTurn, ""
	if len(suspended) == len(awaited) {
		phase, reason, message = v1alpha1.PhaseSuspended, v1alpha1.ReasonTasksSuspended, suspendedMessage(suspended)
	}
	if !c.setRunPhase(run, phase, reason, message) {
		c.SaveRun(run)
	}
	return c.reportToParent(run)
}

// abandonStep leaves the thread as a provider accepts it: what was not stored is retracted, and every call has a result.
func (c *change) abandonStep(run *store.Run, why string) error {
	if run.Turn.Step == nil {
		return c.retract(run, why)
	}
	awaited, err := c.awaitedCalls(run)
	if err != nil {
		return err
	}
	for _, call := range awaited {
		failure := &wire.Error{Name: v1alpha1.ReasonCancelled, Message: "The call was cancelled: " + withEffect(call, why)}
		_, reply, err := c.unanswered(call)
		if err != nil {
			return err
		}
		if err := errors.Join(c.answer(run, reply, call, nil, failure), c.cancelCall(call, v1alpha1.ReasonCancelled, why)); err != nil {
			return err
		}
	}
	return c.closeStep(run, false)
}

// closeStep stores the results of a step's calls, as one message in the order of the calls.
func (c *change) closeStep(run *store.Run, goesOn bool) error {
	step := run.Turn.Step
	run.Turn.Step = nil
	text, err := c.text(step.Text)
	if err != nil {
		return err
	}
	finish := c.newFinish(run, step.Finish, text, step.Usage)
	finish.StepResult.IsContinued = goesOn
	results := chat.Message{Role: chat.RoleTool}
	for _, reply := range step.Replies {
		args, argsErr := c.Load(reply.Args)
		shown, resultErr := Shown(&c.Reader, reply.Result, reply.Shown)
		if err := errors.Join(argsErr, resultErr); err != nil {
			return err
		}
		finish.Output.ToolCalls = append(finish.Output.ToolCalls, wire.ToolCall{ToolCallID: reply.ToolCallID, ToolName: reply.ToolName, Args: args})
		results.Parts = append(results.Parts, chat.Part{
			Type: chat.PartToolResult, CallID: reply.ToolCallID, Tool: reply.ToolName, IsError: reply.IsError,
			Result: shown.Result, Images: shown.Images,
		})
	}
	if len(results.Parts) > 0 {
		c.Append(run, results)
	}

	open, err := c.OpenTaskNames(run)
	finish.BackgroundTaskPending = len(open) > 0
	chunks := []json.RawMessage{view.Chunk(run.RunID, wire.ChunkStepFinish, finish)}
	if len(open) > 0 {
		chunks = append(chunks, view.Chunk(run.RunID, wire.ChunkTaskProgress,
			wire.Progress{TaskIDs: open, RunningCount: len(open), ElapsedMs: c.Now.Sub(run.StartedAt).Milliseconds()}))
	}
	return errors.Join(err, c.emit(run, chunks...))
}
