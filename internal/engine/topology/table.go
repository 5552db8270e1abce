package topology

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
	layouts       map[layoutID]*layout
	lastID        uint64
	eased         []*Counter
}

// Member is a task's record in a table. Its owner sets Task and leaves the rest alone.
type Member struct {
	Task any

	id      uint64
	index   int // in Table.members
	traits  Traits
	groups  []*group
	own     Checks
	repels  []*Counter
	placed  bool
	leaving bool
	slot    int
}

// NewTable returns a table without nodes or tasks.
func NewTable() *Table {
	return &Table{
		nodes:         map[int]Traits{},
		groups:        map[string]*group{},
		groupsByLabel: map[Label][]*group{},
		layouts:       map[layoutID]*layout{},
	}
}

// AddNode fills an empty slot. No member may be placed there.
func (t *Table) AddNode(slot int, node Traits) {
	t.nodes[slot] = node
	for _, l := range t.layouts {
		l.addNode(slot, node)
	}
}

// RemoveNode empties a slot. No member may be placed there.
func (t *Table) RemoveNode(slot int) {
	delete(t.nodes, slot)
	for _, l := range t.layouts {
		l.removeNode(slot)
	}
}

// Add enters a task that is not placed yet. It returns the unplaced members whose checks have changed, because the
// task brings an anti-affinity rule that is new to the table and selects them.
func (t *Table) Add(m *Member, traits Traits, rules []Rule) (repelled []*Member) {
	t.lastID++
	m.id, m.index, m.traits = t.lastID, len(t.members), traits
	t.members = append(t.members, m)
	t.joinGroups(m)
	for _, rule := range rules {
		c := t.useCounter(rule.Kind, rule)
		_, selectsSelf := c.group.members[m]
		m.own = append(m.own, check{c, selectsSelf, rule.MaxSkew, rule.MinDomains, rule.Weight, !rule.Demands()})
		if rule.Kind != AntiAffinity {
			continue
		}
		c = t.useCounter(Repelled, rule)
		m.repels = append(m.repels, c)
		if c.users == 1 {
			for other := range c.group.members {
				if other != m && !other.placed {
					repelled = append(repelled, other)
				}
			}
		}
	}
	slices.SortFunc(repelled, func(a, b *Member) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(repelled)
}

// Remove forgets a member that is not placed.
func (t *Table) Remove(m *Member) {
	for _, g := range m.groups {
		delete(g.members, m)
	}
	for _, c := range m.own {
		t.dropCounter(c.counter)
	}
	for _, c := range m.repels {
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

// Leave marks a member as terminating.
func (t *Table) Leave(m *Member) {
	if m.placed {
		t.count(m, -1)
		defer t.count(m, 1)
	}
	m.leaving = true
}

func (t *Table) count(m *Member, delta int) {
	for _, g := range m.groups {
		for _, c := range g.counters {
			if c.countsSelected(m) && c.change(m.slot, delta) {
				t.eased = append(t.eased, c)
			}
		}
	}
	for _, c := range m.repels {
		if c.change(m.slot, delta) {
			t.eased = append(t.eased, c)
		}
	}
}

func (c *Counter) countsSelected(m *Member) bool {
	return c.kind != Repelled && (c.kind != Spread || !m.leaving)
}

// TakeEased returns, in no particular order, the counters that have changed since the last call in a way that may let
// a refused task start. Changes to nodes are not among them. The slice is valid until the table next changes.
func (t *Table) TakeEased() []*Counter {
	eased := t.eased
	t.eased = t.eased[:0]
	return eased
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
	c := &Counter{id: t.lastID, kind: kind, group: g, layout: l, users: 1, counts: map[int]int{}}
	g.counters = append(g.counters, c)
	l.users++
	for m := range g.members {
		if m.placed && c.countsSelected(m) {
			c.change(m.slot, 1)
		}
	}
	return c
}

func (t *Table) dropCounter(c *Counter) {
	if c.users--; c.users > 0 {
		return
	}
	if c.group.counters = without(c.group.counters, c); len(c.group.counters) == 0 {
		t.dropGroup(c.group)
	}
	if c.layout.users--; c.layout.users == 0 {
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
