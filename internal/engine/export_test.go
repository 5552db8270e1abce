package engine

import (
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// What follows lets the tests of package engine_test, which may import the auditor, run the slow twins.

// RequeueAll is the twin of requeueing: it has every blocked class tried again, whatever has happened.
func (e *Engine) RequeueAll() {
	for _, c := range e.pending.Classes.Values {
		e.pending.Blocked.Requeue(c)
	}
}

// RerankAll is the twin of the incremental order: it works out every bound and key again.
func (e *Engine) RerankAll() {
	e.state.Queues.Resolve()
	// This is no event, so it must bring about no pass of preemption, nor a renewal of the reservations.
	e.pending.Notice(&e.state.Changes)
	e.plans.Notice(&e.state.Changes)
	e.state.Changes.Clear()
	for q := range e.state.Queues.Root.Subtree {
		for j := range q.Jobs {
			e.pending.Order.Update(j)
		}
	}
	e.pending.Order.UpdateAll()
}

// ForgetAnswers is the twin of the caches: it has every filter asked and every search made again.
func (e *Engine) ForgetAnswers() {
	s := e.state
	s.Generation.Placement++
	s.Generation.Usage++
	s.Generation.Tree++
	s.Generation.Caps++
	for q := range s.Queues.Root.Subtree {
		s.Txn.ChargeAccount(&q.Account, resource.Vector{}, 1)
	}
	s.Txn.Rollback(0)
	s.Nodes.RecentlyFreed.Count += uint64(len(s.Nodes.RecentlyFreed.Latest)) + 1
	var changes state.Changes
	for n := range s.Nodes.Present {
		n.FreeProjected = n.Capacity.Sub(n.Load(state.Projected))
		n.Revision++
		changes.VacatedSlots = append(changes.VacatedSlots, n.Slot)
	}
	e.judge.Notice(&changes)
}

// InquireSome asks what a reader can, of a few tasks.
func (e *Engine) InquireSome() {
	e.QueueStatuses()
	for _, u := range e.pending.ByUrgency() {
		if e.reservations.Of(u) != nil || (u.Arrival.Seq+e.state.Now.UnixMilli())%8 == 0 {
			e.Inquire(u.Tasks[0].ID)
		}
	}
}

// State and Judge are for the tests of the transaction and of estimates, on the states that random events lead to.
func (e *Engine) State() *state.State { return e.state }

func (e *Engine) Judge() *fit.Judge { return e.judge }

// Units returns the waiting units.
func (e *Engine) Units() []*pending.Unit { return e.pending.ByUrgency() }

// Reserved returns the books of all plans and reservations.
func (e *Engine) Reserved() (all []*state.Reservation) {
	for _, p := range e.plans.List {
		all = append(all, &p.Reservation)
	}
	for _, r := range e.reservations.List {
		all = append(all, &r.Reservation)
	}
	return all
}

// Tried counts the classes that the next step has to look at.
func (e *Engine) Tried() (classes int) {
	e.pending.Blocked.RequeueHelped()
	for e.pending.Blocked.ProbeNext() {
		classes++
	}
	return classes
}
