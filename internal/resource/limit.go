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

// LimitOf calls bound count times, and returns a limit with the bounds that are set. Their IDs must rise.
func LimitOf(count int, bound func(i int) (id ID, amount int64, isSet bool)) Limit {
	l := Limit{make([]entry, 0, count)}
	for i := range count {
		if id, amount, isSet := bound(i); isSet {
			l.bounds = append(l.bounds, entry{id, amount})
		}
	}
	return l
}

// Limit returns the amounts that are not zero as bounds.
func (v Vector) Limit() (l Limit) {
	for id, amount := range v.All() {
		l.bounds = append(l.bounds, entry{id, amount})
	}
	return l
}

// Get returns the bound on one resource, and false if it is unlimited.
func (l Limit) Get(id ID) (bound int64, limited bool) {
	if i, found := findEntry(l.bounds, id); found {
		return l.bounds[i].amount, true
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
	rest := l.bounds
	for ; len(rest) > 0 && rest[0].id < inline; rest = rest[1:] {
		if v.head[rest[0].id] > 0 {
			return true
		}
	}
	return slices.ContainsFunc(v.tail, func(e entry) bool {
		_, isNamed := findEntry(rest, e.id)
		return isNamed
	})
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

// Raised returns l with each of its bounds lifted to at least an amount.
func (l Limit) Raised(least Vector) Limit {
	raised := slices.Clone(l.bounds)
	for i, b := range raised {
		raised[i].amount = max(b.amount, least.Get(b.id))
	}
	return Limit{raised}
}

// Only returns l with the bounds that keep accepts.
func (l Limit) Only(keep func(id ID, bound int64) bool) Limit {
	isDropped := func(b entry) bool { return !keep(b.id, b.amount) }
	if !slices.ContainsFunc(l.bounds, isDropped) {
		return l
	}
	return Limit{slices.DeleteFunc(slices.Clone(l.bounds), isDropped)}
}

// Vector returns the bounds as amounts.
func (l Limit) Vector() (v Vector) {
	rest := l.bounds
	for ; len(rest) > 0 && rest[0].id < inline; rest = rest[1:] {
		v.head[rest[0].id] = rest[0].amount
	}
	isZero := func(b entry) bool { return b.amount == 0 }
	if slices.ContainsFunc(rest, isZero) {
		rest = slices.DeleteFunc(slices.Clone(rest), isZero)
	}
	if len(rest) > 0 {
		v.tail = rest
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
