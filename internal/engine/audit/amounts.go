package audit

import (
	"maps"

	"github.com/allot-scheduler/allot/internal/resource"
)

// amounts is indexed by resource ID. Unlike the engine's vectors it can go negative, so a double release shows.
type amounts []int64

func amountsOf(v resource.Vector) amounts {
	var a amounts
	for id, amount := range v.All() {
		a = a.grow(int(id) + 1)
		a[id] = amount
	}
	return a
}

func (a amounts) grow(length int) amounts { return append(a, make(amounts, max(length-len(a), 0))...) }

func (a amounts) of(id int) int64 {
	if id < len(a) {
		return a[id]
	}
	return 0
}

// plus adds b the given number of times, in place where it can.
func (a amounts) plus(b amounts, times int) amounts {
	a = a.grow(len(b))
	for id, amount := range b {
		a[id] += amount * int64(times)
	}
	return a
}

// max takes the larger amount of each resource, in place where it can.
func (a amounts) max(b amounts) amounts {
	a = a.grow(len(b))
	for id, amount := range b {
		a[id] = max(a[id], amount)
	}
	return a
}

// min takes the smaller amount of each resource, in place.
func (a amounts) min(b amounts) amounts {
	for id, amount := range a {
		a[id] = min(amount, b.of(id))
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
	b := amountsOf(v)
	return a.covers(b) && b.covers(a)
}

// catalog compares amounts, which are indexed by ID, with a policy's sizes, which are keyed by name.
type catalog struct{ names *resource.Names }

func (c catalog) id(name string) int { return int(c.names.ID(name)) }

func (c catalog) name(id int) string { return c.names.Name(resource.ID(id)) }

func (c catalog) indexed(size resource.Amounts) amounts { return amountsOf(c.names.Vector(size)) }

// among returns the part of a size that is in the resources of a request.
func (c catalog) among(size resource.Amounts, request amounts) resource.Amounts {
	size = maps.Clone(size)
	maps.DeleteFunc(size, func(name string, _ int64) bool { return request.of(c.id(name)) == 0 })
	return size
}

// wouldExceed reports whether a request would take some resource that it asks for past a maximum.
func (c catalog) wouldExceed(maximum resource.Amounts, used, request amounts) bool {
	for name, bound := range maximum {
		if id := c.id(name); request.of(id) > 0 && used.of(id)+request.of(id) > bound {
			return true
		}
	}
	return false
}

// exceedsBy reports whether the use of some resource is above a size by at least a margin.
func (c catalog) exceedsBy(used amounts, size resource.Amounts, margin int64) bool {
	for name, amount := range size {
		if used.of(c.id(name)) >= amount+margin {
			return true
		}
	}
	return false
}
