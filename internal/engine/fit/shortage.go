package fit

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Shortages finds the resource for lack of which the nodes refuse a unit. It is for explanations. It leaves out the
// reservations and the rules between tasks, so a shortage that it finds is certain, and a refusal may have none.
type Shortages struct {
	judge   *Judge
	daemons side.Table[state.Cached[resource.Vector]] // what they use, by node and its revision
}

// NewShortages returns a finder that has seen no node yet.
func NewShortages(judge *Judge) *Shortages { return &Shortages{judge: judge} }

// Of returns the most lasting shortage of a unit, or zero. The unit has a need for each of its choices of flavors.
func (ss *Shortages) Of(tasks []*state.Task, needs []*Need) model.Shortage {
	if slices.ContainsFunc(needs, func(n *Need) bool { return !n.Request.Equal(needs[0].Request) }) {
		return model.Shortage{} // Where one resource is short, the unit could ask for another.
	}
	var groups []groupNeed
	for g := range ss.judge.GroupOf(tasks, needs[0]).withRequiredParts {
		groups = append(groups, ss.needOf(g, needs))
	}
	for supply := model.WholeNodes; supply <= model.FreeNow; supply++ {
		for _, g := range groups {
			if shortage := g.shortage(supply, ss.supplyOf(supply)); shortage.Kind != 0 {
				shortage.Supply, shortage.Level, shortage.SkipsNodes = supply, g.level, g.skipsNodes
				shortage.IsOfSome = shortage.Members < len(tasks)
				return shortage
			}
		}
	}
	return model.Shortage{}
}

func (ss *Shortages) supplyOf(supply model.Supply) func(*state.Node) resource.Vector {
	switch supply {
	case model.WholeNodes:
		return func(n *state.Node) resource.Vector { return n.Capacity }
	case model.BesideDaemons:
		return func(n *state.Node) resource.Vector { return n.Capacity.Sub(ss.daemonsOn(n)) }
	}
	return func(n *state.Node) resource.Vector { return n.Capacity.Sub(n.Placed()) }
}

// daemonsOn counts only other schedulers' daemons, since a reclaim may evict allot's own.
func (ss *Shortages) daemonsOn(n *state.Node) resource.Vector {
	known := ss.daemons.Of(n.ID)
	if known.Generation != n.Revision {
		*known = state.Cached[resource.Vector]{Generation: n.Revision}
		for _, t := range n.Tasks {
			if t.Job == nil && t.Spec.Daemon && !t.IsTerminating() {
				known.Value = known.Value.Add(t.Spec.Request)
			}
		}
	}
	return known.Value
}

// withRequiredParts yields the group, and then each group within it that requires a domain.
func (g *Group) withRequiredParts(yield func(*Group) bool) {
	var visitParts func(*Group) bool
	visitParts = func(whole *Group) bool {
		for _, part := range whole.parts {
			if part.Required != "" && !yield(part) || !visitParts(part) {
				return false
			}
		}
		return true
	}
	if yield(g) {
		visitParts(g)
	}
}

// groupNeed is some members that must be in one domain. Without a level, the whole cluster is that domain.
type groupNeed struct {
	roles      []roleNeed
	members    int
	level      string
	domainOf   func(*state.Node) int
	skipsNodes bool
}

// roleNeed is some alike members, and the nodes that they may use.
type roleNeed struct {
	request resource.Vector
	members int
	nodes   []*state.Node
}

func (ss *Shortages) needOf(g *Group, needs []*Need) groupNeed {
	nodes := ss.judge.state.Nodes
	need := groupNeed{level: g.Required, domainOf: func(*state.Node) int { return 0 }}
	if g.Required != "" {
		need.domainOf = nodes.Level(g.Required).DomainOf
	}
	roleOf := map[*Shape]int{}
	for member, s := range needs[0].Shapes {
		if _, isMember := slices.BinarySearch(g.members, member); !isMember && g.members != nil {
			continue
		}
		if _, known := roleOf[s]; !known {
			roleOf[s] = len(need.roles)
			need.roles = append(need.roles, roleNeed{request: s.Request})
		}
		need.roles[roleOf[s]].members++
		need.members++
	}
	for s, i := range roleOf {
		role, flavors := &need.roles[i], flavorsOf(s, needs)
		for n := range nodes.Present {
			if slices.ContainsFunc(flavors, func(s *Shape) bool { return s.refusalByTraits(n) == "" }) {
				role.nodes = append(role.nodes, n)
			}
		}
		need.skipsNodes = need.skipsNodes || len(role.nodes) < nodes.Count()
	}
	return need
}

// flavorsOf returns the shapes that the members of one shape in the first need have in any need.
func flavorsOf(s *Shape, needs []*Need) (flavors []*Shape) {
	for _, need := range needs {
		for member, flavor := range need.Shapes {
			if needs[0].Shapes[member] == s && !slices.Contains(flavors, flavor) {
				flavors = append(flavors, flavor)
			}
		}
	}
	return flavors
}

// shortage returns the plainest kind that it finds, in the resource that is shortest.
func (g *groupNeed) shortage(supply model.Supply, supplyOf func(*state.Node) resource.Vector) model.Shortage {
	var found shortest
	isAlone := g.members == 1 && g.level == ""
	for _, role := range g.roles {
		isInDomain := func(n *state.Node) bool { return g.domainOf(n) != state.NoDomain }
		switch {
		case len(role.nodes) == 0:
			return model.Shortage{} // No resource would help.
		case !slices.ContainsFunc(role.nodes, isInDomain):
			return model.Shortage{Kind: model.NoDomain, Members: g.members}
		// Of a gang that has only to wait, what one member lacks would say too little.
		case isAlone || g.level == "" && supply != model.FreeNow:
			role.findOnEveryNode(&found, supplyOf)
		}
	}
	if found.Kind == 0 && !isAlone {
		g.findInSum(&found, supplyOf)
	}
	if found.Kind == 0 && !isAlone {
		g.findInPlaces(&found, supplyOf)
	}
	return found.Shortage
}

// shortest is the shortage in which the smallest part of the need is met.
type shortest struct {
	model.Shortage
	met float64
}

func (s *shortest) consider(other model.Shortage, has, needs int64) {
	if met := float64(has) / float64(needs); has < needs && (s.Kind == 0 || met < s.met) {
		*s = shortest{other, met}
	}
}

func (r *roleNeed) findOnEveryNode(found *shortest, supplyOf func(*state.Node) resource.Vector) {
	var largest resource.Vector
	for _, n := range r.nodes {
		resource.Raise(&largest, new(supplyOf(n)))
	}
	for id, asked := range r.request.All() {
		has := largest.Get(id)
		short := model.Shortage{Kind: model.OnEveryNode, Resource: id, Asked: asked, Available: has, Members: 1}
		found.consider(short, has, asked)
	}
}

func (g *groupNeed) findInSum(found *shortest, supplyOf func(*state.Node) resource.Vector) {
	var together resource.Vector
	var nodes []*state.Node
	for _, role := range g.roles {
		together = together.Add(role.request.Times(role.members))
		nodes = append(nodes, role.nodes...)
	}
	slices.SortFunc(nodes, func(a, b *state.Node) int { return a.Slot - b.Slot })
	nodes = slices.Compact(nodes)
	for id, asked := range together.All() {
		has := g.bestSum(nodes, func(n *state.Node) int64 { return supplyOf(n).Get(id) })
		short := model.Shortage{Kind: model.InSum, Resource: id, Asked: asked, Available: has, Members: g.members}
		found.consider(short, has, asked)
	}
}

func (g *groupNeed) findInPlaces(found *shortest, supplyOf func(*state.Node) resource.Vector) {
	for _, role := range g.roles {
		for id, asked := range role.request.All() {
			places := g.bestSum(role.nodes, func(n *state.Node) int64 { return supplyOf(n).Get(id) / asked })
			short := model.Shortage{
				Kind: model.TooFewPlaces, Resource: id, Asked: asked, Members: role.members, Places: int(places),
			}
			found.consider(short, places, int64(role.members))
		}
	}
}

// bestSum adds up some nodes' amounts in each domain, and returns the largest sum.
func (g *groupNeed) bestSum(nodes []*state.Node, amountOf func(*state.Node) int64) (best int64) {
	sums := map[int]int64{}
	for _, n := range nodes {
		if domain := g.domainOf(n); domain != state.NoDomain {
			sums[domain] += min(amountOf(n), math.MaxInt64-sums[domain])
			best = max(best, sums[domain])
		}
	}
	return best
}

// PlaceUntilRefused places a gang's members on their best nodes in the open transaction, whatever their topology. It
// stops at the first member that finds no node, and returns how many it has placed.
func (f *Judge) PlaceUntilRefused(tasks []*state.Task, need *Need) (placed int) {
	for placed < len(tasks) && f.placeOnBestNode(tasks[placed], need.Shapes[placed], nil) {
		placed++
	}
	return placed
}
