package pending

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/state"
)

// unitList is all units. They come nearly in the order of urgency, which makes that order cheap to restore.
type unitList struct {
	units []*Unit // with nil for a unit that has gone
	count int
}

func (l *unitList) add(u *Unit) {
	if len(l.units) > 2*l.count {
		l.set(state.Without(l.units, nil))
	}
	u.listIndex = len(l.units)
	l.units = append(l.units, u)
	l.count++
}

func (l *unitList) remove(u *Unit) {
	l.units[u.listIndex] = nil
	l.count--
}

func (l *unitList) set(units []*Unit) {
	l.units = units
	for i, u := range units {
		u.listIndex = i
	}
}

// sorted sorts the units that have come out of order, merges them with the others, and returns a copy.
func (l *unitList) sorted() []*Unit {
	units := state.Without(l.units, nil)
	inOrder := min(len(units), 1)
	for inOrder < len(units) && CompareUrgency(units[inOrder-1], units[inOrder]) < 0 {
		inOrder++
	}
	old, recent := units[:inOrder], units[inOrder:]
	slices.SortFunc(recent, CompareUrgency)
	all := make([]*Unit, 0, len(units))
	for _, u := range recent {
		before, _ := slices.BinarySearchFunc(old, u, CompareUrgency)
		all = append(append(all, old[:before]...), u)
		old = old[before:]
	}
	l.set(append(all, old...))
	return slices.Clone(l.units)
}
