package engine

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Step starts tasks in policy order, and then makes plans for the tasks that may preempt. It stops starting at limit
// starts, which only a gang can exceed, and does a bounded amount of work. Unless it reports more, nothing else will
// happen before the next event or deadline.
func (e *Engine) Step(now time.Time, limit int) (decisions model.Decisions, more bool) {
	e.state.Now = now
	e.state.Meters.Advance(now)
	e.state.Jobs.ForgetHoldovers()
	e.fireTimers()
	e.retryUnplaced()
	expired := e.expireJobs()
	e.followControls()
	e.catchUp()

	more = e.serveReservations(limit) || e.startAndPreempt(limit)
	e.evictExpired(expired)
	e.evictDrained()
	e.withdrawDemand()
	e.state.Meters.Settle()

	decisions, e.decided = e.decided, model.Decisions{}
	return decisions, more || e.pending.Blocked.HasWork() || e.pending.Unplaced.IsDue() || e.mustServeReservations()
}

func (e *Engine) startAndPreempt(limit int) (more bool) {
	// A resumed preemption goes first, so that no other task takes what its victims free.
	more = len(e.resuming) > 0 || e.startTasks(limit) || e.offerSplits() || e.startBackfill(limit)
	return e.preempt() || more
}

// NextDeadline returns the time at which [Engine.Step] will have something to do even if no event comes.
func (e *Engine) NextDeadline() (at time.Time, isSet bool) {
	at = state.Sooner(e.nextTimer(), e.reservations.NextTimeout())
	return at, !at.IsZero()
}

// IsSettled reports whether the only deadlines left are the timeouts of reservations, for which no plan waits.
func (e *Engine) IsSettled() bool { return e.nextTimer().IsZero() }

// AwaitsOnlyScaleUps is IsSettled, but for the deadlines of scale-up requests.
func (e *Engine) AwaitsOnlyScaleUps() bool { return e.nextTimerBesideDemand().IsZero() }

func (p *parts) nextTimer() time.Time {
	return state.Sooner(p.nextTimerBesideDemand(), p.demand.NextTimer())
}

func (p *parts) nextTimerBesideDemand() (first time.Time) {
	for _, at := range []time.Time{
		p.pending.NextTimer(), p.state.Tasks.NextTimer(), p.state.Jobs.NextExpiry(), p.preemption.NextPass(),
		p.plans.NextTimer(), p.plans.NextMoveTimeout(), p.state.Controls.DrainAt,
	} {
		first = state.Sooner(first, at)
	}
	return first
}

func (e *Engine) fireTimers() {
	e.state.Budgets.FireTimers()
	for u := e.pending.TakeDue(); u != nil; u = e.pending.TakeDue() {
		e.reclassify(u)
		e.state.Changes.Report(state.Event)
	}
	e.state.Tasks.FireTimers()
	e.decided.TimedOut = e.pending.Timeouts.Fire()
	if at := e.reservations.NextTimeout(); !at.IsZero() && !at.After(e.state.Now) {
		e.state.Changes.Report(state.Event)
	}
	e.abandonMoves()
	e.demand.FireTimer()
	e.passOnChanges()
}

// retryUnplaced gives the units without a queue another try, if something has happened that may help them.
func (p *parts) retryUnplaced() {
	for _, u := range p.pending.Unplaced.TakeIfDue() {
		p.joinJob(u, nil)
	}
}

// catchUp follows the events since the last step that concern the whole tree, so that a burst of them costs one pass.
func (p *parts) catchUp() {
	p.state.RefreshMix()
	p.state.Jobs.AdmitInOrder()
	p.passOnChanges()
	if p.state.Queues.IsUnresolved() {
		p.state.Queues.Resolve()
		p.passOnChanges()
		p.pending.Order.UpdateAll()
	}
	for _, u := range p.pending.OutdatedSplits() {
		p.reclassify(u)
	}
}

// withdrawDemand withdraws the scale-up requests whose quota the step's starts and plans have taken.
func (e *Engine) withdrawDemand() {
	units, reasons := e.demand.WithdrawDisplaced()
	for i, u := range units {
		e.decided.Withdrawn = e.appendWaits(e.decided.Withdrawn, u, reasons[i])
	}
}
