package engine

import "slices"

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

func (e *Engine) startTimeout(u *unit) {
	if !u.isUntimed() {
		return
	}
	for _, entry := range u.entries {
		entry.batch.class.untimed--
	}
	for _, t := range u.tasks {
		t.timesOutAt = e.now.Add(u.tasks[0].Timeout)
	}
	e.resumeTimeout(u)
}

// resumeTimeout gives a new unit the timeout that any of its members has running.
func (e *Engine) resumeTimeout(u *unit) {
	i := slices.IndexFunc(u.tasks, func(t *task) bool { return t.Timeout > 0 && !t.timesOutAt.IsZero() })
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
			first.setRank(rankByTime(e.now.Add(Patience), u.arrival.seq))
			continue
		}
		first.leave()
		for _, t := range u.tasks {
			t.timedOut, e.decided.TimedOut = true, append(e.decided.TimedOut, t.ID)
		}
	}
}
