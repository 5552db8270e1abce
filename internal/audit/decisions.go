package audit

import (
	"github.com/allot-scheduler/allot/internal/engine"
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
		switch full := a.fullQueue(a.queueUse, t.queue, t.request); {
		case t.queue == "" || t.queue != start.Queue:
			a.failf(limitsHold, "%s was started in queue %s, and belongs in %q", t.ID, start.Queue, t.queue)
		case full != "":
			a.failf(limitsHold, "%s took queue %s past its maximum", t.ID, full)
		case n.traits == nil:
			a.failf(limitsHold, "%s was started on %s, which is not in the cluster", t.ID, n.name)
		case n.roomFor(t.request) == 0:
			a.failf(limitsHold, "%s overcommitted node %s", t.ID, n.name)
		case !a.allows(t)(n):
			a.failf(limitsHold, "%s broke a constraint on node %s", t.ID, n.name)
		}
		if len(units) == 0 || units[len(units)-1] != t.unit {
			units = append(units, t.unit)
		}
		a.stopWaiting(t.unit)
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
	places := map[*engine.Spec]int64{}
	for like, units := range a.waiting {
		if like.queue == "" || like.spec == nil || like.members > 1 && len(like.spec.Rules) > 0 {
			continue
		}
		for u := range units {
			if u.mayRestUntil.After(a.now) {
				continue
			}
			t := u.members[0]
			if _, counted := places[t.Spec]; !counted {
				places[t.Spec] = a.placesFor(t)
			}
			if places[t.Spec] >= int64(like.members) && a.fullQueue(a.queueUse, like.queue, u.request()) == "" {
				a.failf(nothingIdles, "%s waits, though it could start", t.ID)
			}
			break
		}
	}
}

// placesFor returns how many tasks like t the nodes have room for, counting only those where the first could start.
func (l *ledger) placesFor(t *task) (places int64) {
	allowed := l.allows(t)
	for _, n := range l.present {
		if room := n.roomFor(t.request); room > 0 && allowed(n) {
			places += room
		}
	}
	return places
}

func (a *Auditor) checkTotals() {
	for path, used := range a.QueueUse() {
		if !a.queueUse[path].equal(used) {
			a.failf(totalsAgree, "the engine has queue %s using %v, and its tasks use %v", path, amountsOf(used), a.queueUse[path])
		}
	}
	for name, used := range a.NodeUse() {
		if n := a.node(name); !n.used.equal(used) {
			a.failf(totalsAgree, "the engine has node %s using %v, and its tasks use %v", name, amountsOf(used), n.used)
		}
	}
}
