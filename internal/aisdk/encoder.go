// Package aisdk encodes the log's events and a thread's messages for the UI layer of Vercel's AI SDK.
//
// All that a run says is one UI message with one step. The SDK's reset-step then empties the whole message, and its
// helpers, which look only at the last step, see an approval that the model has since spoken after.
package aisdk

import (
	"cmp"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
)

// Encoder turns the events of one message at a time into frames of server-sent events. What its methods return is
// valid until the next call, and must go through payload.Expand on its way out.
type Encoder struct {
	// Held is the id of a message that the client has already, and will append the stream to.
	Held string
	// Resumes says that the client may have kept any message from a stream that broke.
	Resumes bool

	writer
	ids callIDs
	// calls holds those of the current step by the model's ids, and tasks those that have a task by its name.
	calls map[string]*call
	tasks map[string][]*call
	// finish is why the latest turn ended. failure and abort are why the run did, if it ended early.
	finish, failure, abort string
}

// call is a tool part of the message.
type call struct {
	id, tool, task string
	// args are zero while they stream.
	args  payload.Value
	ended bool
}

// Show begins a message, or empties it if it is the one that the client holds.
func (c *Encoder) Show(message string) []byte {
	held := c.Held == message
	*c = Encoder{Held: message, Resumes: c.Resumes, writer: writer{c.data[:0]}}
	c.chunk("start").text("messageId", message).end()
	if held || c.Resumes {
		c.chunk("reset-step").end()
	}
	if !held {
		c.chunk("start-step").end()
	}
	return c.data
}

// Event returns the frames for an event, which may be none.
func (c *Encoder) Event(e *event.Event) []byte {
	c.data = c.data[:0]
	switch e.Type {
	case event.TextDelta:
		c.chunk("text-delta").text("id", e.Block).text("delta", e.Text).end()
	case event.ReasoningDelta:
		c.chunk("reasoning-delta").text("id", e.Block).text("delta", e.Text).end()
	case event.TextStarted, event.TextEnded, event.ReasoningStarted, event.ReasoningEnded:
		c.chunk(blockChunks[e.Type]).text("id", e.Block).end()
	case event.ArgsStarted, event.ArgsDelta, event.CallMade, event.TaskCreated,
		event.CallOutput, event.CallSucceeded, event.CallFailed:
		c.callEvent(e)
	case event.TaskRunning, event.TaskResumed, event.TaskOutput,
		event.TaskCompleted, event.TaskFailed, event.TaskCancelled:
		for _, call := range c.tasks[e.Call.Task] {
			c.taskEvent(call, e)
		}
	case event.StepFinished:
		c.endStep()
	case event.TurnFinished:
		c.finish = e.Finish.Reason
	case event.RunFailed:
		c.failure = cmp.Or(e.Error.Message, e.Error.Reason)
	case event.Resync:
		c.failure = e.Text
	case event.RunCancelled:
		c.abort = cmp.Or(e.Text, "cancelled")
	}
	return c.data
}

var blockChunks = map[event.Type]string{
	event.TextStarted: "text-start", event.TextEnded: "text-end",
	event.ReasoningStarted: "reasoning-start", event.ReasoningEnded: "reasoning-end",
}

// Ask returns the frames that tell what a task waits for.
func (c *Encoder) Ask(task string, question Question) []byte {
	c.data = c.data[:0]
	for _, call := range c.tasks[task] {
		c.input(call).metadata(task, statusSuspended, &question).end()
		if question.asksApproval() {
			c.requestApproval(call, question.Number)
		}
	}
	return c.data
}

// End returns the frames that end a stream which is whole. An error comes only here, since a client reads no further.
func (c *Encoder) End() []byte {
	c.data = c.data[:0]
	reason := "other"
	switch {
	case c.failure != "":
		c.chunk("error").text("errorText", c.failure).end()
		reason = event.FinishError
	case c.abort != "":
		c.chunk("abort").text("reason", c.abort).end()
		reason = "interrupted"
	case c.finish == event.FinishAbort:
		reason = "interrupted"
	case slices.Contains([]string{"stop", "tool-calls", event.FinishLength, event.FinishContentFilter}, c.finish):
		reason = c.finish
	}
	c.chunk("finish-step").end()
	c.chunk("finish").text("finishReason", reason).end()
	return c.data
}

// callEvent encodes an event that names a call of the current step.
func (c *Encoder) callEvent(e *event.Event) {
	current := c.calls[e.Call.ID]
	isNew := e.Type == event.ArgsStarted || e.Type == event.CallMade && (current == nil || !current.args.IsZero())
	if isNew {
		if c.calls == nil {
			c.calls, c.tasks = map[string]*call{}, map[string][]*call{}
		}
		current = &call{id: c.ids.unique(e.Call.ID), tool: e.Call.Tool}
		c.calls[e.Call.ID] = current
	} else if current == nil || current.ended {
		return
	}
	switch e.Type {
	case event.ArgsStarted:
		c.named("tool-input-start", current).end()
	case event.ArgsDelta:
		c.chunk("tool-input-delta").text("toolCallId", current.id).text("inputTextDelta", e.Text).end()
	case event.CallMade:
		current.tool, current.args = e.Call.Tool, e.Call.Args
		c.input(current).end()
	case event.TaskCreated:
		current.task = e.Call.Task
		c.tasks[current.task] = append(c.tasks[current.task], current)
		c.input(current).metadata(current.task, statusPending, nil).end()
	default:
		// A task tells its own progress and outcome, and its acknowledgement is for the model alone.
		if current.task == "" {
			c.outcome(current, e)
		}
	}
}

func (c *Encoder) taskEvent(call *call, e *event.Event) {
	switch {
	case call.ended:
	case e.Type == event.TaskRunning, e.Type == event.TaskResumed:
		c.input(call).metadata(call.task, statusRunning, nil).end()
	default:
		c.outcome(call, e)
	}
}

// outcome encodes a call's progress or its end.
func (c *Encoder) outcome(call *call, e *event.Event) {
	call.ended = e.Type != event.CallOutput && e.Type != event.TaskOutput
	switch {
	case !call.ended:
		if progress := progressOf(e); !progress.IsZero() {
			c.output(call, progress).literal("preliminary", "true").metadata(call.task, statusRunning, nil).end()
		}
	case e.Type == event.TaskCancelled:
		c.failed(call, cancelledText).metadata(call.task, statusCancelled, nil).end()
	case e.Error == nil:
		c.output(call, e.Value).metadata(call.task, statusCompleted, nil).end()
	case e.Error.Reason == v1alpha1.ReasonDenied && call.task != "":
		c.input(call).metadata(call.task, statusFailed, nil).end()
		c.requestApproval(call, 1)
		c.chunk("tool-approval-response").text("approvalId", approvalID(call.task, 1)).literal("approved", "false").
			text("reason", e.Error.Message).end()
		c.chunk("tool-output-denied").text("toolCallId", call.id).end()
	default:
		c.failed(call, e.Error.Message).metadata(call.task, statusFailed, nil).end()
	}
}

// progressOf returns a tool's output, or the text of a step that a subagent has finished.
func progressOf(e *event.Event) payload.Value {
	switch {
	case e.Inner == nil:
		return e.Value
	case e.Inner.Type == event.StepFinished && e.Inner.Value.Size() > len(`""`):
		return e.Inner.Value
	default:
		return payload.Value{}
	}
}

// endStep closes the calls that an interruption has cut off within their arguments.
func (c *Encoder) endStep() {
	for _, call := range c.calls {
		if call.args.IsZero() {
			c.failed(call, "The call was not made.").end()
		}
	}
	clear(c.calls)
}

// named marks a call as executed by the provider, so that the client does not try to run it.
func (c *Encoder) named(kind string, call *call) *writer {
	return c.chunk(kind).text("toolCallId", call.id).text("toolName", call.tool).literal("providerExecuted", "true")
}

func (c *Encoder) input(call *call) *writer {
	return c.named("tool-input-available", call).value("input", call.args.Embed())
}

func (c *Encoder) output(call *call, value payload.Value) *writer {
	return c.chunk("tool-output-available").text("toolCallId", call.id).value("output", value.Embed())
}

func (c *Encoder) failed(call *call, why string) *writer {
	return c.chunk("tool-output-error").text("toolCallId", call.id).text("errorText", why)
}

func (c *Encoder) requestApproval(call *call, suspension int32) {
	c.chunk("tool-approval-request").text("toolCallId", call.id).
		text("approvalId", approvalID(call.task, suspension)).end()
}
