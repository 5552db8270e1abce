package client

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// Queue has the keys of the objects that are to be written in the background.
type Queue[K comparable] struct {
	workqueue.TypedRateLimitingInterface[K]
	// Between, if set, is called by a worker after each key, when it has no key in hand.
	Between func(context.Context)
}

// NewQueue returns an empty queue.
func NewQueue[K comparable]() *Queue[K] {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[K](100*time.Millisecond, time.Minute)
	return &Queue[K]{TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueue(backoff)}
}

// Serve has some workers handle the keys until ctx ends. A key that fails is tried again, ever less often.
func (q *Queue[K]) Serve(ctx context.Context, background *sync.WaitGroup, workers int, handle func(K) error) {
	context.AfterFunc(ctx, q.ShutDown)
	for range workers {
		background.Go(func() {
			for key, stopped := q.Get(); !stopped && ctx.Err() == nil; key, stopped = q.Get() {
				if err := handle(key); err == nil {
					q.Forget(key)
				} else {
					q.AddRateLimited(key)
				}
				q.Done(key)
				if q.Between != nil {
					q.Between(ctx)
				}
			}
		})
	}
}
