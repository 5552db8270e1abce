package engine

import (
	"cmp"
	"slices"
)

// roster is the units that wait. They come nearly in the order in which they are read, which makes that cheap to restore.
type roster struct {
	units []*unit // with nil for one that has gone
	count int
}

func (r *roster) add(u *unit) {
	if len(r.units) > 2*r.count {
		r.keep(without(r.units, nil))
	}
	u.onRoster, r.units = len(r.units), append(r.units, u)
	r.count++
}

func (r *roster) remove(u *unit) {
	r.units[u.onRoster] = nil
	r.count--
}

func (r *roster) keep(units []*unit) {
	r.units = units
	for i, u := range units {
		u.onRoster = i
	}
}

// byUrgency returns a copy, with the most urgent first and then the oldest.
func (r *roster) byUrgency() []*unit {
	units := without(r.units, nil)
	sorted := min(len(units), 1)
	for sorted < len(units) && compareUrgency(units[sorted-1], units[sorted]) < 0 {
		sorted++
	}
	old, recent, all := units[:sorted], units[sorted:], make([]*unit, 0, len(units))
	slices.SortFunc(recent, compareUrgency)
	for _, u := range recent {
		before, _ := slices.BinarySearchFunc(old, u, compareUrgency)
		all, old = append(append(all, old[:before]...), u), old[before:]
	}
	r.keep(append(all, old...))
	return slices.Clone(r.units)
}

func compareUrgency(a, b *unit) int {
	if a.priority != b.priority {
		return cmp.Compare(b.priority, a.priority)
	}
	return a.arrival.compare(b.arrival)
}
