package gateway

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/mastra"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// generate answers with all of a run's stream at once.
func (g *Gateway) generate(x *exchange) error {
	var request runRequest
	if err := x.decode(request.readers()); err != nil {
		return err
	}
	run, err := g.Service.Start(x.Context(), x.caller, request.forService(x))
	if err != nil {
		return err
	}
	gathered := &gatherer{
		db: g.Store.Reader, step: newStep(),
		reply: wire.Generation{RunID: run.RunID, GeneratedStep: newStep(), Steps: []wire.GeneratedStep{}},
	}
	outcome, err := g.Service.Wait(x.Context(), run, request.maxIdle, gathered)
	if err != nil {
		return err
	}
	ended := outcome.Last
	if ended.Phase == v1alpha1.PhaseFailed {
		// Mastra's client repeats a request that gets a 5xx, which would run the tools again.
		failure := problemf(http.StatusFailedDependency, "run %q failed: %s", ended.RunID, ended.Message)
		failure.RunID, failure.Reason = ended.RunID, ended.Reason
		return failure
	}

	reply := gathered.result()
	reply.Status = render.Run(ended).Status
	if ended.Phase == v1alpha1.PhaseSuspended {
		reply.FinishReason = "suspended"
	}
	if reply.SuspendPayload, err = g.question(outcome.Suspended); err != nil {
		return err
	}
	if reply.Messages, err = render.Messages(g.Store.Reader, run.Thread, outcome.Entries); err != nil {
		return err
	}
	return x.reply(http.StatusOK, reply)
}

// question returns what a suspended task asks, if there is one.
func (g *Gateway) question(call *store.Call) (*wire.ToolCall, error) {
	if call == nil {
		return nil, nil
	}
	task, err := render.WholeTask(g.Store.Reader, call)
	return &wire.ToolCall{
		ToolCallID: task.ToolCallID, ToolName: task.ToolName, Args: task.Args,
		SuspendPayload: task.SuspendPayload, ProviderMetadata: mastra.TaskMetadata(call.Name, call.Status()),
	}, err
}

// gatherer is a sink that builds a Generation.
type gatherer struct {
	db        *store.Reader
	reply     wire.Generation
	step      wire.GeneratedStep
	reasoning strings.Builder
}

func newStep() wire.GeneratedStep {
	return wire.GeneratedStep{ToolCalls: []json.RawMessage{}, ToolResults: []json.RawMessage{}}
}

func (g *gatherer) Event(_ int64, e *event.Event) (err error) {
	switch e.Type {
	case event.StepStarted:
		// A step that was retracted never finishes, and is dropped here.
		g.step = newStep()
		g.reasoning.Reset()
	case event.ReasoningDelta:
		g.reasoning.WriteString(e.Text)
	case event.CallMade:
		g.step.ToolCalls = append(g.step.ToolCalls, mastra.Chunks(e)...)
	case event.CallSucceeded:
		g.step.ToolResults = append(g.step.ToolResults, mastra.Chunks(e)...)
	case event.StepFinished:
		var text json.RawMessage
		text, err = g.db.Load(e.Value)
		g.step.Text, g.step.Usage, g.step.FinishReason = jsonvalue.Text(text), e.Finish.Usage, e.Finish.Reason
		g.step.ReasoningText = g.reasoning.String()
		g.reply.Steps = append(g.reply.Steps, g.step)
		g.step = newStep()
	case event.TurnFinished:
		g.reply.FinishReason = e.Finish.Reason
	case event.RunCancelled:
		g.reply.FinishReason = event.FinishAbort
	case event.ObjectProduced:
		g.reply.Object, err = g.db.Load(e.Value)
	}
	return err
}

func (g *gatherer) Flush() error { return nil }

func (*gatherer) Begin()     {}
func (*gatherer) Mark(int64) {}
func (*gatherer) Heartbeat() {}

// result sums up the steps.
func (g *gatherer) result() wire.Generation {
	reply := g.reply
	var texts, reasonings []string
	// A step that waits for an answer has no step-finish yet, but its calls are made.
	for _, step := range append(slices.Clip(reply.Steps), g.step) {
		texts, reasonings = append(texts, step.Text), append(reasonings, step.ReasoningText)
		reply.ToolCalls, reply.ToolResults = append(reply.ToolCalls, step.ToolCalls...), append(reply.ToolResults, step.ToolResults...)
		reply.Usage.Add(step.Usage)
	}
	reply.Text, reply.ReasoningText, reply.TotalUsage = paragraphs(texts), paragraphs(reasonings), reply.Usage
	if reply.Object != nil {
		reply.Text = string(reply.Object)
	}
	return reply
}

func paragraphs(texts []string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
