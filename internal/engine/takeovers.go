package engine

import "github.com/allot-scheduler/allot/internal/engine/model"

// takeOver has one unit take over the plans whose tasks it would evict, and reports whether there was such a unit.
func (e *Engine) takeOver() bool {
	// No plan may count on resources that a replacement has yet to be offered.
	if len(e.replacements) > 0 {
		return false
	}
	takeover := e.preemption.FindTakeover(e.plans.WithTasks())
	if takeover == nil {
		return false
	}
	u := takeover.Entry.Unit
	for _, p := range takeover.Plans {
		e.noteCancelled(p, model.Reason{Kind: model.TakenOver, Detail: u.Tasks[0].ID})
		e.plans.Withdraw(p)
		e.state.Jobs.NoteSetback(p.Entry.Job())
		e.passOnChanges()
		e.enqueue(p.Entry.Unit)
	}
	g := grants{parts: &e.parts, planner: e.preemption.TakeOver(takeover)}
	// Shares and dynamic limits depend on who waits, so the unit may be refused after all.
	if !g.planUnit(u) {
		e.plans.BackOff(u)
	}
	e.decided.Plans = append(e.decided.Plans, g.finish()...)
	// The units that have lost their plans have waited for long enough, and may find other victims.
	for _, p := range takeover.Plans {
		e.resuming = append(e.resuming, p.Entry.Unit)
	}
	e.reservations.RenewSuspended()
	e.reservations.ServeAgain()
	return true
}
