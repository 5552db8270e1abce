package fit

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A gang's members first take their best nodes one by one, the largest first. If that fails, one member may have taken
// the only node of another. Starts, reservations and preemptions then all try the arrangements of this file.

// Arrangement is a way to go about placing a unit's members. The zero Arrangement is the usual way.
type Arrangement struct {
	order []int         // of the members, or nil for their own
	ranks []int         // by member, its place in that order
	nodes []*state.Node // by member, or nil if each is to take its best node
}

func (a Arrangement) rank(member int) int {
	if a.ranks == nil {
		return member
	}
	return a.ranks[member]
}

// sorted returns some members, which are in their own order, in the arrangement's.
func (a Arrangement) sorted(members []int) []int {
	if a.ranks == nil {
		return members
	}
	return slices.SortedFunc(slices.Values(members), func(x, y int) int { return cmp.Compare(a.ranks[x], a.ranks[y]) })
}

// DomainOf returns the nodes among which a member is to choose.
func (a Arrangement) DomainOf(member int, usual Domain) Domain {
	if a.nodes == nil {
		return usual
	}
	return a.nodes[member : member+1]
}

// PlaceEach calls place for the members of a unit until it has succeeded for each, and reports whether it has. A member
// that finds no node is tried again after the others, which it may have affinity to.
func (n *Need) PlaceEach(a Arrangement, place func(member int) bool) bool {
	return n.placeSome(a, nil, place)
}

// placeSome is PlaceEach for some members in a given order, or with nil for all.
func (n *Need) placeSome(a Arrangement, members []int, place func(member int) bool) bool {
	if members == nil {
		members = a.order
	}
	var left []int
	for i := range cmp.Or(len(members), len(n.Shapes)) {
		if members != nil {
			i = members[i]
		}
		if place(i) {
			continue
		}
		if len(n.Shapes[i].Checks) == 0 || len(n.Shapes) == 1 {
			return false
		}
		left = append(left, i)
	}
	for before := len(n.Shapes); 0 < len(left) && len(left) < before; {
		before = len(left)
		left = slices.DeleteFunc(left, place)
	}
	return len(left) == 0
}

// Offer is what some nodes could give a gang at best.
type Offer struct {
	In   Domain
	Free func(*state.Node) resource.Vector
	// IsFreeAlready is set if Free is what a start or a plan can take, so that the full nodes need no look.
	IsFreeAlready bool
	// Accepts, unless it is nil, is asked of a node that suits a shape and has its resources.
	Accepts func(*Shape, *state.Node) bool
}

// Arranger finds other arrangements for a gang. It knows of the nodes' resources, of which nodes take which members,
// and of the members that cannot share a node. So an arrangement may fail the check, but none is missed.
type Arranger struct {
	// IsImpossible is set once it is certain that no arrangement would do.
	IsImpossible bool

	members int
	roles   []*role // the most constrained first
	bins    []*bin
}

// role is the members of one shape.
type role struct {
	shape   *Shape
	spec    *model.Spec
	members []int
	bins    []*bin
	slots   int // how many of them the bins would take, were they alone
}

// bin is a node, and the members that have been given to it so far.
type bin struct {
	node  *state.Node
	free  resource.Vector
	taken []*role
}

// NewArranger looks at every node of an offer once for each shape.
func (f *Judge) NewArranger(tasks []*state.Task, need *Need, offer Offer) *Arranger {
	a := &Arranger{members: len(tasks), roles: rolesOf(tasks, need)}
	var total resource.Vector
	nodes := slices.Values(f.NodesIn(offer.In))
	if offer.In == nil && offer.IsFreeAlready {
		nodes = f.state.Nodes.WithRoom(a.fitsSomeRole)
	}
	for n := range nodes {
		if n == nil {
			continue
		}
		if b := a.binFor(n, offer); b != nil {
			a.bins = append(a.bins, b)
			total = total.Add(b.free)
		}
	}
	lacksSlots := func(r *role) bool { return r.slots < len(r.members) }
	a.IsImpossible = !total.Covers(need.Request) || slices.ContainsFunc(a.roles, lacksSlots)
	slices.SortStableFunc(a.roles, func(x, y *role) int { return cmp.Compare(len(x.bins), len(y.bins)) })
	return a
}

func (a *Arranger) fitsSomeRole(free *resource.Vector) bool {
	return slices.ContainsFunc(a.roles, func(r *role) bool { return r.shape.FitsIn(free) })
}

func rolesOf(tasks []*state.Task, need *Need) (roles []*role) {
	byShape := map[*Shape]*role{}
	for i, s := range need.Shapes {
		if byShape[s] == nil {
			byShape[s] = &role{shape: s, spec: tasks[i].Spec}
			roles = append(roles, byShape[s])
		}
		byShape[s].members = append(byShape[s].members, i)
	}
	return roles
}

// binFor offers a node to each role that it takes. It returns nil if there is none.
func (a *Arranger) binFor(n *state.Node, offer Offer) (b *bin) {
	free := offer.Free(n)
	for _, r := range a.roles {
		s := r.shape
		if !resource.Fits(&s.Request, &free) || !s.Suits(n) || offer.Accepts != nil && !offer.Accepts(s, n) {
			continue
		}
		if b == nil {
			b = &bin{node: n, free: free}
		}
		r.bins = append(r.bins, b)
		if r.repels(r) {
			r.slots++
		} else {
			r.slots += min(s.CopiesIn(free), len(r.members))
		}
	}
	return b
}

// repels reports whether a rule of the role keeps another role's members off its members' nodes.
func (r *role) repels(other *role) bool {
	return slices.ContainsFunc(r.spec.Rules, func(rule affinity.Rule) bool {
		keepsApart := rule.Kind == affinity.AntiAffinity || rule.Kind == affinity.Exclusive
		// A rule on any other label may not apply to a node.
		isByNode := rule.Key == "" || rule.Key == policy.HostnameLabel
		return keepsApart && isByNode && rule.Selector.Matches(other.spec.Traits)
	})
}

// maxRolesToLead bounds the roles with claims that are each tried ahead of the others.
const maxRolesToLead = 8

// Arrangements yields the members with the fewest nodes first, each on its best node, and then a matching of the
// members to nodes. A role may also have taken the very devices that a later role needs, so such roles then get a turn
// at going first.
func (a *Arranger) Arrangements(yield func(Arrangement) bool) {
	if a.IsImpossible {
		return
	}
	constrainedFirst := inOrderOf(a.roles)
	if !slices.IsSorted(constrainedFirst.order) && !yield(constrainedFirst) {
		return
	}
	constrainedFirst.nodes = a.match()
	if constrainedFirst.nodes != nil && !yield(constrainedFirst) {
		return
	}
	claiming := slices.DeleteFunc(slices.Clone(a.roles), func(r *role) bool { return !r.shape.HasClaims() })
	for i := 1; i < min(len(claiming), maxRolesToLead); i++ {
		others := state.Without(slices.Clone(a.roles), claiming[i])
		if !yield(inOrderOf(slices.Insert(others, 0, claiming[i]))) {
			return
		}
	}
}

func inOrderOf(roles []*role) (a Arrangement) {
	for _, r := range roles {
		a.order = append(a.order, r.members...)
	}
	a.ranks = make([]int, len(a.order))
	for rank, member := range a.order {
		a.ranks[member] = rank
	}
	return a
}
