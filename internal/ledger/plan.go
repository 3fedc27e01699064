package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

const defaultMaxTurns = 25

// NotRunStart begins the message of a Refusal that may not hold for the same call at another time.
const NotRunStart = "The tool did not run, because "

// Plan is what to do about one call of a step.
type Plan struct {
	// Refusal is the call's result if it must not run. The other fields are then empty.
	Refusal *event.Error
	// Builtin carries out a call of a built-in tool. The other fields are then empty.
	Builtin  Builtin
	Tool     string
	Subagent bool
	// Args are without the override field.
	Args  json.RawMessage
	Terms store.Terms
	// Normalize is set for a run that reuses calls. It treats a model's arguments as Args have been treated.
	Normalize func(json.RawMessage) json.RawMessage
	// Limits, unless nil, has the first attempt claimed with the step, as Claim would.
	Limits map[string]int
}

// Mode returns how the call's outcome will reach its run.
func (p *Plan) Mode() store.Mode {
	switch {
	case p.Terms.Background:
		return store.ModeBackground
	case p.Subagent || p.Terms.Pod:
		return store.ModeAwaited
	default:
		return store.ModeInline
	}
}

// plan gives each of a step's calls a record, or refuses it.
func (c *change) plan(run *store.Run, id StepID, step *Step) error {
	parts := step.Message.Calls()
	replies := make([]store.Reply, len(parts))
	events := make([]event.Event, len(parts))
	for i, part := range parts {
		replies[i] = store.Reply{Call: id.CallID(i), ToolCallID: part.CallID, ToolName: part.Tool, Args: c.Keep(run.ID, part.Args)}
		events[i] = event.Event{Type: event.CallMade, Call: describeReply(&replies[i], nil)}
	}
	run.Turn.Step.Replies = replies
	if err := c.emit(run, events...); err != nil {
		return err
	}

	for i := range step.Plans {
		plan, reply := &step.Plans[i], &replies[i]
		refusal := plan.Refusal
		if refusal == nil && plan.Mode() == store.ModeBackground {
			refusal = spendTaskTurn(run)
		}
		var err error
		switch {
		case refusal != nil:
			err = c.setResult(run, reply, nil, payload.Value{}, refusal)
		case plan.Builtin != nil:
			err = c.callBuiltin(run, reply, plan.Builtin)
		case plan.Normalize != nil:
			err = c.startOrReuse(run, reply, plan)
		default:
			err = c.start(run, reply, plan)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// spendTaskTurn counts a turn that starts tasks, and refuses one past the run's limit.
func spendTaskTurn(run *store.Run) *event.Error {
	limit, turn := cmp.Or(run.Options.MaxTurns, defaultMaxTurns), &run.Turn
	switch {
	case turn.StartedTasks:
	case run.TaskTurns < limit:
		run.TaskTurns++
		turn.StartedTasks = true
	default:
		turn.StopReason, turn.StopMessage = v1alpha1.ReasonMaxTurnsReached, fmt.Sprintf("the model asked for more tasks after maxTurns (%d) turns had started some", limit)
		return &event.Error{Reason: turn.StopReason, Message: "Not started: the run has reached its limit of turns."}
	}
	return nil
}

func (c *change) start(run *store.Run, reply *store.Reply, plan *Plan) (err error) {
	call := &store.Call{
		Lifecycle: c.begin(reply.Call, run.Namespace, ObjectName(plan.Tool, reply.Call)),
		Mode:      store.ModeInline, Tool: plan.Tool, ToolName: reply.ToolName, ToolCallID: reply.ToolCallID, Subagent: plan.Subagent,
		Args: c.Keep(reply.Call, plan.Args), Terms: &plan.Terms, Traceparent: run.Trace.Span,
		Origin: store.Origin{Run: run.ID, RunName: run.Name, RunID: run.RunID, Agent: run.Agent}, Thread: run.Thread,
	}
	call.Context = c.Copy(call.ID, run.Context)
	c.delayObject(&call.Lifecycle, run.ObjectDelay)
	c.noteTransition(call)
	if mode := plan.Mode(); mode != store.ModeInline {
		if err := c.promote(run, call, mode); err != nil {
			return err
		}
	}
	if plan.Terms.Pod {
		c.exposeCall(call)
	}
	background := call.Mode == store.ModeBackground
	if plan.Terms.RequireApproval {
		err = c.askApproval(call)
	} else {
		c.SaveCall(call)
	}
	if err != nil || !background {
		return err
	}
	return c.acknowledge(run, reply, call)
}

// promote makes a task of a call, or moves an awaited task to the background.
func (c *change) promote(run *store.Run, call *store.Call, mode store.Mode) error {
	wasInline := call.Mode == store.ModeInline
	call.Mode = mode
	if !wasInline {
		return nil
	}
	if run.UntilIdle {
		call.Follower = run.ID
	}
	run.Tasks.Total++
	*counterOf(&run.Tasks, call.Phase)++
	c.SaveRun(run)
	return c.emit(run, TaskEvent(event.TaskCreated, call))
}

// acknowledge answers a call whose real outcome comes later.
func (c *change) acknowledge(run *store.Run, reply *store.Reply, call *store.Call) error {
	state := "has started"
	switch {
	case call.Phase != v1alpha1.PhaseSuspended:
	case call.Suspension.Approval:
		state = "waits for a person's approval"
	default:
		state = "waits for a person's answer"
	}
	text := fmt.Sprintf(acknowledgementStart+"%s (%s) %s. There is no result yet: it will arrive in a later message. "+
		"Do not repeat the call or guess the result.", call.Name, call.ToolName, state)
	return c.setResult(run, reply, call, payload.OfText(text), nil)
}

// askApproval suspends a call before its tool has run.
func (c *change) askApproval(call *store.Call) error {
	args, err := c.Load(call.Args)
	if err != nil {
		return err
	}
	repeats, err := c.repeated(call, args)
	question := jsonvalue.Encode(struct {
		Tool    string          `json:"tool"`
		Args    json.RawMessage `json:"args"`
		Repeats *repeat         `json:"repeats,omitempty"`
	}{call.Tool, args, repeats})
	suspension := store.Suspension{Approval: true, Payload: c.Keep(call.ID, question)}
	if repeats != nil {
		suspension.Repeats = repeats.TaskID
	}
	return errors.Join(err, c.suspend(call, suspension))
}

// claimPlanned starts the attempts that a step's plans ask for, of those calls that have come to be.
func (c *change) claimPlanned(id StepID, plans []Plan) error {
	for position, plan := range plans {
		if plan.Limits == nil {
			continue
		}
		call, err := c.Call(id.CallID(position))
		if err == nil && call.Phase == v1alpha1.PhasePending {
			c.KeepTo(plan.Limits)
			err = c.startAttempt(call)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}
