package oracle

import "slices"

var limitCauses = []cause{
	{"user-cap", filling, (*comparison).raiseUserCaps},
	{"users-first-master", filling, func(c *comparison) verdict { return c.holdMasters(true) }},
	{"admitted-on-arrival", filling, func(c *comparison) verdict { return c.holdMasters(false) }},
	{"masters-in-label", filling, (*comparison).holdMastersInLabels},
}

// holdMasters keeps from allot each job whose master Hadoop holds back for its user's limit. It takes either the jobs
// whose users have no master yet, or the others.
func (c *comparison) holdMasters(first bool) (v verdict) {
	for i, j := range c.Jobs {
		if j.Master == nil || c.theirs().Jobs[i].Masters > 0 || c.ours().jobs[i].Masters == 0 {
			continue
		}
		for _, q := range c.theirs().Queues {
			held := c.mastersOf(j.User, q)
			wanted := held.plus(j.Master.amounts(), 1)
			isTooLarge := func(u userFigures) bool { return u.Name == j.User && c.isAbove(wanted, u.Masters) }
			if c.isIn(i, q) && first == (held == amounts{}) && slices.ContainsFunc(q.Users, isTooLarge) {
				c.own.Jobs[i].At, v = never, undone
			}
		}
	}
	return v
}

// holdMastersInLabels is the same for a leaf's limit on masters in the nodes of a label.
func (c *comparison) holdMastersInLabels() (v verdict) {
	for i, j := range c.Jobs {
		if j.Master == nil || c.theirs().Jobs[i].Masters > 0 || c.ours().jobs[i].Masters == 0 || c.labelOf(i) == "" {
			continue
		}
		for _, q := range c.theirs().Queues {
			if c.isIn(i, q) && c.isAbove(c.mastersOf("", q).plus(j.Master.amounts(), 1), q.Masters) {
				c.own.Jobs[i].At, v = never, undone
			}
		}
	}
	return v
}

// mastersOf returns what a user's masters have of a leaf in Hadoop, or for "" those of all users.
func (c *comparison) mastersOf(user string, q queueFigures) (held amounts) {
	for i, j := range c.Jobs {
		if (user == "" || j.User == user) && j.Master != nil && c.isIn(i, q) {
			held = held.plus(j.Master.amounts(), c.theirs().Jobs[i].Masters)
		}
	}
	return held
}

// isHeldForIdleUser reports whether Hadoop's limit stops a user of a leaf, while it divides the leaf with another user
// who has no running job that could take more there.
func (c *comparison) isHeldForIdleUser(q queueFigures) bool {
	isIdle := func(u userFigures) bool {
		for i, j := range c.Jobs {
			state := c.theirs().Jobs[i]
			if j.User == u.Name && c.isIn(i, q) && state.Masters > 0 && state.Running < j.Count {
				return false
			}
		}
		return u.Counted
	}
	isStopped := func(u userFigures) bool { return u.Counted && !isIdle(u) && u.Used[0] > u.Limit[0] }
	return slices.ContainsFunc(q.Users, isIdle) && slices.ContainsFunc(q.Users, isStopped)
}
