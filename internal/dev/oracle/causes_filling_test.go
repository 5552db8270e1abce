package oracle

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

var fillingCauses = []cause{
	{"idle-user", filling, func(c *comparison) verdict {
		return finalIf(slices.ContainsFunc(c.theirs().Queues, c.isHeldForIdleUser))
	}},
	{"unranked-weights", filling, func(c *comparison) verdict {
		return finalIf(!c.isLegacy() && slices.ContainsFunc(c.theirs().Queues, func(q queueFigures) bool {
			return q.Unranked && q.Guarantee[0] > 0 && c.hasJobsIn(q.Path) && c.differsBeside(q.Path)
		}))
	}},
	{"borrowers", filling, func(c *comparison) verdict {
		return finalIf(slices.ContainsFunc(c.differences, func(d difference) bool {
			return slices.ContainsFunc(d.holder.jobs, c.hasBorrowed)
		}))
	}},
	{"one-order", filling, func(c *comparison) verdict {
		return finalIf(slices.ContainsFunc(c.differences, func(d difference) bool {
			isElsewhere := func(i int) bool { return c.labelOf(i) != c.labelOf(d.holder.jobs[0]) }
			return d.holder.name != policy.RootName && slices.ContainsFunc(d.holder.jobs, isElsewhere)
		}))
	}},
	{"rounded-guarantee", filling, func(c *comparison) verdict {
		return finalIf(c.Scheduler == capacity && slices.ContainsFunc(c.theirs().Queues, c.isMisrankedByRounding))
	}},
	{"no-capacity", filling, func(c *comparison) verdict {
		return finalIf(c.Scheduler == capacity && slices.ContainsFunc(c.theirs().Queues, func(q queueFigures) bool {
			isRaised := q.Guarantee[0] == 0 && c.ours().queues[q.Path].Settings.PriorityOffset > 0
			return isRaised && q.Used[0] > 0 && c.differsBeside(q.Path)
		}))
	}},
	{"minimum-without-gpus", filling, func(c *comparison) verdict {
		return finalIf(c.Scheduler == fair && slices.ContainsFunc(c.differences, c.lacksMinimumForGPUs))
	}},
	{"blocked-headroom", filling, func(c *comparison) verdict {
		hasMore := func(d difference) bool { return d.holder.hadoop[0] > d.holder.allot[0] }
		return finalIf(c.Scheduler == capacity && !slices.ContainsFunc(c.differences, hasMore) &&
			slices.ContainsFunc(c.theirs().Queues, c.isBlockedByMaximum))
	}},
	{"whole-vectors", filling, func(c *comparison) verdict {
		isStopped := func(d difference) bool { return slices.ContainsFunc(d.holder.jobs, c.isStoppedByUserShare) }
		shows := slices.ContainsFunc(c.theirs().Queues, c.isJudgedAsWhole) ||
			c.hasShapes() && slices.ContainsFunc(c.differences, isStopped)
		return finalIf(c.Scheduler == capacity && c.shares(1) && shows)
	}},
	{"last-containers", filling, func(c *comparison) verdict {
		theirs, ours := c.theirs().Jobs, c.ours().jobs
		return finalIf(c.isMadeUpFor(theirs, ours) || c.isMadeUpFor(ours, theirs))
	}},
	{"zero-weight", filling, func(c *comparison) verdict {
		queues := slices.Collect(maps.Values(c.ours().queues))
		isFair := c.Scheduler == fair && c.differences[0].layer == filling
		return finalIf(isFair && c.shares(1) && slices.ContainsFunc(queues, c.isUnusedWithoutWeight))
	}},
}

// isMisrankedByRounding reports whether the rounding of a guarantee is worth a container at the queue's use.
func (c *comparison) isMisrankedByRounding(q queueFigures) bool {
	var worth amounts
	for r, rounded := range q.Guarantee {
		if exact := c.guaranteeOf(q, r); exact > 0 {
			worth[r] = float64(q.Used[r]) * (1 - exact/max(float64(rounded), minimumAllocation[r]))
		}
	}
	return c.containersIn(worth) >= 1 && c.differsBeside(q.Path)
}

func (c *comparison) isUnusedWithoutWeight(q model.QueueStatus) bool {
	isUsing := func(j jobState) bool { return j.isBelow(q.Path) && j.Masters+j.Running > 0 }
	return q.Settings.Weight == 0 && c.differsBeside(q.Path) && !slices.ContainsFunc(c.theirs().Jobs, isUsing)
}

// lacksMinimumForGPUs reports whether a queue that uses GPUs has less than its minimum in Hadoop, which names none.
func (c *comparison) lacksMinimumForGPUs(d difference) bool {
	return slices.ContainsFunc(c.theirs().Queues, func(q queueFigures) bool {
		used := d.holder.hadoop
		return q.Path == d.holder.name && used[2] > 0 && q.Guarantee[2] == 0 && !c.isAbove(used, q.Guarantee) &&
			used[0] < d.holder.allot[0]
	})
}

// isBlockedByMaximum reports whether a job in a queue's subtree wants a container for which its maximum has no room.
func (c *comparison) isBlockedByMaximum(q queueFigures) bool {
	for i, j := range c.Jobs {
		state := c.theirs().Jobs[i]
		if !state.isBelow(q.Path) || c.labelOf(i) != q.Label || state.Running == j.Count {
			continue
		}
		for r, maximum := range q.Maximum {
			isCapped := c.shares(r) && float64(maximum) < c.clusterIn(q.Label)[r]
			if isCapped && float64(maximum-q.Used[r]) < j.Size.amounts()[r] {
				return true
			}
		}
	}
	return false
}

// isStoppedByUserShare reports whether the dynamic limit on its user leaves a job less in allot than in Hadoop.
func (c *comparison) isStoppedByUserShare(i int) bool {
	ours := c.ours().jobs[i]
	return strings.Contains(ours.Refusal, "share of user") && ours.Running < c.theirs().Jobs[i].Running
}

// isJudgedAsWhole reports whether a queue is at its maximum in one resource, which stops it in all, or has a user who
// is more than a container above the limit in one resource, since another one is the larger part.
func (c *comparison) isJudgedAsWhole(q queueFigures) bool {
	if !c.differsBeside(q.Path) {
		return false
	}
	for r := range q.Used {
		isAbove := func(u userFigures) bool { return u.Counted && float64(u.Used[r]-u.Limit[r]) > c.largestIn(r) }
		isFull := q.Used[r] > 0 && q.Used[r] >= q.Maximum[r] && float64(q.Maximum[r]) < c.clusterIn(q.Label)[r]
		if isFull && c.hasShapes() || slices.ContainsFunc(q.Users, isAbove) {
			return true
		}
	}
	return false
}

// isMadeUpFor reports whether no job has more than one container more on the first side, and all that jobs have more
// on the second side fits in the room of those containers, with what is too little for a further one.
func (c *comparison) isMadeUpFor(first, second []jobState) bool {
	var room, filled amounts
	for i, j := range c.Jobs {
		switch more := first[i].Masters + first[i].Running - second[i].Masters - second[i].Running; {
		case more > 1:
			return false
		case more == 1:
			room = room.plus(first[i].use(j).plus(second[i].use(j), -1), 1)
		default:
			filled = filled.plus(second[i].use(j).plus(first[i].use(j), -1), 1)
		}
	}
	return room != amounts{} && c.containersIn(filled)-c.containersIn(room) < 1
}

// hasBorrowed reports whether a job names no label, and its user has something on lent nodes in Hadoop.
func (c *comparison) hasBorrowed(i int) bool {
	return c.labelOf(i) == "" && slices.ContainsFunc(c.theirs().Queues, func(q queueFigures) bool {
		isThere := func(u userFigures) bool { return u.Name == c.Jobs[i].User && u.Used[0] > 0 }
		return c.isLent(q.Label) && q.Path == c.theirs().Jobs[i].Queue && slices.ContainsFunc(q.Users, isThere)
	})
}
