package plugin

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
	"github.com/offstage-dev/offstage/wire"
)

const spinnerStep = 100 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// board turns chunks into what a screen shows: the reply, a line for each open call, and a note for each that ends.
type board struct {
	screen   *terminal.Screen
	rows     []*row
	thinking bool
	// showNamespace is for a stream of all namespaces.
	showNamespace bool
	// A chat that returns to a thread shows its stored messages, and then replays its open runs. So that no text comes
	// twice, these fields say which steps the screen already has: those that began before shownUntil, and the next
	// shownSteps of the turn that the last of them belongs to. stepShown says that the current step is one of them.
	shownUntil time.Time
	shownSteps int
	turn       string
	stepShown  bool
}

// row is a call of a tool. It has a task's name once it is a task.
type row struct {
	callID, task, tool       string
	status, detail, question string
	since                    wire.Time
	// subagentText is the end of the text that a subagent is writing.
	subagentText string
}

// skipSteps keeps the replay of a run from repeating the text of these messages.
func (b *board) skipSteps(messages []wire.Message) {
	if len(messages) == 0 {
		return
	}
	// A message is as old as its first step, and has a step-start before each further one.
	last := messages[len(messages)-1]
	b.shownUntil = last.CreatedAt.Time
	for _, part := range last.Content.Parts {
		if part.Type == string(wire.ChunkStepStart) {
			b.shownSteps++
		}
	}
}

func (b *board) show(chunk client.Chunk) {
	switch chunk.Type {
	case wire.ChunkStepStart:
		step, _ := client.Payload[wire.StepStart](chunk)
		b.startStep(step)
	case wire.ChunkTextDelta:
		b.thinking = false
		if !b.stepShown {
			b.screen.Text(chunk.Text())
		}
	case wire.ChunkStepFinish, wire.ChunkFinish:
		b.thinking = false
		b.screen.EndText()
	case wire.ChunkStepRetracted:
		if b.screen.Retract() {
			b.screen.Note(terminal.Note{Colour: terminal.Yellow, Mark: "↻", Detail: "That reply broke off and does not count."})
		}
	case wire.ChunkError, wire.ChunkAbort:
		b.thinking = false
		b.screen.Retract()
	case wire.ChunkModelWaiting:
		failure, _ := client.Payload[wire.Failure](chunk)
		text := "Waiting for the model"
		if failure.Error.Name == v1alpha1.ReasonBudgetExhausted {
			text = "Waiting for the budget"
		}
		b.screen.Note(terminal.Note{
			Colour: terminal.Yellow, Mark: "!", Text: text, Detail: terminal.Line(failure.Error.Message, 300),
		})
	case wire.ChunkResync:
		notice, _ := client.Payload[wire.Notice](chunk)
		b.screen.Note(terminal.Note{Colour: terminal.Yellow, Mark: "!", Detail: notice.Message})
	case wire.ChunkToolCall, wire.ChunkToolOutput, wire.ChunkToolResult, wire.ChunkToolError:
		call, _ := client.Payload[wire.ToolCall](chunk)
		b.showCall(chunk.Type, call)
	case wire.ChunkTaskStarted, wire.ChunkTaskRunning, wire.ChunkTaskResumed, wire.ChunkTaskOutput,
		wire.ChunkTaskSuspended, wire.ChunkTaskCompleted, wire.ChunkTaskFailed, wire.ChunkTaskCancelled:
		change, _ := client.Payload[wire.TaskChange](chunk)
		b.showTask(chunk.Type, change)
	}
}

func (b *board) startStep(step wire.StepStart) {
	b.thinking = true
	switch {
	case time.UnixMilli(step.StartedAt).Before(b.shownUntil):
		b.stepShown, b.turn = true, step.MessageID
	case b.shownSteps > 0 && step.MessageID == b.turn:
		b.stepShown = true
		b.shownSteps--
	default:
		b.stepShown = false
	}
}

func (b *board) showCall(kind wire.ChunkType, call wire.ToolCall) {
	if kind == wire.ChunkToolCall {
		// The step is stored by now, so its text stands.
		b.thinking = false
		b.screen.EndText()
		b.rows = append(b.rows, &row{callID: call.ToolCallID, tool: call.ToolName, status: statusRunning, detail: brief(call.Args), since: now()})
		return
	}
	r := b.find(func(r *row) bool { return r.task == "" && r.callID == call.ToolCallID })
	switch {
	case r == nil:
	case kind == wire.ChunkToolOutput:
		r.showOutput(call.Output)
	case call.Error != nil:
		b.end(r, terminal.Note{Colour: terminal.Red, Mark: "✗", Text: r.tool + " failed", Detail: terminal.Line(call.Error.Message, 300)})
	case call.ProviderMetadata == nil:
		b.end(r, terminal.Note{Colour: terminal.Green, Mark: "✓", Text: r.tool, Detail: brief(call.Result)})
	default:
		// The task's own chunks tell the rest.
		b.remove(r)
	}
}

func (b *board) showTask(kind wire.ChunkType, change wire.TaskChange) {
	name := change.TaskID
	if b.showNamespace {
		name = change.Namespace + "/" + name
	}
	r := b.find(func(r *row) bool { return r.task == name || r.task == "" && r.callID == change.ToolCallID })
	if r == nil {
		r = &row{tool: change.ToolName, detail: brief(change.Args)}
		b.rows = append(b.rows, r)
	}
	if r.task == "" {
		r.task, r.status, r.since = name, statusPending, now()
		if !b.screen.Live() {
			b.screen.Note(terminal.Note{Mark: "+", Text: name, Detail: r.detail})
		}
	}
	switch kind {
	case wire.ChunkTaskRunning, wire.ChunkTaskResumed:
		r.status, r.since = statusRunning, change.StartedAt
	case wire.ChunkTaskOutput:
		r.showOutput(taskOutput(change))
	case wire.ChunkTaskSuspended:
		// The model's text can push the question off the screen, or imitate it, but not this line.
		r.status, r.question = statusSuspended, brief(change.SuspendPayload)
	case wire.ChunkTaskCompleted:
		b.end(r, terminal.Note{Colour: terminal.Green, Mark: "✓", Text: name + " completed", Detail: brief(change.Result)})
	case wire.ChunkTaskFailed:
		b.end(r, terminal.Note{Colour: terminal.Red, Mark: "✗", Text: name + " failed", Detail: terminal.Line(cmp.Or(change.Error, &wire.Error{}).Message, 300)})
	case wire.ChunkTaskCancelled:
		b.end(r, terminal.Note{Colour: terminal.Yellow, Mark: "-", Text: name + " cancelled"})
	}
}

func (b *board) find(match func(*row) bool) *row {
	if i := slices.IndexFunc(b.rows, match); i >= 0 {
		return b.rows[i]
	}
	return nil
}

func (b *board) remove(r *row) {
	b.rows = slices.DeleteFunc(b.rows, func(other *row) bool { return other == r })
}

func (b *board) end(r *row, note terminal.Note) {
	b.remove(r)
	b.screen.Note(note)
}

func (b *board) status() (lines []terminal.Note) {
	frame := string(spinner[time.Now().UnixMilli()/spinnerStep.Milliseconds()%int64(len(spinner))])
	if b.thinking {
		lines = append(lines, terminal.Note{Colour: terminal.Dim, Mark: frame, Detail: "thinking"})
	}
	for _, r := range b.rows {
		line := terminal.Note{Colour: terminal.Cyan, Mark: frame, Text: cmp.Or(r.task, r.tool), Detail: age(r.since) + " " + r.detail}
		switch r.status {
		case statusPending:
			line.Colour, line.Mark, line.Detail = terminal.Dim, "·", "queued "+r.detail
		case statusSuspended:
			line.Colour, line.Mark, line.Detail = terminal.Yellow, "?", "waits: "+r.question
		}
		lines = append(lines, line)
	}
	return lines
}

func (r *row) showOutput(output json.RawMessage) {
	const room = 60
	text, whole := outputText(output)
	if whole {
		r.subagentText = ""
	} else {
		written := []rune(r.subagentText + text)
		text = string(written[max(len(written)-room, 0):])
		r.subagentText = text
	}
	r.detail = cmp.Or(terminal.Line(jsonvalue.Head(text, 1024), 200), r.detail)
}

func taskOutput(change wire.TaskChange) json.RawMessage {
	var chunk wire.Chunk[wire.ToolCall]
	_ = json.Unmarshal(change.Payload, &chunk)
	return chunk.Payload.Output
}

// outputText reads a piece of a tool's output, which is a whole line unless it is part of a subagent's text.
func outputText(output json.RawMessage) (text string, whole bool) {
	var chunk client.Chunk
	if json.Unmarshal(output, &chunk.Chunk) != nil || chunk.From == "" || chunk.RunID == "" {
		return jsonvalue.Text(output), true
	}
	if chunk.Type == wire.ChunkToolCall {
		call, _ := client.Payload[wire.ToolCall](chunk)
		return "→ " + call.ToolName + " " + brief(call.Args), true
	}
	return chunk.Text(), false
}

func now() wire.Time { return wire.Time{Time: time.Now()} }
