package heap

import "time"

// At returns the key of a timer. Of two timers with the same time, the one with the lower tie goes first.
func At(at time.Time, tie int64) Key { return Key{at.Unix(), int64(at.Nanosecond()), tie} }

// Time returns when a timer expires.
func (it *Item[T]) Time() time.Time { return time.Unix(it.Key[0], it.Key[1]) }

// Next returns the earliest time in a heap of timers, or zero if the heap is empty.
func (h *Heap[T]) Next() time.Time {
	if first := h.First(); first != nil {
		return first.Time()
	}
	return time.Time{}
}

// IsDue reports whether the first of a heap of timers has expired by a given time.
func (h *Heap[T]) IsDue(now time.Time) bool { return len(*h) > 0 && !h.Next().After(now) }
