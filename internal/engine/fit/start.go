package fit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// This file finds the nodes for a start.

// maxRearrangements bounds the search for a gang whose rules between tasks fail every arrangement.
const maxRearrangements = 256

// tryBestNodes puts each task on a node, unless it returns a refusal.
func (f *Judge) tryBestNodes(tasks []*state.Task, need *Need) Refusal {
	refusal := Refusal{Reason: model.Reason{Kind: model.NoNode}}
	if !need.IsGang() {
		if isPlaced := f.placeOnBestNode(tasks[0], need.Shapes[0], nil); isPlaced {
			return Refusal{}
		}
		return refusal
	}
	if f.lacksSlots(need) || f.lacksInSum(need) {
		return refusal
	}
	g, placedAny := f.GroupOf(tasks, need), false
	place := func(i int, in Domain) bool {
		isPlaced := f.placeOnBestNode(tasks[i], need.Shapes[i], in)
		placedAny = placedAny || isPlaced
		return isPlaced
	}
	for at := range g.sites(nil) {
		placedAny = false
		fits := g.startAt(at, Arrangement{}, place)
		if !fits && placedAny && need.IsOrderSensitive() {
			var hasGivenUp bool
			fits, hasGivenUp = g.rearrange(at, place)
			refusal.HasGivenUp = refusal.HasGivenUp || hasGivenUp
		}
		if fits {
			return Refusal{}
		}
	}
	return refusal
}

// lacksSlots reports whether the nodes lack the resources for some alike members of a gang, whatever the others take.
// That is why most gangs wait, and the index tells it from the few nodes that have room.
func (f *Judge) lacksSlots(need *Need) bool {
	for rest := need.Shapes; len(rest) > 0; {
		members := AlikeAtHead(rest)
		if !f.hasSlots(rest[0], members) {
			return true
		}
		rest = rest[members:]
	}
	return false
}

func (f *Judge) hasSlots(s *Shape, wanted int) bool {
	for n := range f.WithRoom(s, nil, s.FitsIn) {
		if s.refusalByTraits(n) == "" {
			wanted -= s.CopiesIn(n.Free)
		}
		if wanted <= 0 {
			return true
		}
	}
	return false
}

// lacksInSum reports whether the nodes lack some resource for the unlike members of a gang together. A node counts
// only if it takes a member that asks for that resource.
func (f *Judge) lacksInSum(need *Need) bool {
	if len(need.Kinds) == 1 {
		return false
	}
	for id, wanted := range need.Request.With(resource.Pods, 0).All() {
		takesSomeAsker := func(free *resource.Vector) bool {
			asksAndFits := func(s *Shape) bool { return s.Request.At(id) > 0 && s.FitsIn(free) }
			return slices.ContainsFunc(need.Kinds, asksAndFits)
		}
		for n := range f.state.Nodes.WithRoom(takesSomeAsker) {
			if takesSomeAsker(&n.Free) {
				wanted -= n.Free.At(id)
			}
			if wanted <= 0 {
				break
			}
		}
		if wanted > 0 {
			return true
		}
	}
	return false
}

func (f *Judge) placeOnBestNode(t *state.Task, s *Shape, in Domain) bool {
	n := f.BestNodeIn(s, in, state.Current)
	if n != nil {
		f.state.Txn.Place(t, s.Billing, n)
	}
	return n != nil
}

// placer places a member among some nodes, in the open transaction, and reports whether it has.
type placer func(member int, in Domain) bool

// start places a group at the best of its sites among some nodes. It leaves all as it was unless every member fits.
func (g *Group) start(a Arrangement, in Domain, place placer) bool {
	for at := range g.sites(in) {
		if fits := g.startAt(at, a, place); fits {
			return true
		}
	}
	return false
}

// startAt is start for one site.
func (g *Group) startAt(at site, a Arrangement, place placer) (fits bool) {
	txn := g.judge.state.Txn
	start := txn.Savepoint()
	placeMember := func(i int) bool {
		return at.core != nil && a.nodes == nil && place(i, at.core) || place(i, a.DomainOf(i, at.Domain))
	}
	placePart := func(part *Group) bool {
		return at.core != nil && part.start(a, at.core, place) || part.start(a, at.Domain, place)
	}
	fits = g.PlaceEach(a, placeMember, placePart)
	if !fits {
		txn.Rollback(start)
	}
	return fits
}

// rearrange is for a gang that does not fit a site in the usual way.
func (g *Group) rearrange(at site, place placer) (fits, hasGivenUp bool) {
	f := g.judge
	arranger := f.NewArranger(g.tasks, g.need, Offer{
		In: at.Domain, IsFreeAlready: true,
		Free: func(n *state.Node) resource.Vector { return n.Free },
		Accepts: func(s *Shape, n *state.Node) bool {
			// Another member's start may yet satisfy these rules.
			kind := CheckNode(s, n, state.Current).Kind
			return kind == 0 || kind == model.Affinity || kind == model.Spread || kind == model.BreaksReservation
		},
	})
	for a := range arranger.Arrangements {
		if fits := g.startAt(at, a, place); fits {
			return true, false
		}
	}
	if arranger.IsImpossible {
		return false, false
	}
	r := rearrangement{g, f.NodesIn(at.Domain), make([]*state.Node, len(g.tasks)), maxRearrangements}
	fits = r.placeFrom(0, 0)
	return fits, r.tries == 0
}

// rearrangement tries each node for each member of a gang, while its tries last.
type rearrangement struct {
	*Group
	nodes []*state.Node
	taken []*state.Node // by member
	tries int
}

// placeFrom places the members from a given one on. Alike members take nodes in order.
func (r *rearrangement) placeFrom(member, firstNode int) bool {
	shapes, txn := r.need.Shapes, r.judge.state.Txn
	if member == len(shapes) {
		return true
	}
	s, start, accepts := shapes[member], txn.Savepoint(), r.Beside(r.taken)
	if member == 0 || s != shapes[member-1] || len(s.Checks) > 0 || len(r.parts) > 0 {
		firstNode = 0
	}
	for i := firstNode; i < len(r.nodes) && r.tries > 0; i++ {
		n := r.nodes[i]
		if n == nil || !accepts(member, n) || CheckNode(s, n, state.Current).Refuses() {
			continue
		}
		txn.Place(r.tasks[member], s.Billing, n)
		r.taken[member] = n
		r.tries--
		if r.placeFrom(member+1, i) {
			return true
		}
		txn.Rollback(start)
		r.taken[member] = nil
	}
	return false
}
