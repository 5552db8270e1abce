// Package engine decides which task starts where.
//
// An [Engine] is a state machine with one owner. Events go in through its methods, [Engine.Step] returns decisions, and
// what became of those returns as further events. It has no locks, goroutines, clock or I/O, and the same events
// always give the same decisions.
//
// This package knows only in what order things happen. Each package below it answers one question, and imports only
// the packages above it in this list:
//
//	model     What goes in and comes out?
//	state     Who uses what?
//	fit       May this start, and where?
//	pending   Whose turn is it?
//	reserve   What is kept for whom?
//	share     What is each queue due?
//	preempt   Who may evict, and whom?
//	demand    What should the autoscaler hear of?
package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/demand"
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/preempt"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Engine shares one cluster. It is not safe for concurrent use.
type Engine struct {
	views
	backfill reserve.Backfill

	replacements []*pending.Unit // that have yet to have their one try before all others
	resuming     []*pending.Unit // that had plans under an earlier engine, or until a takeover
	decided      model.Decisions // for the next step to return
}

// parts is the engine's parts.
type parts struct {
	state        *state.State
	judge        *fit.Judge
	pending      *pending.Pending
	reservations *reserve.Reservations
	plans        *reserve.Plans
	preemption   *preempt.Preemption
	demand       *demand.Demand
}

// New returns an engine without nodes or tasks. Every vector given to it must be numbered by names.
func New(names *resource.Names, p *policy.Policy) *Engine {
	e := &Engine{}
	e.state = state.New(names)
	e.judge = fit.New(e.state)
	e.pending = pending.New(e.state, e.judge)
	e.reservations = reserve.New(e.state, e.judge, e.pending)
	e.plans = reserve.NewPlans(e.reservations)
	e.backfill = reserve.NewBackfill(e.reservations)
	e.preemption = preempt.New(e.state, e.judge, e.pending, e.reservations)
	e.demand = demand.New(e.state, e.judge, e.pending, e.reservations)
	e.shortages = fit.NewShortages(e.judge)
	e.SetPolicy(p)
	return e
}

// passOnChanges follows every event and every commit. Each part decides for itself what the state's changes mean.
func (p *parts) passOnChanges() {
	changes := &p.state.Changes
	p.judge.Notice(changes)
	changes.Reclassified = append(changes.Reclassified, p.pending.FollowAnchors(changes.Recharged...)...)
	if len(changes.Reclassified) > 0 {
		p.reclassify(p.pending.QueuedUnitsOf(changes.Reclassified)...)
	}
	p.pending.Notice(changes)
	p.reservations.Notice(changes)
	p.plans.Notice(changes)
	p.preemption.Notice(changes)
	changes.Clear()
}

// enqueue has a waiting unit wait for its turn, if it can.
func (p *parts) enqueue(u *pending.Unit) {
	if p.plans.Of(u) == nil {
		p.pending.Enqueue(u)
		p.demand.Enqueued(u)
	}
}

// dequeue undoes enqueue, and ends the unit's reservation.
func (p *parts) dequeue(u *pending.Unit) {
	p.reservations.Drop(p.reservations.Of(u))
	p.demand.Dequeuing(u)
	p.pending.Dequeue(u)
}

// reclassify queues some units anew, after a change that their classes depend on.
func (p *parts) reclassify(units ...*pending.Unit) {
	// The last goes first, which leaves the head of each heap alone until the end.
	for _, u := range slices.Backward(units) {
		p.dequeue(u)
	}
	for _, u := range units {
		p.enqueue(u)
	}
}

// dissolve ends a unit that has no plan. Its tasks start, go, or become parts of other units.
func (p *parts) dissolve(u *pending.Unit) {
	p.dequeue(u)
	p.pending.Remove(u)
}
