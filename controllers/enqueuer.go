package controllers

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// enqueuer lets code outside a controller have a name reconciled. While the controller is not running it does nothing.
type enqueuer struct {
	started atomic.Pointer[startedQueue]
}

type startedQueue struct {
	ctx   context.Context
	queue requestQueue
}

// start is a source.Func.
func (e *enqueuer) start(ctx context.Context, queue requestQueue) error {
	e.started.Store(&startedQueue{ctx, queue})
	return nil
}

func (e *enqueuer) running() bool {
	started := e.started.Load()
	return started != nil && started.ctx.Err() == nil
}

func (e *enqueuer) enqueue(key types.NamespacedName) {
	if started := e.started.Load(); started != nil {
		started.queue.Add(reconcile.Request{NamespacedName: key})
	}
}
