package engine

import (
	"maps"
	"slices"
)

// A gang's entries keep its alike members in one pool, since the ways to split them are too many to wait in line. Two
// splits are tried besides: one that fits the room that is free, and one to hold and claim by if no one pool could ever do.

// gangsThatMaySpan returns the classes of their first entries.
func (e *Engine) gangsThatMaySpan() (gangs []*class) {
	if len(e.policy.Pools) == 0 {
		return nil
	}
	for _, c := range e.classes {
		if c.id.choice == 0 && len(c.shapes) > 1 && len(c.head().entries) > 1 {
			gangs = append(gangs, c)
		}
	}
	slices.SortFunc(gangs, func(a, b *class) int { return a.seat.rank.compare(&b.seat.rank) })
	return gangs
}

// ownShapes returns those that a member has in the pools that it may use other than as a borrower.
func (u *unit) ownShapes(member int) (shapes []*shape) {
	for _, entry := range u.entries {
		if s := entry.need().shapes[member]; !s.footing.borrowed && !slices.Contains(shapes, s) {
			shapes = append(shapes, s)
		}
	}
	return shapes
}

// offerSplits gives each first gang that would fit if it were split an entry for that, and reports whether any is new.
// It is for when nothing else can start.
func (e *Engine) offerSplits() (offered bool) {
	for _, c := range e.gangsThatMaySpan() {
		u := c.head().unit
		split := e.splitOfFreeRoom(u)
		if split == nil || slices.ContainsFunc(u.entries, func(has *entry) bool { return slices.Equal(has.footings, split) }) {
			continue
		}
		if former := u.offer; former != nil {
			if u.hold != nil && u.hold.unit == former {
				e.dropHold(u.hold)
			}
			e.exit(former)
			u.entries = without(u.entries, former)
		}
		u.offer = e.addEntry(u, split)
		u.offer.spans, e.holds.stale, offered = true, true, true
		e.reorder(u.job())
	}
	return offered
}

// splitOfFreeRoom returns the footings by which the nodes and maximums take a gang now, or nil. Each member has the first pool that can.
func (e *Engine) splitOfFreeRoom(u *unit) []footing {
	if u.hold != nil && u.hold.staked {
		e.setAside(u.hold)
		defer e.putBack(u.hold)
	}
	shapes, need := make([]*shape, len(u.tasks)), u.entries[0].need()
	for _, in := range e.scopesFor(need, true) {
		fits := placeEach(need.shapes, func(i int) bool {
			return slices.ContainsFunc(u.ownShapes(i), func(s *shape) bool {
				n := e.bestNodeIn(s, in, now)
				if n == nil || slices.ContainsFunc(u.job().payer.accounts, func(a *account) bool { return a.checkMaximum(s.charge, &terms{}).Refuses() }) {
					return false
				}
				shapes[i] = s
				e.tryOn(u.tasks[i], s, n, now)
				return true
			})
		})
		if e.rollback(0); fits {
			return footingsOf(shapes)
		}
	}
	return nil
}

func footingsOf(shapes []*shape) []footing {
	footings := make([]footing, len(shapes))
	for i, s := range shapes {
		footings[i] = s.footing
	}
	return footings
}

// addSplit gives a gang that has just got in line the entry for splitOfAllRoom, if it needs one.
func (e *Engine) addSplit(u *unit) {
	if split := e.splitOfAllRoom(u); split != nil {
		e.addEntry(u, split).spans = true
	}
}

// splitOfAllRoom returns the footings by which a gang fills the pools in turn, were they empty. It returns nil if one
// of its entries would fit them, or if no split would.
func (e *Engine) splitOfAllRoom(u *unit) []footing {
	if len(u.tasks) == 1 || len(u.entries) == 1 {
		return nil
	}
	taken := map[*shape]int{}
	take := func(s *shape) bool {
		taken[s]++
		return taken[s] <= e.placesFor(s) && !slices.ContainsFunc(u.job().payer.accounts, func(a *account) bool { return taken[s] > timesIn(a.maximum.All(), *s.charge) })
	}
	for _, entry := range u.entries {
		if clear(taken); !entry.spans && !entry.need().borrows && !slices.ContainsFunc(entry.need().shapes, func(s *shape) bool { return !take(s) }) {
			return nil
		}
	}
	clear(taken)
	shapes := make([]*shape, len(u.tasks))
	for i := range shapes {
		own := u.ownShapes(i)
		first := slices.IndexFunc(own, take)
		if first < 0 {
			return nil
		}
		shapes[i] = own[first]
	}
	return footingsOf(shapes)
}

// renewSplits follows a change to the nodes.
func (e *Engine) renewSplits() {
	e.splitsVersion = e.nodesVersion
	outdated := map[*unit]struct{}{}
	for _, c := range e.gangsThatMaySpan() {
		for u := range c.entries {
			var has []footing
			if i := slices.IndexFunc(u.entries, func(entry *entry) bool { return entry.spans && entry != u.offer }); i >= 0 {
				has = u.entries[i].footings
			}
			if !slices.Equal(has, e.splitOfAllRoom(u.unit)) {
				outdated[u.unit] = struct{}{}
			}
		}
	}
	for _, u := range slices.SortedFunc(maps.Keys(outdated), compareUrgency) {
		e.dequeue(u)
		e.enqueue(u)
	}
}
