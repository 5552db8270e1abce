package election

import (
	"context"
	"errors"
	"sync"
	"time"
)

var (
	errNotRenewed = errors.New("it could not be renewed in time")
	errResigned   = errors.New("it was given up")
)

// term is the time in which this replica may write: from when it first has the Lease until it is late with a renewal.
type term struct {
	begun       chan struct{}
	ctx         context.Context
	end         context.CancelCauseFunc
	renewWithin time.Duration

	mu    sync.Mutex
	until time.Time
	alarm *time.Timer
}

func newTerm(renewWithin time.Duration) *term {
	t := &term{begun: make(chan struct{}), renewWithin: renewWithin}
	t.ctx, t.end = context.WithCancelCause(context.Background())
	return t
}

func (t *term) renew(at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.until = at.Add(t.renewWithin)
	if t.alarm != nil {
		t.alarm.Reset(time.Until(t.until))
		return
	}
	t.alarm = time.AfterFunc(time.Until(t.until), func() { t.end(errNotRenewed) })
	close(t.begun)
}

func (t *term) hasBegun() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.alarm != nil
}

// holds reads the clock too, since a process that thaws may run a writer before the alarm.
func (t *term) holds() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ctx.Err() == nil && time.Now().Before(t.until)
}
