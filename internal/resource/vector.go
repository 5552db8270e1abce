// Package resource counts CPU, memory, GPUs and anything else that a node offers.
//
// Files and Kubernetes objects name resources ([Amounts]). A [Names] table numbers them once, at the edge, and from
// there on they are integer vectors that are passed by value ([Vector], [Limit]).
package resource

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
)

// inline is how many resources a vector holds without allocating.
const inline = 8

// Vector is an amount of every resource, none of them negative. Its zero value is nothing.
// No method changes a vector, and [Shift] and [Raise] only the copy that they are given, so it can be shared freely.
type Vector struct {
	head [inline]int64
	tail []entry // the remaining non-zero amounts by rising ID; shared between copies, so never written to
}

// Get returns the amount of one resource.
func (v Vector) Get(id ID) int64 { return v.At(id) }

// At is Get without its copy.
func (v *Vector) At(id ID) int64 {
	if id < inline {
		return v.head[id]
	}
	return amountIn(v.tail, id)
}

// With returns v with one amount replaced.
func (v Vector) With(id ID, amount int64) Vector {
	if id < inline {
		v.head[id] = amount
	} else {
		v.tail = withAmount(v.tail, id, amount)
	}
	return v
}

// Only returns v with the resources that keep accepts.
func (v Vector) Only(keep func(ID) bool) (part Vector) {
	for id := range ID(inline) {
		if v.head[id] != 0 && keep(id) {
			part.head[id] = v.head[id]
		}
	}
	for _, e := range v.tail {
		if keep(e.id) {
			part.tail = append(part.tail, e)
		}
	}
	return part
}

// Add returns v + w. A sum too large for an int64 stays at the largest int64.
func (v Vector) Add(w Vector) Vector {
	Shift(&v, &w, 1)
	return v
}

func sum(a, b int64) int64 {
	if s := a + b; s >= 0 {
		return s
	}
	return math.MaxInt64
}

// Sub returns what is left of v after taking w, which is zero where w is larger.
func (v Vector) Sub(w Vector) Vector {
	Shift(&v, &w, -1)
	return v
}

func difference(a, b int64) int64 { return max(a-b, 0) }

// Shift adds an amount to a total, or with a delta of -1 takes it out. It is Add and Sub without their copies.
func Shift(total, amount *Vector, delta int) {
	switch {
	case delta > 0:
		for i := range inline {
			total.head[i] = sum(total.head[i], amount.head[i])
		}
		if len(amount.tail) > 0 {
			total.tail = merged(total.tail, amount.tail, sum)
		}
	case delta < 0:
		for i := range inline {
			total.head[i] = difference(total.head[i], amount.head[i])
		}
		if len(amount.tail) > 0 && len(total.tail) > 0 {
			total.tail = merged(total.tail, amount.tail, difference)
		}
	}
}

// Raise lifts each resource of a peak to at least an amount. It is Max without its copies.
func Raise(peak, amount *Vector) {
	for i := range inline {
		peak.head[i] = max(peak.head[i], amount.head[i])
	}
	if len(amount.tail) > 0 && !covers(peak.tail, amount.tail) {
		peak.tail = merged(peak.tail, amount.tail, func(a, b int64) int64 { return max(a, b) })
	}
}

// Fits reports whether the free resources cover a request. It is Covers without its copies.
func Fits(request, free *Vector) bool {
	for i := range inline {
		if free.head[i] < request.head[i] {
			return false
		}
	}
	return len(request.tail) == 0 || covers(free.tail, request.tail)
}

// Times returns the sum of count copies of v, which stays at the largest int64 as in Add.
func (v Vector) Times(count int) (product Vector) {
	for id, amount := range v.All() {
		if int64(count) > math.MaxInt64/amount {
			product = product.With(id, math.MaxInt64)
		} else {
			product = product.With(id, amount*int64(count))
		}
	}
	return product
}

// Max returns the larger amount of each resource.
func (v Vector) Max(w Vector) Vector {
	Raise(&v, &w)
	return v
}

// Min returns the smaller amount of each resource.
func (v Vector) Min(w Vector) Vector {
	for i := range inline {
		v.head[i] = min(v.head[i], w.head[i])
	}
	if len(v.tail) > 0 {
		v.tail = common(v.tail, w.tail)
	}
	return v
}

// Shares reports whether v and w have some resource in common.
func (v Vector) Shares(w Vector) bool {
	for i := range inline {
		if v.head[i] > 0 && w.head[i] > 0 {
			return true
		}
	}
	return slices.ContainsFunc(v.tail, func(e entry) bool { return amountIn(w.tail, e.id) > 0 })
}

// Lacks returns the first resource of which v has less than w.
func (v Vector) Lacks(w Vector) (ID, bool) {
	for id := range ID(inline) {
		if v.head[id] < w.head[id] {
			return id, true
		}
	}
	for _, e := range w.tail {
		if amountIn(v.tail, e.id) < e.amount {
			return e.id, true
		}
	}
	return 0, false
}

// Covers reports whether v has at least w of every resource.
func (v Vector) Covers(w Vector) bool { return Fits(&w, &v) }

// Largest returns the largest amount of any resource.
func (v Vector) Largest() int64 {
	largest := slices.Max(v.head[:])
	for _, e := range v.tail {
		largest = max(largest, e.amount)
	}
	return largest
}

// Equal reports whether v and w hold the same amounts.
func (v Vector) Equal(w Vector) bool {
	return v.head == w.head && slices.Equal(v.tail, w.tail)
}

// All yields the non-zero amounts by rising ID.
func (v Vector) All() iter.Seq2[ID, int64] {
	return func(yield func(ID, int64) bool) {
		for id := range ID(inline) {
			if v.head[id] != 0 && !yield(id, v.head[id]) {
				return
			}
		}
		for _, e := range v.tail {
			if !yield(e.id, e.amount) {
				return
			}
		}
	}
}

// AppendKey appends bytes that are the same exactly for equal vectors, and are no prefix of another vector's.
func (v Vector) AppendKey(key []byte) []byte {
	for id, amount := range v.All() {
		key = binary.AppendVarint(key, amount)
		key = binary.AppendUvarint(key, uint64(id))
	}
	return append(key, 0)
}
