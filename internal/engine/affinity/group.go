package affinity

import (
	"maps"
	"slices"
)

// group is the tasks that one selector picks, placed or not. It lives as long as it has a counter.
type group struct {
	selector Selector
	members  map[*Member]struct{}
	counters []*Counter
	// These count the rules of affinity and spread that reserved members have on the counters, and how many of those
	// rules were last found broken.
	reserved, broken int
	changed          bool // since then
}

// groupFor returns a selector's group. Making one that requires no label costs a pass over all tasks.
func (t *Table) groupFor(s Selector) *group {
	if g := t.groups[s.Key()]; g != nil {
		return g
	}
	g := &group{selector: s, members: map[*Member]struct{}{}}
	required := s.Requires()
	t.groups[s.Key()] = g
	t.groupsByLabel[required] = append(t.groupsByLabel[required], g)
	candidates := slices.Values(t.members)
	if required != (Label{}) {
		candidates = maps.Keys(t.useIndex(required.Key).members[required.Value])
	}
	for m := range candidates {
		g.offer(m)
	}
	return g
}

// joinGroups puts a new member into every group that picks it.
func (t *Table) joinGroups(m *Member) {
	if len(t.groups) == 0 {
		return
	}
	for _, g := range t.groupsByLabel[Label{}] {
		g.offer(m)
	}
	for key, value := range m.traits.Labels {
		if x := t.indexes[key]; x != nil {
			x.add(value, m)
		}
		for _, g := range t.groupsByLabel[Label{key, value}] {
			g.offer(m)
		}
	}
}

func (g *group) offer(m *Member) {
	if g.selector.Matches(m.traits) {
		g.members[m] = struct{}{}
		m.groups = append(m.groups, g)
	}
}

func (t *Table) dropGroup(g *group) {
	for m := range g.members {
		m.groups = without(m.groups, g)
	}
	delete(t.groups, g.selector.Key())
	required := g.selector.Requires()
	if required != (Label{}) {
		t.dropIndex(required.Key)
	}
	t.groupsByLabel[required] = without(t.groupsByLabel[required], g)
	if len(t.groupsByLabel[required]) == 0 {
		delete(t.groupsByLabel, required)
	}
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
