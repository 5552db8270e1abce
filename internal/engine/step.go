package engine

import "time"

// triesPerStep bounds a step, so that events are never kept waiting for long.
const triesPerStep = 2048

// Step starts tasks in policy order. It stops once it has made limit starts, which only a gang can exceed, or has
// done a bounded amount of work. Unless it reports more, nothing else can start before the next event or deadline.
func (e *Engine) Step(now time.Time, limit int) (starts []Start, more bool) {
	e.endBackoffs(now)
	if e.resized {
		e.resized = false
		e.rerankTree(e.root)
	}
	// Not while earlier sleepers are still being probed, or steady events could put off every start.
	if !e.sleep.probing {
		e.rouseHelped()
	}
	for tries := 0; tries < triesPerStep && len(starts) < limit; tries++ {
		// Only classes that can start may compete, because a parent's rank depends on whose turn it is below.
		e.sleep.probing = len(e.sleep.roused) > 0
		switch {
		case e.sleep.probing:
			e.probe(e.sleep.roused.first().owner)
		case e.root.next != nil:
			starts = e.startNext(e.root.next, starts)
		default:
			return starts, e.sleep.anythingEased()
		}
	}
	return starts, true
}

// startNext starts the first unit of a class, or puts the class to sleep.
func (e *Engine) startNext(c *class, starts []Start) []Start {
	u := c.head()
	if reason := e.tryUnit(c, u); reason.refuses() {
		e.rollback(0)
		e.putToSleep(c, reason)
		return starts
	}
	return e.commit(u, starts)
}

// probe wakes a roused class if it could start now, and otherwise puts it back to sleep.
func (e *Engine) probe(c *class) {
	var reason Reason
	if c.isGang() {
		reason = e.tryUnit(c, c.head())
		e.rollback(0)
	} else if reason = checkLimits(c.id.queue, c.request); !reason.refuses() && e.bestNode(c.shapes[0]) == nil {
		reason = Reason{Kind: NoNode}
	}
	if reason.refuses() {
		e.putToSleep(c, reason)
	} else {
		e.wake(c)
	}
}

// tryUnit tries each task of a unit on its best node. On a refusal the caller must roll back.
//
// A gang's member that finds no node is tried again after the others, which it may have affinity to. No member is ever
// moved, so the answer is exact for gangs of alike members without rules between tasks, and errs toward no for others.
func (e *Engine) tryUnit(c *class, u *unit) Reason {
	if reason := checkLimits(c.id.queue, c.request); reason.refuses() {
		return reason
	}
	for left := len(u.tasks); left > 0; {
		before := left
		for i, t := range u.tasks {
			if t.placed() {
				continue
			}
			s := c.shapes[i]
			n := e.bestNode(s)
			if n == nil {
				if len(s.checks) == 0 {
					return Reason{Kind: NoNode}
				}
				continue
			}
			if reason := e.try(t, s, n); reason.refuses() {
				return reason
			}
			left--
		}
		if left == before {
			return Reason{Kind: NoNode}
		}
	}
	return Reason{}
}
