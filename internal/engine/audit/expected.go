package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// endOfLife returns zero for a job that has none.
func (l *ledger) endOfLife(j *job) time.Time {
	if lifetime := l.queues[j.Queue].settings.LifetimeOf(j.lifetime); lifetime > 0 {
		return j.submitted.Add(lifetime)
	}
	return time.Time{}
}

func (l *ledger) isOver(j *job) bool {
	end := l.endOfLife(j)
	return !end.IsZero() && !end.After(l.now)
}

func (a *Auditor) checkLifetime(victims []model.Victim) {
	for _, v := range victims {
		t := a.tasks[v.Task]
		if t == nil || t.node == nil || t.job == nil || t.leaving || !a.isOver(t.job) {
			a.failf(evictionsStop, "%s was evicted for a lifetime that is not over", v.Task)
			return
		}
		a.evict(t)
	}
}

func (a *Auditor) checkNoJobOutlives() {
	for _, j := range a.jobs {
		if j.charged == 0 || !a.isOver(j) {
			continue
		}
		for t := range a.placed {
			if t.job == j && !t.leaving && !t.sparedUntil.After(a.now) {
				a.failf(limitsHold, "%s runs past its job's lifetime", t.ID)
			}
		}
	}
}

// endsOf returns the times by which a placed task has said that it will be gone.
func (l *ledger) endsOf(t *task) (ends []time.Time) {
	if t.RunTime > 0 {
		ends = append(ends, t.Started.Add(t.RunTime))
	}
	if t.leaving {
		ends = append(ends, t.overdueAt.Add(-model.OverdueTimeout))
	}
	if t.job != nil && !l.endOfLife(t.job).IsZero() {
		ends = append(ends, l.endOfLife(t.job).Add(t.Grace))
	}
	return ends
}

// expectation is a hold's expected start, and the older holds that it was worked out behind.
type expectation struct {
	at     time.Time
	behind string
}

// checkExpectedStarts wants each hold's nodes to have room by its expected start, and no start to have put that off.
// The record of what was expected is cleared by whatever else can.
func (a *Auditor) checkExpectedStarts() {
	before, behind := a.expected, ""
	a.expected = map[int64]expectation{}
	for i, h := range a.holds[len(a.plans):] {
		if was, known := before[h.ID]; known && was.behind == behind && (h.Expected.IsZero() || h.Expected.After(latest(was.at, a.now))) && !a.anyOverruns() {
			a.failf(nothingStarves, "%s was expected to start at %v, and now is at %v", h.Tasks[0], was.at, h.Expected)
		}
		// An older hold's quota may grow, and one with quota alone has yet to find its nodes.
		hasQuota := slices.ContainsFunc(h.Amounts, func(s model.ReservedAmount) bool { return s.Node == "" })
		// Its partners may go, which no time foretells.
		isFree := !slices.ContainsFunc(h.Tasks, func(id string) bool { return isPositional(a.tasks[id]) })
		if isFree && !h.Expected.IsZero() && len(h.Assignments) > 0 && (i == 0 || !hasQuota) && len(a.plans) == 0 {
			a.expected[h.ID] = expectation{h.Expected, behind}
			a.checkRoomBy(h)
		}
		behind += fmt.Sprint(h.ID, h.Assignments)
	}
}

func latest(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

func (l *ledger) anyOverruns() bool {
	for t := range l.placed {
		if slices.ContainsFunc(l.endsOf(t), l.now.After) {
			return true
		}
	}
	return false
}

func (a *Auditor) checkRoomBy(h model.Reservation) {
	room := map[*node]amounts{}
	for _, spot := range h.Assignments {
		n := a.node(spot.Node)
		if room[n] == nil {
			room[n] = amounts{}.plus(n.capacity, 1).plus(n.used, -1)
			for t := range n.tasks {
				if slices.ContainsFunc(a.endsOf(t), func(end time.Time) bool { return !end.After(h.Expected) }) {
					room[n] = room[n].plus(t.request, 1)
				}
			}
		}
		request := a.tasks[spot.Task].request
		if !amounts(nil).max(room[n]).covers(request) {
			a.failf(nothingStarves, "node %s will have no room for %s by its expected start", n.name, spot.Task)
		}
		room[n] = room[n].plus(request, -1)
	}
}
