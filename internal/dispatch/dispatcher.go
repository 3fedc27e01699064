// Package dispatch runs the attempts of calls, within their limits and timeouts.
//
// The replica that owns a conversation starts its attempts, and takes a free slot by itself. A task that finds none
// waits for the leader, which grants slots in a fair order across all replicas. The leader also follows all pods.
package dispatch

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/slots"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/workers"
	"github.com/offstage-dev/offstage/runner"
)

// errSuperseded ends an attempt whose call has moved on without it.
var errSuperseded = errors.New("the call was cancelled")

// Config is what a Dispatcher works with.
type Config struct {
	Ledger  *ledger.Ledger
	Catalog *catalog.Catalog
	Limits  Limits
	Memory  memory.Budget
	Clock   clock.WithTicker
}

// Dispatcher looks at a call each time that it changes, and does what its state asks for.
// One goroutine decides, and never waits for the network, so calls are admitted in order. A waiting call has no
// goroutine.
type Dispatcher struct {
	Config

	store          *store.Store
	queue          *workers.Queue[store.Ref]
	workers        *workers.Group[store.Ref]
	slots          *slots.Admitter[store.Ref]
	awaitingObject objectQueue
	// ledSince is when this replica took the lead, or nil.
	ledSince atomic.Pointer[time.Time]
	// inherited holds the pod attempts that were under way then.
	inherited sync.Map
	// polls admits the polls of jobs, and nextPolls holds a nextPoll for each call whose job was polled here.
	polls          *slots.Admitter[store.Ref]
	nextPolls      sync.Map
	attemptCounter attemptCounter
}

// New returns a Dispatcher that collects work from now on. Call it before anything changes the store.
func New(config Config) *Dispatcher {
	d := &Dispatcher{Config: config, store: config.Ledger.Store}
	d.queue = workers.NewQueue[store.Ref](d.Clock, "Could not dispatch a call", 10*time.Millisecond, 2*time.Second)
	d.workers = workers.NewGroup(d.queue.Add)
	d.slots = slots.New(d.queue.Add)
	d.polls = slots.New(d.queue.Add)
	d.awaitingObject = newObjectQueue(d.queue.Add)
	d.store.Observe(d.observe)
	d.store.ObserveSlots(d.slots.SetStored)
	return d
}

func (d *Dispatcher) observe(changes *store.Changes) {
	for _, call := range changes.Calls {
		if !call.Open() {
			d.workers.Cancel(call.Ref(), errSuperseded)
		}
		d.queue.Add(call.Ref())
	}
	d.closeSessions(changes)
	if changes.ReplicaLeft {
		for _, call := range d.store.LiveCalls(func(call *store.Call) bool { return call.Phase == v1alpha1.PhaseRunning }) {
			d.queue.Add(call.Ref())
		}
	}
}

// Lead makes the dispatcher grant slots and follow pods, for all replicas.
func (d *Dispatcher) Lead() {
	isPod := func(call *store.Call) bool { return call.Phase == v1alpha1.PhaseRunning && call.Terms.Pod }
	for _, call := range d.store.LiveCalls(isPod) {
		d.inherited.Store(attemptID(call), true)
	}
	d.ledSince.Store(new(d.Clock.Now()))
	for _, call := range d.store.LiveCalls((*store.Call).Open) {
		d.queue.Add(call.Ref())
	}
}

func (d *Dispatcher) leading() bool { return d.ledSince.Load() != nil }

// Run dispatches until ctx ends. Attempts that are under way go on; see Drain.
func (d *Dispatcher) Run(ctx context.Context) {
	go d.Catalog.OnChange(ctx, d.slots.Reconsider)
	d.queue.Serve(ctx, d.decide)
}

// Drain waits for the attempts under way, and cuts off those that are left when cutoff ends.
func (d *Dispatcher) Drain(cutoff context.Context) { d.workers.Drain(cutoff, runner.ErrShutdown) }

// decide does what a call's state asks for.
//
// Invariant: a call that is left with no goroutine is queued again by whatever it waits for: a change of its record,
// a timer, a free slot or a change of the catalog.
func (d *Dispatcher) decide(ctx context.Context, ref store.Ref) error {
	// This comes before the read: a goroutine that ends after the read would leave the call looking abandoned.
	if d.workers.Busy(ref) {
		return nil
	}
	call, owned := d.store.LiveCall(ref)
	if call == nil || call.Phase != v1alpha1.PhasePending {
		d.awaitingObject.leave(ref)
	}
	if call == nil || !owned || call.Phase != v1alpha1.PhaseRunning {
		d.forgetJob(ref)
	}
	switch {
	case call == nil, call.AwaitsBudget():
	case call.Phase == v1alpha1.PhaseRunning:
		return d.decideRunning(ctx, call, owned)
	case call.Phase == v1alpha1.PhasePending && d.mayAdmit(call, owned):
		return d.decidePending(ctx, call, owned)
	case owned && call.Suspended() && call.Terms.SuspendTimeout > 0 && !call.Answered():
		d.at(ctx, call, call.Suspension.At.Add(call.Terms.SuspendTimeout), func() error {
			return d.Ledger.ExpireSuspension(ref, call.Suspension.Number)
		})
	}
	d.slots.Release(ref)
	return nil
}

// at makes a change if its time has come, and otherwise has the call looked at again then.
func (d *Dispatcher) at(ctx context.Context, call *store.Call, due time.Time, change func() error) {
	if wait := due.Sub(d.Clock.Now()); wait > 0 {
		d.queue.AddAfter(call.Ref(), wait)
		return
	}
	d.record(ctx, call, change)
}

// record makes a change without holding up other calls.
func (d *Dispatcher) record(ctx context.Context, call *store.Call, change func() error) {
	d.workers.Go(ctx, call.Ref(), func(ctx context.Context) { _ = persist(ctx, change) })
}

// decideRunning deals with a call that is running with no goroutine of this replica.
func (d *Dispatcher) decideRunning(ctx context.Context, call *store.Call, owned bool) error {
	if owned && call.Mode != store.ModeBackground {
		d.slots.Occupy(d.request(ctx, call, nil))
	} else {
		d.slots.Release(call.Ref())
	}
	end := func(failure *runner.Error) func() error {
		return func() error { return d.Ledger.EndAttempt(attemptID(call), ledger.Ending{Failure: failureOf(failure)}) }
	}
	switch {
	case call.Terms.Pod:
		return d.followPod(ctx, call)
	case !owned:
	case call.Job != nil:
		d.followJob(ctx, call)
	case call.Subagent:
		if !call.Deadline.IsZero() {
			d.at(ctx, call, call.Deadline, end(timedOut(call)))
		}
	default:
		if call.Replica != d.store.ID() {
			if alive, err := d.store.Alive(call.Replica); alive || err != nil {
				return err
			}
		}
		d.record(ctx, call, end(runner.Interrupted("the manager stopped while the tool was running")))
	}
	return nil
}

// followPod has the leader run, or reattach to, the attempt of a pod tool.
func (d *Dispatcher) followPod(ctx context.Context, call *store.Call) error {
	if !d.leading() {
		return nil
	}
	tool, err := d.lookUp(ctx, call)
	if _, unusable := errors.AsType[*catalog.Problem](err); unusable {
		// The pod has all that it needs, so its result is kept although its Tool has gone or changed.
		tool = target{Callable: &catalog.Callable{Tool: &v1alpha1.Tool{}}}
	} else if err != nil {
		return err
	}
	_, reattach := d.inherited.LoadAndDelete(attemptID(call))
	d.launch(ctx, call, func(working context.Context) {
		d.withArguments(working, ctx, call, func() { d.attempt(working, ctx, call, tool, reattach) })
	})
	return nil
}
