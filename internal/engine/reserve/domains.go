package reserve

import (
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// A gang reserves in the domain that is nearest to fitting it, and so does each of its parts in turn.

// nearestDomain returns the domain among some nodes in which a trial finds the nearest place for a group. It takes a
// narrower domain than the group requires if that is no further.
func nearestDomain(g *fit.Group, in fit.Domain, try func(fit.Domain) placement) (fit.Domain, bool) {
	required, narrower := g.RequiredDomains(in), g.NarrowerDomains(in)
	if len(required) == 1 && len(narrower) == 0 {
		return required[0], true
	}
	nearestOf := func(domains []fit.Domain) (nearest fit.Domain, least distance) {
		least = outOfReach
		for _, d := range domains {
			if p := try(d); p.isComplete && p.isBelow(least) {
				nearest, least = d, p.distance
			}
		}
		return nearest, least
	}
	nearest, least := nearestOf(required)
	if least == outOfReach {
		return nil, false
	}
	for _, domains := range narrower {
		if narrow, its := nearestOf(domains); !least.isBelow(its) {
			return narrow, true
		}
	}
	return nearest, true
}

func (s *nodeSearch) nominatePart(part *fit.Group, in fit.Domain) bool {
	nearest, found := nearestDomain(part, in, func(d fit.Domain) placement {
		return s.trials.try(part, d, func() placement { return s.tryPart(part, d) })
	})
	return found && s.nominateGroup(part, nearest)
}

// tryPart returns how far a part is from fitting a domain, and leaves all as it was.
func (s *nodeSearch) tryPart(part *fit.Group, in fit.Domain) placement {
	txn, before, trials := s.rs.state.Txn, s.found, s.trials
	defer txn.Rollback(txn.Savepoint())
	s.found.distance, s.trials = distance{readyAt: s.rs.state.Now}, nil
	isComplete := s.nominateGroup(part, in)
	tried := placement{distance: s.found.distance, isComplete: isComplete}
	for _, a := range s.found.assignments[len(before.assignments):] {
		s.asked[a.Node] = s.asked[a.Node].Sub(s.r.Entry.Shapes[a.Member].Request)
	}
	s.found, s.trials = before, trials
	return tried
}

// partTrials spares each of many equal parts the domains that the parts before it have tried and left. A nil
// partTrials remembers nothing.
type partTrials struct {
	results map[partTrial]placement
	byNode  map[*state.Node][]partTrial
}

type partTrial struct {
	shape   *fit.Shape
	members int
	// Domains nest, so these tell them apart.
	first *state.Node
	nodes int
}

func (ts *partTrials) try(part *fit.Group, in fit.Domain, try func() placement) placement {
	shape, members := part.OneRole()
	if ts == nil || shape == nil || in == nil {
		return try()
	}
	key := partTrial{shape, members, in[0], len(in)}
	if _, known := ts.results[key]; !known {
		ts.results[key] = try()
		for _, n := range in {
			ts.byNode[n] = append(ts.byNode[n], key)
		}
	}
	return ts.results[key]
}

// forget follows the nomination of a member to a node.
func (ts *partTrials) forget(n *state.Node) {
	if ts == nil {
		return
	}
	for _, key := range ts.byNode[n] {
		delete(ts.results, key)
	}
	delete(ts.byNode, n)
}
