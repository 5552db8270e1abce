package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// expectation is a reservation's expected start, and the older reservations that it was worked out behind.
type expectation struct {
	at     time.Time
	behind string
}

// checkExpectedStarts requires that each reservation's nodes be free by its expected start, and that no start put that
// off. Whatever else can put it off clears the record of what was expected.
func (a *Auditor) checkExpectedStarts() {
	before := a.expected
	a.expected = map[int64]expectation{}
	behind := ""
	for i, r := range a.reservations[len(a.plans):] {
		was, known := before[r.ID]
		isPutOff := r.Expected.IsZero() || r.Expected.After(was.at) && r.Expected.After(a.now)
		if known && was.behind == behind && isPutOff && !isAnyOverdue(a.ledger) {
			a.failf(nothingStarves, "%s was expected to start at %v, and now is at %v", r.Tasks[0], was.at, r.Expected)
		}
		// Four things make a start uncertain: an older reservation's quota may grow, a reservation of quota alone has
		// yet to find its nodes, a task's partners may end, and the drivers' share may shrink.
		isForDrivers := func(amount model.ReservedAmount) bool { return amount.Drivers.Largest() > 0 }
		hasDrivers := slices.ContainsFunc(r.Amounts, isForDrivers)
		hasQuota := slices.ContainsFunc(r.Amounts, func(amount model.ReservedAmount) bool { return amount.Node == "" })
		hasPartners := slices.ContainsFunc(r.Tasks, func(id string) bool { return a.tasks[id].dependsOnOthers() })
		isUncertain := i > 0 && hasQuota || len(r.Assignments) == 0 || hasPartners || hasDrivers
		if !isUncertain && !r.Expected.IsZero() && len(a.plans) == 0 {
			a.expected[r.ID] = expectation{r.Expected, behind}
			a.checkFreeInTime(r)
		}
		behind += fmt.Sprint(r.ID, r.Assignments)
	}
}

// forgetExpectedIfOutranked follows a start. The unit may have gone ahead of a reservation in this step, by its
// priority, by its queues' guarantees, or with a reservation of its own in another leaf.
func (a *Auditor) forgetExpectedIfOutranked(u *unit) {
	isGuaranteed := func(q *queue) bool { return q.path != policy.RootName && len(q.bounds.Guarantee) > 0 }
	mayPassLeaves := a.hasReservation(u) || len(a.policy.Pools) > 0 ||
		slices.ContainsFunc(a.tree.leafOf(u.job()).upward, isGuaranteed)
	// A job is ranked by its most urgent waiting task.
	priority := highestPriority(u.members)
	for sibling := range u.job().units {
		priority = max(priority, highestPriority(sibling.members))
	}
	for _, r := range a.reservations {
		t := a.tasks[r.Tasks[0]]
		if t == nil || t.job == nil || t.Priority < priority ||
			t.job.Queue != u.leaf() && (mayPassLeaves || a.shiftsPriorities()) {
			delete(a.expected, r.ID)
		}
	}
}

func (a *Auditor) shiftsPriorities() bool {
	for _, q := range a.policy.Queues() {
		if q.PriorityOffset != 0 || q.PriorityFence {
			return true
		}
	}
	return false
}

func (a *Auditor) checkFreeInTime(r model.Reservation) {
	free := map[*node]amounts{}
	for _, assigned := range r.Assignments {
		n, request := a.node(assigned.Node), a.tasks[assigned.Task].request
		if free[n] == nil {
			free[n] = freeAt(a.ledger, n, r.Expected)
		}
		// A node may be overcommitted in a resource that the task does not ask for.
		if !(amounts{}).max(free[n]).covers(request) {
			a.failf(nothingStarves, "node %s will not be free for %s by its expected start", n.name, assigned.Task)
		}
		free[n] = free[n].plus(request, -1)
	}
}

// freeAt returns what a node will have free at a time, if its tasks end when they have said.
func freeAt(l *ledger, n *node, at time.Time) amounts {
	free := slices.Clone(n.capacity).plus(n.used, -1)
	for t := range n.tasks {
		if slices.ContainsFunc(endsOf(l, t), func(end time.Time) bool { return !end.After(at) }) {
			free = free.plus(t.request, 1)
		}
	}
	return free
}

// endsOf returns the times by which a placed task has said that it will be gone.
func endsOf(l *ledger, t *task) (ends []time.Time) {
	if t.RunTime > 0 {
		ends = append(ends, t.Started.Add(t.RunTime))
	}
	if t.terminating {
		ends = append(ends, t.due)
	}
	if t.job != nil && !l.expiryOf(t.job).IsZero() {
		ends = append(ends, l.expiryOf(t.job).Add(t.Grace))
	}
	return ends
}

func isAnyOverdue(l *ledger) bool {
	for t := range l.placed {
		if slices.ContainsFunc(endsOf(l, t), l.now.After) {
			return true
		}
	}
	return false
}
