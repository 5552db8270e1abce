package kube

import (
	"context"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/state"
)

const (
	// saveInterval is how often the leader drops the jobs that have ended from the saved state, and repairs a lost
	// record.
	saveInterval = 10 * time.Second
	maxLoadTries = 5
)

// savedState is a scheduler's side of the state that outlasts it.
type savedState struct {
	// inherited is what the last leader has left, until the first mail has been read. It is the owner's.
	inherited state.State
	changed   chan struct{}
}

func (s *savedState) noteChange() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// loadState reads what the last leader has left. Scheduling matters more than that, so it gives up after a few tries.
func (s *Scheduler) loadState(ctx context.Context) state.State {
	for tries := 1; s.config.State != nil && ctx.Err() == nil; tries++ {
		saved, err := s.config.State.Load(ctx)
		if err == nil || ctx.Err() != nil {
			return saved
		} else if tries == maxLoadTries {
			s.log.Warn("allot goes on without its saved state", "error", err)
			break
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
		}
	}
	return state.State{}
}

// restoreQueues takes the keys of the first mail's pods, and returns those that it has not read itself.
//
// If the policy has changed since the state was saved, the bound pods are read under the saved policy, and the new one
// is then applied as it would have been to a leader. The pods that wait see only the new one, which they may be younger
// than.
func (s *Scheduler) restoreQueues(keys []string, now time.Time) (unread []string) {
	saved := s.saved.inherited
	s.saved.inherited = state.State{}
	s.engine.RestoreHoldovers(saved.Holdovers)
	current := s.policy.Load()
	if saved.Policy == nil || state.SamePolicy(saved.Policy, current) {
		return keys
	}
	s.engine.SetPolicy(saved.Policy)
	for _, key := range keys {
		if pod := s.watch.pod(key); pod != nil && pod.Spec.NodeName != "" {
			s.syncPod(key, now)
		} else {
			unread = append(unread, key)
		}
	}
	s.engine.SetPolicy(current)
	return unread
}

// saveState keeps the saved state up to date until ctx ends.
func (s *Scheduler) saveState(ctx context.Context) {
	var saved state.State
	for s.config.State != nil {
		err := s.lend(ctx, func() {
			var holdovers model.Holdovers
			if s.policy.Load() == saved.Policy {
				holdovers = s.engine.HoldoversLeft(saved.Holdovers)
			} else {
				holdovers = s.engine.Holdovers()
			}
			saved = state.State{Policy: s.policy.Load(), Holdovers: holdovers, Namespaces: s.namespaces.limits()}
		})
		if err != nil {
			return
		}
		s.config.State.Save(ctx, saved)
		select {
		case <-s.saved.changed:
		case <-time.After(saveInterval):
		case <-ctx.Done():
			return
		}
	}
}
