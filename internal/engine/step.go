package engine

import "time"

// triesPerStep bounds a step, so that events are never kept waiting for long.
const triesPerStep = 2048

// Step starts tasks in policy order. It stops once it has made limit starts, which only a gang can exceed, or has
// done a bounded amount of work. Unless it reports more, nothing else can start before the next event or deadline.
func (e *Engine) Step(now time.Time, limit int) (starts []Start, more bool) {
	e.now = now
	e.ringAlarms()
	e.refresh()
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
		case e.root.next != nil && (e.bestNode(e.root.next.shapes[0]) != nil || e.nodesTakeAnAwakeShape()):
			starts = e.startNext(e.root.next, starts)
		default:
			return starts, e.sleep.anythingEased() || e.placeAgain
		}
	}
	return starts, true
}

// startNext starts the first unit of a class, or puts the class to sleep.
func (e *Engine) startNext(c *class, starts []Start) []Start {
	u := c.head()
	if reason, full := e.try(u, false); reason.refuses() {
		e.putToSleep(c, reason, full)
		return starts
	}
	return e.commit(u, starts)
}

// probe wakes a roused class if it could start now, and otherwise puts it back to sleep.
func (e *Engine) probe(c *class) {
	reason, full := e.checkClass(c)
	if !reason.refuses() && c.isGang() {
		reason, full = e.try(c.head(), false)
		e.rollback(0)
	} else if !reason.refuses() && e.bestNode(c.shapes[0]) == nil {
		reason = Reason{Kind: NoNode}
	}
	if reason.refuses() {
		e.putToSleep(c, reason, full)
	} else {
		e.wake(c)
	}
}
