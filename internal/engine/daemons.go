package engine

import (
	"math"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Any tenant can make a daemon, so being one gives no right over other queues. Only a strictly higher priority does.

// mayEvictEquals reports whether a daemon may take tasks of its own priority from other leaves. Where the policy
// reclaims more than guarantees, those leaves could take the room back, so the daemon claims as any task does.
func (p *planner) mayEvictEquals(c *claim) bool {
	if reclaim := p.policy.Preemption.Reclaim; reclaim != policy.NoReclaim && reclaim != policy.ReclaimGuarantee {
		return false
	}
	share := p.names.Limit(p.fairShareOf(c.leaf))
	_, exceeds := share.Stops(c.leaf.staying(), c.asks.With(resource.Pods, 0))
	return !exceeds
}

// highestForDaemon returns the highest priority that a daemon may evict in a leaf.
func (s *search) highestForDaemon(leaf *queue) int64 {
	switch {
	case leaf == s.leaf || s.evictsEquals:
		return int64(s.priority)
	case s.isRivalled(leaf):
		return math.MinInt64
	}
	return int64(s.priority) - 1
}

// isRivalled reports whether a task waits in another leaf that could reclaim the daemon's room at once. All tasks of that
// leaf then count as the daemon's equals, or the two could evict each other for ever.
func (s *search) isRivalled(leaf *queue) bool {
	reclaims := s.policy.Preemption.Reclaim != policy.NoReclaim
	return reclaims && leaf != s.leaf && len(leaf.priorities) > 0 && leaf.priorities.highest() >= s.priority
}

// outranks reports whether the preemptor is a daemon that may take a victim whatever its queues are guaranteed.
func (s *search) outranks(v *victim) bool {
	return s.rule == ForDaemon && v.harm.priority < int64(s.priority) && !s.isRivalled(v.job().queue)
}

// isImmune reports whether a task is a daemon that the search may not evict.
func (s *search) isImmune(t *task) bool {
	if !t.Spec.Daemon {
		return false
	}
	return !s.rule.IsReclaim() || t.job.queue == s.leaf || t.Priority > s.priority
}
