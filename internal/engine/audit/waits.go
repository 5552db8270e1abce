package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// checkWaits judges the reasons that the engine gives, and the demand among them.
func (a *Auditor) checkWaits(waits []model.Wait) {
	var units []*unit
	reasons, listed, pools := map[*unit]model.Reason{}, map[*task]bool{}, map[*task]string{}
	for _, w := range waits {
		t := a.tasks[w.Task]
		if t == nil || t.unit == nil || listed[t] || w.Queue != t.unit.leaf() {
			a.failf(reasonsAreTrue, "%s is wrongly listed as waiting in queue %q", w.Task, w.Queue)
			return
		}
		if t.unit.plan != nil {
			if w.Reason.Detail != t.unit.plan.nodeOf(t).name {
				a.failf(reasonsAreTrue, "%s is said to wait for node %q, which is not its plan's", t.ID, w.Reason.Detail)
			}
			w.Reason.Detail = ""
		}
		if reason, seen := reasons[t.unit]; !seen {
			units = append(units, t.unit)
		} else if reason != w.Reason {
			a.failf(gangsAreWhole, "%s waits for another reason than the rest of its gang", t.ID)
		}
		reasons[t.unit], listed[t], pools[t] = w.Reason, true, w.Pool
	}
	if unlisted := len(a.tasks) - len(a.placed) - len(listed); unlisted > 0 {
		a.failf(reasonsAreTrue, "%d waiting tasks have no reason", unlisted)
	}
	for _, u := range units {
		if !a.isTrue(reasons[u], u) {
			a.failf(reasonsAreTrue, "%s waits for the false reason %+v", u.members[0].ID, reasons[u])
			return
		}
	}
	a.checkDemand(units, reasons, pools)
}

func (a *Auditor) isTrue(reason model.Reason, u *unit) bool {
	named := stop{reason.Kind, accountID{reason.Detail, reason.User, reason.Group}}
	switch {
	case reason.Kind == model.NoQueue || u.job() == nil:
		return reason.Kind == model.NoQueue && u.job() == nil
	case reason.Kind == model.LifetimeOver:
		return a.isOver(u.job())
	case reason.Kind == model.NoPool:
		return !a.anyChoice(u, func() bool { return !u.borrows() })
	case reason.Kind == model.AwaitingVictims || u.plan != nil:
		return reason.Kind == model.AwaitingVictims && u.plan != nil
	case reason.Kind == model.OwnNodeBusy:
		return slices.ContainsFunc(u.members, func(t *task) bool { return t.Spec.Daemon })
	case reason.Reserved:
		defer a.takeStakes(a.holds...)()
		return a.anyChoice(u, func() bool { return slices.Contains(a.fixedStops(u), named) })
	case reason.Kind == model.BackingOff:
		return u.restsUntil.After(a.now)
	case reason.Kind == model.Queued:
		return !a.quiet
	case reason.Kind == model.AwaitingLocality:
		return slices.ContainsFunc(u.members, func(t *task) bool { return a.patienceOf(t).toRacks })
	case reason.QuotaCommitted || reason.NeedsNode():
		// That the nodes do refuse it is for checkNothingIdles to see.
		return a.anyChoice(u, func() bool { return len(a.fixedStops(u)) == 0 })
	default:
		return a.anyChoice(u, func() bool { return slices.Contains(a.stops(u), named) })
	}
}

// checkDemand charges all demand for a moment, to see that the fixed limits admit it and nothing more.
func (a *Auditor) checkDemand(units []*unit, reasons map[*unit]model.Reason, pools map[*task]string) {
	defer a.takeStakes(a.holds[:len(a.plans)]...)()
	for _, u := range units {
		if !reasons[u].NeedsNode() {
			continue
		}
		for _, t := range u.members {
			i := slices.IndexFunc(a.footingsFor(t), func(f footing) bool { return f.pool == pools[t] && !f.borrowed })
			if i < 0 {
				a.failf(demandIsExact, "%s is demand in a pool that is closed to it", t.ID)
				return
			}
			a.assume(t, a.footingsFor(t)[i])
		}
		defer a.assumeFirstChoice(u)
		if stops := a.fixedStops(u); len(stops) > 0 {
			a.failf(demandIsExact, "with %s, the demand is more than queue %s admits", u.members[0].ID, stops[0].queue)
		}
		if j := u.job(); !j.running {
			a.setRunning(j, true)
			defer a.setRunning(j, false)
		}
		for _, t := range u.members {
			a.charge(t, 1)
			defer a.charge(t, -1)
		}
	}
	for _, h := range a.holds[len(a.plans):] {
		if !reasons[a.tasks[h.Tasks[0]].unit].NeedsNode() {
			defer a.takeStakes(h)()
		}
	}
	for _, u := range units {
		fixed := reasons[u].Kind == model.QueueFull || reasons[u].Kind == model.JobsFull
		if reasons[u].QuotaCommitted && fixed && !a.anyChoice(u, func() bool { return len(a.fixedStops(u)) > 0 }) {
			a.failf(demandIsExact, "%s is not demand, though its limits admit it on top of all that is", u.members[0].ID)
		}
	}
}
