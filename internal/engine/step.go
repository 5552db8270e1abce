package engine

import (
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// triesPerStep bounds a step, so that events are never kept waiting for long.
const triesPerStep = 1024

// Step starts tasks in policy order, and then makes plans for those that are entitled to one. It stops starting at limit
// starts, which only a gang can exceed, and does a bounded amount of work. Unless it reports more, nothing else will
// happen before the next event or deadline.
func (e *Engine) Step(at time.Time, limit int) (decisions Decisions, more bool) {
	e.now, e.restored = at, nil
	e.ringAlarms()
	if e.placeAgain {
		e.placeQueueless()
	}
	over := e.expireJobs()
	e.refresh()
	e.tendHolds(limit)
	more = len(e.resuming) > 0 || e.startTasks(limit) || e.offerSplits() || e.backfill(limit)
	switch {
	case len(e.promised) > 0: // no plan may count on room that those have yet to be offered
		more = true
	case len(e.resuming) > 0:
		e.resumePlans()
	default:
		more = e.pressClaims() || more
	}
	for _, j := range over {
		e.endJob(j)
	}
	e.unmarkDisplaced()
	decisions, e.decided = e.decided, Decisions{}
	return decisions, more || e.sleep.anythingEased() || len(e.sleep.roused) > 0 || e.placeAgain || e.holdsNeedTending()
}

func (e *Engine) startTasks(limit int) (more bool) {
	// Not while earlier sleepers are still being probed, or steady events could put off every start.
	if !e.sleep.probing {
		e.rouseHelped()
	}
	for tries := 0; tries < triesPerStep && len(e.decided.Starts) < limit; tries++ {
		// Only classes that can start may compete, because a parent's rank depends on whose turn it is below.
		e.sleep.probing = len(e.sleep.roused) > 0
		switch {
		case e.sleep.probing:
			e.probe(e.sleep.roused.first().owner)
		case e.root.next != nil && (e.bestNode(e.root.next.shapes[0]) != nil || e.nodesTakeAnAwakeShape()):
			e.startNext(e.root.next)
		default:
			e.holds.amnesty = false
			return false
		}
	}
	return true
}

// startNext starts the first unit of a class, or puts the class to sleep. If the start would overtake a unit that
// can hold room, that one does so first.
func (e *Engine) startNext(c *class) {
	u := e.leastAverse(c.head())
	if e.giveWay(u) {
		return
	}
	if reason, full := e.try(u, terms{}); reason.Refuses() {
		e.putToSleep(u.batch.class, reason, full)
	} else {
		e.commit(u)
	}
}

// probe wakes a roused class if it could start now, and otherwise puts it back to sleep.
func (e *Engine) probe(c *class) {
	if reason, full := e.wouldStart(c); reason.Refuses() {
		e.putToSleep(c, reason, full)
	} else {
		e.wake(c)
	}
}

// wouldStart is try for any unit of a class, without starting it.
func (e *Engine) wouldStart(c *class) (Reason, *account) {
	if c.isGang() {
		defer e.rollback(0)
		return e.try(c.head(), terms{})
	}
	reason, full := e.checkClass(c)
	if !reason.Refuses() && e.bestNode(c.shapes[0]) == nil {
		reason.Kind = NoNode
	}
	return reason, full
}
