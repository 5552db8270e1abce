package sim

import (
	"cmp"
	"container/heap"
	"math"
	"time"
)

// agenda is what is going to happen, by time and then in the order in which it was added.
// The exported methods are for container/heap alone.
type agenda struct {
	appointments []*appointment
	added        int
}

type appointment struct {
	at    time.Duration
	seq   int
	do    func()
	index int
}

// plan adds what the scenario says, which comes after all that the run itself brings about at the same instant.
func (a *agenda) plan(at time.Duration, do func()) {
	a.added++
	heap.Push(a, &appointment{at: at, seq: math.MaxInt/2 + a.added, do: do})
}

func (a *agenda) add(at time.Duration, do func()) *appointment {
	a.added++
	added := &appointment{at: at, seq: a.added, do: do}
	heap.Push(a, added)
	return added
}

// cancel removes an appointment, unless it is nil or has been kept.
func (a *agenda) cancel(cancelled *appointment) {
	if cancelled != nil && cancelled.index >= 0 {
		heap.Remove(a, cancelled.index)
	}
}

func (a *agenda) next() (at time.Duration, pending bool) {
	if len(a.appointments) == 0 {
		return 0, false
	}
	return a.appointments[0].at, true
}

func (a *agenda) due(now time.Duration) bool {
	at, pending := a.next()
	return pending && at <= now
}

func (a *agenda) Len() int { return len(a.appointments) }

func (a *agenda) Less(i, j int) bool {
	x, y := a.appointments[i], a.appointments[j]
	return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.seq, y.seq)) < 0
}

func (a *agenda) Swap(i, j int) {
	list := a.appointments
	list[i], list[j] = list[j], list[i]
	list[i].index, list[j].index = i, j
}

func (a *agenda) Push(x any) {
	added := x.(*appointment)
	added.index = len(a.appointments)
	a.appointments = append(a.appointments, added)
}

func (a *agenda) Pop() any {
	last := len(a.appointments) - 1
	removed := a.appointments[last]
	a.appointments[last], a.appointments = nil, a.appointments[:last]
	removed.index = -1
	return removed
}
