package audit

import "github.com/allot-scheduler/allot/internal/resource"

// amounts is indexed by resource ID. Unlike the engine's vectors it can go negative, so a double release shows.
type amounts []int64

func amountsOf(v resource.Vector) amounts {
	var a amounts
	for id, amount := range v.All() {
		a = append(a, make(amounts, int(id)+1-len(a))...)
		a[id] = amount
	}
	return a
}

func (a amounts) of(id int) int64 {
	if id < len(a) {
		return a[id]
	}
	return 0
}

// plus adds b the given number of times, in place where it can.
func (a amounts) plus(b amounts, times int64) amounts {
	a = append(a, make(amounts, max(len(b)-len(a), 0))...)
	for id, amount := range b {
		a[id] += amount * times
	}
	return a
}

// max takes the larger amount of each resource, in place where it can.
func (a amounts) max(b amounts) amounts {
	a = a.plus(b, 0)
	for id, amount := range b {
		a[id] = max(a[id], amount)
	}
	return a
}

func (a amounts) covers(b amounts) bool {
	for id, amount := range b {
		if a.of(id) < amount {
			return false
		}
	}
	return true
}

func (a amounts) equal(v resource.Vector) bool {
	for id := range v.All() {
		if int(id) >= len(a) {
			return false
		}
	}
	for id, amount := range a {
		if v.Get(resource.ID(id)) != amount {
			return false
		}
	}
	return true
}
