package engine

import (
	"cmp"
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// trimToMaximums evicts from each queue that has been above its maximum for its delay, the lowest queues first.
func (p *planner) trimToMaximums() {
	if !p.policy.Preemption.LoweredMaximum {
		return
	}
	var visit func(q *queue)
	visit = func(q *queue) {
		for _, child := range q.children {
			visit(child)
		}
		p.claims.work++
		if q.excess().Largest() == 0 {
			q.overSince = time.Time{}
			return
		}
		if q.overSince = sooner(q.overSince, p.now); p.hasLasted(q.overSince, q.settings.Preemption.MaximumDelay) {
			p.trim(q)
		}
	}
	visit(p.root)
}

// excess returns what a queue's staying tasks use above its maximum.
func (q *queue) excess() (excess resource.Vector) {
	for id, most := range q.maximum.All() {
		excess = excess.With(id, max(q.staying().Get(id)-most, 0))
	}
	return excess
}

// trim evicts until a queue is within its maximum, or as near to that as the floors allow. Among victims of one tier it
// takes from the leaf that is furthest above its guarantee, which spreads the loss.
func (p *planner) trim(q *queue) {
	p.prepare()
	s := p.newSearch(claim{claimID: claimID{rule: ForMaximum}, leaf: q, fence: q, asks: q.excess(), lacks: q.excess()})
	defer s.rollback(0)
	byLeaf := map[*queue][]*victim{}
	for _, v := range s.victimsIn(&q.account) {
		byLeaf[v.job().queue] = append(byLeaf[v.job().queue], v)
	}
	for excess := q.excess(); excess.Largest() > 0 && len(byLeaf) > 0; excess = q.excess() {
		var best *victim
		for leaf, victims := range byLeaf {
			if v := s.nextToTrim(&victims, excess); v == nil {
				delete(byLeaf, leaf)
			} else if byLeaf[leaf] = victims; best == nil || s.compareForTrim(v, best, excess) < 0 {
				best = v
			}
		}
		if best == nil {
			break
		}
		if s.choose(best); s.topology.Broken() > 0 {
			s.unchooseFrom(len(s.chosen) - 1)
			best.excluded = true
		}
	}
	left := q.excess()
	s.giveBack(0, func() bool { return left.Covers(q.excess()) && s.topology.Broken() == 0 })
	if len(s.chosen) > 0 {
		s.commit(nil, nil)
	}
}

// nextToTrim drops the victims from the head of a list that no longer help. It returns the first that does, if
// possible within its budgets.
func (s *search) nextToTrim(victims *[]*victim, excess resource.Vector) (best *victim) {
	for _, v := range *victims {
		s.claims.work++
		helps := !v.excluded && !v.isStale() && v.frees(nil).Shares(excess) && s.floorsAllow(v)
		switch {
		case helps && s.overrunOf(v) == overrun{}:
			return v
		case helps && best == nil:
			best = v
		case best == nil:
			*victims = (*victims)[1:]
		}
	}
	return best
}

func (s *search) compareForTrim(a, b *victim, excess resource.Vector) int {
	surplus := func(v *victim) float64 {
		leaf := v.job().queue
		return dominantShare(leaf.staying().Sub(leaf.guarantee.Vector()), measure{&nothingNamed, &excess, nil})
	}
	x, y := s.harmNow(a).tier, s.harmNow(b).tier
	return cmp.Or(x.compare(y), cmp.Compare(surplus(b), surplus(a)), compareVictims(a, b))
}
