// Package timeline folds the events of a run into its turns, steps and calls.
package timeline

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/markdown"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// outputBytes is how much a call keeps of the end of its output.
const outputBytes = payload.InlineBytes

// Builder takes a run's events in order.
type Builder struct {
	timeline wire.Timeline
	turn     *wire.TimelineTurn
	step     *wire.TimelineStep
	// text and reasoning are those of step so far.
	text, reasoning strings.Builder
	// outputs holds those of the step's calls.
	outputs map[*wire.TimelineCall][]byte
	// previous is the type of the latest event that was not about a task.
	previous event.Type
}

// New begins the timeline of a run.
func New(run *store.Run, prompt chat.Message) *Builder {
	b := &Builder{outputs: map[*wire.TimelineCall][]byte{}, timeline: wire.Timeline{
		Run: render.Run(run), Prompt: prompt.Text(), Turns: []*wire.TimelineTurn{}, ModelFailures: []wire.ModelFailure{},
	}}
	for _, part := range prompt.Parts {
		if part.Type == chat.PartFile {
			b.timeline.Files = append(b.timeline.Files, cmp.Or(part.Filename, part.MediaType))
		}
	}
	for _, try := range run.FailedTries {
		b.timeline.ModelFailures = append(b.timeline.ModelFailures, render.ModelFailure(try))
	}
	return b
}

// Add takes the next event.
func (b *Builder) Add(id int64, e *event.Event) {
	switch e.Type {
	case event.TurnStarted:
		b.closeStep()
		b.turn = &wire.TimelineTurn{
			Number: len(b.timeline.Turns) + 1, MessageID: e.Message, StartedAt: render.Millis(e.At),
			Steps: []*wire.TimelineStep{},
		}
		b.timeline.Turns = append(b.timeline.Turns, b.turn)
	case event.RunFailed, event.RunCancelled:
		b.timeline.Error = render.Error(e.Error)
		// A run that ends retracts its step, as one does that goes on to make it again.
		if b.step != nil && b.previous == event.StepRetracted {
			b.step.State = wire.StepStopped
		}
	default:
		if b.turn != nil {
			b.addToTurn(id, e)
		}
	}
	if e.Call == nil || e.Call.Task == "" {
		b.previous = e.Type
	}
}

func (b *Builder) addToTurn(id int64, e *event.Event) {
	switch e.Type {
	case event.StepStarted:
		b.closeStep()
		b.step = &wire.TimelineStep{
			ID: id, State: wire.StepStreaming, Model: e.Model, StartedAt: render.Millis(e.At),
			Calls: []*wire.TimelineCall{},
		}
		b.turn.Steps = append(b.turn.Steps, b.step)
		if b.turn.StartedAt.IsZero() {
			b.turn.StartedAt = b.step.StartedAt
		}
	case event.TurnFinished:
		b.turn.FinishedAt, b.turn.FinishReason = render.Millis(e.At), e.Finish.Reason
	default:
		if b.step != nil {
			b.addToStep(e)
		}
	}
}

func (b *Builder) addToStep(e *event.Event) {
	step := b.step
	switch e.Type {
	case event.TextDelta:
		b.text.WriteString(e.Text)
	case event.ReasoningDelta:
		b.reasoning.WriteString(e.Text)
	case event.StepRetracted:
		if step.State == wire.StepStreaming {
			step.State, step.FinishedAt = wire.StepRetracted, render.Millis(e.At)
		}
	case event.StepFinished:
		step.State, step.FinishedAt = wire.StepStored, render.Millis(e.At)
		step.FinishReason, step.Usage = e.Finish.Reason, e.Finish.Usage
	case event.CallMade:
		step.State = wire.StepStored
		step.Calls = append(step.Calls, &wire.TimelineCall{
			ToolCallID: e.Call.ID, ToolName: e.Call.Tool, Args: e.Call.Args.JSON, ArgsPreview: e.Call.Args.Preview,
		})
	case event.TaskCreated, event.CallOutput, event.CallSucceeded, event.CallFailed:
		i := slices.IndexFunc(step.Calls, func(call *wire.TimelineCall) bool { return call.ToolCallID == e.Call.ID })
		if i >= 0 {
			b.addToCall(step.Calls[i], e)
		}
	}
}

func (b *Builder) addToCall(call *wire.TimelineCall, e *event.Event) {
	if call.TaskID == "" {
		call.TaskID = e.Call.Task
	}
	switch e.Type {
	case event.CallSucceeded, event.CallFailed:
		call.Result, call.ResultPreview, call.Error = e.Value.JSON, e.Value.Preview, render.Error(e.Error)
	case event.CallOutput:
		if inner := e.Inner; inner != nil && !slices.Contains(call.SubagentRunIDs, inner.Run) {
			call.SubagentRunIDs = append(call.SubagentRunIDs, inner.Run)
		}
		text, _ := render.OutputText(e, startOf)
		output := b.outputs[call]
		output = append(output, text...)
		b.outputs[call] = output[max(0, len(output)-outputBytes):]
	}
}

// startOf gives a large value's preview in its place, so that a timeline loads none.
func startOf(value payload.Value) (json.RawMessage, error) {
	if value.Preview != nil {
		return jsonvalue.Encode(value.Preview.Start + "…"), nil
	}
	return value.JSON, nil
}

func (b *Builder) closeStep() {
	if b.step == nil {
		return
	}
	b.step.Text, b.step.Reasoning = b.text.String(), b.reasoning.String()
	b.step.Markdown = markdown.Parse(b.step.Text)
	for call, output := range b.outputs {
		call.Output = strings.ToValidUTF8(string(output), "")
	}
	b.step = nil
	b.text.Reset()
	b.reasoning.Reset()
	clear(b.outputs)
}

// Timeline returns the timeline, after which the Builder is of no use.
func (b *Builder) Timeline() wire.Timeline {
	b.closeStep()
	return b.timeline
}
