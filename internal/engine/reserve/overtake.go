package reserve

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// A unit reserves at the moment when a unit behind it in policy order would start in resources that it needs. Until
// then there is nothing to keep from anyone, and among alike tasks there never is.

// ReserveAhead has the first unit that an entry's start would overtake make a reservation. It reports whether the entry
// must be tried again.
func (rs *Reservations) ReserveAhead(e *pending.Entry) bool {
	mayReserve := rs.state.Policy.Reservations > 0 && !rs.isPaused
	if !mayReserve || !e.IsGang() && rs.judge.BestNode(e.Shapes[0]) == nil {
		return false
	}
	isDue := rs.beginScan()
	if !isDue {
		return false
	}
	rs.noteAtBound(e)
	defer func() { clear(rs.rivals) }()
	if !rs.hasFreePlace() {
		return rs.reserveWithoutFreePlace(e)
	}
	rivals, nodes := rs.overtakenBy(e, func(*classRecord) bool { return true })
	first := rs.firstCompeting(rivals, e, nodes)
	if first != nil {
		rs.add(first, progress{})
	}
	return first != nil
}

// noteAtBound notes the classes that an entry would overtake, and that have as many reservations as they may.
func (rs *Reservations) noteAtBound(e *pending.Entry) {
	for _, r := range rs.List {
		c := r.Entry.Class()
		if record := rs.record(c); !record.lacksPlace && !rs.isBelowBound(c) && !c.Borrows {
			record.lacksPlace = rs.pending.Blocked.IsRival(c, e.Job()) &&
				rs.pending.Order.IsAhead(c.FirstBatch(), e.Batch) && !rs.wouldEvict(c, e)
		}
	}
}

// overtakenBy returns the rivals of an entry, and the nodes of its start. There are no rivals if it cannot start.
func (rs *Reservations) overtakenBy(
	e *pending.Entry, isOfInterest func(*classRecord) bool,
) (rivals []*pending.Entry, nodes []*state.Node) {
	if rs.pending.RefusalAtTurn(e).Refuses() {
		return nil, nil
	}
	rivals = rs.rivalsOf(e, isOfInterest)
	if len(rivals) > 0 {
		nodes = rs.nodesOfStart(e)
	}
	if nodes == nil {
		return nil, nil
	}
	return rivals, nodes
}

// rivalsOf returns, in no particular order, the refused entries that are ahead of an entry and may reserve. It leaves
// out a class whose record is of no interest. The result holds until the next call.
func (rs *Reservations) rivalsOf(e *pending.Entry, isOfInterest func(*classRecord) bool) []*pending.Entry {
	rs.rivals = rs.rivals[:0]
	bound := rs.boundOfClasses()
	for c := range rs.pending.Blocked.Rivals(e.Job()) {
		record := rs.record(c)
		if c.Borrows || !isOfInterest(record) || !rs.pending.Order.IsAhead(c.FirstBatch(), e.Batch) {
			continue
		}
		if record.reservations >= bound && !rs.wouldEvict(c, e) {
			continue
		}
		if rival := rs.nextToReserve(c); rival != nil {
			rs.rivals = append(rs.rivals, rival)
		}
	}
	return rs.rivals
}

// firstCompeting returns the first in policy order of some rivals that an entry would take from on some nodes, or nil.
// It may sort the rivals.
func (rs *Reservations) firstCompeting(
	rivals []*pending.Entry, e *pending.Entry, nodes []*state.Node,
) *pending.Entry {
	order := rs.pending.Order
	findFirst := func() (first *pending.Entry) {
		for _, rival := range rivals {
			if (first == nil || order.IsAhead(rival.Batch, first.Batch)) && rs.competes(rival, e, nodes) {
				first = rival
			}
		}
		return first
	}
	first := findFirst()
	contests := func(rival *pending.Entry) bool {
		return rival != first && !order.IsAhead(first.Batch, rival.Batch) && rs.competes(rival, e, nodes)
	}
	if first == nil || !slices.ContainsFunc(rivals, contests) {
		return first
	}
	// The order across queues need not be transitive. The answer must not then depend on how the rivals were found.
	slices.SortFunc(rivals, pending.CompareByClass)
	return findFirst()
}

// firstInOrder is for entries of different classes, of which there is at least one.
func (rs *Reservations) firstInOrder(entries []*pending.Entry) *pending.Entry {
	first := entries[0]
	for _, e := range entries[1:] {
		if rs.pending.Order.IsAhead(e.Batch, first.Batch) {
			first = e
		}
	}
	return first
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

// nextToReserve returns the entry of a class that may make a reservation if the class is below its bound, or nil.
func (rs *Reservations) nextToReserve(c *pending.Class) *pending.Entry {
	if rs.record(c).failedAtEvent == rs.events {
		return nil
	}
	if e := rs.firstUnreserved(c); e != nil && !e.AwaitsLocality() {
		return e
	}
	return nil
}

// firstUnreserved returns the first entry of a class that has no reservation, or nil.
func (rs *Reservations) firstUnreserved(c *pending.Class) *pending.Entry {
	if head := c.Head(); rs.Of(head.Unit) == nil {
		return head
	}
	return c.FirstWhere(func(e *pending.Entry) bool { return rs.Of(e.Unit) == nil })
}

// competes reports whether the start of an entry on some nodes would take what a blocked rival lacks.
func (rs *Reservations) competes(rival, e *pending.Entry, nodes []*state.Node) bool {
	c := rival.Class()
	if !lacksOnlyResources(c) {
		return false
	}
	if full := accountFullOfDrivers(c); full != nil {
		hasWaited := rs.state.Now.Sub(time.UnixMicro(rival.Arrival.At)) >= driversShareDelay
		return hasWaited && e.Ask.Drivers > 0 && e.Job().AccountPath.Has(full)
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
	isShared := func(a *state.Account) bool { return a.Maximum.NamesAny(c.Ask.Used) && e.Job().AccountPath.Has(a) }
	if c.IsReplacement && slices.ContainsFunc(c.Path.Accounts, isShared) {
		return true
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
