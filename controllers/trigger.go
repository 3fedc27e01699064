package controllers

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// trigger lets code outside a controller have a name reconciled. While the controller is not running it does nothing.
type trigger struct {
	started atomic.Pointer[startedQueue]
}

type startedQueue struct {
	ctx   context.Context
	queue requestQueue
}

// start is a source.Func.
func (t *trigger) start(ctx context.Context, queue requestQueue) error {
	t.started.Store(&startedQueue{ctx, queue})
	return nil
}

func (t *trigger) running() bool {
	started := t.started.Load()
	return started != nil && started.ctx.Err() == nil
}

func (t *trigger) enqueue(key types.NamespacedName) {
	if started := t.started.Load(); started != nil {
		started.queue.Add(reconcile.Request{NamespacedName: key})
	}
}
