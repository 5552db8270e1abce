package topology

// Counter counts tasks in each domain of a layout. Outside this package it only identifies what a check depends on.
type Counter struct {
	id     uint64
	kind   Kind // Repelled counts the tasks that carry the rule; the other kinds count those that it selects
	group  *group
	layout *layout
	users  int // rules

	counts map[int]int // by domain ID, without zeros
	total  int
	// For Spread, levels[n] is how many domains hold n tasks, and lowest is the first level above 0 that has any.
	levels []int
	lowest int
}

// change adds delta, which is 1 or -1, to a node's domain. It reports whether that can turn a refusal into a yes.
func (c *Counter) change(slot, delta int) (eased bool) {
	domain, inScope := c.layout.domainOf(slot)
	if !inScope {
		return false
	}
	c.total += delta
	before := c.counts[domain]
	after := before + delta
	if after == 0 {
		delete(c.counts, domain)
	} else {
		c.counts[domain] = after
	}
	switch c.kind {
	case Affinity:
		return before == 0 || len(c.counts) == 0
	case Spread:
		c.moveLevel(before, after)
		// An addition helps only if it raised the emptiest domain, which then is this one.
		return delta < 0 || c.emptiest() == after
	default:
		return after == 0
	}
}

func (c *Counter) moveLevel(from, to int) {
	for len(c.levels) <= max(from, to) {
		c.levels = append(c.levels, 0)
	}
	c.levels[from]--
	c.levels[to]++
	if to > 0 && (len(c.counts) == 1 || to < c.lowest) {
		c.lowest = to
	}
	for len(c.counts) > 0 && c.levels[c.lowest] == 0 {
		c.lowest++
	}
}

// emptiest returns the lowest count of any domain in scope.
func (c *Counter) emptiest() int {
	if len(c.counts) == 0 || len(c.counts) < c.layout.inScope {
		return 0
	}
	return c.lowest
}
