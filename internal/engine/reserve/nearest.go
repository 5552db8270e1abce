package reserve

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// The assignments of reservations come after those of every plan.
const firstReservationOrder = math.MaxInt64 / 2

// chooseNodes nominates, in the open transaction, each member of a lifted reservation to the node that it had or to a
// nearer node among the freed, or else to the nearest of all. It returns their distance together, and whether each
// member has found a node.
//
// A reservation moves only to a nearer node, and what it leaves to others makes no node further, so it cannot wander
// for ever. A reservation that makes no progress is the exception: see progress.go.
func (rs *Reservations) chooseNodes(r *Reservation, freed []*state.Node) (distance, bool) {
	had := r.Assignments
	chosen := rs.keepOrFindNodes(r, freed)
	r.Assignments = chosen.assignments
	areSame := func(a, b state.Assignment) bool { return a.Member == b.Member && a.Node == b.Node }
	if !slices.EqualFunc(had, r.Assignments, areSame) {
		rs.assignmentsChanged(r.Entry)
		for _, a := range had {
			rs.state.Nodes.ForgetIfUnused(a.Node)
		}
	}
	return chosen.distance, chosen.isComplete
}

func (rs *Reservations) keepOrFindNodes(r *Reservation, freed []*state.Node) placement {
	txn := rs.state.Txn
	start := txn.Savepoint()
	if had := r.Assignments; len(had) > 0 {
		inDomain := func(s *fit.Shape, n *state.Node) bool { return s.Topology.Allows(had[0].Node, n) }
		if kept := (nodeSearch{rs: rs, r: r, had: had, freed: freed, accepts: inDomain}).run(); kept.isComplete {
			return kept
		}
		txn.Rollback(start)
	}
	domains := rs.judge.RequiredDomains(r.Entry.Need)
	if len(domains) == 0 {
		return placement{}
	}
	nearest, least := domains[0], outOfReach
	if len(domains) > 1 {
		for _, in := range domains {
			if p := (nodeSearch{rs: rs, r: r, in: in}).run(); p.isComplete && p.isBelow(least) {
				nearest, least = in, p.distance
			}
			txn.Rollback(start)
		}
	}
	return nodeSearch{rs: rs, r: r, in: nearest}.run()
}

// placement is the nodes that a search has found for the members of a unit.
type placement struct {
	assignments []state.Assignment
	distance
	isComplete bool
}

// nodeSearch finds the nearest node for each member of a reservation.
type nodeSearch struct {
	rs      *Reservations
	r       *Reservation
	in      fit.Domain
	accepts func(*fit.Shape, *state.Node) bool // nil accepts all
	// A member that had a node stays there, unless a freed node is better.
	had   []state.Assignment
	freed []*state.Node

	former []*state.Node                   // by member
	asked  map[*state.Node]resource.Vector // by the members so far
}

type candidate struct {
	node *state.Node
	distance
}

// run nominates the members in the open transaction.
func (s nodeSearch) run() placement {
	e, txn := s.r.Entry, s.rs.state.Txn
	start := txn.Savepoint()
	p := s.runAs(fit.Arrangement{})
	if p.isComplete || len(p.assignments) == 0 || s.had != nil || !e.IsOrderSensitive() {
		return p
	}
	txn.Rollback(start)
	offer := fit.Offer{In: s.in, Free: s.r.freeInTheEnd, Accepts: func(shape *fit.Shape, n *state.Node) bool {
		isAccepted := s.accepts == nil || s.accepts(shape, n)
		return isAccepted && s.rs.distanceOf(s.r, shape, n, resource.Vector{}, outOfReach) != outOfReach
	}}
	for a := range s.rs.judge.NewArranger(e.Tasks, e.Need, offer).Arrangements {
		if p := s.runAs(a); p.isComplete {
			return p
		}
		txn.Rollback(start)
	}
	return placement{}
}

func (s nodeSearch) runAs(arrangement fit.Arrangement) (p placement) {
	e, st := s.r.Entry, s.rs.state
	s.former, s.asked = make([]*state.Node, len(e.Tasks)), map[*state.Node]resource.Vector{}
	for _, a := range s.had {
		s.former[a.Member] = a.Node
	}
	p.readyAt = st.Now
	p.isComplete = e.PlaceEach(arrangement, func(i int) bool {
		best := s.nearest(i, arrangement.DomainOf(i, s.in))
		if best.node == nil {
			return false
		}
		a := state.Assignment{Task: e.Tasks[i], Member: i, Node: best.node, Order: firstReservationOrder + st.NextSeq()}
		st.Txn.Nominate(&s.r.Reservation, a)
		s.asked[a.Node] = s.asked[a.Node].Add(e.Shapes[i].Request)
		p.assignments = append(p.assignments, a)
		p.distance = distance{lastOf(p.readyAt, best.readyAt), p.mustEnd + best.mustEnd}
		return true
	})
	return p
}

func (s *nodeSearch) nearest(member int, in fit.Domain) candidate {
	best, former := candidate{distance: outOfReach}, s.former[member]
	s.consider(member, former, &best)
	if best.node == nil {
		for _, n := range s.rs.judge.NodesIn(in) {
			s.consider(member, n, &best)
		}
		return best
	}
	shape := s.r.Entry.Shapes[member]
	for _, n := range s.freed {
		if !n.IsPresent() || !s.r.trusts(shape, n) {
			continue
		}
		s.consider(member, n, &best)
		isStuck := best.node == former && best.mustEnd > 0
		if !isStuck || slices.Contains(s.former, n) || !s.r.hasTurnedOver(shape, n, s.rs.state.Now) {
			continue
		}
		// Any distance will do.
		moved := candidate{former, outOfReach}
		s.consider(member, n, &moved)
		if moved.node == n {
			best = moved
			s.r.abandon()
		}
	}
	return best
}

// consider replaces the best candidate with a node, which may be nil, if that is nearer.
func (s *nodeSearch) consider(member int, n *state.Node, best *candidate) {
	shape := s.r.Entry.Shapes[member]
	switch {
	case n == nil, s.accepts != nil && !s.accepts(shape, n):
	case best.mustEnd == 0 && best.readyAt.Equal(s.rs.state.Now):
	// A member does not take the node that another member is about to keep.
	case best.node != nil && s.had != nil && n != s.former[member] && slices.Contains(s.former[member+1:], n):
	case !s.rs.state.KnowsTimes && isNoNearer(n, shape, best.distance):
	default:
		if d := s.rs.distanceOf(s.r, shape, n, s.asked[n], best.distance); d.isBelow(best.distance) {
			*best = candidate{n, d}
		}
	}
}
