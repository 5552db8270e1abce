package engine

import (
	"slices"
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// A gang's timeout runs from when some of it could have started, as it does where members are placed one by one. So a
// gang that waits for its quota, or in a cluster with no room at all, does not time out.

// startTimeouts follows the nodes' refusal of a class.
func (e *Engine) startTimeouts(c *class) {
	if c.untimed == 0 || !slices.ContainsFunc(c.shapes, func(s *shape) bool { return e.bestNode(s) != nil }) {
		return
	}
	for u := range c.entries {
		e.startTimeout(u.unit)
	}
}

func (u *unit) isUntimed() bool { return u.tasks[0].Timeout > 0 && u.timeout == nil }

// TimesOutAt returns when the waiting gang of a task times out, or zero if its timeout has not started.
func (e *Engine) TimesOutAt(id string) time.Time {
	t := e.tasks[id]
	if t == nil || t.unit == nil || t.unit.timeout == nil {
		return time.Time{}
	}
	i := slices.IndexFunc(t.unit.tasks, (*task).isTimed)
	return t.unit.tasks[i].timesOutAt
}

// RestoreTimeout gives the waiting gang of a task the timeout that an earlier engine had started for it.
func (e *Engine) RestoreTimeout(id string, at time.Time) {
	if t := e.tasks[id]; t != nil && t.unit != nil {
		e.setTimeout(t.unit, at)
	}
}

func (t *task) isTimed() bool { return t.Timeout > 0 && !t.timesOutAt.IsZero() }

func (e *Engine) startTimeout(u *unit) { e.setTimeout(u, e.now.Add(u.tasks[0].Timeout)) }

func (e *Engine) setTimeout(u *unit, at time.Time) {
	if !u.isUntimed() {
		return
	}
	for _, entry := range u.entries {
		entry.batch.class.untimed--
	}
	for _, t := range u.tasks {
		t.timesOutAt = at
	}
	e.resumeTimeout(u)
}

// resumeTimeout gives a new unit the timeout that any of its members has running.
func (e *Engine) resumeTimeout(u *unit) {
	i := slices.IndexFunc(u.tasks, (*task).isTimed)
	if i < 0 {
		return
	}
	if u.timeout = (&seat[*unit]{owner: u, rank: rankByTime(u.tasks[i].timesOutAt, u.arrival.seq)}); !u.tasks[i].timedOut {
		u.timeout.join(&e.timeouts)
	}
}

func (e *Engine) ringTimeouts() {
	for first := e.timeouts.first(); first != nil && !first.rank.time().After(e.now); first = e.timeouts.first() {
		u := first.owner
		if u.plan != nil { // it is about to start, and tasks have been evicted for that
			first.setRank(rankByTime(e.now.Add(OverdueTimeout), u.arrival.seq))
			continue
		}
		first.leave()
		for _, t := range u.tasks {
			t.timedOut, e.decided.TimedOut = true, append(e.decided.TimedOut, t.ID)
		}
	}
}
