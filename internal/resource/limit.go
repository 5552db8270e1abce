package resource

import (
	"iter"
	"slices"
)

// Limit bounds the resources that it names, and leaves the others unlimited. A bound of zero forbids its resource.
// The zero Limit is unlimited in everything.
type Limit struct {
	bounds []entry // by rising ID
}

// Get returns the bound on one resource, and false if it is unlimited.
func (l Limit) Get(id ID) (bound int64, limited bool) {
	for _, b := range l.bounds {
		if b.id == id {
			return b.amount, true
		}
	}
	return 0, false
}

// Stops returns the first resource in which adding request to used would pass the limit.
// Being over a bound does not stop a request that asks for none of that resource.
func (l Limit) Stops(used, request Vector) (ID, bool) {
	for _, b := range l.bounds {
		if asked := request.Get(b.id); asked > 0 && asked > b.amount-used.Get(b.id) {
			return b.id, true
		}
	}
	return 0, false
}

// IsUnlimited reports whether the limit bounds nothing.
func (l Limit) IsUnlimited() bool { return len(l.bounds) == 0 }

// NamesAny reports whether the limit bounds some resource that v has.
func (l Limit) NamesAny(v Vector) bool {
	return slices.ContainsFunc(l.bounds, func(b entry) bool { return v.Get(b.id) > 0 })
}

// With returns l with one bound added or replaced.
func (l Limit) With(id ID, bound int64) Limit {
	i, found := findEntry(l.bounds, id)
	after := l.bounds[i:]
	if found {
		after = after[1:]
	}
	return Limit{slices.Concat(l.bounds[:i], []entry{{id, bound}}, after)}
}

// Only returns l with the bounds that keep accepts.
func (l Limit) Only(keep func(id ID, bound int64) bool) Limit {
	return Limit{slices.DeleteFunc(slices.Clone(l.bounds), func(b entry) bool { return !keep(b.id, b.amount) })}
}

// Vector returns the bounds as amounts.
func (l Limit) Vector() (v Vector) {
	for _, b := range l.bounds {
		v = v.With(b.id, b.amount)
	}
	return v
}

// All yields the bounds by rising ID.
func (l Limit) All() iter.Seq2[ID, int64] {
	return func(yield func(ID, int64) bool) {
		for _, b := range l.bounds {
			if !yield(b.id, b.amount) {
				return
			}
		}
	}
}
