package reserve

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// A unit reserves at the moment when a unit behind it in policy order would start in resources that it needs. Until
// then there is nothing to keep from anyone, and among alike tasks there never is.

// nodesPerReservation bounds the reservations of one class, which its queue's share does not count, to a small part of
// the cluster.
const nodesPerReservation = 20

// ReserveAhead has the first unit that an entry's start would overtake make a reservation. It reports whether there was
// such a unit, and then the entry must be tried again.
func (rs *Reservations) ReserveAhead(e *pending.Entry) bool {
	mayReserve := len(rs.List) < rs.state.Policy.Reservations && !rs.isPaused
	if !mayReserve || !e.IsGang() && rs.judge.BestNode(e.Shapes[0]) == nil {
		return false
	}
	order := rs.pending.Order
	rivals := rs.pending.Blocked.Rivals(e.Job(), func(c *pending.Class) bool {
		return order.IsAhead(c.FirstBatch(), e.Batch) && rs.nextToReserve(c) != nil
	})
	if len(rivals) == 0 {
		return false
	}
	nodes := rs.nodesOfStart(e)
	if nodes == nil {
		return false
	}
	var first *pending.Class
	for _, c := range rivals {
		if (first == nil || order.IsAhead(c.FirstBatch(), first.FirstBatch())) && competes(c, e, nodes) {
			first = c
		}
	}
	if first != nil && !rs.add(rs.nextToReserve(first)) {
		rs.record(first).failedAtEvent = rs.events
	}
	return first != nil
}

// nodesOfStart returns the node that each of an entry's tasks would start on, or nil if the entry is refused.
func (rs *Reservations) nodesOfStart(e *pending.Entry) (nodes []*state.Node) {
	defer rs.state.Txn.Rollback(rs.state.Txn.Savepoint())
	if rs.judge.Try(e.Tasks, e.Need, fit.Terms{}).Refuses() {
		return nil
	}
	for _, t := range e.Tasks {
		nodes = append(nodes, t.Node)
	}
	return nodes
}

// isBelowBound reports whether a class may have one more reservation.
func (rs *Reservations) isBelowBound(c *pending.Class) bool {
	bound := min(1+len(rs.state.Nodes.ByName)/nodesPerReservation, max(rs.state.Policy.Reservations/4, 1))
	return !c.Borrows && rs.record(c).reservations < bound
}

// nextToReserve returns the entry of a class that may make a reservation, or nil.
func (rs *Reservations) nextToReserve(c *pending.Class) *pending.Entry {
	record := rs.record(c)
	if !rs.isBelowBound(c) || record.failedAtEvent == rs.events || record.yieldedAtGrant == rs.grants {
		return nil
	}
	// The first few of a heap are near enough to being the first in order.
	for _, item := range c.FirstBatch().Entries {
		switch e := item.Value; {
		case e.AwaitsLocality():
			return nil
		case rs.Of(e.Unit) == nil:
			return e
		}
	}
	return nil
}

// competes reports whether the start of an entry on some nodes would take what a blocked class lacks.
func competes(c *pending.Class, e *pending.Entry, nodes []*state.Node) bool {
	if !lacksOnlyResources(c) {
		return false
	}
	if refusal := c.CheckLimits(0); refusal.Kind == model.QueueFull {
		// A node that has come while the unit waited may have been bought for it, as demand that the limit admitted.
		mayBeBought := func(n *state.Node) bool { return n.Seq > e.Arrival.Seq }
		isFullElsewhere := func(a *state.Account) bool {
			return fit.CheckMaximum(a, &c.Ask.Used, &fit.Terms{}).Refuses() && !e.Job().AccountPath.Has(a)
		}
		return e.Ask.Used.Get(refusal.Resource) > 0 &&
			!slices.ContainsFunc(nodes, mayBeBought) && !slices.ContainsFunc(c.Path.Accounts, isFullElsewhere)
	}
	for i, n := range nodes {
		for _, s := range c.Shapes {
			if len(s.Checks) > 0 && e.Tasks[i].Member.Concerned() || s.Suits(n) {
				return true
			}
		}
	}
	return false
}

// urgentClasses returns, in no particular order, the classes that may outrank a reservation.
func (rs *Reservations) urgentClasses() (urgent []*pending.Class) {
	if len(rs.List) == 0 {
		return nil
	}
	lowest := int32(math.MaxInt32)
	for _, r := range rs.List {
		lowest = min(lowest, r.Entry.Priority)
	}
	// Usually no class need be looked at.
	if !rs.state.Queues.HasGuarantees && rs.state.Priorities.Highest() <= lowest {
		return nil
	}
	for _, c := range rs.pending.Classes {
		if c.Head().Priority > lowest || c.IsGuaranteed() {
			urgent = append(urgent, c)
		}
	}
	return urgent
}

// isOutranked reports whether a lifted reservation must yield to a unit that has come to be ahead of it by priority or
// by a guarantee, and can start. It does not yield to a lower share, which its own gathering brings about.
func (rs *Reservations) isOutranked(r *Reservation, urgent []*pending.Class) bool {
	own := r.Entry.Class()
	return slices.ContainsFunc(urgent, func(c *pending.Class) bool {
		if c.IsEmpty() || c == own || c.Borrows {
			return false
		}
		isMoreUrgent := c.Head().Priority > r.Entry.Priority ||
			c.Path.Leaf != own.Path.Leaf && c.IsGuaranteed() && !own.IsGuaranteed()
		return isMoreUrgent && rs.pending.Order.IsAhead(c.FirstBatch(), r.Entry.Batch) && !c.Probe().Refuses()
	})
}
