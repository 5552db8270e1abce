package resource

import "iter"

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
