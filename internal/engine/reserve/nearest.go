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
// nearer node among the freed, or else to the nearest of all.
//
// A reservation moves only to a nearer node, and what it leaves to others makes no node further, so it cannot wander
// for ever. A reservation that makes no progress is the exception: see progress.go.
func (rs *Reservations) chooseNodes(r *Reservation, freed []*state.Node) placement {
	had := r.Assignments
	chosen := rs.keepOrFindNodes(r, freed)
	r.Assignments = chosen.assignments
	if !slices.EqualFunc(had, r.Assignments, isSamePlace) {
		rs.assignmentsChanged(r.Entry)
		for _, a := range had {
			rs.state.Nodes.ForgetIfUnused(a.Node)
		}
	}
	return chosen
}

func isSamePlace(a, b state.Assignment) bool { return a.Member == b.Member && a.Node == b.Node }

func (rs *Reservations) keepOrFindNodes(r *Reservation, freed []*state.Node) placement {
	txn, e := rs.state.Txn, r.Entry
	start := txn.Savepoint()
	search := nodeSearch{rs: rs, r: r, group: rs.judge.GroupOf(e.Tasks, e.Need)}
	if len(r.Assignments) > 0 {
		again := search
		again.former, again.freed = fit.NodesOf(r.Assignments, len(e.Tasks)), freed
		again.isInDomain = search.group.Beside(again.former)
		if kept := again.run(); kept.isComplete {
			return kept
		}
		txn.Rollback(start)
	}
	in, found := nearestDomain(search.group, nil, search.leastDistanceIn, func(in fit.Domain) placement {
		defer txn.Rollback(start)
		search.in = in
		return search.run()
	})
	if !found {
		return placement{}
	}
	search.in = in
	return search.run()
}

// placement is the nodes that a search has found for the members of a unit.
type placement struct {
	assignments []state.Assignment
	// distance is that of all members together, and distances has that of each assignment.
	distance
	distances  []distance
	isComplete bool
}

// nodeSearch finds the nearest node for each member of a reservation.
type nodeSearch struct {
	rs      *Reservations
	r       *Reservation
	group   *fit.Group
	in      fit.Domain
	accepts func(*fit.Shape, *state.Node) bool // nil accepts all
	// These are set if the members had nodes. Each stays on its node, unless a freed node in its domains is better.
	former     []*state.Node // by member
	freed      []*state.Node
	isInDomain func(member int, n *state.Node) bool

	arrangement fit.Arrangement
	ranking     *ranking                        // for the members that are next, or nil
	trials      *partTrials                     // nil during the trial of a part
	found       placement                       // so far
	asked       map[*state.Node]resource.Vector // by the members so far, or nil for a single task
}

type candidate struct {
	node *state.Node
	distance
	rank fit.Rank // in a search that breaks ties by it
}

// run nominates the members in the open transaction.
func (s nodeSearch) run() placement {
	e, txn := s.r.Entry, s.rs.state.Txn
	start := txn.Savepoint()
	p := s.runAs(fit.Arrangement{})
	if p.isComplete || len(p.assignments) == 0 || s.former != nil || !e.IsOrderSensitive() {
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

func (s nodeSearch) runAs(arrangement fit.Arrangement) placement {
	s.arrangement = arrangement
	if len(s.r.Entry.Tasks) > 1 || s.r.Entry.HasTopology {
		s.asked = map[*state.Node]resource.Vector{}
	}
	s.found.readyAt = s.rs.state.Now
	if s.r.Entry.HasTopology {
		s.trials = &partTrials{map[partTrial]placement{}, map[*state.Node][]partTrial{}}
	}
	var isComplete bool
	if s.former != nil {
		isComplete = s.r.Entry.PlaceEach(arrangement, func(i int) bool { return s.nominate(i, nil) })
	} else {
		isComplete = s.nominateGroup(s.group, s.in)
	}
	s.found.isComplete = isComplete
	return s.found
}

func (s *nodeSearch) nominateGroup(g *fit.Group, in fit.Domain) bool {
	s.ranking = nil
	defer func() { s.ranking = nil }()
	return g.PlaceEach(s.arrangement,
		func(i int) bool { return s.nominate(i, s.arrangement.DomainOf(i, in)) },
		func(part *fit.Group) bool { return s.nominatePart(part, in) })
}

func (s *nodeSearch) nominate(member int, in fit.Domain) bool {
	e, st, p := s.r.Entry, s.rs.state, &s.found
	best := s.nearest(member, in)
	if best.node == nil {
		return false
	}
	order := firstReservationOrder + st.NextSeq()
	a := state.Assignment{Task: e.Tasks[member], Member: member, Node: best.node, Order: order}
	st.Txn.Nominate(&s.r.Reservation, a)
	if s.asked != nil {
		s.asked[a.Node] = s.asked[a.Node].Add(e.Shapes[member].Request)
	}
	s.rankAgain()
	p.assignments, p.distances = append(p.assignments, a), append(p.distances, best.distance)
	s.trials.forget(a.Node)
	p.distance = distance{lastOf(p.readyAt, best.readyAt), p.mustEnd + best.mustEnd}
	return true
}
