package kube

import (
	"context"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/saved"
)

const (
	// saveInterval is how often the leader drops the jobs that have ended from the saved state, and repairs a lost
	// record.
	saveInterval = 10 * time.Second
	maxLoadTries = 5
)

func (s *Scheduler) noteStateChange() {
	select {
	case s.stateChanged <- struct{}{}:
	default:
	}
}

// loadState reads what the last leader has left. Scheduling matters more than that, so it gives up after a few tries.
func (s *Scheduler) loadState(ctx context.Context) (inherited saved.State) {
	if s.config.State == nil {
		return inherited
	}
	err := client.Retry(ctx, maxLoadTries, func(error) bool { return true }, func(ctx context.Context) (err error) {
		inherited, err = s.config.State.Load(ctx)
		return err
	})
	if err != nil && ctx.Err() == nil {
		s.config.Log.Warn("allot goes on without its saved state", "error", err)
		return saved.State{}
	}
	return inherited
}

// saveState keeps the saved state up to date until ctx ends.
func (s *Scheduler) saveState(ctx context.Context) {
	if s.config.State == nil {
		return
	}
	var last saved.State
	for ctx.Err() == nil {
		if err := s.read(ctx, func() { last = s.copyState(last) }); err != nil {
			return
		}
		s.config.State.Save(ctx, last)
		select {
		case <-s.stateChanged:
		case <-time.After(saveInterval):
		case <-ctx.Done():
		}
	}
}

func (s *Scheduler) copyState(last saved.State) saved.State {
	current := saved.State{Policy: s.policy.Load(), Namespaces: s.clusterSync.limits()}
	if current.Policy == last.Policy {
		current.Holdovers = s.engine.HoldoversLeft(last.Holdovers)
	} else {
		current.Holdovers = s.engine.Holdovers()
	}
	return current
}
