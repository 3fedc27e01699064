package stepper

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/store"
)

// lastWriteGrace is how long a step that was cut off waits for the database to take what it owes.
const lastWriteGrace = 2 * time.Second

// meter counts the tokens of all the tries of one step.
type meter struct {
	charge ledger.Charge
	// latest is the part of the charge since the step turned to the model that it asks now.
	latest v1alpha1.Usage
	// recorder is nil unless the agent records its requests.
	recorder *recorder
}

func newMeter() *meter {
	return &meter{charge: ledger.Charge{ID: rand.Int64(), Tokens: map[string]store.Tokens{}}}
}

func (m *meter) observeStep(try *model.Try)    { m.observe(try, false) }
func (m *meter) observeSummary(try *model.Try) { m.observe(try, true) }

func (m *meter) observe(try *model.Try, isSummary bool) {
	tokens := tokensOf(try)
	m.latest.Add(tokens.Usage)
	if m.recorder != nil {
		m.recorder.record(try, tokens, isSummary)
	}
	if name := try.Endpoint.Spec.Name; tokens.TotalTokens > 0 {
		tokens.Add(m.charge.Tokens[name])
		m.charge.Tokens[name] = tokens
	}
}

// tokensOf returns what a try used: what the provider reported and, if the model was at work, an estimate of the rest.
func tokensOf(try *model.Try) store.Tokens {
	// No count that a server makes up may take tokens back, or overflow a sum.
	bound := func(count int64) int64 { return min(max(count, 0), math.MaxInt32) }
	tokens := store.Tokens{Usage: v1alpha1.Usage{
		InputTokens: bound(try.Usage.InputTokens), CachedInputTokens: bound(try.Usage.CachedInputTokens),
		OutputTokens: bound(try.Usage.OutputTokens), ReasoningTokens: bound(try.Usage.ReasoningTokens),
	}}
	reported := tokens.InputTokens + tokens.OutputTokens
	if tokens.InputTokens == 0 && (try.Reply != nil || try.OutputBytes > 0) {
		tokens.InputTokens = estimate(requestSize(try.Request))
	}
	// A stream that broke off may have counted only its first token.
	isStale := try.Reply == nil && float64(tokens.OutputTokens)*mostBytesPerToken < float64(try.OutputBytes)
	if tokens.OutputTokens == 0 || isStale {
		tokens.OutputTokens = estimate(try.OutputBytes)
	}
	tokens.TotalTokens = tokens.InputTokens + tokens.OutputTokens
	tokens.Estimated = tokens.TotalTokens - reported
	return tokens
}

func estimate(size int) int64 { return int64(math.Ceil(float64(size) / assumedBytesPerToken)) }

func requestSize(request *model.Request) int {
	size := len(request.System)
	for _, tool := range request.Tools {
		size += toolSize(tool)
	}
	for _, message := range request.Messages {
		size += messageSize(message)
	}
	return size
}

// chargeUnstored counts the tokens of a step that will not be stored, unless they are counted already.
func (s *Stepper) chargeUnstored(ctx context.Context, run *store.Run, m *meter) {
	if len(m.charge.Tokens) == 0 {
		return
	}
	patient, cancel := withGrace(ctx)
	defer cancel()
	if err := ledger.IgnoreStale(s.Ledger.ChargeRun(patient, run.Ref(), m.charge)); err != nil {
		log.FromContext(ctx).Error(err, "Could not count the tokens of a step", "run", run.Name)
	}
	m.charge.Tokens = nil
}

// withGrace returns a context that ends lastWriteGrace after a step's does.
func withGrace(step context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(step))
	stop := context.AfterFunc(step, func() { time.AfterFunc(lastWriteGrace, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}
