package gateway

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/mastra"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/payload"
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
	x.body.Release()
	gathered := &gatherer{
		db: g.Store.Reader, step: newStep(),
		reply: wire.Generation{RunID: run.RunID, GeneratedStep: newStep(), Steps: []wire.GeneratedStep{}},
	}
	outcome, err := g.Service.Wait(x.Context(), x.caller, run, request.maxIdle, gathered)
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

	return g.replyMessages(x, run.Thread, outcome.Entries, func() (any, error) {
		reply, err := gathered.result(x.Context())
		reply.Status, reply.SuspendPayload = render.Run(ended).Status, question(outcome.Suspended)
		if ended.Phase == v1alpha1.PhaseSuspended {
			reply.FinishReason = "suspended"
		}
		return reply, err
	})
}

// question returns what a suspended task asks, if there is one.
func question(call *store.Call) *wire.ToolCall {
	if call == nil {
		return nil
	}
	task := render.WholeTask(call)
	return &wire.ToolCall{
		ToolCallID: task.ToolCallID, ToolName: task.ToolName, Args: task.Args,
		SuspendPayload: task.SuspendPayload, ProviderMetadata: mastra.TaskMetadata(call.Name, call.Status()),
	}
}

// gatherer is a sink that builds a Generation.
type gatherer struct {
	db        *store.Reader
	reply     wire.Generation
	step      wire.GeneratedStep
	reasoning strings.Builder
	// texts holds that of each step. Like object, they are read only at the end.
	texts  []payload.Value
	object payload.Value
}

func newStep() wire.GeneratedStep {
	return wire.GeneratedStep{ToolCalls: []json.RawMessage{}, ToolResults: []json.RawMessage{}}
}

func (g *gatherer) Event(_ int64, e *event.Event) error {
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
		g.texts = append(g.texts, e.Value)
		g.step.Usage, g.step.FinishReason = e.Finish.Usage, e.Finish.Reason
		g.step.ReasoningText = g.reasoning.String()
		g.reply.Steps = append(g.reply.Steps, g.step)
		g.step = newStep()
	case event.TurnFinished:
		g.reply.FinishReason = e.Finish.Reason
	case event.RunCancelled:
		g.reply.FinishReason = event.FinishAbort
	case event.ObjectProduced:
		g.object = e.Value
	}
	return nil
}

func (g *gatherer) Flush() error { return nil }

func (*gatherer) Begin()     {}
func (*gatherer) Mark(int64) {}
func (*gatherer) Heartbeat() {}

// textCost is how many times its size a text takes, which a Generation holds twice and is then encoded.
const textCost = 6

// readTexts completes the steps and the object, within the claim of ctx.
func (g *gatherer) readTexts(ctx context.Context) (err error) {
	size := g.object.Size()
	for _, text := range g.texts {
		size += text.Size()
	}
	if size > memory.FreeBytes {
		if err := memory.ClaimOf(ctx).Resize(ctx, textCost*size); err != nil {
			return err
		}
	}
	for i, value := range g.texts {
		text, err := g.db.Load(value)
		if err != nil {
			return err
		}
		g.reply.Steps[i].Text = jsonvalue.Text(text)
	}
	g.reply.Object, err = g.db.Load(g.object)
	return err
}

// result sums up the steps.
func (g *gatherer) result(ctx context.Context) (wire.Generation, error) {
	if err := g.readTexts(ctx); err != nil {
		return wire.Generation{}, err
	}
	reply := g.reply
	var texts, reasonings []string
	// A step that waits for an answer has no step-finish yet, but its calls are made.
	for _, step := range append(slices.Clip(reply.Steps), g.step) {
		texts, reasonings = append(texts, step.Text), append(reasonings, step.ReasoningText)
		reply.ToolCalls = append(reply.ToolCalls, step.ToolCalls...)
		reply.ToolResults = append(reply.ToolResults, step.ToolResults...)
		reply.Usage.Add(step.Usage)
	}
	reply.Text, reply.ReasoningText, reply.TotalUsage = paragraphs(texts), paragraphs(reasonings), reply.Usage
	if reply.Object != nil {
		reply.Text = string(reply.Object)
	}
	return reply, nil
}

func paragraphs(texts []string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
