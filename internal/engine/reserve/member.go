package reserve

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// This file finds the nearest node for one member of a reservation.

func (s *nodeSearch) nearest(member int, in fit.Domain) candidate {
	if s.former == nil {
		return s.nearestOfAll(member, in)
	}
	best, former, shape := candidate{distance: outOfReach}, s.former[member], s.r.Entry.Shapes[member]
	s.consider(member, former, &best, false)
	if best.node == nil {
		return s.nearestOfAll(member, in)
	}
	isOverdue := len(s.freed) > 0 && s.r.isOverdue(s.rs.state.Now)
	for _, n := range s.freed {
		mayBeStuck := isOverdue && best.node == former
		if !mayBeStuck && s.isNoNearer(&n.Free, &n.FreeProjected, shape, &best.distance) {
			continue
		}
		if !n.IsPresent() || !s.r.trusts(shape, n) {
			continue
		}
		s.consider(member, n, &best, false)
		isStuck := best.node == former && best.mustEnd > 0
		if !isStuck || !s.r.hasTurnedOver(shape, n, s.rs.state.Now) || slices.Contains(s.former, n) {
			continue
		}
		// Any distance will do.
		moved := candidate{node: former, distance: outOfReach}
		s.consider(member, n, &moved, false)
		if moved.node == n {
			best = moved
			s.r.abandon()
		}
	}
	return best
}

// nearestOfAll is for a member that has no node. Only here do ranks break ties, so that no tie moves a member.
func (s *nodeSearch) nearestOfAll(member int, in fit.Domain) candidate {
	if s.useRanking(member, in) {
		return s.ranking.first()
	}
	judge, shape := s.rs.judge, s.r.Entry.Shapes[member]
	best, breaksTies := candidate{distance: outOfReach}, judge.TellsNodesApart(shape)
	beyond := best.distance
	mayBeBetter := func(free *resource.Vector) bool {
		if !s.isNoNearer(free, free, shape, &best.distance) {
			return true
		}
		return breaksTies && !s.isNoNearer(free, free, shape, &beyond) && judge.MayBeat(shape, &best.rank, free)
	}
	for n := range judge.WithRoom(shape, in, mayBeBetter) {
		s.consider(member, n, &best, breaksTies)
		if best.node == n {
			beyond = best.justBeyond()
		}
	}
	return best
}

// consider replaces the best candidate with a node, which may be nil, if that is nearer. Of two that are as near, a
// start would choose the one with the better rank, and so does this if it is to break ties.
func (s *nodeSearch) consider(member int, n *state.Node, best *candidate, breaksTies bool) {
	shape, bound := s.r.Entry.Shapes[member], best.distance
	if breaksTies {
		bound = bound.justBeyond()
	}
	switch {
	case n == nil, s.isNoNearer(&n.Free, &n.FreeProjected, shape, &bound), !shape.Suits(n):
		return
	case s.accepts != nil && !s.accepts(shape, n), s.former != nil && !s.isInDomain(member, n):
		return
	// A member does not take the node that another member is about to keep.
	case best.node != nil && s.former != nil && n != s.former[member] && slices.Contains(s.former[member+1:], n):
		return
	}
	var rank fit.Rank
	if breaksTies {
		rank = s.rs.judge.RankOf(shape, n, state.Projected)
		if rank.Compare(&best.rank) >= 0 {
			bound = best.distance
		}
	}
	if s.isNoNearer(&n.Free, &n.FreeProjected, shape, &bound) {
		return
	}
	if d := s.rs.distanceOf(s.r, shape, n, s.asked[n], bound); d.isBelow(bound) {
		*best = candidate{n, d, rank}
	}
}

// isNoNearer rules a node out by what it has free, now and later. A node that passes may still be no nearer.
func (s *nodeSearch) isNoNearer(now, later *resource.Vector, shape *fit.Shape, than *distance) bool {
	st := s.rs.state
	return than.mustEnd == 0 && than.readyAt.Equal(st.Now) || !st.KnowsTimes && lacksAsMuch(now, later, shape, than)
}
