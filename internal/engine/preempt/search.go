package preempt

import (
	"cmp"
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
	// tiesRanked is how many of those may be no cheaper, and are tried only for the choice of nodes to decide.
	tiesRanked = 3
)

// search finds the nodes and the victims for the units of one candidate.
type search struct {
	selection
	victims *victims
	group   *fit.Group // of the unit that it is about
	domain  fit.Domain
	options map[*fit.Shape]*heap.Heap[option] // in that domain

	exclusions                exclusions
	backtracks, onThisNode    int
	deviceSearches            int // the times that enough devices were free, but not the right ones
	hasGivenUp, hasUnmetClaim bool
	hasMetProtection          bool // a protected share has kept it from a victim
	mayHaveMissed             bool // a set of victims for a gang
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
	for _, leaf := range s.victims.budgeted {
		if !s.victims.hasBudget(leaf) {
			return false
		}
	}
	return !c.IsWithin() && !c.isMixed && !s.overshoots &&
		s.fence == c.fence && s.lacks.Equal(c.findLacks()) && s.evictsEquals == c.mayEvictEquals()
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
	case s.mayHaveMissed:
		return model.NoGangVictims
	}
	return model.NoVictims
}

// giveUp leaves no victim selected, and the transaction as it was at a savepoint.
func (s *search) giveUp(start state.Savepoint) {
	s.deselectFrom(0)
	s.state.Txn.Rollback(start)
}

// run returns the nodes for an entry, or else nil with all as it was.
func (s *search) run(e *pending.Entry) []state.Assignment {
	start, unknowns := s.state.Txn.Savepoint(), s.judge.Unknowns
	assignments := s.tryWithVictims(e)
	// An outstanding answer may yet show that a victim is not needed.
	if assignments == nil || s.judge.Unknowns != unknowns {
		s.giveUp(start)
		return nil
	}
	return assignments
}

// choose returns the best choice that it finds for a unit. No victims are selected.
func (s *search) choose(e *pending.Entry) choice {
	s.forgetLosses()
	s.backtracks, s.onThisNode, s.exclusions = 0, 0, noExclusions
	// The limits are the same on every node, so if victims cannot meet those no node need be tried.
	if !s.clearWay(goal{entry: e}, shortfall{}) {
		return choice{}
	}
	s.deselectFrom(0)
	if s.isHopeless(e) {
		return choice{}
	}
	return s.chooseDomain(e)
}

// tryWithVictims selects the victims for a unit, and plans the unit if the check, asked once more, allows it.
func (s *search) tryWithVictims(e *pending.Entry) []state.Assignment {
	best := s.choose(e)
	if best.assignments == nil {
		return nil
	}
	s.addAll(best.victims)
	if s.judge.Try(e.Tasks, e.Need, fit.Terms{When: state.Projected, On: best.assignments}).Refuses() {
		return nil
	}
	return best.assignments
}

// choice is the nodes for a unit and its victims. The zero choice is none.
type choice struct {
	assignments []state.Assignment
	victims     []*victim
	cost        cost
}

func (c *choice) improve(other choice) {
	if other.assignments != nil && (c.assignments == nil || other.cost.compare(&c.cost) < 0) {
		*c = other
	}
}

// complete adds victims to those that are selected, member by member, and spares each that the whole unit does not
// need. It leaves none selected.
func (s *search) complete(e *pending.Entry) (c choice) {
	defer s.deselectFrom(0)
	c.assignments = s.assign(e)
	if c.assignments == nil {
		return c
	}
	terms, asked := fit.Terms{When: state.Projected, On: c.assignments}, map[*state.Node]resource.Vector{}
	for _, a := range c.assignments {
		asked[a.Node] = asked[a.Node].Add(e.Shapes[a.Member].Request)
	}
	// The estimates spare a large gang a try for each victim.
	isShort := func(n *state.Node) bool { return !fit.HeadroomOn(n, n.Load(state.Projected)).Admits(asked[n]) }
	suffices := func() bool {
		for n := range asked {
			if isShort(n) {
				return false
			}
		}
		return s.isWithinEntitlement() && s.remainingSharer() == nil && !s.judge.Probe(e.Tasks, e.Need, terms).Refuses()
	}
	s.reprieve(0, func(v *victim) bool { return isShort(v.first.Node) }, suffices)
	if !suffices() {
		return choice{}
	}
	c.victims = slices.Clone(s.selected)
	s.deselectFrom(0)
	c.cost = s.addAll(c.victims)
	for _, a := range c.assignments {
		for i, part := range dislike(e.Shapes[a.Member], a.Node) {
			c.cost.dislike[i] += part
		}
	}
	return c
}

func (s *search) setDomain(domain fit.Domain) {
	s.domain = domain
	clear(s.options)
}

// clearCheapestNode selects the victims on the node where they cost least, and returns that node, or nil.
func (s *search) clearCheapestNode(g goal) (best *state.Node) {
	options, before := s.optionsFor(g.shape), len(s.selected)
	var least cost
	var victims []*victim
	var tried []*heap.Item[option]
	var bestRank fit.Rank
	opinions, tiesLeft, failures := 0, 0, 0
	if s.judge.TellsNodesApart(g.shape) {
		tiesLeft = tiesRanked
	}
	for next := s.nextOption(g.shape, options); next != nil; next = s.nextOption(g.shape, options) {
		if bound := least.key(0); best != nil && slices.Compare(next.Key[:kindLength], bound[:kindLength]) >= 0 {
			opinions++
			if tie := least.key(next.Value.node.Number); next.Key == tie && tiesLeft > 0 {
				tiesLeft--
			} else if opinions > secondOpinions || next.Key.Compare(&bound) >= 0 {
				break
			}
		}
		next.Remove()
		g.node = next.Value.node
		if !s.couldMeetClaims(g.shape, g.node) {
			continue
		}
		c, found := s.selectCheapest(g)
		if !found {
			failures++
			if failures == maxFailures && best == nil && !s.hasOption(g, options) {
				break
			}
			continue
		}
		c.dislike = dislike(g.shape, g.node)
		rank := s.judge.RankOf(g.shape, g.node, state.Projected)
		if best == nil || cmp.Or(c.compare(&least), rank.Compare(&bestRank)) < 0 {
			best, least, bestRank, victims = g.node, c, rank, slices.Clone(s.selected[before:])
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
