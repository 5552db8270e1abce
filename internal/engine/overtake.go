package engine

import (
	"cmp"
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// A unit takes a hold at the moment when one behind it in policy order would start in room that it needs. Until then
// there is nothing to keep from anyone, and among alike tasks there never is.

// nodesPerHold bounds the holds of one class, which its queue's share does not count, to a small part of the cluster.
const nodesPerHold = 20

// giveWay has the first unit that another's start would overtake take a hold. It reports whether there was one, and
// then the other must be tried again.
func (e *Engine) giveWay(u *entry) bool {
	if c := u.batch.class; !c.isGang() && e.bestNode(c.shapes[0]) == nil {
		return false
	}
	rivals := e.refusedAhead(u)
	if len(rivals) == 0 {
		return false
	}
	if reason, _ := e.try(u, terms{}); reason.Refuses() {
		return false
	}
	spots := make([]spot, len(u.tasks))
	for i, t := range u.tasks {
		spots[i] = spot{member: i, node: t.node}
	}
	e.rollback(0)
	var first *batch
	for _, b := range rivals {
		if (first == nil || e.isAhead(b, first)) && e.competes(b.class, u, spots) {
			first = b
		}
	}
	if first != nil && !e.addHold(e.nextHolder(first.class)) {
		first.class.unholdable = e.holds.epoch
	}
	return first != nil
}

// refusedAhead returns the batches that are ahead of a unit, sleep on what it would take, and may hold.
func (e *Engine) refusedAhead(u *entry) (ahead []*batch) {
	if len(e.holds.list) >= e.policy.Reservations || e.holds.amnesty {
		return nil
	}
	collect := func(sleepers line[*class]) {
		for _, seat := range sleepers {
			if b := seat.owner.batches.first().owner; e.nextHolder(b.class) != nil && e.isAhead(b, u.batch) {
				ahead = append(ahead, b)
			}
		}
	}
	collect(e.sleep.stranded)
	for leaf := range e.sleep.gatedLeaves {
		if leaf.settings.Drivers != nil {
			collect(leaf.gated)
		}
	}
	for _, a := range u.job().payer.accounts {
		collect(a.stopped)
	}
	slices.SortFunc(ahead, func(a, b *batch) int { return a.seat.rank.compare(&b.seat.rank) })
	return ahead
}

func (e *Engine) mayHold(c *class) bool {
	return !c.borrows && c.holds < min(1+len(e.nodes)/nodesPerHold, max(e.policy.Reservations/4, 1))
}

// nextHolder returns the unit of a class that may take a hold, or nil.
func (e *Engine) nextHolder(c *class) *entry {
	if !e.mayHold(c) || c.unholdable == e.holds.epoch || c.outrankedAt == e.holds.grants {
		return nil
	}
	// The first few of a heap are near enough to being the first in order.
	for _, seat := range c.batches.first().owner.units {
		if u := seat.owner; u.alarm != nil {
			return nil // it holds out for its preferred nodes, and may soon take others
		} else if u.hold == nil {
			return u
		}
	}
	return nil
}

// competes reports whether the start of a unit on some spots would take what a refused class lacks.
func (e *Engine) competes(c *class, u *entry, spots []spot) bool {
	if !e.lacksOnlyRoom(c) {
		return false
	}
	if reason, _ := e.checkClass(c); reason.Kind == QueueFull {
		// A node that has come while the unit waited may have been bought for it, as demand that the limit admitted.
		boughtFor := slices.ContainsFunc(spots, func(s spot) bool { return s.node.seq > u.arrival.seq })
		return u.need().ask.used.Get(reason.Resource) > 0 && !boughtFor && !slices.ContainsFunc(c.id.payer.accounts, func(a *account) bool {
			return a.checkMaximum(&c.ask.used, &terms{}).Refuses() && !u.job().payer.paysInto(a)
		})
	}
	return slices.ContainsFunc(spots, func(taken spot) bool {
		return slices.ContainsFunc(c.shapes, func(s *shape) bool {
			return len(s.checks) > 0 && u.tasks[taken.member].member.Concerned() ||
				s.suits(taken.node)
		})
	})
}

// urgentClasses returns, in no particular order, the classes that may outrank a holder.
func (e *Engine) urgentClasses() (urgent []*class) {
	if len(e.holds.list) == 0 {
		return nil
	}
	lowest := slices.MinFunc(e.holds.list, func(a, b *hold) int { return cmp.Compare(a.unit.priority, b.unit.priority) }).unit.priority
	if !e.hasGuarantees && e.priorities.highest() <= lowest {
		return nil // as is usual, and then no class need be looked at
	}
	for _, c := range e.classes {
		if c.head().priority > lowest || c.isGuaranteed() {
			urgent = append(urgent, c)
		}
	}
	return urgent
}

func (c *class) isGuaranteed() bool {
	leaf := c.leaf()
	return leaf.parent != nil && leaf.guarantee.NamesAny(c.ask.used) && leaf.unmetGuarantee(&c.ask.used, 1) < 1
}

func isMoreUrgent(c *class, h *hold) bool {
	return c != h.class && !c.borrows && (c.head().priority > h.unit.priority || c.leaf() != h.class.leaf() && c.isGuaranteed() && !h.class.isGuaranteed())
}

// isOutranked reports whether a lifted hold must yield to a unit that has come to be ahead of it by priority or by a
// guarantee, and can start. It does not yield to a lower share, which its own gathering brings about.
func (e *Engine) isOutranked(h *hold, urgent []*class) bool {
	return slices.ContainsFunc(urgent, func(c *class) bool {
		if len(c.batches) == 0 || !isMoreUrgent(c, h) || !e.isAhead(c.batches.first().owner, h.unit.batch) {
			return false
		}
		reason, _ := e.wouldStart(c)
		return !reason.Refuses()
	})
}
