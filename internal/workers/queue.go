package workers

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Queue holds the keys that need a look. A key whose look fails comes again, after a delay that doubles each time.
type Queue[K comparable] struct {
	workqueue.TypedRateLimitingInterface[K]
	// failure is the message that is logged for a look that fails.
	failure string
}

// NewQueue returns a Queue whose delays go from first to longest.
func NewQueue[K comparable](clock clock.WithTicker, failure string, first, longest time.Duration) *Queue[K] {
	return &Queue[K]{failure: failure, TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[K](first, longest),
		workqueue.TypedRateLimitingQueueConfig[K]{Clock: clock},
	)}
}

// Serve looks at one key after another, until ctx ends.
func (q *Queue[K]) Serve(ctx context.Context, look func(context.Context, K) error) {
	for key := range q.keys(ctx) {
		q.report(ctx, key, look(ctx, key))
		q.Done(key)
	}
}

// ServeIn gives each key a goroutine of a group, which must call Done, until ctx ends.
func (q *Queue[K]) ServeIn(ctx context.Context, group *Group[K], look func(context.Context, K) error) {
	for key := range q.keys(ctx) {
		group.Go(ctx, key, func(ctx context.Context) { q.report(ctx, key, look(ctx, key)) })
	}
}

func (q *Queue[K]) keys(ctx context.Context) func(yield func(K) bool) {
	context.AfterFunc(ctx, q.ShutDown)
	return func(yield func(K) bool) {
		for {
			if key, stopped := q.Get(); stopped || ctx.Err() != nil || !yield(key) {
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
