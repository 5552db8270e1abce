package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine"
)

// checkWaits judges the reasons that the engine gives, and the demand among them.
func (a *Auditor) checkWaits(waits []engine.Wait) {
	var units []*unit
	reasons, listed := map[*unit]engine.Reason{}, map[*task]bool{}
	for _, w := range waits {
		t := a.tasks[w.Task]
		if t == nil || t.unit == nil || listed[t] || w.Queue != t.unit.likeness.leaf {
			a.failf(reasonsAreTrue, "%s is wrongly listed as waiting in queue %q", w.Task, w.Queue)
			return
		}
		if reason, seen := reasons[t.unit]; !seen {
			units = append(units, t.unit)
		} else if reason != w.Reason {
			a.failf(gangsAreWhole, "%s waits for another reason than the rest of its gang", t.ID)
		}
		reasons[t.unit], listed[t] = w.Reason, true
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
	a.checkDemand(units, reasons)
}

func (a *Auditor) isTrue(reason engine.Reason, u *unit) bool {
	switch {
	case reason.Kind == engine.NoQueue || u.job() == nil:
		return reason.Kind == engine.NoQueue && u.job() == nil
	case reason.Kind == engine.BackingOff:
		return u.restsUntil.After(a.now)
	case reason.Kind == engine.InLine:
		return !a.quiet
	case reason.Kind == engine.AwaitingLocality:
		return slices.ContainsFunc(u.members, func(t *task) bool { return a.patienceOf(t).toRacks })
	case reason.SpokenFor || reason.NeedsNode():
		// That the nodes do refuse it is for checkNothingIdles to see.
		return len(a.fixedStops(u)) == 0
	default:
		return slices.Contains(a.stops(u), stop{reason.Kind, accountID{reason.Detail, reason.User, reason.Group}})
	}
}

// checkDemand charges all demand for a moment, to see that the fixed limits admit it and nothing more.
func (a *Auditor) checkDemand(units []*unit, reasons map[*unit]engine.Reason) {
	for _, u := range units {
		if !reasons[u].NeedsNode() {
			continue
		}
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
	for _, u := range units {
		fixed := reasons[u].Kind == engine.QueueFull || reasons[u].Kind == engine.JobsFull
		if reasons[u].SpokenFor && fixed && len(a.fixedStops(u)) == 0 {
			a.failf(demandIsExact, "%s is not demand, though its limits admit it on top of all that is", u.members[0].ID)
		}
	}
}
