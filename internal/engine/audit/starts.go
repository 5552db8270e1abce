package audit

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// checkStarts judges each start against the cluster as the starts before it have left it, and records it.
func (a *Auditor) checkStarts(starts []model.Start) {
	var units []*unit
	var planned bool
	for i, start := range starts {
		t, n := a.tasks[start.Task], a.node(start.Node)
		if t == nil || t.unit == nil {
			a.failf(limitsHold, "%s was started, but was not waiting", start.Task)
			return
		}
		if t.job == nil || t.job.Queue != start.Queue {
			a.failf(limitsHold, "%s was started in queue %s, which is not its own", t.ID, start.Queue)
			return
		}
		// Limits judge a unit as a whole.
		if len(units) == 0 || units[len(units)-1] != t.unit {
			planned = t.unit.plan != nil
			a.checkUnit(t.unit, starts[i:min(i+len(t.unit.members), len(starts))])
			units = append(units, t.unit)
			a.stopWaiting(t.unit)
		}
		switch {
		case n.traits == nil:
			a.failf(limitsHold, "%s was started on %s, which is not in the cluster", t.ID, n.name)
		case n.roomFor(t.request) == 0:
			a.failf(limitsHold, "%s overcommitted node %s", t.ID, n.name)
		case !a.allows(t)(n) || !planned && !a.patienceOf(t).admits(t, n):
			a.failf(limitsHold, "%s broke a constraint on node %s", t.ID, n.name)
		}
		t.Started, t.spoiled, t.sparedUntil = a.now, 0, time.Time{}
		a.place(t, n)
	}
	for _, u := range units {
		for _, t := range u.members {
			if t.node == nil {
				a.failf(gangsAreWhole, "the gang of %s was started without it", t.ID)
			}
		}
	}
}

// checkUnit judges what concerns a unit as a whole, and assumes its members' pools.
func (a *Auditor) checkUnit(u *unit, starts []model.Start) {
	id, p := u.members[0].ID, u.plan
	var spots []spot
	for _, start := range starts {
		t, n := a.tasks[start.Task], a.node(start.Node)
		if t == nil || t.unit != u || n.traits == nil {
			continue
		}
		if spots = append(spots, spot{t, n}); p != nil {
			continue
		}
		if a.assumeOn(t, n); !slices.Contains(a.footingsFor(t), t.footing) {
			a.failf(limitsHold, "%s was started in a pool that is closed to it", t.ID)
		}
	}
	if len(spots) > 0 && !isTogether(spots) || a.isOver(u.job()) {
		a.failf(limitsHold, "%s was started across domains, or after its job's lifetime", id)
	}
	stops := a.fixedStops(u)
	// A plan has passed the moving limits when it was made, and so has the stand-in of a promised task.
	switch isPromised := slices.ContainsFunc(u.members, func(t *task) bool { return t.Replacement }); {
	case p != nil:
		a.dropPlan(p)
		a.expected = nil
	case isPromised:
		a.expected = nil
	default:
		holds := slices.ContainsFunc(a.holds, func(h model.Reservation) bool { return slices.Contains(h.Tasks, id) })
		stops = append(stops, a.movingStops(u, holds)...)
	}
	if len(stops) > 0 {
		a.failf(limitsHold, "%s went past a limit: %+v", id, stops[0])
	}
}

func (a *Auditor) checkTotals() {
	for q := range a.Queues() {
		if used := a.account(accountID{queue: q.Path}).used; !used.equal(q.Used) {
			a.failf(totalsAgree, "the engine has queue %s using %v, and its tasks use %v", q.Path, amountsOf(q.Used), used)
		}
	}
	for name, used := range a.NodeUse() {
		if n := a.node(name); !n.used.equal(used) {
			a.failf(totalsAgree, "the engine has node %s using %v, and its tasks use %v", name, amountsOf(used), n.used)
		}
	}
}
