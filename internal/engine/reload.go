package engine

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
)

// A new policy replaces every queue, account and class. What those have learnt must outlive them, or each reload would
// cause evictions and idle nodes.

// carryover is the state that passes from one policy to the next.
type carryover struct {
	queues map[string]*queue // the former ones
	// keepsRound is set if the pace of evictions is as it was, so that the round which is under way goes on.
	keepsRound bool
	holds      []*hold
	classes    map[*entry]*class // the former ones, each by one of its entries
	shapes     []*shape          // kept alive for the history of their demand
}

// takeCarryover comes before the units are taken out of line.
func (e *Engine) takeCarryover(next *policy.Policy) carryover {
	c := carryover{queues: e.queues, holds: slices.Clone(e.holds.list), classes: map[*entry]*class{}}
	c.keepsRound = e.policy != nil && e.policy.Preemption == next.Preemption
	for _, class := range e.classes {
		c.classes[class.head()] = class
	}
	for _, s := range e.shapes {
		s.users++
		c.shapes = append(c.shapes, s)
	}
	return c
}

// carryQueuesOver comes before the units get in line again, since their order depends on it.
func (e *Engine) carryQueuesOver(c carryover) {
	e.claims.pass = nil
	if !c.keepsRound {
		e.claims.roundEnds = time.Time{}
	}
	for path, q := range e.queues {
		former := c.queues[path]
		if former == nil {
			continue
		}
		q.overSince, q.pace, q.openUntil = former.overSince, former.pace, former.openUntil
		q.hasReclaimed = former.hasReclaimed && q.jobsBelow > 0
		for holder, a := range q.holders {
			if was := former.holders[holder]; was != nil {
				a.openUntil = was.openUntil
			}
		}
	}
}

// carryHoldsOver gives the units that are in line again their holds, with the same nodes, ages and order.
func (e *Engine) carryHoldsOver(c carryover) {
	for head, former := range c.classes {
		if u := head.successor(); u != nil {
			class := u.batch.class
			class.stalls, class.outrankedAt = max(class.stalls, former.stalls), max(class.outrankedAt, former.outrankedAt)
		}
	}
	for _, h := range c.holds {
		u := h.unit.successor()
		if u == nil || len(e.holds.list) >= e.policy.Reservations {
			continue
		}
		h.unit, h.class, h.stakes = u, u.batch.class, nil
		h.class.holds++
		u.hold, e.holds.list = h, append(e.holds.list, h)
	}
	e.restoreHolds()
	for _, s := range c.shapes {
		e.dropShape(s)
	}
}

// successor returns the entry for the same pools that a unit has since it got in line anew, or nil.
func (u *entry) successor() *entry {
	for _, other := range u.entries {
		if slices.Equal(other.footings, u.footings) {
			return other
		}
	}
	return nil
}
