package gang

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// minimumGroup names the group of the members that a gang cannot run without. The engine's nameless group would also
// take in the members above the minimum that have started together.
const minimumGroup = "minimum"

// Layout is the members that a member is to be near, whether it is in its gang's minimum or not.
type Layout struct {
	// Scopes goes from the widest to the narrowest.
	Scopes []Scope
	// Series names the members that are numbered together.
	Series string
	// Rank is the member's number in its series, if HasRank is set. Otherwise the manager gives it the lowest vacancy.
	Rank    int
	HasRank bool
}

// Scope is the members that have its name.
type Scope struct {
	model.Group
	// Size is how many members a whole group has, or 0 if nothing says.
	Size int
	// Divides makes a group of each run of Size ranks in a series. Such a group is a part.
	Divides bool
}

// startsWhole reports whether a group must not begin with only some of its members.
func (s Scope) startsWhole() bool { return s.Size > 0 && (s.Required != "" || !s.Divides) }

func (l *Layout) hasParts() bool {
	return slices.ContainsFunc(l.Scopes, func(s Scope) bool { return s.Divides })
}

// position is a member's place in its gang's layout.
type position struct {
	Layout
	// readUnder is the declaration that the layout has come from. It is nil once the member has changed.
	readUnder *Declaration
	rank      int
	// keepsRank is set for a rank that the member was placed with, or is preempting for.
	keepsRank bool
	// groups has a group for each scope.
	groups model.Topology
}

func (p *position) setRank(rank int) {
	if p.groups != nil && p.rank == rank {
		return
	}
	p.rank = rank
	p.groups = nil
	for _, scope := range p.Scopes {
		if scope.Divides {
			scope.Name += "/" + p.Series + "/" + strconv.Itoa(rank/scope.Size)
		}
		p.groups = append(p.groups, scope.Group)
	}
}

// Rank returns the rank of a member that is in a part, which the host stores with the binding. The member may be nil.
func (m *Member) Rank() (rank int, isInPart bool) {
	if m == nil {
		return 0, false
	}
	return m.position.rank, m.position.hasParts()
}

// grouping is what a gang adds to a member's task, whether it waits or runs.
type grouping struct {
	topology   model.Topology
	disruption Disruption
}

func (m *Member) wantedGrouping() grouping {
	d := m.gang.declaration
	if d == nil {
		return grouping{}
	}
	wanted := grouping{m.position.groups, d.Disruption}
	if d.Required+d.Preferred != "" && (m.isEssential() || m.isMinMember || m.IsPlaceholder()) {
		minimum := model.Group{Name: minimumGroup, Required: d.Required, Preferred: d.Preferred}
		wanted.topology = append(model.Topology{minimum}, wanted.topology...)
	}
	return wanted
}

func (g grouping) equal(other grouping) bool {
	return g.disruption == other.disruption && slices.Equal(g.topology, other.topology)
}

// Complete returns a member's task with its groups, and with how it may be evicted. The host must pass each task that
// it adopts through it. The member may be nil.
func (m *Member) Complete(task model.Task) model.Task {
	if m != nil {
		task.Topology = m.grouping.topology
		task.Separable = m.grouping.disruption == Singly
		task.Gang = task.Gang || m.grouping.disruption == AllTogether
	}
	return task
}

// Scopes returns all scopes that the member was last submitted or adopted in, that of its gang's minimum too.
func (m *Member) Scopes() []Scope {
	if groups := m.grouping.topology; len(groups) > 0 && groups[0].Name == minimumGroup {
		return append([]Scope{{Group: groups[0]}}, m.position.Scopes...)
	}
	return m.position.Scopes
}

// UnitSize returns how many members and placeholders were in the unit that the member was last submitted in.
func (m *Member) UnitSize() int { return m.unitSize }

// layOut brings the positions of a gang's members up to date, and puts the unplaced members in the order of their
// ranks. It has the engine told of each member whose groups have changed.
func (m *Manager) layOut(g *Gang, r roster, now time.Time) {
	for _, member := range r.unplaced {
		if member.joined.IsZero() {
			member.joined = now
		}
		member.position.keepsRank = member.hasPlan
	}
	if g.declaration != nil {
		m.number(g, slices.Concat(r.placed, r.unplaced), nil)
		slices.SortStableFunc(r.unplaced, byRank)
	}
	var regrouped []*Member
	for _, member := range slices.Concat(r.placed, r.unplaced) {
		wanted := member.wantedGrouping()
		switch {
		case wanted.equal(member.grouping):
		case member.state == Bound:
			member.grouping = wanted
			regrouped = append(regrouped, member)
		case member.state == Waiting:
			member.outdated = true
		}
	}
	slices.SortFunc(regrouped, ByPrecedence)
	m.notify(Regrouped, regrouped, Reason{})
}

type seriesRank struct {
	series string
	rank   int
}

// number gives ranks to some members, beside others that have theirs. The placed members go first, and then the given
// order counts.
func (m *Manager) number(g *Gang, members, beside []*Member) {
	isTaken := map[seriesRank]bool{}
	for _, member := range beside {
		isTaken[seriesRank{member.position.Series, member.position.rank}] = member.position.hasParts()
	}
	var placed, unplaced []*Member
	for _, member := range members {
		p := &member.position
		if p.readUnder != g.declaration {
			hadParts := p.hasParts()
			p.Layout, p.readUnder, p.groups = m.host.Layout(member), g.declaration, nil
			p.keepsRank = p.keepsRank && hadParts
		}
		switch {
		case p.HasRank || !p.hasParts():
			p.setRank(p.Rank)
		case p.keepsRank:
			p.setRank(p.rank)
		case member.state == Bound && !member.IsPlaceholder():
			placed = append(placed, member)
			continue
		default:
			unplaced = append(unplaced, member)
			continue
		}
		if p.hasParts() {
			isTaken[seriesRank{p.Series, p.rank}] = true
		}
	}
	slices.SortFunc(placed, ByPrecedence)
	lowest := map[string]int{}
	for _, member := range slices.Concat(placed, unplaced) {
		p := &member.position
		for isTaken[seriesRank{p.Series, lowest[p.Series]}] {
			lowest[p.Series]++
		}
		p.setRank(lowest[p.Series])
		p.keepsRank = member.state == Bound && !member.IsPlaceholder()
		lowest[p.Series]++
	}
}

// byRank keeps the members of a part together, with the first parts first. Members without a layout are equal, and so
// are drivers, which go before all others.
func byRank(a, b *Member) int {
	if a.Driver || b.Driver {
		return driversFirst(a, b)
	}
	p, q := &a.position, &b.position
	return cmp.Or(cmp.Compare(p.part(), q.part()), cmp.Compare(p.Series, q.Series), cmp.Compare(p.rank, q.rank))
}

// part returns the number of the widest part that a member is in, or 0.
func (p *position) part() int {
	for _, scope := range p.Scopes {
		if scope.Divides {
			return p.rank / scope.Size
		}
	}
	return 0
}
