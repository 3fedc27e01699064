package ledger

import (
	"errors"
	"fmt"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// errorStart begins the tool result of a call that failed.
const errorStart = "Error: "

// setResult fills in the tool result of a call. call is nil if the tool was never started.
func (c *change) setResult(
	run *store.Run, reply *store.Reply, call *store.Call, result payload.Value, failure *event.Error,
) error {
	told := event.Event{Type: event.CallSucceeded, Call: describeReply(reply, call), Value: result}
	if failure != nil {
		told.Type, told.Value, told.Error = event.CallFailed, payload.Value{}, failure
		result = payload.OfText(errorStart + failure.Message)
	}
	reply.Result, reply.IsError = c.Copy(run.ID, result), failure != nil
	c.SaveRun(run)
	return c.emit(run, told)
}

// describeReply names a step's call in an event, with the task that carries it out, if call is one.
func describeReply(reply *store.Reply, call *store.Call) *event.Call {
	described := &event.Call{ID: reply.ToolCallID, Tool: reply.ToolName, Args: reply.Args}
	if call != nil && call.Mode != store.ModeInline {
		described.Task, described.Status = call.Name, call.Status()
	}
	return described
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
	case finish == event.FinishLength:
		turn.StopReason, turn.StopMessage = v1alpha1.ReasonOutputTruncated, "the answer was cut off at the model's output limit"
	case finish == event.FinishContentFilter:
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

// await suspends a run whose step waits only for suspended calls. If the others wait for a budget, the run says so.
func (c *change) await(run *store.Run, awaited []*store.Call) error {
	var suspended, budgets []string
	for _, call := range awaited {
		if call.Phase == v1alpha1.PhaseSuspended {
			suspended = append(suspended, call.Name)
		} else if call.AwaitsBudget() {
			budgets = append(budgets, call.Message)
		}
	}
	phase, reason, message := v1alpha1.PhaseRunning, v1alpha1.ReasonInTurn, ""
	if len(suspended) == len(awaited) {
		phase, reason, message = v1alpha1.PhaseSuspended, v1alpha1.ReasonTasksSuspended, suspendedMessage(suspended)
	} else if len(suspended)+len(budgets) == len(awaited) {
		reason, message = v1alpha1.ReasonBudgetExhausted, budgets[0]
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
		failure := &event.Error{Reason: v1alpha1.ReasonCancelled, Message: "The call was cancelled: " + withEffect(call, why)}
		_, reply, err := c.unanswered(call)
		if err != nil {
			return err
		}
		if err := errors.Join(c.setResult(run, reply, call, payload.Value{}, failure), c.cancelCall(call, v1alpha1.ReasonCancelled, why)); err != nil {
			return err
		}
	}
	return c.closeStep(run, false)
}

// ResultShown returns which of a call's values the model is to see.
func ResultShown(result, shown, images payload.Value) store.Result {
	if shown.IsZero() {
		shown = result
	}
	return store.Result{Value: shown, Images: images}
}

// closeStep stores the results of a step's calls, as one message in the order of the calls.
func (c *change) closeStep(run *store.Run, goesOn bool) error {
	step := run.Turn.Step
	run.Turn.Step = nil
	open := c.OpenTaskNames(run)
	finish := event.Finish{Reason: step.Finish, Usage: step.Usage, Continues: goesOn, TasksOpen: len(open) > 0}
	results := chat.Message{Role: chat.RoleTool}
	var values []store.Result
	for _, reply := range step.Replies {
		values = append(values, ResultShown(reply.Result, reply.Shown, reply.Images))
		finish.Calls = append(finish.Calls, *describeReply(&reply, nil))
		results.Parts = append(results.Parts, chat.Part{
			Type: chat.PartToolResult, CallID: reply.ToolCallID, Tool: reply.ToolName,
			IsError: reply.IsError,
		})
	}
	if len(results.Parts) > 0 {
		if err := c.AppendResults(run, results, values); err != nil {
			return err
		}
	}

	events := []event.Event{c.finished(event.StepFinished, run, step.Text, finish)}
	if len(open) > 0 {
		elapsed := c.Now.Sub(run.StartedAt).Milliseconds()
		events = append(events, event.Event{Type: event.TasksOpen, Tasks: open, ElapsedMs: elapsed})
	}
	return c.emit(run, events...)
}
