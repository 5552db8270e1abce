package reserve

import (
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Backfill finds the tasks that may start in reserved resources. It comes after all ordinary starts, and so takes only
// what would idle. Its methods lift the reservations that lend in the open transaction, and the caller rolls that back.
type Backfill struct{ rs *Reservations }

// NewBackfill returns the backfill of some reservations.
func NewBackfill(rs *Reservations) Backfill { return Backfill{rs} }

// IsDue reports whether a reservation has gathered since Done.
func (b Backfill) IsDue() bool { return b.rs.mayBackfill }

// Done notes that nothing more can be backfilled.
func (b Backfill) Done() { b.rs.mayBackfill = false }

func (b Backfill) lift(lenders []*Reservation) {
	for _, r := range lenders {
		b.rs.state.Txn.Lift(&r.Reservation)
	}
}

// Try is an ordinary try in the open transaction, with the entry's own reservation lifted.
func (b Backfill) Try(e *pending.Entry) bool {
	if own := b.rs.Of(e.Unit); own != nil {
		b.rs.state.Txn.Lift(&own.Reservation)
	}
	return !b.rs.judge.Try(e.Tasks, e.Need, fit.Terms{}).Refuses()
}

// LendToDrivers returns, in order, the batches of the jobs whose drivers some reservation cannot do without ending.
// Those drivers end only when their workers have run.
func (b Backfill) LendToDrivers() (batches []*pending.Batch) {
	lenders := slices.DeleteFunc(slices.Clone(b.rs.List), func(r *Reservation) bool { return !r.Expected.IsZero() })
	for _, r := range lenders {
		for i := range r.Amounts {
			for _, t := range r.driversInTheWay(&r.Amounts[i]) {
				batches = slices.AppendSeq(batches, maps.Values(b.rs.pending.Order.BatchesOf(t.Job)))
			}
		}
	}
	if len(batches) > 0 {
		b.lift(lenders)
	}
	slices.SortFunc(batches, pending.CompareBatches)
	return slices.Compact(batches)
}

func (r *Reservation) driversInTheWay(a *state.ReservedAmount) []*state.Task {
	isOther := func(t *state.Task) bool { return !t.Spec.Driver || t.IsTerminating() || !r.waitsFor(t) }
	if a.Node == nil {
		if fit.HeadroomIn(a.Account, a.Account.DriversUse).Admits(a.Asked) {
			return nil
		}
		return slices.DeleteFunc(a.Account.PlacedTasks(), isOther)
	}
	var lasting resource.Vector
	for _, t := range a.Node.Tasks {
		if !isOther(t) || !r.waitsFor(t) {
			resource.Shift(&lasting, &t.Spec.Request, 1)
		}
	}
	if fit.HeadroomOn(a.Node, lasting).Admits(a.Asked) && len(r.Entry.Shapes[0].Checks) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.Node.Tasks), isOther)
}

// LendToNext returns the first entry in policy order that can start in reserved resources, and will be gone before
// their reservations are expected to start. It returns nil if there is none.
func (b Backfill) LendToNext() *pending.Entry {
	s := b.rs.state
	if !s.KnowsTimes {
		return nil
	}
	// The latest comes first: a unit that may borrow from one reservation may borrow from all before it.
	lenders := slices.DeleteFunc(slices.Clone(b.rs.List), func(r *Reservation) bool { return !r.Expected.After(s.Now) })
	slices.SortStableFunc(lenders, func(a, b *Reservation) int { return b.Expected.Compare(a.Expected) })
	first, needed := b.findFirst(lenders)
	b.lift(lenders[:needed])
	return first
}

// findFirst returns the entry to start, or nil, and how many of the lenders it borrows from.
func (b Backfill) findFirst(lenders []*Reservation) (first *pending.Entry, needed int) {
	if len(lenders) == 0 {
		return nil, 0
	}
	txn, now := b.rs.state.Txn, b.rs.state.Now
	var classes []*pending.Class
	for _, c := range b.rs.pending.Classes.Values {
		if mayEndWithin(c, lenders[0].Expected.Sub(now)) {
			classes = append(classes, c)
		}
	}
	if len(classes) == 0 {
		return nil, 0
	}
	savepoints := make([]state.Savepoint, len(lenders))
	for i, r := range lenders {
		savepoints[i] = txn.Savepoint()
		txn.Lift(&r.Reservation)
	}
	hasNoNode := func(c *pending.Class) bool { return b.rs.judge.BestNode(c.Shapes[0]) == nil }
	classes = slices.DeleteFunc(classes, hasNoNode)
	slices.SortFunc(classes, pending.CompareClasses)
	for i, last := range slices.Backward(lenders) {
		for _, c := range classes {
			if !mayEndWithin(c, last.Expected.Sub(now)) || hasNoNode(c) {
				continue
			}
			e := firstGoneBy(c, now, last.Expected)
			if e == nil || first != nil && !b.rs.pending.Order.IsAhead(e.Batch, first.Batch) {
				continue
			}
			if b.mayBorrow(e, lenders[:i+1]) {
				first, needed = e, i+1
			}
		}
		txn.Rollback(savepoints[i])
	}
	return first, needed
}

// mayBorrow reports whether an entry can start while some lenders are lifted.
func (b Backfill) mayBorrow(e *pending.Entry, lenders []*Reservation) bool {
	// A reservation does not count on the end of a driver or a gang of its own job.
	isOfSameJob := func(r *Reservation) bool { return r.Entry.Unit != e.Unit && r.Entry.Job() == e.Job() }
	if slices.ContainsFunc(e.Tasks, outlastsOwnJob) && slices.ContainsFunc(lenders, isOfSameJob) {
		return false
	}
	defer b.rs.state.Txn.Rollback(b.rs.state.Txn.Savepoint())
	return b.Try(e)
}

// mayEndWithin spares most classes a pass over their entries.
func mayEndWithin(c *pending.Class, window time.Duration) bool {
	shortest := c.ByRunTime.First()
	return shortest != nil && time.Duration(shortest.Key[0]) <= window
}

// firstGoneBy returns the first entry of a class whose tasks, started now, would all be gone by a deadline.
func firstGoneBy(c *pending.Class, now, deadline time.Time) (first *pending.Entry) {
	isLate := func(t *state.Task) bool {
		at := t.GoneBy(now)
		return at.IsZero() || at.After(deadline)
	}
	for _, item := range c.ByRunTime {
		e := item.Value
		if time.Duration(item.Key[0]) > deadline.Sub(now) || first != nil && first.Compare(e) < 0 {
			continue
		}
		if !slices.ContainsFunc(e.Tasks, isLate) {
			first = e
		}
	}
	return first
}
