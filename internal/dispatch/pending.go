package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/policy"
	"github.com/offstage-dev/offstage/internal/slots"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	lookupTimeout = 5 * time.Second
	// toolWaitLimit is how long a step waits for a tool that is missing or not ready.
	toolWaitLimit = 30 * time.Second
)

// isQueued reports whether a pending call waits for the leader to grant it a slot.
func isQueued(call *store.Call) bool {
	return call.Mode == store.ModeBackground && call.Reason == v1alpha1.ReasonWaitingForSlot && !call.Granted
}

// mayAdmit reports whether it is for this replica to move a pending call on.
func (d *Dispatcher) mayAdmit(call *store.Call, owned bool) bool {
	if isQueued(call) {
		return d.leading()
	}
	return owned
}

// decidePending takes a pending call through its waits in order: its backoff, the stop of its last job, its tool,
// its terms, its object and a slot.
//
// Invariant: the tool never starts here. It starts in claim, once the database has stored the attempt.
func (d *Dispatcher) decidePending(ctx context.Context, call *store.Call, owned bool) error {
	ref := call.Ref()
	if wait := call.NotBefore.Sub(d.Clock.Now()); wait > 0 {
		d.slots.Release(ref)
		d.queue.AddAfter(ref, wait)
		return nil
	}
	if call.Job != nil && call.Job.Stopping {
		d.awaitStop(ctx, call)
		return nil
	}
	if !call.Subagent && !d.Catalog.IsCached(ctx, call.Namespace, call.Tool) {
		d.workers.Go(ctx, ref, func(ctx context.Context) { d.readSecrets(ctx, call) })
		return nil
	}
	version := d.Catalog.Version()
	tool, err := d.lookUp(ctx, call)
	if err == nil && !call.Subagent && call.Mode == store.ModeBackground && call.Terms != nil {
		// A task waits for a server that is down. A foreground call tries, and fails with the cause.
		err = tool.Down
	}
	if problem, ok := errors.AsType[*catalog.Problem](err); ok {
		d.slots.Release(ref)
		d.awaitingObject.leave(ref)
		d.waitForTool(ctx, version, call, problem)
		return nil
	} else if err != nil {
		return err
	}
	if call.Terms == nil {
		d.record(ctx, call, func() error { return d.setTerms(call, tool.Callable) })
		return nil
	}
	if d.awaitingObject.holds(call) {
		return nil
	}

	request := d.request(ctx, call, tool.Callable)
	isNew := !d.slots.Knows(ref)
	var full *slots.Limit
	switch {
	case call.Granted:
	case call.Mode == store.ModeBackground && !d.leading():
		full = d.slots.TryAcquire(request)
	default:
		full = d.slots.Acquire(request)
	}
	switch {
	case full != nil && isNew && d.overflows(call, request):
		d.slots.Release(ref)
		message := fmt.Sprintf("the tool did not run: %s, and %d tasks are queued (--max-queued-tasks)",
			describe(full), d.Limits.Queued)
		d.record(ctx, call, func() error { return d.Ledger.FailCall(ref, v1alpha1.ReasonNoFreeSlot, message) })
	case full != nil:
		d.waitForSlot(ctx, call, full)
	case owned:
		d.start(ctx, call, func(working context.Context) { d.claim(working, ctx, call, tool, request) })
	default:
		d.workers.Go(ctx, ref, func(ctx context.Context) {
			_ = persist(ctx, func() error { return d.Ledger.Grant(ref, limitsByName(request)) })
			d.slots.Release(ref)
		})
	}
	return nil
}

// readSecrets has the catalog read a tool's Secrets. If that fails, it pauses before the next try.
func (d *Dispatcher) readSecrets(ctx context.Context, call *store.Call) {
	_, err := d.lookUp(ctx, call)
	if err == nil && d.Catalog.IsCached(ctx, call.Namespace, call.Tool) {
		return
	}
	d.slots.Release(call.Ref())
	select {
	case <-ctx.Done():
	case <-d.Clock.After(persistDelay):
	}
}

// waitForSlot records that a call waits. It does not keep the message current, since each
// change would be a write for every waiting task.
func (d *Dispatcher) waitForSlot(ctx context.Context, call *store.Call, full *slots.Limit) {
	if call.Reason != v1alpha1.ReasonWaitingForSlot {
		d.record(ctx, call, func() error {
			return d.Ledger.HoldCall(call, v1alpha1.ReasonWaitingForSlot, "waiting for a slot: "+describe(full))
		})
	}
}

// overflows reports whether a call that has just joined its agent's queue is one too many. Work that has begun, or
// that an earlier leader took into the queue, never is.
func (d *Dispatcher) overflows(call *store.Call, request slots.Request[store.Ref]) bool {
	since := d.ledSince.Load()
	if since == nil || call.Attempt > 0 || call.Suspension != nil {
		return false
	}
	inherited := call.Reason == v1alpha1.ReasonWaitingForSlot && call.CreatedAt.Before(*since)
	return !inherited && d.slots.Waiting(request.Group) > d.Limits.Queued
}

// waitForTool fails or holds a call whose tool cannot be used. version ends when the catalog changes.
func (d *Dispatcher) waitForTool(ctx, version context.Context, call *store.Call, problem *catalog.Problem) {
	fail := func() error { return d.Ledger.FailCall(call.Ref(), problem.Reason, problem.Message) }
	switch {
	case problem.Permanent:
		d.record(ctx, call, fail)
	case call.Reason != problem.Reason || call.Message != ledger.Tidy(problem.Message):
		d.record(ctx, call, func() error { return d.Ledger.HoldCall(call, problem.Reason, problem.Message) })
	default:
		context.AfterFunc(version, func() { d.queue.Add(call.Ref()) })
		if call.Mode != store.ModeBackground {
			d.at(ctx, call, call.PhaseAt.Add(toolWaitLimit), fail)
		}
	}
}

// setTerms gives a task that was written by hand the terms that a step gives its calls.
func (d *Dispatcher) setTerms(call *store.Call, tool *catalog.Callable) error {
	args, err := d.store.Work.Load(call.Args)
	if err != nil {
		return err
	}
	settings := d.Catalog.Policy.Resolve(policy.Layers{Tool: policy.Overlay(tool.Background().Execution, call.Asked)})
	terms := Terms(nil, tool, settings)
	terms.RequireApproval = tool.NeedsApproval(args, func() (json.RawMessage, error) {
		return d.store.Work.Load(call.Context)
	})
	return d.Ledger.SetTerms(call.Ref(), terms, tool.Input.Check(args))
}

// lookUp returns an empty target for a subagent, whose own run looks it up.
func (d *Dispatcher) lookUp(ctx context.Context, call *store.Call) (found target, err error) {
	if call.Subagent {
		return found, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found.Callable, found.header, err = d.Catalog.Callable(ctx, call.Namespace, call.Tool)
	if err == nil && call.Terms != nil && call.Terms.Pod != (found.Tool.Spec.Pod != nil) {
		err = &catalog.Problem{
			Reason: v1alpha1.ReasonInvalidSpec, Permanent: true,
			Message: fmt.Sprintf("Tool %q was changed to or from a pod tool after the call was made", call.Tool),
		}
	}
	return found, err
}
