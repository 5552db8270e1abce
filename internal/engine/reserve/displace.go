package reserve

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// This file decides which of the units that a start would overtake reserves, while all places are taken.

// reserveWithoutFreePlace is [Reservations.ReserveAhead] for when all places are taken.
func (rs *Reservations) reserveWithoutFreePlace(e *pending.Entry) bool {
	mayBeOutranked := func(r *Reservation) bool { return rs.pending.MayBeOutranked(r.Entry) }
	o := overtaking{rs: rs, entry: e, hasSpare: rs.hasSparePlace()}
	o.mayOutrank = slices.ContainsFunc(rs.List, mayBeOutranked)
	isOfInterest := func(r *classRecord) bool { return !r.lacksPlace || o.mayOutrank || o.mayHaveExtra(r) }
	var rivals []*pending.Entry
	rivals, o.nodes = rs.overtakenBy(e, isOfInterest)
	// Most rivals get no place, and only those that may need to be in order.
	var hopeful, others []*pending.Entry
	for _, rival := range rivals {
		if o.wouldDisplace(rival) || o.earnsExtra(rival) {
			hopeful = append(hopeful, rival)
		} else if !rs.record(rival.Class()).lacksPlace && rs.competes(rival, e, o.nodes) {
			others = append(others, rival)
		}
	}
	slices.SortFunc(hopeful, pending.CompareByClass)
	i := slices.IndexFunc(hopeful, o.addFor)
	for _, rival := range others {
		if i < 0 || pending.CompareByClass(rival, hopeful[i]) < 0 {
			rs.record(rival.Class()).lacksPlace = true
		}
	}
	return i >= 0
}

// overtaking is a start that would overtake some units, while all places are taken.
type overtaking struct {
	rs    *Reservations
	entry *pending.Entry
	nodes []*state.Node
	// mayOutrank is false only if no unit outranks any reservation.
	hasSpare, mayOutrank bool
}

func (o *overtaking) wouldDisplace(rival *pending.Entry) bool {
	return o.mayOutrank && o.rs.mayDisplace(rival.Class()) && o.rs.lastOutrankedBy(rival) != nil
}

func (o *overtaking) mayHaveExtra(record *classRecord) bool {
	return o.hasSpare && !o.rs.state.Now.Before(record.looksAt)
}

func (o *overtaking) earnsExtra(rival *pending.Entry) bool {
	return o.mayHaveExtra(o.rs.record(rival.Class())) && isOvertakenOn(rival, o.nodes, time.UnixMicro(rival.Arrival.At))
}

// addFor has a rival that would displace a reservation or earns an extra place reserve, and reports whether it has.
func (o *overtaking) addFor(rival *pending.Entry) bool {
	rs, record := o.rs, o.rs.record(rival.Class())
	if !rs.competes(rival, o.entry, o.nodes) {
		return false
	}
	if o.wouldDisplace(rival) {
		record.displacedAt = rs.changes
		added := rs.add(rival, progress{})
		if added != nil {
			rs.freePlaceFor(added)
		}
		return added != nil
	}
	record.lacksPlace = true
	if rs.add(rival, progress{distrustsBefore: time.UnixMicro(rival.Arrival.At), isExtra: true}) != nil {
		return true
	}
	record.looksAt = rs.state.Now.Add(lookAroundEvery)
	return false
}

// isOvertakenOn reports whether some member of an entry has only tasks that came after it in its way, on one of some
// nodes. For an entry that lacks quota the nodes do not tell.
func isOvertakenOn(e *pending.Entry, nodes []*state.Node, arrival time.Time) bool {
	r := Reservation{Entry: e}
	if e.Class().CheckLimits(0).Account != nil || accountFullOfDrivers(e.Class()) != nil {
		return true
	}
	for _, s := range e.Kinds {
		if slices.ContainsFunc(nodes, func(n *state.Node) bool { return s.Suits(n) && r.fitsBeside(s, n, arrival) }) {
			return true
		}
	}
	return false
}
