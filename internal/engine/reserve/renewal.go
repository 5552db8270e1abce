package reserve

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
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

// Turn is what is to happen next with a lifted reservation. Unless something starts, the caller renews it.
type Turn struct {
	*Reservation
	// Rival, unless it is nil, is to start in the reservation's resources. The reservation then has another turn.
	Rival *pending.Entry
	// MustWait is set if its unit is not to start yet, because units that outrank it are about to start elsewhere.
	MustWait bool
}

// Next returns the next turn, and false if all reservations have been served.
func (w *Renewal) Next() (Turn, bool) {
	for {
		i := slices.IndexFunc(w.rs.List, func(r *Reservation) bool { return r.servedIn != w.number })
		if i < 0 {
			return Turn{}, false
		}
		r := w.rs.List[i]
		// A reservation that is due to time out does so, or reservations could pass its nodes round for ever.
		if len(w.outrankers) == 0 || !r.timesOutAt.After(w.rs.state.Now) || !w.rs.pending.MayBeOutranked(r.Entry) {
			return Turn{Reservation: r}, true
		}
		if w.yieldToReservation(i) {
			continue
		}
		if turn, isItsTurn := w.yieldToClasses(r); isItsTurn {
			return turn, true
		}
	}
}

// Renew has a suspended reservation gather anew. It is dropped if it cannot be honoured or has timed out.
func (w *Renewal) Renew(r *Reservation) {
	r.servedIn = w.number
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

// yieldToClasses returns a reservation's turn, or false if the list of reservations has changed instead.
func (w *Renewal) yieldToClasses(r *Reservation) (Turn, bool) {
	rs := w.rs
	var ready, refused []*pending.Entry
	for _, e := range w.rivalsOf(r) {
		switch {
		case e.Class() == r.Entry.Class() && len(e.Entries) == 1:
			rs.handOver(r, e)
			return Turn{}, false
		case e.Class().Probe().Refuses():
			refused = append(refused, e)
		default:
			ready = append(ready, e)
		}
	}
	if len(refused) > 0 && w.reserveAheadOf(r, refused) {
		return Turn{}, false
	}
	if len(ready) == 0 {
		return Turn{Reservation: r}, true
	}
	canStart := slices.ContainsFunc(r.Entry.Entries, func(e *pending.Entry) bool {
		return !rs.judge.Probe(e.Tasks, e.Need, fit.Terms{Waive: fit.WaiveBusyCluster}).Refuses()
	})
	// If nothing has started since it last waited, later reservations keep the rivals out.
	if canStart && r.waitedAtGrant == rs.grants {
		return Turn{Reservation: r, Rival: rs.firstInOrder(ready)}, true
	}
	if keptOut := w.keptOutBy(r, ready); len(keptOut) > 0 {
		return Turn{Reservation: r, Rival: rs.firstInOrder(keptOut)}, true
	}
	if canStart {
		r.waitedAtGrant = rs.grants
		rs.ServeAgain()
	}
	return Turn{Reservation: r, MustWait: canStart}, true
}

// rivalsOf returns, for each class, the first entry without a reservation if that outranks a given reservation.
func (w *Renewal) rivalsOf(r *Reservation) (rivals []*pending.Entry) {
	order := w.rs.pending.Order
	for _, c := range w.outrankers {
		if c.IsEmpty() || !order.Outranks(c.Head(), r.Entry) {
			continue
		}
		if e := w.rs.firstUnreserved(c); e != nil && order.Outranks(e, r.Entry) {
			rivals = append(rivals, e)
		}
	}
	slices.SortFunc(rivals, pending.CompareByClass)
	return rivals
}

// keptOutBy returns the entries, of some that can start, that no longer could once a lifted reservation has gathered.
func (w *Renewal) keptOutBy(r *Reservation, ready []*pending.Entry) []*pending.Entry {
	rs := w.rs
	defer rs.state.Txn.Suspend(&r.Reservation)
	if !rs.gatherNearest(r, w.freed, len(w.freed) > 0) {
		return nil
	}
	return slices.DeleteFunc(ready, func(e *pending.Entry) bool { return !e.Class().Probe().Refuses() })
}

// handOver gives a lifted reservation, with its nodes and its progress, to an alike unit.
func (rs *Reservations) handOver(r *Reservation, to *pending.Entry) {
	*rs.byUnit.Of(r.Entry.ID) = nil
	*rs.byUnit.Of(to.ID) = r
	r.Entry, r.steady = to, steadiness{}
	for i, a := range r.Assignments {
		r.Assignments[i].Task = to.Tasks[a.Member]
	}
	rs.startTimeout(r)
}

// reserveAheadOf has the first of some entries that needs a lifted reservation's resources reserve ahead of it.
func (w *Renewal) reserveAheadOf(r *Reservation, rivals []*pending.Entry) bool {
	rs := w.rs
	rivals = slices.DeleteFunc(rivals, func(e *pending.Entry) bool {
		c := e.Class()
		mayReserve := c == r.Entry.Class() || rs.isBelowBound(c) && rs.nextToReserve(c) == e
		return !rs.mayDisplace(c) || !mayReserve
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
	return fit.NodesOf(r.Assignments, len(r.Assignments))
}
