package engine

import "time"

// A task whose start is refused rests for firstBackoff, then twice as long each time, up to LongestBackoff.
const (
	firstBackoff   = time.Second
	LongestBackoff = 32 * time.Second
)

// Refuse reports that a start could not be carried out. The task gives back its room and quota, and waits again after
// a backoff.
func (e *Engine) Refuse(id string, now time.Time) {
	t := e.tasks[id]
	if t == nil || !t.placed() || t.foreign || t.leaving {
		return
	}
	e.vacate(t)
	// The policy may have dropped its queue since the start, and only a placed task is kept without one.
	if _, err := e.placer.Place(t.Origin); err != nil {
		e.leaveJob(t)
	}
	backoff := firstBackoff
	for i := 0; i < t.refusals && backoff < LongestBackoff; i++ {
		backoff *= 2
	}
	t.refusals++

	u := e.newUnit([]*task{t})
	u.backoffUntil = now.Add(backoff)
	u.seat.setRank(rank{u.backoffUntil.UnixMicro(), u.arrival.seq})
	u.seat.join(&e.backoffs)
}

// NextDeadline returns the time at which [Engine.Step] will have something to do even if no event comes.
func (e *Engine) NextDeadline() (at time.Time, pending bool) {
	if first := e.backoffs.first(); first != nil {
		return first.owner.backoffUntil, true
	}
	return time.Time{}, false
}

func (e *Engine) endBackoffs(now time.Time) {
	for first := e.backoffs.first(); first != nil && !first.owner.backoffUntil.After(now); first = e.backoffs.first() {
		first.leave()
		e.enqueue(first.owner)
	}
}

func (e *Engine) backingOff(u *unit) bool { return u.seat.line == &e.backoffs }
