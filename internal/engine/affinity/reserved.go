package affinity

import (
	"iter"
	"slices"
)

// Reserved members will start one after another, in their order, once the releasing members have gone. A conflict with
// a reserved member is found in the Projected tally, since conflicts are mutual. Affinity and Spread are not: a task
// without any rule can break the rules of a reserved member. So a start is tested by playing the reserved members
// through after it.

// Reserve counts a member that is not placed as one that will be, after all those of a lower or equal order.
// It frees no counter by itself, and neither does Unreserve: see [Member.Concerned].
func (t *Table) Reserve(m *Member, slot int, order int64) {
	m.reserved, m.slot, m.order = true, slot, order
	m.countReserved(1)
	inSequence := false
	for _, c := range m.own {
		if c.isPositional() {
			c.counter.reserved++
			c.counter.group.reserved++
			t.noteChange(c.counter.group)
			inSequence = true
		}
	}
	for c := range m.counters {
		inSequence = inSequence || c.kind.isPositional()
	}
	if inSequence {
		after := len(t.sequence)
		for after > 0 && t.sequence[after-1].order > order {
			after--
		}
		t.sequence = slices.Insert(t.sequence, after, m)
	}
}

// Unreserve undoes Reserve.
func (t *Table) Unreserve(m *Member) {
	m.reserved = false
	m.countReserved(-1)
	for _, c := range m.own {
		if c.isPositional() {
			t.noteChange(c.counter.group)
			c.counter.reserved--
			c.counter.group.reserved--
		}
	}
	t.sequence = without(t.sequence, m)
}

// Concerned reports whether any rule counts the member, or it has one.
func (m *Member) Concerned() bool { return len(m.groups)+len(m.own) > 0 }

// Alike reports whether the same rules count two members.
func (m *Member) Alike(other *Member) bool {
	// The order of groups is that of a map.
	return len(m.groups) == len(other.groups) && slices.Equal(m.repels, other.repels) &&
		!slices.ContainsFunc(m.groups, func(g *group) bool { return !slices.Contains(other.groups, g) })
}

func (m *Member) countReserved(delta int) {
	for c := range m.counters {
		c.change(Projected, m.slot, delta)
	}
}

// Broken returns how many rules of reserved members will refuse them when their turn comes. A rule depends on the
// counters of its own group alone, so only the groups that have changed are played through again.
func (t *Table) Broken() int {
	for _, g := range t.changed {
		rules := t.playThrough(g)
		t.broken += rules - g.broken
		g.broken, g.changed = rules, false
	}
	t.changed = slices.Delete(t.changed, 0, len(t.changed))
	return t.broken
}

func (t *Table) noteChange(g *group) {
	if g.reserved > 0 && !g.changed {
		g.changed = true
		t.changed = append(t.changed, g)
	}
}

// noteNodesChanged follows a change to the domains.
func (t *Table) noteNodesChanged() {
	for _, m := range t.sequence {
		for _, c := range m.own {
			t.noteChange(c.counter.group)
		}
	}
}

func (t *Table) playThrough(g *group) (broken int) {
	count := func(m *Member, delta int) {
		if slices.Contains(m.groups, g) {
			for _, c := range g.counters {
				if c.kind.isPositional() {
					c.change(Projected, m.slot, delta)
				}
			}
		}
	}
	for _, m := range t.sequence {
		count(m, -1)
	}
	for _, m := range t.sequence {
		for i := range m.own {
			if c := &m.own[i]; c.counter.group == g && c.isPositional() && !m.own.allows(c, m.slot, Projected) {
				broken++
			}
		}
		count(m, 1)
	}
	return broken
}

// Misplaced returns how many rules of affinity and spread will refuse a node later.
func (cs Checks) Misplaced(slot int) (rules int) {
	for i := range cs {
		if c := &cs[i]; c.isPositional() && !cs.allows(c, slot, Projected) {
			rules++
		}
	}
	return rules
}

// BreaksReservation reports whether a start on a node would leave some reserved member unable to follow.
func (cs Checks) BreaksReservation(slot int) bool {
	var table *Table
	for i := range cs {
		switch c := &cs[i]; {
		case c.role == watched && c.counter.reserved > 0:
			table = c.counter.table
		case c.role == demands && c.counter.kind.isConflict() && !cs.allows(c, slot, Projected):
			return true
		}
	}
	if table == nil {
		return false
	}
	pretend := func(delta int) {
		for _, c := range cs {
			if c.role == watched {
				c.counter.change(Projected, slot, delta)
			}
		}
	}
	pretend(1)
	after := table.Broken()
	pretend(-1)
	return after > 0 && after > table.Broken()
}

// InTheWay returns, in no particular order and perhaps twice, the members that rules of one kind will count against a
// start on a node: for a conflict all must go, and for Spread some. Neighbours is the members that are placed on the
// node.
func (cs Checks) InTheWay(kind Kind, slot int, neighbours iter.Seq[*Member]) (members []*Member) {
	for i := range cs {
		if c := &cs[i]; c.role == demands && c.counter.kind == kind && !cs.allows(c, slot, Projected) {
			members = c.counter.appendInDomainOf(members, slot, neighbours)
		}
	}
	return members
}

// appendInDomainOf appends the members that the Projected tally has in a node's domain.
func (c *Counter) appendInDomainOf(members []*Member, slot int, neighbours iter.Seq[*Member]) []*Member {
	concerned := c.group.members
	if c.kind == Repelled {
		concerned = c.carriers
	}
	domain, _ := c.layout.domainOf(slot)
	counted := func(m *Member) bool {
		if _, is := concerned[m]; !is || !c.counts(m, Projected) {
			return false
		}
		its, inScope := c.layout.domainOf(m.slot)
		return inScope && its == domain
	}
	// The neighbours are often all, which spares a pass over the group.
	left := c.tallies[Projected].counts[domain]
	for m := range neighbours {
		if counted(m) {
			left--
			members = append(members, m)
		}
	}
	if left == 0 {
		return members
	}
	for m := range concerned {
		if counted(m) && (m.reserved || m.slot != slot) {
			members = append(members, m)
		}
	}
	return members
}
