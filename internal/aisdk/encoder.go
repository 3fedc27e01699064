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
	"github.com/offstage-dev/offstage/internal/jsonwriter"
	"github.com/offstage-dev/offstage/internal/payload"
)

// Encoder turns the events of one message at a time into frames of server-sent events. What its methods return is
// valid until the next call, and must go through payload.Expand on its way out.
type Encoder struct {
	// Held is the id of a message that the client has already, and will append the stream to.
	Held string
	// Resumes says that the client may have kept any message from a stream that broke.
	Resumes bool

	out jsonwriter.Writer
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
	*c = Encoder{Held: message, Resumes: c.Resumes, out: jsonwriter.Writer{Data: c.out.Data[:0]}}
	c.chunk("start").Text("messageId", message).Raw(frameEnd)
	if held || c.Resumes {
		c.chunk("reset-step").Raw(frameEnd)
	}
	if !held {
		c.chunk("start-step").Raw(frameEnd)
	}
	return c.out.Data
}

// Event returns the frames for an event, which may be none.
func (c *Encoder) Event(e *event.Event) []byte {
	c.out.Data = c.out.Data[:0]
	switch e.Type {
	case event.TextDelta:
		c.chunk("text-delta").Text("id", e.Block).Text("delta", e.Text).Raw(frameEnd)
	case event.ReasoningDelta:
		c.chunk("reasoning-delta").Text("id", e.Block).Text("delta", e.Text).Raw(frameEnd)
	case event.TextStarted, event.TextEnded, event.ReasoningStarted, event.ReasoningEnded:
		c.chunk(blockChunks[e.Type]).Text("id", e.Block).Raw(frameEnd)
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
	return c.out.Data
}

var blockChunks = map[event.Type]string{
	event.TextStarted: "text-start", event.TextEnded: "text-end",
	event.ReasoningStarted: "reasoning-start", event.ReasoningEnded: "reasoning-end",
}

// Ask returns the frames that tell what a task waits for.
func (c *Encoder) Ask(task string, question Question) []byte {
	c.out.Data = c.out.Data[:0]
	for _, call := range c.tasks[task] {
		c.input(call)
		c.endTool(call, statusSuspended, &question)
		if question.asksApproval() {
			c.requestApproval(call, question.Number)
		}
	}
	return c.out.Data
}

// End returns the frames that end a stream which is whole. An error comes only here, since a client reads no further.
func (c *Encoder) End() []byte {
	c.out.Data = c.out.Data[:0]
	reason := "other"
	switch {
	case c.failure != "":
		c.chunk("error").Text("errorText", c.failure).Raw(frameEnd)
		reason = event.FinishError
	case c.abort != "":
		c.chunk("abort").Text("reason", c.abort).Raw(frameEnd)
		reason = "interrupted"
	case c.finish == event.FinishAbort:
		reason = "interrupted"
	case slices.Contains([]string{"stop", "tool-calls", event.FinishLength, event.FinishContentFilter}, c.finish):
		reason = c.finish
	}
	c.chunk("finish-step").Raw(frameEnd)
	c.chunk("finish").Text("finishReason", reason).Raw(frameEnd)
	return c.out.Data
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
		c.named("tool-input-start", current).Raw(frameEnd)
	case event.ArgsDelta:
		c.chunk("tool-input-delta").Text("toolCallId", current.id).Text("inputTextDelta", e.Text).Raw(frameEnd)
	case event.CallMade:
		current.tool, current.args = e.Call.Tool, e.Call.Args
		c.input(current).Raw(frameEnd)
	case event.TaskCreated:
		current.task = e.Call.Task
		c.tasks[current.task] = append(c.tasks[current.task], current)
		c.input(current)
		c.endTool(current, statusPending, nil)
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
		c.input(call)
		c.endTool(call, statusRunning, nil)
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
			c.output(call, progress).Literal("preliminary", "true")
			c.endTool(call, statusRunning, nil)
		}
	case e.Type == event.TaskCancelled:
		c.failed(call, cancelledText)
		c.endTool(call, statusCancelled, nil)
	case e.Error == nil:
		c.output(call, e.Value)
		c.endTool(call, statusCompleted, nil)
	case e.Error.Reason == v1alpha1.ReasonDenied && call.task != "":
		c.input(call)
		c.endTool(call, statusFailed, nil)
		c.requestApproval(call, 1)
		c.chunk("tool-approval-response").Text("approvalId", approvalID(call.task, 1)).Literal("approved", "false").
			Text("reason", e.Error.Message).Raw(frameEnd)
		c.chunk("tool-output-denied").Text("toolCallId", call.id).Raw(frameEnd)
	default:
		c.failed(call, e.Error.Message)
		c.endTool(call, statusFailed, nil)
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
			c.failed(call, "The call was not made.").Raw(frameEnd)
		}
	}
	clear(c.calls)
}

// frameEnd ends the frame that chunk begins.
const frameEnd = "}\n\n"

func (c *Encoder) chunk(kind string) *jsonwriter.Writer {
	return c.out.Raw(`data: {"type":"`).Raw(kind).Raw(`"`)
}

// endTool ends the frame of a call with the state of its task, if it has one.
func (c *Encoder) endTool(call *call, status string, question *Question) {
	writeMetadata(&c.out, call.task, status, question)
	c.out.Raw(frameEnd)
}

// named marks a call as executed by the provider, so that the client does not try to run it.
func (c *Encoder) named(kind string, call *call) *jsonwriter.Writer {
	return c.chunk(kind).Text("toolCallId", call.id).Text("toolName", call.tool).Literal("providerExecuted", "true")
}

func (c *Encoder) input(call *call) *jsonwriter.Writer {
	return c.named("tool-input-available", call).Value("input", call.args.Embed())
}

func (c *Encoder) output(call *call, value payload.Value) *jsonwriter.Writer {
	return c.chunk("tool-output-available").Text("toolCallId", call.id).Value("output", value.Embed())
}

func (c *Encoder) failed(call *call, why string) *jsonwriter.Writer {
	return c.chunk("tool-output-error").Text("toolCallId", call.id).Text("errorText", why)
}

func (c *Encoder) requestApproval(call *call, suspension int32) {
	c.chunk("tool-approval-request").Text("toolCallId", call.id).
		Text("approvalId", approvalID(call.task, suspension)).Raw(frameEnd)
}
