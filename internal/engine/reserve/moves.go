package reserve

import (
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// The place of a move is kept by a plan like any other, which never starts. The first task that the job asks for
// afterwards, and that fits the place, takes that plan over.

// Move is a place that has been planned on a node.
type Move struct {
	*state.Place
	Need       *fit.Need
	Assignment state.Assignment

	timesOutAt time.Time
}

// AddMove keeps a place that has just been planned. Its need is released with it.
func (ps *Plans) AddMove(m *Move) *Plan {
	m.timesOutAt = m.Of.GoneAt.Add(model.MoveTimeout)
	unit := &pending.Unit{Tasks: []*state.Task{m.Task}, Priority: m.Priority, Arrival: m.Arrival}
	p := &Plan{
		Reservation: state.Reservation{Assignments: []state.Assignment{m.Assignment}, IsPlan: true},
		Entry:       &pending.Entry{Unit: unit, Need: m.Need, Flavors: []state.Flavor{m.Flavor}},
		Move:        m,
	}
	ps.keep(p, []*state.Task{m.Of})
	return p
}

// WithTasks returns the plans that are no moves, the oldest first.
func (ps *Plans) WithTasks() []*Plan {
	return slices.DeleteFunc(slices.Clone(ps.List), func(p *Plan) bool { return p.Move != nil })
}

// Moves returns the other plans.
func (ps *Plans) Moves() (moves []*Plan) {
	for _, p := range ps.List {
		if p.Move != nil {
			moves = append(moves, p)
		}
	}
	return moves
}

// ReshapePlace is [Plans.Reshape] for a task that may be the place of a move.
func (ps *Plans) ReshapePlace(t *state.Task) {
	for _, p := range ps.Moves() {
		if p.Move.Task == t {
			ps.Reshape(p)
		}
	}
}

// NextMoveTimeout returns when the first place will be given up, or zero.
func (ps *Plans) NextMoveTimeout() (at time.Time) {
	for _, p := range ps.Moves() {
		at = state.Sooner(at, p.Move.timesOutAt)
	}
	return at
}

// IsAbandoned reports whether no successor is to be expected for a move any more.
func (ps *Plans) IsAbandoned(p *Plan) bool {
	s := ps.rs.state
	return !p.Move.timesOutAt.After(s.Now) || s.Tasks.IsCalledOff(p.Move.Place)
}

// TrySuccessor lifts a move in the open transaction, and plans its successor in its place. It returns the successor's
// entry and assignment, or else nil with all as it was.
func (ps *Plans) TrySuccessor(p *Plan) (*pending.Entry, []state.Assignment) {
	txn, m := ps.rs.state.Txn, p.Move
	batches := maps.Values(ps.rs.pending.Order.BatchesOf(m.Job))
	for _, b := range slices.SortedFunc(batches, pending.CompareBatches) {
		isNew := func(e *pending.Entry) bool { return e.Arrival.Seq > m.Arrival.Seq }
		if b.Class.IsGang() || !b.Class.Request.Equal(p.Entry.Request) {
			continue
		}
		e, found := b.Entries.FirstWhere(isNew)
		if !found {
			continue
		}
		on := []state.Assignment{{Task: e.Tasks[0], Node: m.Assignment.Node, Order: m.Assignment.Order}}
		if ps.fitsInPlaceOf(p, e, on) {
			txn.Lift(&p.Reservation)
			txn.Plan(on[0], e.Shapes[0].Billing)
			return e, on
		}
	}
	return nil, nil
}

// fitsInPlaceOf judges an entry as a review would: after the plans before a given plan, and without the others.
func (ps *Plans) fitsInPlaceOf(p *Plan, e *pending.Entry, on []state.Assignment) bool {
	txn := ps.rs.state.Txn
	defer txn.Rollback(txn.Savepoint())
	for _, later := range ps.List[slices.Index(ps.List, p):] {
		txn.Lift(&later.Reservation)
	}
	terms := fit.Terms{When: state.Projected, Waive: fit.WaiveDynamicLimits, On: on, HasPlan: true}
	return !ps.rs.judge.Try(e.Tasks, e.Need, terms).Refuses()
}

// Succeed replaces a lifted move by a plan for the successor that has been planned in its place.
func (ps *Plans) Succeed(move *Plan, e *pending.Entry, on []state.Assignment) {
	position, awaited := slices.Index(ps.List, move), move.Awaited()
	ps.Drop(move)
	p := ps.Add(e, model.ForGuarantee, on, awaited)
	p.hasEvicted = false
	ps.List = slices.Insert(state.Without(ps.List, p), position, p)
	e.Tasks[0].IsSuccessor = true
	// The successor's labels may not be those that the later plans have counted on.
	ps.rs.state.Changes.Report(state.PlansAtRisk)
}
