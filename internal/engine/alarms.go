package engine

import (
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// alarm is a time at which a unit gets in line anew: its backoff ends, or it stops waiting for the nodes that it prefers.
type alarm struct {
	at   time.Time
	seat seat[*unit]
}

func (e *Engine) setAlarm(u *unit, at time.Time) {
	u.alarm = &alarm{at, seat[*unit]{owner: u, rank: rankByTime(at, u.arrival.seq)}}
	u.alarm.seat.join(&e.alarms)
}

func (u *unit) clearAlarm() {
	if u.alarm != nil {
		u.alarm.seat.leave()
		u.alarm = nil
	}
}

// NextDeadline returns the time at which [Engine.Step] will have something to do even if no event comes.
func (e *Engine) NextDeadline() (at time.Time, pending bool) {
	at = sooner(e.nextAlarm(), e.nextStall())
	return at, !at.IsZero()
}

// IsSettled reports whether the only deadlines left are those at which holds stall, for which no plan waits.
func (e *Engine) IsSettled() bool { return e.nextAlarm().IsZero() }

func (e *Engine) nextAlarm() (at time.Time) {
	for _, due := range []time.Time{
		e.alarms.due(), e.nextToStopLingering(), e.departures.due(), e.timeouts.due(), e.lifetimes.due(), e.nextClaims(), e.marks.due,
	} {
		at = sooner(at, due)
	}
	return at
}

// sooner returns the earlier of two times, of which a zero one never comes.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func rankByTime(at time.Time, seq int64) rank { return rank{at.Unix(), int64(at.Nanosecond()), seq} }

func (r *rank) time() time.Time { return time.Unix(r[0], r[1]) }

// due returns the first time of a line that is ranked by time, or zero.
func (l *line[T]) due() time.Time {
	if first := l.first(); first != nil {
		return first.rank.time()
	}
	return time.Time{}
}

func (e *Engine) ringAlarms() {
	for first := e.alarms.first(); first != nil && !first.owner.alarm.at.After(e.now); first = e.alarms.first() {
		u := first.owner
		u.backingOff = false
		e.dequeue(u)
		e.enqueue(u)
		e.stir()
	}
	e.endLingering()
	for first := e.departures.first(); first != nil && !first.owner.overdueAt.After(e.now); first = e.departures.first() {
		e.changeDeparture(first.owner, overdue)
	}
	e.ringTimeouts()
	if due := e.nextStall(); !due.IsZero() && !due.After(e.now) {
		e.stir()
	}
	if !e.marks.due.After(e.now) {
		e.marks.due = time.Time{}
	}
}

// StartFailed reports that a start could not be carried out. The task gives back its room and quota, and waits again after
// a backoff.
func (e *Engine) StartFailed(id string, now time.Time) {
	t := e.tasks[id]
	if t == nil || !t.placed() || t.job == nil || t.isTerminating() {
		return
	}
	e.vacate(t)
	e.closeIfIdle(t.job)
	backoff := FirstStartBackoff
	for i := 0; i < t.refusals && backoff < MaxStartBackoff; i++ {
		backoff *= 2
	}
	t.refusals++
	u := e.newUnit([]*task{t})
	u.backingOff = true
	e.setAlarm(u, now.Add(backoff))
}
