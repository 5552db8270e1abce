package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

const (
	// secondOpinions is how many more nodes are tried, once one has a plan, for a plan that loses less work.
	secondOpinions = 32
	// firstNodesTried is how many nodes the first member of a gang may try, if its choice can keep the others out.
	firstNodesTried = 8
)

// search finds the nodes and the victims for the units of one candidate.
type search struct {
	selection
	victims *victims
	domain  fit.Domain
	options map[*fit.Shape]*heap.Heap[option] // in that domain

	exclusions                exclusions
	backtracks, onThisNode    int
	hasGivenUp, hasUnmetClaim bool
}

func newSearch(c *candidate, only map[*state.Task]bool) *search {
	return &search{
		victims: findVictims(c, only), selection: newSelection(c),
		exclusions: noExclusions, options: map[*fit.Shape]*heap.Heap[option]{},
	}
}

// stillHoldsFor reports whether the search can serve another candidate with the same key. Each plan spends some of a
// round's budget, and may have moved the fence or what is scarce.
func (s *search) stillHoldsFor(c *candidate) bool {
	for leaf := range s.victims.leaves {
		if !s.victims.hasBudget(leaf) {
			return false
		}
	}
	return !c.IsWithin() && s.fence == c.fence && s.lacks.Equal(c.lacks) && s.evictsEquals == c.evictsEquals
}

// failure returns why the search has found nothing.
func (s *search) failure() model.PreemptionFailure {
	switch {
	case s.victims.isBudgetSpent:
		return model.RoundLimit
	case s.hasGivenUp:
		return model.SearchLimit
	case s.hasUnmetClaim:
		return model.NoVictimsForClaims
	case s.class.IsGang():
		return model.NoGangVictims
	}
	return model.NoVictims
}

// run returns a proposal for an entry, or else nil with all as it was.
func (s *search) run(e *pending.Entry) *Proposal {
	start := s.state.Txn.Savepoint()
	if assignments := s.tryWithVictims(e); assignments != nil {
		return s.propose(start, e, assignments)
	}
	s.deselectFrom(0)
	s.state.Txn.Rollback(start)
	return nil
}

// tryWithVictims selects victims member by member, spares each that the whole unit does not need, and plans the unit if
// the check, asked once more, allows it.
func (s *search) tryWithVictims(e *pending.Entry) []state.Assignment {
	clear(s.losses)
	s.backtracks, s.onThisNode, s.exclusions = 0, 0, noExclusions
	// The limits are the same on every node, so if victims cannot meet those no node need be tried.
	if !s.clearWay(goal{entry: e}, shortfall{}) {
		return nil
	}
	s.deselectFrom(0)
	assignments, found := s.assignInBestDomain(e)
	if !found {
		return nil
	}
	terms, asked := fit.Terms{When: state.Projected, On: assignments}, map[*state.Node]resource.Vector{}
	for _, a := range assignments {
		asked[a.Node] = asked[a.Node].Add(a.Task.Spec.Request)
	}
	s.reprieve(0, func() bool {
		// The estimate spares a large gang a try for each victim.
		for n, request := range asked {
			if !fit.HeadroomOn(n, n.Load(state.Projected)).Admits(request) {
				return false
			}
		}
		return !s.judge.Probe(e.Tasks, e.Need, terms).Refuses()
	})
	if s.judge.Try(e.Tasks, e.Need, terms).Refuses() {
		return nil
	}
	return assignments
}

// assignInBestDomain returns the nodes for a unit in the domain where it costs least, and leaves the victims selected.
func (s *search) assignInBestDomain(e *pending.Entry) (best []state.Assignment, found bool) {
	domains := s.judge.RequiredDomains(e.Need)
	if len(domains) == 1 && domains[0] == nil {
		return s.assignInDomain(e)
	}
	var least cost
	var victims []*victim
	for _, domain := range domains {
		s.setDomain(domain)
		assignments, fits := s.assignInDomain(e)
		selected := slices.Clone(s.selected)
		s.deselectFrom(0)
		c := s.addAll(selected)
		s.deselectFrom(0)
		if fits && (!found || c.compare(&least) < 0) {
			best, least, victims = assignments, c, selected
			found = true
		}
	}
	s.addAll(victims)
	return best, found
}

func (s *search) setDomain(domain fit.Domain) {
	s.domain = domain
	clear(s.options)
}

// assignInDomain has the first member try other nodes if its choice may have kept the others out.
func (s *search) assignInDomain(e *pending.Entry) ([]state.Assignment, bool) {
	var barred []*state.Node
	for {
		assignments, found := s.assignMembers(e, barred)
		if found || len(assignments) == 0 || !e.IsOrderSensitive() || len(barred) == firstNodesTried-1 {
			return assignments, found
		}
		s.deselectFrom(0)
		clear(s.options)
		barred = append(barred, assignments[0].Node)
	}
}

// assignMembers keeps the first member off some nodes. It selects the victims for the limits with the last member, when
// the other members' victims count toward them.
func (s *search) assignMembers(e *pending.Entry, barred []*state.Node) (assignments []state.Assignment, found bool) {
	found = e.PlaceEach(fit.Arrangement{}, func(i int) bool {
		g := goal{shape: e.Shapes[i]}
		if len(assignments) == len(e.Shapes)-1 {
			g.entry = e
		}
		n := s.findNode(g, barred)
		if n == nil {
			return false
		}
		a := state.Assignment{Task: e.Tasks[i], Member: i, Node: n, Order: s.NextSeq()}
		s.state.Txn.Assume(a)
		assignments, barred = append(assignments, a), nil
		return true
	})
	for _, a := range assignments {
		s.state.Txn.Undo(a.Task)
	}
	return assignments, found
}

// findNode selects the victims for a member, and returns its node, which is not barred, or nil.
func (s *search) findNode(g goal, barred []*state.Node) *state.Node {
	if len(barred) > 0 {
		defer s.setDomain(s.domain)
		isBarred := func(n *state.Node) bool { return slices.Contains(barred, n) }
		s.domain = slices.DeleteFunc(slices.Clone(s.judge.NodesIn(s.domain)), isBarred)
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

// clearCheapestNode selects the victims on the node where they cost least, and returns that node, or nil.
func (s *search) clearCheapestNode(g goal) (best *state.Node) {
	options, before := s.optionsFor(g.shape), len(s.selected)
	var least cost
	var victims []*victim
	var tried []*heap.Item[option]
	opinions := 0
	for next := s.nextOption(g.shape, options); next != nil; next = s.nextOption(g.shape, options) {
		if bound := least.key(0); best != nil && slices.Compare(next.Key[:kindLength], bound[:kindLength]) >= 0 {
			opinions++
			if opinions > secondOpinions || next.Key.Compare(&bound) >= 0 {
				break
			}
		}
		next.Remove()
		g.node = next.Value.node
		c, found := s.selectCheapest(g)
		if !found {
			continue
		}
		c.dislike = dislike(g.shape, g.node)
		if best == nil || c.compare(&least) < 0 {
			best, least, victims = g.node, c, slices.Clone(s.selected[before:])
		}
		s.deselectFrom(before)
		next.Key = c.key(g.node.Number)
		tried = append(tried, next)
	}
	for _, item := range tried {
		if item.Value.node == best {
			item.Key = noCost.keyOn(best, g.shape)
		}
		options.Push(item)
	}
	if best == nil {
		delete(s.options, g.shape) // Another member may yet make a node fit.
	}
	s.addAll(victims)
	return best
}
