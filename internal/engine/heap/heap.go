// Package heap is a heap whose items know their place, so that any item can move or leave in logarithmic time.
//
// Most of a start's comparisons are made here, and container/heap would make an indirect call for each.
package heap

import "math"

// Key is a place in a heap. Keys are compared from left to right, and the lower key goes first.
type Key [10]int64

// Compare returns a negative number if k goes before other.
func (k *Key) Compare(other *Key) int {
	for i := range k {
		if k[i] < other[i] {
			return -1
		}
		if k[i] > other[i] {
			return 1
		}
	}
	return 0
}

// Float turns a number that is not negative into an integer of the same order.
func Float(number float64) int64 { return int64(math.Float64bits(number)) }

// Item is a value's membership of at most one heap. It has a copy of the key, so that the heap stays in order while
// the facts behind several keys change at once.
type Item[T any] struct {
	Value T
	// Key is changed by SetKey while the item is in a heap.
	Key   Key
	heap  *Heap[T]
	index int
}

// In reports whether the item is in h.
func (it *Item[T]) In(h *Heap[T]) bool { return it.heap == h }

// Remove takes the item out of its heap. The item may be nil, or in no heap.
func (it *Item[T]) Remove() {
	if it == nil || it.heap == nil {
		return
	}
	h := it.heap
	last := len(*h) - 1
	moved := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	it.heap = nil
	if moved != it {
		(*h)[it.index] = moved
		h.fix(it.index)
	}
}

// SetKey changes the item's key, and moves the item to its new place.
func (it *Item[T]) SetKey(key Key) {
	if key == it.Key {
		return
	}
	it.Key = key
	if it.heap != nil {
		it.heap.fix(it.index)
	}
}

// Heap has its first item at index 0. Its zero value is empty.
type Heap[T any] []*Item[T]

// Of returns a heap of some values.
func Of[T any](values []T, keyOf func(T) Key) *Heap[T] {
	h, items := make(Heap[T], 0, len(values)), make([]Item[T], len(values))
	for i, value := range values {
		items[i].Value, items[i].Key = value, keyOf(value)
		h.Push(&items[i])
	}
	return &h
}

// Push moves an item into the heap, out of any other.
func (h *Heap[T]) Push(it *Item[T]) {
	it.Remove()
	it.heap, it.index = h, len(*h)
	*h = append(*h, it)
	h.fix(it.index)
}

// Add pushes a new item, and returns it.
func (h *Heap[T]) Add(value T, key Key) *Item[T] {
	it := &Item[T]{Value: value, Key: key}
	h.Push(it)
	return it
}

// First returns the item with the lowest key, or nil.
func (h *Heap[T]) First() *Item[T] {
	if len(*h) == 0 {
		return nil
	}
	return (*h)[0]
}

// FirstWhere returns the value with the lowest key that passes a test. It looks below only the items that fail.
func (h *Heap[T]) FirstWhere(test func(T) bool) (value T, found bool) {
	if it := h.firstFrom(0, test); it != nil {
		return it.Value, true
	}
	return value, false
}

func (h *Heap[T]) firstFrom(i int, test func(T) bool) *Item[T] {
	if i >= len(*h) {
		return nil
	}
	if it := (*h)[i]; test(it.Value) {
		return it
	}
	left, right := h.firstFrom(2*i+1, test), h.firstFrom(2*i+2, test)
	if left == nil || right != nil && right.Key.Compare(&left.Key) < 0 {
		return right
	}
	return left
}

// fix moves the item at an index up or down to its place.
func (h *Heap[T]) fix(from int) {
	items := *h
	it, i := items[from], from
	for ; i > 0 && it.Key.Compare(&items[(i-1)/2].Key) < 0; i = (i - 1) / 2 {
		items[i] = items[(i-1)/2]
		items[i].index = i
	}
	for child := 2*i + 1; i >= from && child < len(items); i, child = child, 2*child+1 {
		if child+1 < len(items) && items[child+1].Key.Compare(&items[child].Key) < 0 {
			child++
		}
		if items[child].Key.Compare(&it.Key) >= 0 {
			break
		}
		items[i] = items[child]
		items[i].index = i
	}
	items[i], it.index = it, i
}
