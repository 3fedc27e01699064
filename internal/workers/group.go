// Package workers runs the manager's work by key: a queue of the keys that need handling, and at most one goroutine
// for each.
package workers

import (
	"context"
	"sync"
)

// Group is a set of goroutines by key.
type Group[K comparable] struct {
	finished func(K)

	mutex    sync.Mutex
	members  map[K]context.CancelCauseFunc
	draining bool
	running  sync.WaitGroup
}

// NewGroup returns a Group that calls finished after each goroutine, once its key is free again.
func NewGroup[K comparable](finished func(K)) *Group[K] {
	return &Group[K]{finished: finished, members: map[K]context.CancelCauseFunc{}}
}

// Go starts work and reports true, unless the key is busy or the group is draining. The context of work has the
// values of ctx, but not its end.
func (g *Group[K]) Go(ctx context.Context, key K, work func(context.Context)) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if _, busy := g.members[key]; busy || g.draining {
		return false
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	g.members[key] = cancel
	Go(&g.running, func() {
		work(ctx)
		cancel(nil)
		g.mutex.Lock()
		delete(g.members, key)
		g.mutex.Unlock()
		g.finished(key)
	})
	return true
}

// Busy reports whether a key has a goroutine.
func (g *Group[K]) Busy(key K) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.members[key] != nil
}

// Cancel ends the context of a key's goroutine, if it has one.
func (g *Group[K]) Cancel(key K, cause error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if cancel := g.members[key]; cancel != nil {
		cancel(cause)
	}
}

// Drain waits for every goroutine. Those that remain when cutoff ends are cancelled with cause.
func (g *Group[K]) Drain(cutoff context.Context, cause error) {
	g.mutex.Lock()
	g.draining = true
	g.mutex.Unlock()
	defer context.AfterFunc(cutoff, func() {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		for _, cancel := range g.members {
			cancel(cause)
		}
	})()
	g.running.Wait()
}
