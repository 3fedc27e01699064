package dispatch

import (
	"context"
	"sync"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

// attemptCounter counts the attempts that began before the manager was told to stop.
type attemptCounter struct {
	mutex    sync.Mutex
	stopping bool
	attempts sync.WaitGroup
}

// begin counts an attempt until end is called. Once the manager is stopping it counts none, and says so.
func (u *attemptCounter) begin() (end func(), stopping bool) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.stopping {
		return func() {}, true
	}
	u.attempts.Add(1)
	return u.attempts.Done, false
}

// FinishAttempts waits for the attempts under way, or until cutoff ends. It is for a manager that has nobody to hand
// over to: Run goes on meanwhile with foreground calls, jobs and pods, but starts no background task any more.
func (d *Dispatcher) FinishAttempts(cutoff context.Context) {
	d.attemptCounter.mutex.Lock()
	d.attemptCounter.stopping = true
	d.attemptCounter.mutex.Unlock()
	finished := make(chan struct{})
	go func() {
		d.attemptCounter.attempts.Wait()
		close(finished)
	}()
	select {
	case <-finished:
	case <-cutoff.Done():
	}
}

// start has a pending call claimed and run, unless it is a task that the next manager has to start.
func (d *Dispatcher) start(ctx context.Context, call *store.Call, claim func(working context.Context)) {
	end, stopping := d.attemptCounter.begin()
	if !stopping || call.Mode != store.ModeBackground {
		launched := d.launch(ctx, call, func(working context.Context) {
			defer end()
			claim(working)
		})
		if !launched {
			end()
		}
		return
	}
	d.slots.Release(call.Ref())
	if call.Reason != v1alpha1.ReasonWaitingForSlot {
		const message = "waiting for a slot: the manager is stopping, and the next one will start the task"
		d.record(ctx, call, func() error { return d.Ledger.HoldCall(call, v1alpha1.ReasonWaitingForSlot, message) })
	}
}
