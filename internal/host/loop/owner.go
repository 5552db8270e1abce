package loop

import (
	"context"
	"iter"
	"sync"
	"time"
)

const (
	// After a reader's turn the owner is left alone for readerPause times as long. So all readers together take a
	// fifth of its time at most, however many or slow they are.
	readerPause = 4
	// itemsPerTurn takes the owner about a millisecond.
	itemsPerTurn = 1024
)

// Owner is the way to the one goroutine that owns an engine. That goroutine calls Await and RunPosted, and any
// goroutine may call the other methods.
type Owner struct {
	wake       chan struct{}
	calls      chan func()
	readerTurn chan struct{}

	mu     sync.Mutex
	posted []func()
}

// NewOwner returns an owner with nothing to do.
func NewOwner() *Owner {
	return &Owner{wake: make(chan struct{}, 1), calls: make(chan func()), readerTurn: make(chan struct{}, 1)}
}

// Wake ends the owner's present or next Await.
func (o *Owner) Wake() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// Post has the owner run a function soon, in the order of posting. It never waits.
func (o *Owner) Post(f func()) {
	o.mu.Lock()
	o.posted = append(o.posted, f)
	o.mu.Unlock()
	o.Wake()
}

// Call returns once the owner has begun to run a function, or ctx has ended.
func (o *Owner) Call(ctx context.Context, f func()) error {
	select {
	case o.calls <- f:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Await sleeps until it is woken, has served a call, the alarm rings or ctx ends. It then runs what has been posted.
// The alarm may be nil.
func (o *Owner) Await(ctx context.Context, alarm <-chan time.Time) {
	select {
	case <-ctx.Done():
	case <-alarm:
	case <-o.wake:
	case call := <-o.calls:
		call()
	}
	o.RunPosted()
}

// RunPosted runs what has been posted, and reports whether there was anything.
func (o *Owner) RunPosted() bool {
	o.mu.Lock()
	posted := o.posted
	o.posted = nil
	o.mu.Unlock()
	for _, f := range posted {
		f()
	}
	return len(posted) > 0
}

// Read has the owner run a short function that only copies, and returns when it has. Readers take turns.
func (o *Owner) Read(ctx context.Context, read func()) error {
	select {
	case o.readerTurn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	took := make(chan time.Duration, 1)
	err := o.Call(ctx, func() {
		began := time.Now()
		read()
		took <- time.Since(began)
	})
	if err != nil {
		took <- 0
	}
	time.AfterFunc(readerPause*<-took, func() { <-o.readerTurn })
	return err
}

// Collect goes through a long sequence over many turns of read, which is [Owner.Read] or a guard around it.
func Collect[T any](ctx context.Context, read func(context.Context, func()) error, sequence iter.Seq[T]) ([]T, error) {
	next, stop := iter.Pull(sequence)
	defer stop()
	var all []T
	for more := true; more; {
		err := read(ctx, func() {
			for range itemsPerTurn {
				var item T
				item, more = next()
				if !more {
					return
				}
				all = append(all, item)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
