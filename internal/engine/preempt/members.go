package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// This file finds a node for each member of a unit in turn, and selects the victims that each needs there.

// firstNodesTried is how many nodes the first member of a gang may try, if its rules can keep the others out.
const firstNodesTried = 8

// assign returns the nodes for a unit in the search's domain, or nil. The victims that were selected before stay.
func (s *search) assign(e *pending.Entry) []state.Assignment {
	before := len(s.selected)
	assignments, found := s.assignMembers(e, fit.Arrangement{}, nil)
	if found {
		return s.spareByArranging(e, assignments, before)
	}
	if len(assignments) == 0 || !e.IsOrderSensitive() {
		return nil
	}
	startAfresh := func() {
		s.deselectFrom(before)
		clear(s.options)
	}
	startAfresh()
	s.work += len(s.judge.NodesIn(s.domain))
	arranger := s.judge.NewArranger(e.Tasks, e.Need, fit.Offer{In: s.domain, Free: s.freeAtBest})
	for a := range arranger.Arrangements {
		if assignments, found := s.assignMembers(e, a, nil); found {
			return assignments
		}
		startAfresh()
	}
	s.mayHaveMissed = s.mayHaveMissed || !arranger.IsImpossible
	var barred []*state.Node
	for !arranger.IsImpossible && len(assignments) > 0 && len(barred) < firstNodesTried-1 {
		barred = append(barred, assignments[0].Node)
		assignments, found = s.assignMembers(e, fit.Arrangement{}, barred)
		if found {
			return assignments
		}
		startAfresh()
	}
	return nil
}

// spareByArranging returns nodes for a gang that need none of the victims from an index on, and deselects those
// victims. If there are no such nodes it returns the usual nodes.
func (s *search) spareByArranging(e *pending.Entry, usual []state.Assignment, before int) []state.Assignment {
	if len(s.selected) == before || !e.IsOrderSensitive() {
		return usual
	}
	victims := slices.Clone(s.selected[before:])
	s.deselectFrom(before)
	s.work += len(s.judge.NodesIn(s.domain))
	free := func(n *state.Node) resource.Vector { return n.FreeProjected }
	offer := fit.Offer{In: s.domain, Free: free, IsFreeAlready: true}
	for a := range s.judge.NewArranger(e.Tasks, e.Need, offer).Arrangements {
		assignments, found := s.assignMembers(e, a, nil)
		if found && len(s.selected) == before {
			return assignments
		}
		s.deselectFrom(before)
		clear(s.options)
	}
	s.addAll(victims)
	return usual
}

// freeAtBest returns at least what a node will have free if all of its victims go that may.
func (s *search) freeAtBest(n *state.Node) resource.Vector {
	load := n.Load(state.Projected)
	for _, v := range s.victims.on(n) {
		if s.isAvailable(v) {
			load = load.Sub(v.frees(n))
		}
	}
	return n.Capacity.Sub(load)
}

func (s *search) isAvailable(v *victim) bool {
	if v.isStale() {
		return false
	}
	isProtected := s.isProtected(v)
	s.hasMetProtection = s.hasMetProtection || isProtected
	return !isProtected
}

// assignMembers keeps the first member off some nodes.
func (s *search) assignMembers(
	e *pending.Entry, arrangement fit.Arrangement, barred []*state.Node,
) (assignments []state.Assignment, found bool) {
	a := assigning{search: s, entry: e, arrangement: arrangement, barred: barred}
	found = a.assignGroup(s.group)
	assignments = a.assignments
	a.unassignFrom(0)
	return assignments, found
}

// assigning is one try to find nodes for all members of a unit. Those that have one are assumed there.
type assigning struct {
	*search
	entry       *pending.Entry
	arrangement fit.Arrangement
	barred      []*state.Node
	assignments []state.Assignment
}

func (a *assigning) assignGroup(g *fit.Group) bool {
	return g.PlaceEach(a.arrangement, a.assignMember, a.assignPart)
}

// assignMember selects the victims for the limits with the last member, when the other members' victims count toward
// them.
func (a *assigning) assignMember(i int) bool {
	e := a.entry
	g, only := goal{shape: e.Shapes[i]}, a.arrangement.DomainOf(i, nil)
	if len(a.assignments) == len(e.Shapes)-1 {
		g.entry = e
	}
	if len(a.assignments) == 0 && len(a.barred) > 0 {
		isBarred := func(n *state.Node) bool { return slices.Contains(a.barred, n) }
		only = slices.DeleteFunc(slices.Clone(a.judge.NodesIn(a.domain)), isBarred)
	}
	n := a.findNode(g, only)
	if n == nil {
		return false
	}
	if g.entry == nil && !e.HasTopology {
		a.settleLosses()
	}
	assignment := state.Assignment{Task: e.Tasks[i], Member: i, Node: n, Order: a.NextSeq()}
	a.state.Txn.Assume(assignment, g.shape.Billing)
	a.assignments = append(a.assignments, assignment)
	return true
}

func (a *assigning) unassignFrom(first int) {
	for _, assignment := range a.assignments[first:] {
		a.state.Txn.Undo(assignment.Task)
	}
	a.assignments = a.assignments[:first]
}

// findNode selects the victims for a member, and returns its node or nil. It keeps to some nodes, unless those are nil.
func (s *search) findNode(g goal, only fit.Domain) *state.Node {
	if only != nil {
		defer s.setDomain(s.domain)
		s.setDomain(only)
	}
	// A node that needs no victims has only those that the limits need on any node.
	s.work += len(s.judge.NodesIn(s.domain)) / nodesPerWork
	g.node = s.judge.BestNodeIn(g.shape, s.domain, state.Projected)
	if g.node != nil {
		if _, found := s.selectCheapest(g); found {
			return g.node
		}
	}
	return s.clearCheapestNode(g)
}
