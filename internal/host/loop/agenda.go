package loop

import (
	"cmp"
	"container/heap"
	"math"
	"time"
)

// Agenda is a host's timers. They fire by time, and then in the order of their adding. The zero value is empty.
type Agenda struct {
	timers timerHeap
	added  int
}

// Timer is one thing that is going to happen.
type Timer struct {
	at    time.Time
	order int
	fire  func()
	index int // in the heap, or -1 once the timer has left it
}

// At returns when the timer fires.
func (t *Timer) At() time.Time { return t.at }

// Add has a function called at a time.
func (a *Agenda) Add(at time.Time, fire func()) *Timer { return a.add(at, 0, fire) }

// AddLast is like Add, but the timer fires after all of the same instant that Add has made or will make.
func (a *Agenda) AddLast(at time.Time, fire func()) *Timer { return a.add(at, math.MaxInt/2, fire) }

func (a *Agenda) add(at time.Time, order int, fire func()) *Timer {
	a.added++
	timer := &Timer{at: at, order: order + a.added, fire: fire}
	heap.Push(&a.timers, timer)
	return timer
}

// Cancel removes a timer, unless it is nil or has fired.
func (a *Agenda) Cancel(timer *Timer) {
	if timer != nil && timer.index >= 0 {
		heap.Remove(&a.timers, timer.index)
	}
}

// Next returns when the first timer fires.
func (a *Agenda) Next() (at time.Time, pending bool) {
	if len(a.timers) == 0 {
		return time.Time{}, false
	}
	return a.timers[0].at, true
}

// Run fires the timers that are due, including any that they add.
func (a *Agenda) Run(now time.Time) {
	for len(a.timers) > 0 && !a.timers[0].at.After(now) {
		heap.Pop(&a.timers).(*Timer).fire()
	}
}

type timerHeap []*Timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return cmp.Or(h[i].at.Compare(h[j].at), cmp.Compare(h[i].order, h[j].order)) < 0
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	timer := x.(*Timer)
	timer.index = len(*h)
	*h = append(*h, timer)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	timer := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	timer.index = -1
	return timer
}
