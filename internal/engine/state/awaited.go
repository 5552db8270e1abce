package state

import (
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// A plan waits for some releasing tasks, and each of those is awaited by one plan at most.

// Awaited returns the releasing tasks that a plan counts on.
func (r *Reservation) Awaited() []*Task {
	r.awaited = slices.DeleteFunc(r.awaited, func(t *Task) bool { return t.AwaitedBy != r })
	return slices.Clone(r.awaited)
}

func (a *ReservedAmount) countAwaited(t *Task, delta int) {
	resource.Shift(&a.awaited, a.useOf(t), delta)
	a.Overlap = a.awaited.Min(a.Asked)
}

// Await has a lifted plan wait for the releasing candidates that no other plan waits for, as far as they overlap with
// some new amounts. It forgets the tasks that the plan waited for before.
func (r *Reservation) Await(candidates []*Task, amounts []ReservedAmount) {
	r.forgetAwaited()
	indexOf := map[*Node]int32{}
	for i := range amounts {
		if n := amounts[i].Node; n != nil {
			indexOf[n] = int32(i + 1)
		}
	}
	for _, t := range candidates {
		if t.Phase != Releasing || t.AwaitedBy != nil {
			continue
		}
		t.awaitedOn = indexOf[t.Node]
		overlaps := false
		for a := range t.amountsAmong(amounts) {
			overlaps = overlaps || a.Asked.Sub(a.Overlap).Shares(*a.useOf(t))
		}
		if !overlaps {
			continue
		}
		t.setAwaitedBy(r)
		r.awaited = append(r.awaited, t)
		for a := range t.amountsAmong(amounts) {
			a.countAwaited(t, 1)
		}
	}
}

// amountsAmong yields the amounts that cover an awaited task. Those of a plan's nodes come before those of its
// accounts.
func (t *Task) amountsAmong(amounts []ReservedAmount) iter.Seq[*ReservedAmount] {
	return func(yield func(*ReservedAmount) bool) {
		if t.awaitedOn > 0 && !yield(&amounts[t.awaitedOn-1]) {
			return
		}
		for i := len(amounts) - 1; i >= 0 && amounts[i].Node == nil; i-- {
			if amounts[i].Covers(t) && !yield(&amounts[i]) {
				return
			}
		}
	}
}

func (t *Task) setAwaitedBy(r *Reservation) {
	t.AwaitedBy = r
	t.Node.Revision++
}

func (r *Reservation) forgetAwaited() {
	for _, t := range r.awaited {
		if t.AwaitedBy == r {
			t.setAwaitedBy(nil)
		}
	}
	r.awaited = nil
}

// stopAwaiting follows a task that has gone, or no longer will.
func (rs *Reservations) stopAwaiting(t *Task) {
	r := t.AwaitedBy
	if r == nil {
		return
	}
	t.setAwaitedBy(nil)
	for a := range t.amountsAmong(r.Amounts) {
		if r.isCounted {
			rs.count(r, a, -1)
		}
		a.countAwaited(t, -1)
		if r.isCounted {
			rs.count(r, a, 1)
		}
	}
}
