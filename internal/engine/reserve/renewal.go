package reserve

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Renewal serves the suspended reservations once each, in their order. Before a reservation is served, it yields to the
// units that outrank it: their reservations go ahead of it, they make reservations there, or they start.
type Renewal struct {
	rs         *Reservations
	number     uint64
	freed      []*state.Node
	outrankers []*pending.Class
}

// BeginRenewal comes after the plans have been served.
func (rs *Reservations) BeginRenewal() Renewal {
	rs.renewals++
	renewal := Renewal{rs: rs, number: rs.renewals, freed: rs.freed}
	rs.freed = nil
	if len(rs.List) > 0 {
		lowest := int32(math.MaxInt32)
		for _, r := range rs.List {
			lowest = min(lowest, r.Entry.Priority)
		}
		renewal.outrankers = rs.pending.Outrankers(lowest)
	}
	return renewal
}

// Next returns the reservation whose unit may now be started, or nil. The caller renews it if the unit does not start.
func (w *Renewal) Next() *Reservation {
	for {
		i := slices.IndexFunc(w.rs.List, func(r *Reservation) bool { return r.servedIn != w.number })
		if i < 0 {
			return nil
		}
		r := w.rs.List[i]
		// A reservation that is due to time out does so, or reservations could pass its nodes round for ever.
		isDue := !r.timesOutAt.After(w.rs.state.Now)
		if len(w.outrankers) == 0 || isDue || !w.yieldToReservation(i) && !w.yieldToClass(r) {
			r.servedIn = w.number
			return r
		}
	}
}

// Renew has a suspended reservation gather anew. It is dropped if it cannot be honoured or has timed out.
func (w *Renewal) Renew(r *Reservation) {
	freed := w.freed
	if r.movedIn == w.number {
		freed = append(slices.Clip(freed), r.passed...)
		r.passed = nil
	}
	switch rs := w.rs; {
	case !rs.gatherNearest(r, freed, len(freed) > 0):
		rs.Drop(r)
	case !r.timesOutAt.After(rs.state.Now):
		rs.timeOut(r)
	}
}

// yieldToReservation moves a later reservation that outranks the one at an index to that index, if there is any.
func (w *Renewal) yieldToReservation(i int) bool {
	r := w.rs.List[i]
	for _, later := range w.rs.List[i+1:] {
		// The order across queues need not be transitive, so each moves only once.
		if later.movedIn != w.number && w.rs.pending.Order.Outranks(later.Entry, r.Entry) {
			later.movedIn, later.passed = w.number, r.nodes()
			w.rs.moveAhead(later, r)
			return true
		}
	}
	return false
}

func (rs *Reservations) moveAhead(r, of *Reservation) {
	rs.List = state.Without(rs.List, r)
	rs.List = slices.Insert(rs.List, slices.Index(rs.List, of), r)
}

// yieldToClass reports whether a reservation has yielded to a unit that had no reservation.
func (w *Renewal) yieldToClass(r *Reservation) bool {
	rs, order := w.rs, w.rs.pending.Order
	var rivals []*pending.Entry
	for _, c := range w.outrankers {
		if c.IsEmpty() || !order.Outranks(c.Head(), r.Entry) {
			continue
		}
		if e := rs.firstUnreserved(c); e != nil && order.Outranks(e, r.Entry) {
			rivals = append(rivals, e)
		}
	}
	slices.SortFunc(rivals, func(a, b *pending.Entry) int { return pending.CompareClasses(a.Class(), b.Class()) })
	for _, e := range rivals {
		if e.Class() == r.Entry.Class() && len(e.Entries) == 1 {
			rs.handOver(r, e)
			return true
		}
		if !e.Class().Probe().Refuses() {
			for _, own := range r.Entry.Entries {
				rs.record(own.Class()).yieldedAtGrant = rs.grants
			}
			rs.Drop(r)
			return true
		}
	}
	return len(rivals) > 0 && w.reserveAheadOf(r, rivals)
}

// handOver gives a lifted reservation, with its nodes and its progress, to an alike unit.
func (rs *Reservations) handOver(r *Reservation, to *pending.Entry) {
	*rs.byUnit.Of(r.Entry.ID) = nil
	*rs.byUnit.Of(to.ID) = r
	r.Entry = to
	for i, a := range r.Assignments {
		r.Assignments[i].Task = to.Tasks[a.Member]
	}
	rs.startTimeout(r)
}

// reserveAheadOf has the first of some entries that needs a lifted reservation's resources reserve ahead of it.
func (w *Renewal) reserveAheadOf(r *Reservation, rivals []*pending.Entry) bool {
	rs := w.rs
	rivals = slices.DeleteFunc(rivals, func(e *pending.Entry) bool {
		isAlike := e.Class() == r.Entry.Class()
		return !rs.mayDisplace(e.Class()) || !isAlike && rs.nextToReserve(e.Class()) != e
	})
	if len(rivals) == 0 || rs.isPaused {
		return false
	}
	nodes := rs.nodesOfStart(r.Entry)
	if nodes == nil {
		nodes = r.nodes()
	}
	first := rs.firstCompeting(rivals, r.Entry, nodes)
	if first == nil {
		return false
	}
	rs.record(first.Class()).displacedAt = rs.changes
	added := rs.add(first, progress{})
	if added == nil {
		return true
	}
	// Serving it may yet start it, or have it yield in turn.
	rs.state.Txn.Suspend(&added.Reservation)
	rs.moveAhead(added, r)
	if first.Class() == r.Entry.Class() {
		added.isExtra = r.isExtra
		rs.Drop(r)
	} else {
		rs.freePlaceFor(added)
	}
	return true
}

// nodes returns the node of each member, or nil if only quota is reserved.
func (r *Reservation) nodes() []*state.Node {
	if len(r.Assignments) == 0 {
		return nil
	}
	nodes := make([]*state.Node, len(r.Assignments))
	for _, a := range r.Assignments {
		nodes[a.Member] = a.Node
	}
	return nodes
}
