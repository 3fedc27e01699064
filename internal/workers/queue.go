package workers

import (
	"context"
	"iter"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Queue holds the keys that need handling. A key whose handler fails comes again, after a delay that doubles each time.
type Queue[K comparable] struct {
	workqueue.TypedRateLimitingInterface[K]
	// failure is the message that is logged when a handler fails.
	failure string
}

// NewQueue returns a Queue whose delays go from first to longest.
func NewQueue[K comparable](clock clock.WithTicker, failure string, first, longest time.Duration) *Queue[K] {
	return &Queue[K]{failure: failure, TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[K](first, longest),
		workqueue.TypedRateLimitingQueueConfig[K]{Clock: clock},
	)}
}

// Serve handles one key after another, until ctx ends.
func (q *Queue[K]) Serve(ctx context.Context, handle func(context.Context, K) error) {
	for key := range q.keys(ctx) {
		q.report(ctx, key, handle(ctx, key))
		q.Done(key)
	}
}

// ServeIn gives each key a goroutine of a group, which must call Done, until ctx ends.
func (q *Queue[K]) ServeIn(ctx context.Context, group *Group[K], handle func(context.Context, K) error) {
	for key := range q.keys(ctx) {
		group.Go(ctx, key, func(ctx context.Context) { q.report(ctx, key, handle(ctx, key)) })
	}
}

func (q *Queue[K]) keys(ctx context.Context) iter.Seq[K] {
	context.AfterFunc(ctx, q.ShutDown)
	return func(yield func(K) bool) {
		for {
			key, stopped := q.Get()
			if stopped || ctx.Err() != nil || !yield(key) {
				return
			}
		}
	}
}

func (q *Queue[K]) report(ctx context.Context, key K, err error) {
	if err == nil || ctx.Err() != nil {
		q.Forget(key)
		return
	}
	log.FromContext(ctx).Error(err, q.failure, "id", key)
	q.AddRateLimited(key)
}
