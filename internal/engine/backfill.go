package engine

import (
	"slices"
	"time"
)

// backfill starts units in held room that will be gone before the holder is expected to start, the first in policy order
// first. It comes after all ordinary starts, and so takes only room that would idle.
func (e *Engine) backfill(limit int) (more bool) {
	if !e.holds.mayBackfill {
		return false
	} else if e.feedDrivers(limit) {
		return true
	}
	for e.knowsTimes {
		// The latest first: a unit that may use one hold's room may use that of all before it.
		holds := slices.DeleteFunc(slices.Clone(e.holds.list), func(h *hold) bool { return !h.expected.After(e.now) })
		slices.SortStableFunc(holds, func(a, b *hold) int { return b.expected.Compare(a.expected) })
		u, lends := e.nextBackfill(holds)
		if u == nil {
			break
		} else if len(e.decided.Starts) >= limit {
			return true
		}
		e.setAside(holds[:lends]...)
		if e.tryAside(u) {
			e.commit(u)
		}
		e.putBack(e.holds.list...)
	}
	e.holds.mayBackfill = false
	return false
}

// nextBackfill returns the entry to start, or nil, and how many of the holds must lend it their room.
func (e *Engine) nextBackfill(holds []*hold) (first *entry, lends int) {
	var classes []*class
	for _, c := range e.classes {
		if len(holds) > 0 && c.mayEndWithin(holds[0].expected.Sub(e.now)) {
			classes = append(classes, c)
		}
	}
	if len(classes) == 0 {
		return nil, 0
	}
	defer e.putBack(holds...)
	e.setAside(holds...)
	classes = slices.DeleteFunc(classes, func(c *class) bool { return e.bestNode(c.shapes[0]) == nil })
	if len(classes) == 0 {
		return nil, 0
	}
	slices.SortFunc(classes, func(a, b *class) int { return a.seat.rank.compare(&b.seat.rank) })
	for lending := len(holds); lending > 0; lending-- {
		last := holds[lending-1]
		for _, c := range classes {
			if !c.mayEndWithin(last.expected.Sub(e.now)) || e.bestNode(c.shapes[0]) == nil {
				continue
			}
			u := e.firstGoneBy(c, last.expected)
			// A hold does not count on the end of a driver or a gang of its own job.
			if u == nil || slices.ContainsFunc(u.tasks, (*task).isVital) && slices.ContainsFunc(holds[:lending], func(h *hold) bool { return h != u.hold && h.unit.job() == u.job() }) {
				continue
			}
			if first != nil && !e.isAhead(u.batch, first.batch) {
				continue
			}
			wasAside := u.hold == nil || !u.hold.staked
			if e.tryAside(u) {
				first, lends = u, lending
			}
			if e.rollback(0); !wasAside {
				e.putBack(u.hold)
			}
		}
		e.putBack(last)
	}
	return first, lends
}

// tryAside is try for a unit that may have a hold of its own, which it leaves aside if the try succeeds.
func (e *Engine) tryAside(u *entry) bool {
	var own []*hold
	if u.hold != nil && u.hold.staked {
		own = append(own, u.hold)
	}
	e.setAside(own...)
	reason, _ := e.try(u, terms{})
	if reason.Refuses() {
		e.putBack(own...)
	}
	return !reason.Refuses()
}

// mayEndWithin spares most classes a pass over their units.
func (c *class) mayEndWithin(window time.Duration) bool {
	shortest := c.byRunTime.first()
	return shortest != nil && time.Duration(shortest.rank[0]) <= window
}

// runTimeBound returns a time that the unit takes at least to be gone, and false if it may never be.
func (u *unit) runTimeBound() (bound time.Duration, known bool) {
	if !u.job().life.endsAt.IsZero() {
		return 0, true
	}
	for _, t := range u.tasks {
		if bound = max(bound, t.RunTime); t.RunTime == 0 {
			return 0, false
		}
	}
	return bound, true
}

// firstGoneBy returns the first entry of a class whose tasks, started now, would all be gone by a given time.
func (e *Engine) firstGoneBy(c *class, by time.Time) (first *entry) {
	for _, seat := range c.byRunTime {
		u := seat.owner
		if time.Duration(seat.rank[0]) > by.Sub(e.now) || first != nil && first.compare(u) < 0 {
			continue
		}
		if !slices.ContainsFunc(u.tasks, func(t *task) bool { at := t.goneBy(e.now); return at.IsZero() || at.After(by) }) {
			first = u
		}
	}
	return first
}

// setAside lifts holds. If nothing but a start has changed since, putBack restores them as they were.
func (e *Engine) setAside(holds ...*hold) {
	for _, h := range holds {
		e.liftHold(h)
	}
}

func (e *Engine) putBack(holds ...*hold) {
	for _, h := range holds {
		if h.staked {
			continue
		}
		for _, s := range h.spots {
			t := h.unit.tasks[s.member]
			t.pin.order, s.node.hold = s.order, h
			e.pinTo(t, s.node)
		}
		e.countStakes(&h.berth, true)
	}
}
