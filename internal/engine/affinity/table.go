package affinity

import (
	"cmp"
	"slices"
)

// Table holds the counters of every rule that some task has. The caller numbers nodes with small integers, slots.
type Table struct {
	nodes         map[int]Traits
	members       []*Member
	groups        map[string]*group
	groupsByLabel map[Label][]*group // by the label that the selector requires
	indexes       map[string]*labelIndex
	layouts       map[layoutID]*layout
	lastID        uint64
	freed         []*Counter
	sequence      []*Member // the reserved members that affinity or spread concerns, in their order
	broken        int       // the sum over the groups
	changed       []*group
}

// Member is a task's record in a table. Its owner sets Task and leaves the rest alone.
type Member struct {
	Task any

	id     uint64
	index  int // in Table.members
	traits Traits
	groups []*group
	own    Checks
	repels []*Counter

	placed, reserved       bool
	terminating, releasing bool
	slot                   int
	order                  int64 // while it is reserved
}

// NewTable returns a table without nodes or tasks.
func NewTable() *Table {
	return &Table{
		nodes:         map[int]Traits{},
		groups:        map[string]*group{},
		groupsByLabel: map[Label][]*group{},
		indexes:       map[string]*labelIndex{},
		layouts:       map[layoutID]*layout{},
	}
}

// AddNode fills an empty slot. No member may be placed or reserved there.
func (t *Table) AddNode(slot int, node Traits) {
	t.nodes[slot] = node
	t.noteNodesChanged()
	for _, l := range t.layouts {
		l.addNode(slot, node)
	}
}

// RemoveNode empties a slot. No member may be placed or reserved there.
func (t *Table) RemoveNode(slot int) {
	delete(t.nodes, slot)
	t.noteNodesChanged()
	for _, l := range t.layouts {
		l.removeNode(slot)
	}
}

// Add enters a task that is not placed yet. It returns the unplaced members whose checks have changed, because the
// task brings a rule that is new to the table and selects them.
func (t *Table) Add(m *Member, traits Traits, rules []Rule) (selected []*Member) {
	t.lastID++
	m.id, m.index, m.traits = t.lastID, len(t.members), traits
	t.members = append(t.members, m)
	t.joinGroups(m)
	for _, rule := range rules {
		c := t.useCounter(rule.Kind, rule)
		_, selectsSelf := c.group.members[m]
		own := check{c, prefers, selectsSelf, rule.MaxSkew, rule.MinDomains, rule.Weight}
		if rule.Demands() {
			own.role = demands
			c.demanding++
		}
		m.own = append(m.own, own)
		isNew := own.isPositional() && c.demanding == 1
		if rule.Kind == AntiAffinity {
			c = t.useCounter(Repelled, rule)
			if _, twice := c.carriers[m]; twice {
				c.users--
				continue
			}
			m.repels = append(m.repels, c)
			c.carriers[m] = struct{}{}
			isNew = c.users == 1
		}
		if !isNew {
			continue
		}
		for other := range c.group.members {
			if other != m && !other.placed {
				selected = append(selected, other)
			}
		}
	}
	slices.SortFunc(selected, func(a, b *Member) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(selected)
}

// Remove forgets a member that is neither placed nor reserved.
func (t *Table) Remove(m *Member) {
	t.leaveIndexes(m)
	for _, g := range m.groups {
		delete(g.members, m)
	}
	for _, c := range m.own {
		if c.role == demands {
			c.counter.demanding--
		}
		t.dropCounter(c.counter)
	}
	for _, c := range m.repels {
		delete(c.carriers, m)
		t.dropCounter(c)
	}
	last := len(t.members) - 1
	t.members[m.index], t.members[last].index = t.members[last], m.index
	t.members = slices.Delete(t.members, last, last+1)
}

// Place counts a member on a node.
func (t *Table) Place(m *Member, slot int) {
	m.placed, m.slot = true, slot
	t.count(m, 1)
}

// Lift undoes Place.
func (t *Table) Lift(m *Member) {
	t.count(m, -1)
	m.placed = false
}

// SetTerminating says whether a member is terminating, and so is no longer spread, and whether it is
// releasing, and so is gone in the projected state.
func (t *Table) SetTerminating(m *Member, terminating, releasing bool) {
	if m.placed {
		t.count(m, -1)
		defer t.count(m, 1)
	}
	m.terminating, m.releasing = terminating, releasing
}

func (t *Table) count(m *Member, delta int) {
	for c := range m.counters {
		helps := false
		if c.counts(m, Current) {
			helps = c.change(Current, m.slot, delta)
		}
		if c.counts(m, Projected) {
			helpsLater := c.change(Projected, m.slot, delta)
			// Any change to a reserved member's counter may change what breaks its rules.
			helps = helps || helpsLater || c.reserved > 0
		}
		if helps {
			t.freed = append(t.freed, c)
		}
	}
}

// counters yields the counters that concern a member: those that select it, and those of the rules by which it repels.
func (m *Member) counters(yield func(*Counter) bool) {
	for _, g := range m.groups {
		for _, c := range g.counters {
			if c.kind != Repelled && !yield(c) {
				return
			}
		}
	}
	for _, c := range m.repels {
		if !yield(c) {
			return
		}
	}
}

// TakeFreed returns, in no particular order, the counters that have changed since the last call in a way that may let
// a refused task start. Changes to nodes are not among them. The slice is valid until the table next changes.
func (t *Table) TakeFreed() []*Counter {
	freed := t.freed
	t.freed = t.freed[:0]
	return freed
}

func (t *Table) useCounter(kind Kind, rule Rule) *Counter {
	g, l := t.groupFor(rule.Selector), t.layoutFor(rule)
	for _, c := range g.counters {
		if c.kind == kind && c.layout == l {
			c.users++
			return c
		}
	}
	t.lastID++
	c := &Counter{id: t.lastID, kind: kind, table: t, group: g, layout: l, users: 1}
	c.tallies = [2]tally{{counts: map[int]int{}}, {counts: map[int]int{}}}
	g.counters = append(g.counters, c)
	l.users++
	if kind == Repelled {
		c.carriers = map[*Member]struct{}{}
		return c
	}
	for m := range g.members {
		for _, when := range [...]When{Current, Projected} {
			if c.counts(m, when) {
				c.change(when, m.slot, 1)
			}
		}
	}
	return c
}

func (t *Table) dropCounter(c *Counter) {
	c.users--
	if c.users > 0 {
		return
	}
	c.group.counters = without(c.group.counters, c)
	if len(c.group.counters) == 0 {
		t.dropGroup(c.group)
	}
	c.layout.users--
	if c.layout.users == 0 {
		delete(t.layouts, c.layout.id)
	}
}

func (t *Table) layoutFor(rule Rule) *layout {
	id := layoutID{key: rule.Key}
	if rule.Scope != nil {
		id.scope = rule.Scope.Key()
	}
	l := t.layouts[id]
	if l == nil {
		l = &layout{id: id, scope: rule.Scope, domains: map[string]*domain{}}
		t.layouts[id] = l
		for slot, node := range t.nodes {
			l.addNode(slot, node)
		}
	}
	return l
}
