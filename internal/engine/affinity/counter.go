package affinity

// Counter counts tasks in each domain of a layout. Outside this package it only identifies what a check depends on.
type Counter struct {
	id     uint64
	kind   Kind // Repelled counts the tasks that carry the rule; the other kinds count those that it selects
	table  *Table
	group  *group
	layout *layout
	// Of the rules that use it: all, those that can refuse a node, and those of reserved members.
	users, demanding, reserved int
	carriers                   map[*Member]struct{} // for Repelled

	tallies [2]tally // by When
}

// When is one of the two states of the cluster that the table keeps.
type When uint8

const (
	// Current has the placed members.
	Current When = iota
	// Projected has the reserved members too, and lacks the releasing members.
	Projected
)

type tally struct {
	counts map[int]int // by domain ID, without zeros
	total  int
	// For Spread, levels[n] is how many domains hold n tasks, and lowest is the first level above 0 that has any.
	levels []int
	lowest int
}

// change adds delta, which is 1 or -1, to a node's domain. It reports whether that can turn a refusal into a yes.
func (c *Counter) change(when When, slot, delta int) (helps bool) {
	domain, inScope := c.layout.domainOf(slot)
	if !inScope {
		return false
	}
	if when == Projected {
		c.table.noteChange(c.group)
	}
	t := &c.tallies[when]
	t.total += delta
	before := t.counts[domain]
	after := before + delta
	if after == 0 {
		delete(t.counts, domain)
	} else {
		t.counts[domain] = after
	}
	switch c.kind {
	case Affinity:
		return before == 0 || len(t.counts) == 0
	case Spread:
		t.moveLevel(before, after)
		// An addition helps only if it raised the emptiest domain, which then is this one.
		return delta < 0 || c.emptiest(when) == after
	default:
		return after == 0
	}
}

func (t *tally) moveLevel(from, to int) {
	for len(t.levels) <= max(from, to) {
		t.levels = append(t.levels, 0)
	}
	t.levels[from]--
	t.levels[to]++
	if to > 0 && (len(t.counts) == 1 || to < t.lowest) {
		t.lowest = to
	}
	for len(t.counts) > 0 && t.levels[t.lowest] == 0 {
		t.lowest++
	}
}

// emptiest returns the lowest count of any domain in scope.
func (c *Counter) emptiest(when When) int {
	if t := &c.tallies[when]; len(t.counts) > 0 && len(t.counts) >= c.layout.inScope {
		return t.lowest
	}
	return 0
}

// counts reports whether a member that the counter concerns is in one of its tallies.
func (c *Counter) counts(m *Member, when When) bool {
	present := m.placed && (c.kind != Spread || !m.terminating)
	return when == Current && present || when == Projected && (m.reserved || present && !m.releasing)
}
