package oracle

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// raiseUserCaps lets each user have what Hadoop has given that user beyond the cap. Hadoop rounds the cap up to its
// minimum allocation, and then stops only a user who is above that. So no more than this and one container is allowed.
func (c *comparison) raiseUserCaps() (v verdict) {
	if c.Scheduler != capacity {
		return absent
	}
	for _, q := range c.theirs().Queues {
		if slices.ContainsFunc(q.Users, func(u userFigures) bool { return c.isAboveCap(q, u) }) && c.raiseCapsIn(q) {
			v = undone
		}
	}
	return v
}

// capOf returns a user's cap in the stated policy, in Hadoop's units, and false if the user has none.
func (c *comparison) capOf(q queueFigures, user string, r int) (limit float64, isCapped bool) {
	stated := settingsOf(c.stated, q.Path).UserLimit
	guarantee := c.guaranteeOf(q, r)
	return max(guarantee, minimumAllocation[r]) * stated.Factor * stated.Weight(user),
		stated.Factor > 0 && guarantee > 0 && c.shares(r)
}

// guaranteeOf returns allot's guarantee, in Hadoop's units.
func (c *comparison) guaranteeOf(q queueFigures, r int) float64 {
	guarantee, _ := c.ours().queues[q.Path].Guarantee.Get(figure{comparison: c, theirs: q, r: r}.id())
	return float64(guarantee) / units[r]
}

func (c *comparison) isAboveCap(q queueFigures, u userFigures) bool {
	for r, used := range u.Used {
		if limit, isCapped := c.capOf(q, u.Name, r); isCapped && float64(used) > limit {
			return true
		}
	}
	return false
}

// raiseCapsIn gives each user of a leaf a limit in place of the cap, and reports whether that has changed anything.
func (c *comparison) raiseCapsIn(q queueFigures) (hasChanged bool) {
	leaf := settingsOf(c.allot.policy, q.Path)
	leaf.UserLimit = new(*leaf.UserLimit)
	for _, u := range q.Users {
		at := slices.IndexFunc(leaf.Limits, func(l policy.Limit) bool { return slices.Contains(l.Users, u.Name) })
		if at < 0 {
			at = len(leaf.Limits)
			leaf.Limits = append(leaf.Limits, policy.Limit{Users: []string{u.Name}, Maximum: resource.Amounts{}})
		}
		for r, used := range u.Used {
			limit, isCapped := c.capOf(q, u.Name, r)
			weight := leaf.UserLimit.Weight(u.Name)
			raised := max(limit, min(float64(used), limit+minimumAllocation[r]*weight+c.largestIn(r)))
			name, amount := figure{theirs: q, r: r}.name(), int64(raised*units[r])
			if isCapped && amount > leaf.Limits[at].Maximum[name] {
				leaf.Limits[at].Maximum[name], hasChanged = amount, true
				const slack = 1e-6
				factor := raised/max(c.guaranteeOf(q, r), minimumAllocation[r])/weight + slack
				leaf.UserLimit.Factor = max(leaf.UserLimit.Factor, factor)
			}
		}
	}
	if hasChanged {
		c.keepMastersHeld()
	}
	return hasChanged
}

// keepMastersHeld keeps from allot the jobs that neither side ever admits. A higher factor would raise the limit on
// their users' masters too.
func (c *comparison) keepMastersHeld() {
	last := len(c.Looks) - 1
	for i, theirs := range c.hadoop.Looks[last].Jobs {
		ours := c.allot.looks[last].jobs[i]
		if theirs.Queue != "" && theirs.Masters+theirs.Killed+ours.Masters+ours.Killed == 0 && c.Jobs[i].Master != nil {
			c.own.Jobs[i].At = never
		}
	}
}
