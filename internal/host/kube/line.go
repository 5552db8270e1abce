package kube

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// newLine returns a line of keys that are to be written in the background.
func newLine[K comparable]() workqueue.TypedRateLimitingInterface[K] {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[K](100*time.Millisecond, time.Minute))
}

// serveLine has some goroutines handle a line's keys until ctx ends. One that fails is tried again, ever less often.
func serveLine[K comparable](ctx context.Context, background *sync.WaitGroup, line workqueue.TypedRateLimitingInterface[K], workers int, handle func(K) error) {
	context.AfterFunc(ctx, line.ShutDown)
	for range workers {
		background.Go(func() {
			for key, stopped := line.Get(); !stopped && ctx.Err() == nil; key, stopped = line.Get() {
				if handle(key) == nil {
					line.Forget(key)
				} else {
					line.AddRateLimited(key)
				}
				line.Done(key)
			}
		})
	}
}
