package reserve

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// A gang reserves in the domain that is nearest to fitting it, and so does each of its parts in turn.

// nearestDomain returns the domain among some nodes in which a trial finds the nearest place for a group. It takes a
// narrower domain than the group requires if that is no further.
func nearestDomain(
	g *fit.Group, in fit.Domain, atLeast func(fit.Domain) distance, try func(fit.Domain) placement,
) (fit.Domain, bool) {
	if g.Required == "" && g.Preferred == "" {
		return in, true
	}
	required, narrower := g.RequiredDomains(in), g.NarrowerDomains(in)
	if len(required) == 1 && len(narrower) == 0 {
		return required[0], true
	}
	nearest, least := nearestAmong(required, outOfReach, atLeast, try)
	if !least.isComplete {
		return nil, false
	}
	for _, domains := range narrower {
		if narrow, its := nearestAmong(domains, least.justBeyond(), atLeast, try); its.isComplete {
			return narrow, true
		}
	}
	return nearest, true
}

// nearestAmong returns the nearest place that is below a bound in any of some domains, and of equals the first. It
// tries the domains by the least distance that each could have, until that rules the rest out.
func nearestAmong(
	domains []fit.Domain, bound distance, atLeast func(fit.Domain) distance, try func(fit.Domain) placement,
) (where fit.Domain, nearest placement) {
	type estimate struct {
		distance
		index int
	}
	compare := func(a, b estimate) int { return cmp.Or(a.compare(b.distance), a.index-b.index) }
	best := estimate{bound, -1}
	var estimates []estimate
	for i, d := range domains {
		if its := atLeast(d); its.isBelow(bound) {
			estimates = append(estimates, estimate{its, i})
		}
	}
	slices.SortFunc(estimates, compare)
	for _, next := range estimates {
		if compare(next, best) >= 0 {
			break
		}
		p := try(domains[next.index])
		if its := (estimate{p.distance, next.index}); p.isComplete && compare(its, best) < 0 {
			where, nearest, best = domains[next.index], p, its
		}
	}
	return where, nearest
}

// leastDistanceIn returns a distance that no place for the search's unit in a domain can be below.
func (s nodeSearch) leastDistanceIn(in fit.Domain) distance {
	least := distance{readyAt: s.rs.state.Now}
	for rest := s.r.Entry.Shapes; len(rest) > 0 && in != nil; {
		members := fit.AlikeAtHead(rest)
		least.mustEnd += s.leastLacking(rest[0], members, in)
		rest = rest[members:]
	}
	if least.mustEnd > 0 && !s.rs.state.KnowsTimes {
		least.readyAt = time.Time{}
	}
	return least
}

// leastLacking returns how much must end at least, for some alike members to fit a domain. Once the nodes have taken
// all that fit, one more member lacks a part of its request on each. Any further member lacks all of it.
func (s nodeSearch) leastLacking(shape *fit.Shape, members int, in fit.Domain) (sum float64) {
	parts := make([]float64, 0, 64)
	for _, n := range in {
		copies, lacking := shape.RoomIn(&n.FreeProjected)
		isFull := copies == 0 && lacking >= 1
		if isFull || n.ReservedBy != nil && n.ReservedBy != &s.r.Reservation || !shape.Suits(n) {
			continue
		}
		members -= copies
		if members <= 0 {
			return 0
		}
		if lacking < 1 {
			parts = append(parts, lacking)
		}
	}
	slices.Sort(parts)
	parts = parts[:min(members, len(parts))]
	for _, part := range parts {
		sum += part
	}
	return sum + float64(members-len(parts))
}

func (s *nodeSearch) nominatePart(part *fit.Group, in fit.Domain) bool {
	anyDistance := func(fit.Domain) distance { return distance{readyAt: s.rs.state.Now} }
	nearest, found := nearestDomain(part, in, anyDistance, func(d fit.Domain) placement {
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
