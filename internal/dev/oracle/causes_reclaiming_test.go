package oracle

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
)

// None of these can be undone. Each holds only if allot has come to rest, and has served the jobs that differ.
var reclaimingCauses = []cause{
	{"monitor-fails", reclaiming, ifAllotServes(func(c *comparison) bool {
		return c.Scheduler == capacity && c.hadoop.Fault != ""
	})},
	{"endless-kills", reclaiming, ifAllotServes(func(c *comparison) bool { return c.isLate(c.hadoop.LastKill) })},
	{"takes-too-much", reclaiming, ifAllotServes(func(c *comparison) bool {
		// A master counts as one kill, and takes all of its job's containers along.
		hasLostMaster := func(j jobState) bool { return j.Restarts > 0 }
		return kills(c.theirs().Jobs) > kills(c.ours().jobs) || slices.ContainsFunc(c.theirs().Jobs, hasLostMaster)
	})},
	{"starved-job", reclaiming, ifAllotServes(func(c *comparison) bool {
		isUnserved := func(d difference) bool { return !c.isServed(d.holder, c.theirs().Jobs) }
		return slices.ContainsFunc(c.differences, isUnserved)
	})},
	{"most-starved", reclaiming, ifAllotServes(func(c *comparison) bool {
		isSame := kills(c.theirs().Jobs) == kills(c.ours().jobs)
		return c.Scheduler == fair && isSame && !c.canAnotherSpare(-1, c.theirs().Jobs)
	})},
}

func ifAllotServes(holds func(*comparison) bool) func(*comparison) verdict {
	return func(c *comparison) verdict {
		isUnserved := func(d difference) bool { return !c.isServed(d.holder, c.ours().jobs) }
		return finalIf(holds(c) && !c.isLate(c.ours().lastEviction) && !slices.ContainsFunc(c.differences, isUnserved))
	}
}

func kills(jobs []jobState) (sum int) {
	for _, j := range jobs {
		sum += j.Killed
	}
	return sum
}

// isServed reports whether, on one side, a holder's jobs have all that they may preempt for by Hadoop's own figures.
func (c *comparison) isServed(h *holder, states []jobState) bool {
	return !slices.ContainsFunc(h.jobs, func(i int) bool { return c.isStarved(i, states) })
}

// isStarved reports whether a job lacks more than one container of its leaf's guarantee, or of its fair share.
func (c *comparison) isStarved(i int, states []jobState) bool {
	j, path := c.Jobs[i], c.theirs().Jobs[i].Queue
	if states[i].Running >= j.Count-1 || c.own.Jobs[i].At == never || !c.canAnotherSpare(i, states) {
		return false
	}
	next := j.Size.amounts()
	if j.Master != nil && states[i].Masters == 0 {
		// A master that neither side starts is held back by some limit.
		if c.theirs().Jobs[i].Masters+c.ours().jobs[i].Masters == 0 {
			return false
		}
		next = j.Master.amounts()
	}
	next = next.plus(j.Size.amounts(), 1)
	leaf, inLeaf := settingsOf(c.stated, path), next
	for other, state := range states {
		if c.theirs().Jobs[other].Queue == path && c.labelOf(other) == c.labelOf(i) {
			inLeaf = inLeaf.plus(state.use(c.Jobs[other]), 1)
		}
	}
	isWithin := func(use amounts, due []int64, fraction float64) bool {
		for r, amount := range due {
			isCounted := slices.Contains(leaf.ShareOn, resourceNames[r]) && next[r] > 0
			if isCounted && use[r] > float64(amount)*fraction {
				return false
			}
		}
		return len(due) > 0
	}
	at := slices.IndexFunc(c.theirs().Queues, func(q queueFigures) bool { return c.isIn(i, q) })
	terms := leaf.Preemption
	return terms.GuaranteeDelay != policy.Never && isWithin(inLeaf, c.theirs().Queues[at].Guarantee, 1) ||
		terms.FairShareDelay != policy.Never &&
			isWithin(next.plus(states[i].use(j), 1), c.theirs().Jobs[i].Share, terms.FairShareThreshold)
}

// canAnotherSpare is false if every other job would fall below its fair share with one container less.
func (c *comparison) canAnotherSpare(i int, states []jobState) bool {
	for other, j := range c.Jobs {
		share, kept := c.theirs().Jobs[other].Share, states[other].use(j).plus(j.Size.amounts(), -1)
		keepsShare := c.Scheduler == capacity
		for r, due := range share {
			isCounted := slices.Contains(settingsOf(c.stated, c.theirs().Jobs[other].Queue).ShareOn, resourceNames[r])
			keepsShare = keepsShare || isCounted && kept[r] >= float64(due)
		}
		if other != i && states[other].Running > 0 && keepsShare {
			return true
		}
	}
	return false
}

// isLate reports whether a time is in the last quarter of the case.
func (c *comparison) isLate(at int) bool { return at > c.Looks[c.look]*3/4 }
