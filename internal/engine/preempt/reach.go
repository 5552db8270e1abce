package preempt

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// This file says in which leaves each rule may evict, and up to which priority.

const anyPriority = math.MaxInt64

func (c *candidate) reachOwnLeaf(leaf *state.Queue) (int64, bool) { return anyPriority, leaf == c.leaf }

func (c *candidate) reachWithinFence(leaf *state.Queue) (int64, bool) {
	isProtected := leaf == c.leaf && leaf.Settings.Preemption.ProtectedWithin
	return anyPriority, !isProtected && c.fence.Contains(leaf) && (c.entitled == nil || !c.entitled.Contains(leaf))
}

// reachForGuarantee takes no task of a higher priority, unless the policy reclaims fair shares too.
func (c *candidate) reachForGuarantee(leaf *state.Queue) (int64, bool) {
	highest, reaches := c.reachWithinFence(leaf)
	if reaches && c.reclaims(policy.ReclaimGuarantee) {
		highest = priorityAsSeenIn(leaf, c.leaf, c.priority)
	}
	return highest, reaches
}

// priorityAsSeenIn returns what the priority of a task in one leaf comes to in another: the offsets are added on the
// way up and taken off on the way down. Behind a priority fence, all tasks are above it or none is.
func priorityAsSeenIn(there, here *state.Queue, priority int32) int64 {
	seen, common := int64(priority), here
	for ; !common.Contains(there); common = common.Parent {
		if common.Settings.PriorityFence {
			seen = 0
		}
		seen += int64(common.Settings.PriorityOffset)
	}
	for levels := there.Depth - common.Depth - 1; levels >= 0; levels-- {
		settings := there.Ancestor(levels).Settings
		seen -= int64(settings.PriorityOffset)
		switch {
		case settings.PriorityFence && seen < 0:
			return math.MinInt64
		case settings.PriorityFence:
			return anyPriority
		}
	}
	return seen
}

// reachOfDaemon gives a daemon no right over other queues for being one, since any tenant can make a daemon. Only a
// strictly higher priority does.
func (c *candidate) reachOfDaemon(leaf *state.Queue) (int64, bool) {
	switch {
	case leaf == c.leaf || c.evictsEquals:
		return int64(c.priority), true
	case c.isRivalledIn(leaf):
		return math.MinInt64, true
	}
	return int64(c.priority) - 1, true
}

// mayEvictEquals reports whether a daemon may take tasks of its own priority from other leaves. Where the policy
// reclaims more than guarantees, those leaves could take the resources back, so the daemon preempts as any task does.
func (c *candidate) mayEvictEquals() bool {
	if c.Rule != model.ForDaemon || !c.reclaims(policy.NoReclaim) && !c.reclaims(policy.ReclaimGuarantee) {
		return false
	}
	_, exceeds := c.FairShare(c.leaf).Stops(c.leaf.Remaining(), c.asks.With(resource.Pods, 0))
	return !exceeds
}

// isRivalledIn reports whether a task waits in another leaf that could reclaim a daemon's resources at once. All tasks
// of that leaf then count as the daemon's equals, or the two could evict each other for ever.
func (c *candidate) isRivalledIn(leaf *state.Queue) bool {
	return !c.reclaims(policy.NoReclaim) && leaf != c.leaf &&
		len(leaf.Priorities) > 0 && leaf.Priorities.Highest() >= c.priority
}

// outranks reports whether the candidate is a daemon that may take a victim whatever its queues are guaranteed.
func (c *candidate) outranks(v *victim) bool {
	return c.Rule == model.ForDaemon && v.cost.priority < int64(c.priority) && !c.isRivalledIn(v.job().Queue)
}

// isImmune reports whether a task is a daemon that the candidate may not evict.
func (c *candidate) isImmune(t *state.Task) bool {
	return t.Spec.Daemon && (!c.IsReclaim() || t.Job.Queue == c.leaf || t.Priority > c.priority)
}

// recalls reports whether a victim is a borrower, which the candidate may take whatever its queue, priority and share.
func (c *candidate) recalls(v *victim) bool {
	return v.borrows && c.IsReclaim() &&
		slices.ContainsFunc(c.class.Shapes, func(s *fit.Shape) bool { return s.Pool == v.first.Pool.Owned() })
}

// blockerInOwnLeaf puts priority before the users' shares, and those before the jobs', so that no rule undoes another.
func (c *candidate) blockerInOwnLeaf(j *state.Job, priority int32) model.BlockerKind {
	within, rule := c.Policy.Preemption.Within, c.ruleIn(c.leaf)
	mine, theirs := c.leaf.PriorityOf(c.priority), c.leaf.PriorityOf(priority)
	isSameUser := c.entry != nil && j.Origin.User == c.entry.Job().Origin.User
	limitsUsers := within != "" && c.leaf.Settings.UserLimit != nil
	switch {
	case rule == model.ForDaemon:
		return 0
	case within == policy.PriorityFirst && theirs > mine, rule == model.ForPriority && theirs >= mine:
		return model.BlockedByPriority
	case rule == model.ForUserLimit && isSameUser, rule == model.ForFairShare && !isSameUser && limitsUsers:
		return model.BlockedByUser
	}
	return 0
}
