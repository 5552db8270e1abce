package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// isAbove reports whether a daemon has a higher priority than a victim, and than all that could reclaim for the victim's leaf.
func (c *claim) isAbove(v victim) bool {
	if highestPriority(v) >= c.priority {
		return false
	}
	if c.policy.Preemption.Reclaim == policy.NoReclaim {
		return true
	}
	leaf := c.queues[v.first.job.Queue]
	for like, units := range c.waiting {
		for u := range units {
			ranksAs := min(cmp.Or(highestPriority(victim{tasks: u.members}), leaf.settings.DefaultPriority), leaf.settings.MaxPriority)
			if like.leaf == leaf.path && c.isInLine(u) && ranksAs >= c.priority {
				return false
			}
		}
	}
	return true
}

// mayEvictEquals holds for a daemon that stays within its leaf's fair share, where at most guarantees are reclaimed.
func (c *claim) mayEvictEquals() bool {
	if !slices.Contains([]policy.Reclaim{policy.NoReclaim, policy.ReclaimGuarantee}, c.policy.Preemption.Reclaim) {
		return false
	}
	share := maps.Clone(c.fairShare(c.leaf))
	delete(share, resource.PodsName)
	defer c.asEntitled().undoTo(0)
	return !c.passes(share, c.account(accountID{queue: c.leaf.path}).used, c.asks)
}
