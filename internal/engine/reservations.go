package engine

import (
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

func (e *Engine) mustServeReservations() bool {
	return e.reservations.IsStale() && len(e.reservations.List)+len(e.plans.List) > 0 || len(e.replacements) > 0
}

// serveReservations serves the units that have resources kept for them, before any other unit has its turn. It
// reports whether a takeover has come first, which is then all that the step may decide.
func (e *Engine) serveReservations(limit int) (isTakenOver bool) {
	if !e.mustServeReservations() {
		return false
	}
	e.reservations.BeginServing()
	for _, broken := range e.plans.Review() {
		e.cancel(broken.Plan, broken.Reason)
		if broken.Plan.Move == nil {
			e.enqueue(broken.Plan.Entry.Unit)
		}
	}
	e.planSuccessors()
	if e.takeOver() {
		return true
	}
	e.startReplacements(limit)
	e.startPlans(limit)
	renewal := e.reservations.BeginRenewal()
	for turn, more := renewal.Next(); more; turn, more = renewal.Next() {
		if !e.startInTurn(turn, limit) {
			renewal.Renew(turn.Reservation)
		}
	}
	return false
}

// startInTurn starts what a reservation's turn allows, and reports whether anything has started.
func (e *Engine) startInTurn(turn reserve.Turn, limit int) bool {
	switch {
	case len(e.decided.Starts) >= limit:
		e.reservations.ServeAgain()
		return false
	case turn.Rival != nil:
		return !e.start(turn.Rival, fit.Terms{}).Refuses()
	}
	return !turn.MustWait && e.startOutOfTurn(turn.Entry.Unit, fit.Terms{Waive: fit.WaiveBusyCluster})
}

// startReplacements gives each replacement its one try ahead of all others. The replacements that name their nodes go
// first, so that no other takes what was kept for them.
func (e *Engine) startReplacements(limit int) {
	for _, u := range e.replacements {
		if on := e.namedNodes(u); on != nil && len(e.decided.Starts) < limit {
			e.startOutOfTurn(u, fit.Terms{Waive: fit.WaiveDynamicLimits, On: on})
		}
	}
	var left []*pending.Unit
	for _, u := range e.replacements {
		switch {
		case !u.IsQueued():
		case len(e.decided.Starts) >= limit:
			left = append(left, u)
		default:
			e.startOutOfTurn(u, fit.Terms{Waive: fit.WaiveDynamicLimits})
		}
	}
	e.replacements = left
}

// namedNodes returns the nodes that a queued replacement's tasks name, or nil unless all do.
func (p *parts) namedNodes(u *pending.Unit) (on []state.Assignment) {
	if !u.IsQueued() {
		return nil
	}
	for i, t := range u.Tasks {
		n := p.state.Nodes.ByName[t.ReplacementNode]
		if n == nil {
			return nil
		}
		on = append(on, state.Assignment{Task: t, Member: i, Node: n})
	}
	return on
}

// startPlans starts the planned units that fit by now.
func (e *Engine) startPlans(limit int) {
	for _, p := range e.plans.WithTasks() {
		if !e.plans.MayStart(p) {
			continue
		}
		if len(e.decided.Starts) >= limit {
			e.reservations.ServeAgain()
			return
		}
		savepoint := e.state.Txn.Savepoint()
		if !e.plans.TryStart(p) {
			e.state.Txn.Rollback(savepoint)
			continue
		}
		e.commitStart(p.Entry, savepoint)
		e.plans.Drop(p)
		e.passOnChanges()
	}
}

// cancel drops a plan, which may be nil, that has come to nothing. It does not queue the plan's unit.
func (e *Engine) cancel(p *reserve.Plan, reason model.Reason) {
	if p == nil {
		return
	}
	e.noteCancelled(p, reason)
	e.plans.Cancel(p)
	e.passOnChanges()
}

func (e *Engine) noteCancelled(p *reserve.Plan, reason model.Reason) {
	cancellation := model.Cancellation{Assignments: reserve.Assignments(p.Assignments), Reason: reason}
	e.decided.Cancelled = append(e.decided.Cancelled, cancellation)
}
