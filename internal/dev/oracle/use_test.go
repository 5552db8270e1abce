package oracle

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
)

// A holder is a job, a user within a leaf, or a queue with its subtree.
type holder struct {
	name string
	// jobs are indexes.
	jobs          []int
	isParent      bool
	hadoop, allot amounts
}

func (c *comparison) holdersAt(look int) (holders []*holder) {
	for i, j := range c.Jobs {
		theirs, ours := c.hadoop.Looks[look].Jobs[i], c.allot.looks[look].jobs[i]
		leaf := c.hadoop.Looks[len(c.Looks)-1].Jobs[i].Queue
		if leaf == "" {
			continue
		}
		names := []string{j.Name, j.User + " in " + leaf}
		for path := leaf; path != ""; path, _ = policy.SplitPath(path) {
			names = append(names, path)
		}
		for level, name := range names {
			at := slices.IndexFunc(holders, func(h *holder) bool { return h.name == name })
			if at < 0 {
				at = len(holders)
				holders = append(holders, &holder{name: name, isParent: level > 2})
			}
			h := holders[at]
			h.jobs = append(h.jobs, i)
			h.hadoop, h.allot = h.hadoop.plus(theirs.use(j), 1), h.allot.plus(ours.use(j), 1)
		}
	}
	return holders
}

// compareUse allows each holder one container of difference, since the two sides break ties in their own ways.
func (c *comparison) compareUse(look int) {
	if c.Looks[look] > fullLook {
		c.compareReclaim(look)
		return
	}
	for _, h := range c.holdersAt(look) {
		if c.containersIn(h.hadoop.plus(h.allot, -1)) > 1 {
			c.differInUse(filling, h)
		}
	}
}

// compareReclaim compares what jobs, users and leaves gain. Who loses is not compared: Hadoop takes the first legal
// containers that it comes upon, and the audit checks that allot's victims are legal too.
func (c *comparison) compareReclaim(look int) {
	for _, h := range c.holdersAt(look) {
		gap := min(c.containersIn(c.gainsDiffer(h.jobs)), c.containersIn(h.hadoop.plus(h.allot, -1)))
		if !h.isParent && gap > 1 {
			c.differInUse(reclaiming, h)
		}
	}
}

// gainsDiffer returns how much more some jobs have gained in Hadoop than in allot, since the look before.
func (c *comparison) gainsDiffer(jobs []int) (more amounts) {
	for _, i := range jobs {
		gain := func(before, after []jobState) (gained amounts) {
			for r := range gained {
				gained[r] = max(after[i].use(c.Jobs[i])[r]-before[i].use(c.Jobs[i])[r], 0)
			}
			return gained
		}
		more = more.plus(gain(c.hadoop.Looks[c.look-1].Jobs, c.theirs().Jobs), 1)
		more = more.plus(gain(c.allot.looks[c.look-1].jobs, c.ours().jobs), -1)
	}
	return more
}

func (c *comparison) differInUse(in layer, h *holder) {
	c.differ(in, "at %d s, %s has %v in Hadoop and %v in allot", c.Looks[c.look], h.name, h.hadoop, h.allot)
	c.differences[len(c.differences)-1].holder = h
}

// containersIn returns how many of the case's largest containers some amounts are, by dominant share.
func (c *comparison) containersIn(a amounts) float64 {
	var largest float64
	for _, j := range c.Jobs {
		largest = max(largest, c.shareOf(j.Size.amounts()))
	}
	const slack = 1e-9
	return c.shareOf(a)/largest - slack
}

// shareOf returns the largest part of the cluster that some amounts are, of the resources that root shares.
func (c *comparison) shareOf(a amounts) (share float64) {
	var cluster amounts
	for _, group := range c.Nodes {
		cluster = cluster.plus(group.Size.amounts(), group.Count)
	}
	for r := range a {
		if cluster[r] > 0 && c.shares(r) {
			share = max(share, math.Abs(a[r])/cluster[r])
		}
	}
	return share
}

func (c *comparison) shares(r int) bool {
	return slices.Contains(c.stated.Root.ShareOn, resourceNames[r])
}
