package kube

import (
	"context"
	"sync/atomic"
	"time"
)

// Any write costs the API server about as much as a binding. So while bindings fill half their window, and for lull
// afterwards, those that only inform give way. Each writer still makes one in longestYield.
const (
	lull         = 100 * time.Millisecond
	longestYield = 2 * time.Second
)

// rush tells whether bindings have the API server busy. It is safe for concurrent use.
type rush struct{ until atomic.Pointer[time.Time] }

func (r *rush) note(underWay int, now time.Time) {
	if underWay >= window/2 {
		r.until.Store(new(now.Add(lull)))
	}
}

func (r *rush) isOn() bool {
	until := r.until.Load()
	return until != nil && time.Now().Before(*until)
}

// yield waits for the end of a rush.
func (r *rush) yield(ctx context.Context) {
	for waited := time.Duration(0); waited < longestYield && r.isOn(); waited += lull {
		select {
		case <-time.After(lull):
		case <-ctx.Done():
			return
		}
	}
}
