package engine

import (
	"cmp"
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// UpdateDemand returns every waiting task with its reason, the most urgent first and then the oldest, and marks those that
// are demand. It is for calling after a step, since limits follow the cluster only then.
func (e *Engine) UpdateDemand() []Wait {
	units := e.waiting.byUrgency()
	reasons := e.reasonsFor(units, nil)
	e.remark(units, reasons)
	waits := make([]Wait, 0, len(units))
	for i, u := range units {
		waits = e.appendWaits(waits, u, reasons[i])
	}
	return waits
}

func (e *Engine) appendWaits(waits []Wait, u *unit, reason Reason) []Wait {
	for i, t := range u.tasks {
		w := Wait{Task: t.ID, Reason: reason}
		if reason.NeedsNode() {
			w.Pool = u.demand.need().shapes[i].footing.pool
		}
		if t.job != nil {
			w.Queue = t.job.queue.path
		}
		if w.Reserves = u.hold != nil; w.Reserves {
			w.QuotaOnly, w.Expected = len(u.hold.spots) == 0, u.hold.expected
		}
		switch {
		case u.plan != nil:
			w.Reason.Detail = t.pin.node.Name
		case t.spoiled >= MaxCancellations:
			w.Failure = TooManyCancellations
		case t.restsUntil.After(e.now):
			w.Failure = CancelledRecently
		default:
			for _, entry := range u.entries {
				if b := entry.batch; b.claimedIn == e.claims.passes {
					w.Failure = max(w.Failure, b.setback)
				}
			}
		}
		waits = append(waits, w)
	}
	return waits
}

// reasonAlone returns what stops a unit, leaving other waiting units aside, and notes which of its entries lack only nodes.
func (e *Engine) reasonAlone(u *unit) (reason Reason) {
	switch {
	case u.refusal != nil:
		return Reason{Kind: NoQueue, Detail: u.refusal.Message}
	case u.job().life.isOver:
		return Reason{Kind: LifetimeOver}
	case u.backingOff:
		return Reason{Kind: BackingOff}
	case u.plan != nil:
		return Reason{Kind: AwaitingVictims}
	}
	for _, entry := range u.entries {
		its := e.reasonOfEntry(entry)
		counts := its.Kind == Queued || e.couldBeDemand(entry)
		if entry.mayAsk = counts && its.NeedsNode(); counts && reason.Kind != Queued && (!reason.Refuses() || its.Kind == Queued || entry.mayAsk) {
			reason = its
		}
	}
	return cmp.Or(reason, Reason{Kind: NoPool, Detail: u.job().queue.path})
}

func (e *Engine) reasonOfEntry(u *entry) Reason {
	c := u.batch.class
	reason, _ := e.checkLimits(c.id.payer, &c.ask, c.id.opensJob, terms{waive: waiveCrowding * waiver(index(u.hold != nil))})
	stranded := u.hold != nil || c.seat.line == &e.sleep.stranded || !slices.ContainsFunc(c.shapes, func(s *shape) bool { return e.bestNode(s) != nil })
	if reason.Kind == DriversFull && e.bestNode(c.shapes[0]) == nil {
		// That limit may depend on free nodes.
		reason, _ = e.checkLimits(c.id.payer, &c.ask, c.id.opensJob, terms{waive: waiveNodes})
		stranded = true
	}
	switch {
	case reason.Refuses():
		return reason
	// A class is awake for a moment whenever one of its units can start. The others go on being demand.
	case !stranded && !u.marked:
		return Reason{Kind: Queued}
	case u.alarm != nil:
		return Reason{Kind: AwaitingLocality}
	case c.shapes[0].daemon:
		return Reason{Kind: OwnNodeBusy}
	case c.shapes[0].together.isNeeded():
		return Reason{Kind: NoNodesForGang, Detail: c.shapes[0].together.Key}
	case len(c.shapes) > 1:
		return Reason{Kind: NoNodesForGang}
	default:
		return Reason{Kind: NoNode}
	}
}
