package dispatch

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// RecordStep stores a step. Those of its calls that need to wait for nothing are claimed in the same commit, which
// saves each a round trip. The others are dispatched like any call.
//
// Invariant: an attempt that is claimed here has its goroutine before the commit, so that nothing takes it for
// abandoned and a drain waits for it.
func (d *Dispatcher) RecordStep(ctx context.Context, run *store.Run, id ledger.StepID, step *ledger.Step) error {
	claiming := *step
	claiming.Plans = slices.Clone(step.Plans)
	var uncertain bool
	recorded := make(chan struct{})
	defer close(recorded)
	for position := range claiming.Plans {
		plan := &claiming.Plans[position]
		call := PlannedCall(run, id.CallID(position), plan)
		if plan.Refusal != nil {
			continue
		}
		if len(plan.Args) > payload.InlineBytes || run.Context.Payload != 0 {
			// It has to wait for memory.
			break
		}
		// Calls start in their order, so the first that has to wait holds up the rest.
		plan.Limits = d.prepareAttempt(ctx, call, run, recorded, &uncertain)
		if plan.Limits == nil {
			break
		}
	}
	err := d.Ledger.RecordStep(id, &claiming)
	if errors.Is(err, store.ErrNoSlot) {
		err = d.Ledger.RecordStep(id, step)
	}
	uncertain = errors.Is(err, store.ErrUncertain)
	return err
}

// PlannedCall returns as much of the record that a plan will have as its limits depend on.
func PlannedCall(run *store.Run, id string, plan *ledger.Plan) *store.Call {
	return &store.Call{
		Lifecycle: store.Lifecycle{
			ID: id, Conversation: run.Conversation, Position: math.MaxInt64,
			Namespace: run.Namespace, Name: ledger.ObjectName(plan.Tool, id),
		},
		Mode: plan.Mode(), Tool: plan.Tool, Subagent: plan.Subagent, Terms: &plan.Terms,
		Origin: store.Origin{Run: run.ID, RunName: run.Name, Agent: run.Agent},
	}
}

// prepareAttempt takes a slot and a goroutine for a planned call that could start at once, and returns its limits.
// Once recorded is closed, the goroutine runs the attempt if the step has claimed it.
func (d *Dispatcher) prepareAttempt(
	ctx context.Context, call *store.Call, run *store.Run, recorded <-chan struct{}, uncertain *bool,
) map[string]int {
	needsObject := call.Mode != store.ModeInline && run.ObjectDelay == 0
	if needsObject || call.Subagent || call.Terms.Pod || call.Terms.RequireApproval {
		return nil
	}
	if !d.Catalog.IsCached(ctx, call.Namespace, call.Tool) {
		return nil
	}
	tool, err := d.lookUp(ctx, call)
	if err != nil || tool.Down != nil {
		return nil
	}
	ref, request := call.Ref(), d.request(ctx, call, tool.Callable)
	if d.workers.Busy(ref) || d.slots.TryAcquire(request) != nil {
		return nil
	}
	end, stopping := d.attemptCounter.begin()
	runIfClaimed := func(ctx context.Context) {
		defer end()
		<-recorded
		if *uncertain {
			_ = persist(ctx, func() error { return d.store.Sync(ref.Conversation) })
		}
		claimed, _ := d.store.LiveCall(ref)
		isClaimed := claimed != nil && claimed.RunsOn(d.store.ID())
		if !isClaimed || claimed.Mode == store.ModeBackground {
			d.slots.Release(ref)
		}
		if isClaimed {
			d.attempt(ctx, ctx, claimed, tool, false)
		}
	}
	if stopping || !d.launch(ctx, call, runIfClaimed) {
		end()
		d.slots.Release(ref)
		return nil
	}
	return limitsByName(request)
}
