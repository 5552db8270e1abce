package reserve

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/policy"
)

// The policy has places for so many reservations, which bounds what they keep idle. That number must not decide who
// starves. So a unit takes the place of a reservation that it outranks. A unit also gets an extra place if other
// reservations are stalled and all the tasks in its way have started since it came, which shows that tasks end there.

// nodesPerReservation bounds the reservations of one class, which its queue's share does not count, to a small part of
// the cluster.
const nodesPerReservation = 20

// isBelowBound reports whether a class may have one more reservation.
func (rs *Reservations) isBelowBound(c *pending.Class) bool {
	return !c.Borrows && rs.classes.Get(c.ID).reservations < rs.boundOfClasses()
}

func (rs *Reservations) boundOfClasses() int {
	return min(1+len(rs.state.Nodes.ByName)/nodesPerReservation, max(rs.state.Policy.Reservations/2, 1))
}

// wouldEvict reports whether one more unit of a class, besides those with reservations, is likely to preempt an entry
// that starts. The class's bound would then only have tasks start in order to be evicted.
func (rs *Reservations) wouldEvict(c *pending.Class, e *pending.Entry) bool {
	settings, leaf, other := &rs.state.Policy.Preemption, c.Path.Leaf, e.Job().Queue
	switch {
	case c.Borrows || settings.DryRun || other.Settings.Preemption.Protected:
		return false
	case leaf == other:
		isHigher := leaf.PriorityOf(c.Head().Priority) > leaf.PriorityOf(e.Priority)
		return isHigher && settings.Within == policy.PriorityFirst
	case settings.Reclaim == policy.NoReclaim:
		return false
	}
	asked := c.Ask.Used.Times(rs.record(c).reservations + 1)
	for q := leaf; !q.Contains(other); q = q.Parent {
		if q.Guarantee.NamesAny(asked) {
			_, isBeyond := q.Guarantee.Stops(q.Used, asked)
			return !isBeyond
		}
	}
	return false
}

func (rs *Reservations) hasFreePlace() bool { return len(rs.List) < rs.state.Policy.Reservations }

// With no place free, each start would scan all classes for rivals, mostly in vain. So where there are many classes,
// only some starts do.
const (
	fewClasses       = 128
	classesPerStart  = 8
	scanAtLeastEvery = time.Second
)

// rivalScan is when the classes were scanned with no place free.
type rivalScan struct {
	at     time.Time
	grants uint64
}

// beginScan reports whether a start is to scan for rivals.
func (rs *Reservations) beginScan() bool {
	if rs.hasFreePlace() {
		return true
	}
	classes := uint64(len(rs.pending.Classes.Values))
	isDue := classes <= fewClasses || classes <= classesPerStart*(rs.grants-rs.lastScan.grants) ||
		rs.state.Now.Sub(rs.lastScan.at) >= scanAtLeastEvery
	if isDue {
		rs.lastScan = rivalScan{rs.state.Now, rs.grants}
	}
	return isDue
}

// lastOutrankedBy returns the reservation whose place an entry may take, or nil.
func (rs *Reservations) lastOutrankedBy(e *pending.Entry) *Reservation {
	for _, r := range slices.Backward(rs.List) {
		if rs.pending.Order.Outranks(e, r.Entry) {
			return r
		}
	}
	return nil
}

// mayDisplace allows a class one try for each change. Its reservation may be dropped again at once, and the two classes
// would otherwise take turns for ever.
func (rs *Reservations) mayDisplace(c *pending.Class) bool {
	return rs.record(c).displacedAt != rs.changes
}

// freePlaceFor follows a new reservation that may have had no free place.
func (rs *Reservations) freePlaceFor(added *Reservation) {
	if len(rs.List) <= rs.state.Policy.Reservations {
		return
	}
	// The new reservation may have moved to a pool in which it outranks none.
	dropped := cmp.Or(rs.lastOutrankedBy(added.Entry), added)
	added.isExtra = dropped.isExtra
	rs.Drop(dropped)
}

// hasSparePlace reports whether the places are taken only because some reservations are stalled.
func (rs *Reservations) hasSparePlace() bool {
	active := 0
	for _, r := range rs.List {
		if rs.state.Now.Sub(r.advancedAt) < turnoverTimeout {
			active++
		}
	}
	return active < rs.state.Policy.Reservations
}

// LackingPlaces returns the units in a given unit's classes that have been overtaken because there was no place for
// their reservations.
func (rs *Reservations) LackingPlaces(like *pending.Unit) (units []*pending.Unit) {
	for _, e := range like.Entries {
		c := e.Class()
		if !rs.record(c).lacksPlace || rs.hasFreePlace() && rs.isBelowBound(c) {
			continue
		}
		if first := rs.firstUnreserved(c); first != nil {
			units = append(units, first.Unit)
		}
	}
	return units
}
