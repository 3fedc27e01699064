package operator

import (
	"context"
	"errors"
	"sync"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

// handOverGrace is how long steps under way hold up a hand-over. The next owner makes the rest again.
const handOverGrace = time.Second

// work makes steps and attempts, and as the leader callbacks too, until either context ends. After signalled it
// drains; after running it stops at once.
func (p *parts) work(signalled, running context.Context) error {
	// accepting ends when the drain begins, and cutoff when it is over.
	cutoff, cut := context.WithCancelCause(running)
	defer cut(nil)
	accepting, beginDrain := context.WithCancel(cutoff)
	defer beginDrain()
	defer context.AfterFunc(signalled, beginDrain)()
	defer context.AfterFunc(accepting, func() { time.AfterFunc(p.drainTimeout, func() { cut(nil) }) })()
	go func() {
		select {
		case <-p.store.Evicted():
			cut(store.ErrEvicted)
		case <-cutoff.Done():
		}
	}()

	stopForwarding, err := p.join(accepting)
	if err != nil {
		return unlessEnded(accepting, err)
	}
	defer stopForwarding()
	state := telemetry.State{
		Store: p.store, Agents: p.manager.GetCache(), Pools: p.dispatcher.Pools, Leading: p.leading, Memory: p.memory,
	}
	if err := metrics.Registry.Register(state); err != nil {
		return err
	}
	defer metrics.Registry.Unregister(state)
	defer telemetry.Leader.Set(0)

	// Steps and callbacks start until stepping ends, and go on until finishingSteps does.
	stepping, stopStepping := context.WithCancel(cutoff)
	defer stopStepping()
	finishingSteps, cutSteps := context.WithCancel(cutoff)
	defer cutSteps()
	// Attempts start until dispatching ends.
	dispatching, stopDispatching := context.WithCancel(cutoff)
	defer stopDispatching()
	defer context.AfterFunc(accepting, func() {
		defer stopDispatching()
		ctrl.LoggerFrom(running).Info("Draining", "timeout", p.drainTimeout)
		if !p.store.Shared() {
			p.dispatcher.FinishAttempts(cutoff)
		}
	})()
	var steps sync.WaitGroup
	steps.Go(func() { p.stepper.Run(stepping, finishingSteps) })
	steps.Go(func() { p.store.Adopt(dispatching, p.audit.Run) })
	steps.Go(func() {
		if err := p.lead(accepting, stopForwarding); err == nil {
			p.courier.Run(stepping, finishingSteps)
		} else if accepting.Err() == nil {
			cut(fatalError{err})
		}
	})
	p.dispatcher.Run(dispatching)

	var attempts sync.WaitGroup
	attempts.Go(func() { p.dispatcher.Drain(cutoff) })
	if p.store.Shared() {
		stopStepping()
		time.AfterFunc(handOverGrace, cutSteps)
		steps.Wait()
		p.handOver(cutoff)
	}
	// With no other replica to take them, conversations go on for as long as attempts drain.
	attempts.Wait()
	stopStepping()
	steps.Wait()
	cause := context.Cause(cutoff)
	if _, fatal := errors.AsType[fatalError](cause); fatal || errors.Is(cause, store.ErrEvicted) {
		return cause
	}
	return nil
}

// fatalError is why a manager stops by itself.
type fatalError struct{ error }

func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// join waits until the replica can use the database. Among several it is ready at once: a rolling upgrade stops
// the managers of an older format only after that. Until it leads, it forwards shims to the one that does.
func (p *parts) join(ctx context.Context) (stopForwarding func(), err error) {
	if !p.store.Shared() {
		return func() {}, nil
	}
	if stopForwarding, err = forwardShims(ctx, p.pod, p.store); err != nil {
		return nil, err
	}
	p.ready.Store(true)
	if err := p.store.Joined(ctx); err != nil {
		stopForwarding()
		return nil, err
	}
	return stopForwarding, nil
}

// handOver lets other replicas go on while this one finishes its attempts. If it fails, they do so once it exits.
func (p *parts) handOver(ctx context.Context) {
	p.endTerm()
	telemetry.Leader.Set(0)
	if ctx.Err() != nil {
		return
	}
	if err := p.store.HandOver(); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not hand over before draining")
	}
}
