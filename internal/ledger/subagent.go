package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

// subagentResult is the result of a call of a subagent.
type subagentResult struct {
	Text string `json:"text"`
	// StopReason and StopMessage keep a supervisor from taking an unfinished answer for a whole one.
	StopReason  string `json:"stopReason,omitempty"`
	StopMessage string `json:"stopMessage,omitempty"`
}

// parentOf returns the open call that a run works for, or nil.
func (c *change) parentOf(run *store.Run) (*store.Call, error) {
	if run.Parent == "" {
		return nil, nil
	}
	call, err := c.Call(run.Parent)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil || call.Child != run.ID || !call.Open() {
		return nil, err
	}
	return call, nil
}

// pausedParent returns the task that a run works for, if that holds no slot. The run must then stand still.
func (c *change) pausedParent(run *store.Run) (*store.Call, error) {
	parent, err := c.parentOf(run)
	if parent == nil || parent.Phase == v1alpha1.PhaseRunning {
		return nil, err
	}
	return parent, nil
}

// release resumes a call that has its answer. Within a paused subagent, it passes the answer up and waits for delegate.
func (c *change) release(call *store.Call) error {
	var parent *store.Call
	if call.Origin.Run != "" {
		run, err := c.Run(call.Origin.Run)
		if err == nil {
			parent, err = c.pausedParent(run)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case parent == nil:
		if err := c.resume(call); err != nil {
			return err
		}
		return c.proceedAfter(call)
	case parent.Suspension == nil || parent.Answered() || parent.Suspension.Source != call.ID:
		return nil
	}
	c.copyAnswer(call, parent)
	return c.release(parent)
}

// copyAnswer answers the latest suspension of one call as that of another was.
func (c *change) copyAnswer(from, to *store.Call) {
	answer := from.Answers[from.Suspensions()]
	answer.Data, answer.Annotation = c.Copy(to.ID, answer.Data), ""
	setAnswer(to, to.Suspensions(), answer)
	c.SaveCall(to)
}

// delegate carries out a claimed attempt of a subagent: it starts a run, or lets the one that there is go on.
func (c *change) delegate(call *store.Call) error {
	if call.Child == "" {
		return c.startChild(call)
	}
	source, err := c.openSource(call.Suspension)
	if err != nil {
		return err
	}
	if source != nil && !source.Answered() {
		c.copyAnswer(call, source)
	}
	child, err := c.Run(call.Child)
	if err != nil {
		return err
	}
	c.linkChild(call, child)
	if child.AwaitsBudget() {
		c.wakeFromBudget(child)
		return nil
	}
	awaited, err := c.awaitedCalls(child)
	for _, inner := range awaited {
		if err == nil && inner.Phase == v1alpha1.PhaseSuspended && inner.Answered() {
			err = c.resume(inner)
		} else if err == nil && inner.AwaitsBudget() {
			err = c.move(inner, v1alpha1.PhasePending, v1alpha1.ReasonResumed, "")
		}
	}
	if err != nil || child.Turn.Step == nil {
		return err
	}
	return c.proceed(child)
}

// openSource returns the call inside a subagent that a suspension stands for, if that still waits.
func (c *change) openSource(suspension *store.Suspension) (*store.Call, error) {
	if suspension == nil {
		return nil, nil
	}
	source, err := c.Call(suspension.Source)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil || source.Phase != v1alpha1.PhaseSuspended || source.Suspension.Number != suspension.SourceNumber {
		return nil, err
	}
	return source, nil
}

func (c *change) startChild(call *store.Call) error {
	var args struct {
		Prompt string `json:"prompt"`
	}
	raw, err := c.Load(call.Args)
	if err := errors.Join(err, json.Unmarshal(raw, &args)); err != nil {
		return err
	}
	id := digest(fmt.Sprint(call.ID, "/", call.Attempt))
	name := ObjectName(call.Tool, id)
	child := &store.Run{
		Lifecycle: c.begin(id, call.Namespace, name),
		RunID:     name,
		Agent:     call.Tool,
		Parent:    call.ID,
		Stage:     store.StageBlocked,
		Trace:     telemetry.NewRunTrace(call.Traceparent),
		Options:   v1alpha1.RunOptions{OutputProcessors: call.Terms.OutputProcessors},
		Thread:    store.ThreadRef{ID: id, Resource: call.Thread.Resource},
		Input:     c.Keep(id, jsonvalue.Encode([]chat.Message{chat.Say(chat.RoleUser, args.Prompt)})),
		Prompt:    jsonvalue.Shorten(args.Prompt, promptBytes),
	}
	origin, err := c.Run(call.Origin.Run)
	if err != nil {
		return err
	}
	child.Context, child.ObjectDelay = c.Copy(id, call.Context), origin.ObjectDelay
	child.Supervisors = append(slices.Clip(origin.Supervisors), store.Supervisor{Run: origin.ID, Agent: origin.Agent})
	c.delayObject(&child.Lifecycle, origin.ObjectDelay)
	call.Child, call.ChildName = id, name
	c.linkChild(call, child)
	return nil
}

// stopChild cancels the run of a subagent's attempt that is over. A retry starts a new one.
func (c *change) stopChild(call *store.Call, why string) error {
	id := call.Child
	if id == "" {
		return nil
	}
	call.Child = ""
	c.SaveCall(call)
	child, err := c.Run(id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil || !child.Open() {
		return err
	}
	return c.stopRun(child, v1alpha1.PhaseCancelled, v1alpha1.ReasonCancelled, "its task ended: "+why)
}

// reportToParent makes a subagent's task reflect its run.
func (c *change) reportToParent(child *store.Run) error {
	call, err := c.parentOf(child)
	switch {
	case call == nil:
		return err
	case child.Phase == v1alpha1.PhaseCancelled:
		return c.cancelCall(call, v1alpha1.ReasonCancelled, "the subagent's run was cancelled")
	case child.Phase == v1alpha1.PhaseFailed:
		cause := child.Message
		if enduser.IsResource(child.Thread.Resource) {
			// An end user is shown the outcome, and a provider's error may quote the subagent's instructions.
			cause = child.Reason
		}
		return c.failAttempt(call, &Failure{
			Reason: v1alpha1.ReasonSubagentFailed, Message: fmt.Sprintf("subagent %q failed: %s", child.Agent, cause),
			// Another run would only spend the budget again, or wait for it again.
			Permanent: child.Reason == v1alpha1.ReasonBudgetExhausted,
		})
	case child.Phase == v1alpha1.PhaseCompleted:
		text, err := c.text(child.Text)
		result := jsonvalue.Encode(subagentResult{text, child.Turn.StopReason, child.Turn.StopMessage})
		return errors.Join(err, c.complete(call, result))
	case call.Phase == v1alpha1.PhaseSuspended:
		return c.releaseIfMoot(call)
	case call.Phase == v1alpha1.PhaseRunning && child.Phase == v1alpha1.PhaseSuspended:
		return c.passUp(call, child)
	case call.Phase == v1alpha1.PhaseRunning && child.Reason == v1alpha1.ReasonBudgetExhausted:
		return c.holdForBudget(call, child.Message)
	case call.AwaitsBudget() && !child.AwaitsBudget():
		// One of the calls that the run waited for has ended, so it may have work again.
		return c.requeue(call)
	}
	return nil
}

// passUp suspends a subagent's task with the first question that its run has.
func (c *change) passUp(call *store.Call, child *store.Run) error {
	awaited, err := c.awaitedCalls(child)
	if err != nil {
		return err
	}
	source := awaited[0]
	if err := c.suspend(call, store.Suspension{
		Approval: source.Suspension.Approval, Payload: c.Copy(call.ID, source.Suspension.Payload),
		Source: source.ID, SourceNumber: source.Suspension.Number, ForEndUser: source.Suspension.ForEndUser,
	}); err != nil {
		return err
	}
	return c.proceedAfter(call)
}

// releaseIfMoot resumes a subagent's task whose question was cancelled or timed out further down.
func (c *change) releaseIfMoot(call *store.Call) error {
	if source, err := c.openSource(call.Suspension); source != nil || err != nil || call.Answered() {
		return err
	}
	setAnswer(call, call.Suspensions(), store.Answer{Data: payload.Value{JSON: null}, At: c.Now})
	c.SaveCall(call)
	return c.release(call)
}
