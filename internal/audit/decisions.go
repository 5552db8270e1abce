package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/topology"
)

// checkStarts judges each start against the cluster as the starts before it have left it, and records it.
func (a *Auditor) checkStarts(starts []engine.Start) {
	var units []*unit
	for _, start := range starts {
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
			if stops := a.stops(t.unit); len(stops) > 0 {
				a.failf(limitsHold, "%s went past a limit: %+v", t.ID, stops[0])
			}
			units = append(units, t.unit)
			a.stopWaiting(t.unit)
		}
		switch {
		case n.traits == nil:
			a.failf(limitsHold, "%s was started on %s, which is not in the cluster", t.ID, n.name)
		case n.roomFor(t.request) == 0:
			a.failf(limitsHold, "%s overcommitted node %s", t.ID, n.name)
		case !a.allows(t)(n) || !a.patienceOf(t).admits(t, n):
			a.failf(limitsHold, "%s broke a constraint on node %s", t.ID, n.name)
		}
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

// checkNothingIdles looks for a waiting unit that could start. It passes over the gangs for which the engine's search
// is not exact: those of unlike members, or with rules between tasks.
func (a *Auditor) checkNothingIdles() {
	type search struct {
		spec *engine.Spec
		patience
	}
	places := map[search]int64{}
	for like, units := range a.waiting {
		if like.spec == nil || like.members > 1 && slices.ContainsFunc(like.spec.Rules, topology.Rule.Demands) {
			continue
		}
		for u := range units {
			if u.restsUntil.After(a.now) {
				continue
			}
			t := u.members[0]
			s := search{t.Spec, a.patienceOf(t)}
			if _, counted := places[s]; !counted {
				places[s] = a.placesFor(t, s.patience)
			}
			if places[s] >= int64(like.members) && len(a.stops(u)) == 0 {
				a.failf(nothingIdles, "%s waits, though it could start", t.ID)
			}
			if !s.toRacks { // none of the others can go further
				break
			}
		}
	}
}

// placesFor returns how many tasks like t the nodes have room for, counting only those where the first could start.
func (l *ledger) placesFor(t *task, p patience) (places int64) {
	allowed := l.allows(t)
	for _, n := range l.present {
		if room := n.roomFor(t.request); room > 0 && allowed(n) && p.admits(t, n) {
			places += room
		}
	}
	return places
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
