package pending

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/state"
)

// unitList is all units. They come nearly in the order of urgency, which makes that order cheap to restore.
type unitList struct {
	units []*Unit // with nil for a unit that has gone
	count int
	// inOrder is how much of the list is known to be in order, and last is the urgency at the end of that part.
	inOrder int
	last    urgency
}

func (l *unitList) add(u *Unit) {
	if len(l.units) > 2*l.count {
		l.compact()
	}
	u.listIndex = len(l.units)
	l.units = append(l.units, u)
	l.count++
	if l.inOrder == u.listIndex && (l.inOrder == 0 || l.last.compare(urgencyOf(u)) < 0) {
		l.inOrder, l.last = len(l.units), urgencyOf(u)
	}
}

func (l *unitList) remove(u *Unit) {
	l.units[u.listIndex] = nil
	l.count--
}

func (l *unitList) compact() {
	for _, u := range l.units[:l.inOrder] {
		if u == nil {
			l.inOrder--
		}
	}
	l.set(state.Without(l.units, nil))
}

func (l *unitList) set(units []*Unit) {
	l.units = units
	for i, u := range units {
		u.listIndex = i
	}
}

// sorted returns a copy. It looks at no unit unless some have come out of order.
func (l *unitList) sorted() []*Unit {
	if l.inOrder < len(l.units) {
		l.merge()
	}
	return state.Without(slices.Clone(l.units), nil)
}

// merge sorts the units that have come out of order, and puts them among the others.
func (l *unitList) merge() {
	old, recent := state.Without(l.units[:l.inOrder], nil), state.Without(l.units[l.inOrder:], nil)
	slices.SortFunc(recent, CompareUrgency)
	all := make([]*Unit, 0, l.count)
	for _, u := range recent {
		before, _ := slices.BinarySearchFunc(old, u, CompareUrgency)
		all = append(append(all, old[:before]...), u)
		old = old[before:]
	}
	l.set(append(all, old...))
	l.inOrder = l.count
	if l.count > 0 {
		l.last = urgencyOf(l.units[l.count-1])
	}
}

type urgency struct {
	priority int32
	arrival  state.Arrival
}

func urgencyOf(u *Unit) urgency { return urgency{u.Priority, u.Arrival} }

func (a urgency) compare(b urgency) int {
	if a.priority != b.priority {
		return cmp.Compare(b.priority, a.priority)
	}
	return a.arrival.Compare(b.arrival)
}

// CompareUrgency puts the higher priority first, and then the older unit.
func CompareUrgency(a, b *Unit) int { return urgencyOf(a).compare(urgencyOf(b)) }
