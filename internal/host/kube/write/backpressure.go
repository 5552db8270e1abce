package write

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
)

const (
	// backpressureLasts is how long after it was last applied backpressure ends.
	backpressureLasts = 100 * time.Millisecond
	// MaxYield is the longest that a worker gives way before each write.
	MaxYield = 2 * time.Second
)

// Backpressure has the writes that only inform give way to bindings, since any write costs the API server about as
// much as a binding. It is safe for concurrent use, and its zero value is off.
type Backpressure struct{ until atomic.Pointer[time.Time] }

// Apply says that bindings have the API server busy.
func (b *Backpressure) Apply(now time.Time) { b.until.Store(new(now.Add(backpressureLasts))) }

// IsOn reports whether backpressure has been applied lately.
func (b *Backpressure) IsOn(now time.Time) bool {
	until := b.until.Load()
	return until != nil && now.Before(*until)
}

// yield waits for the end of backpressure.
func (b *Backpressure) yield(ctx context.Context) {
	for waited := time.Duration(0); waited < MaxYield && b.IsOn(time.Now()); waited += backpressureLasts {
		if !client.Sleep(ctx, backpressureLasts) {
			return
		}
	}
}
