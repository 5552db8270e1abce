package engine

import "time"

// A task whose start is refused rests for firstBackoff, then twice as long each time, up to LongestBackoff.
const (
	firstBackoff   = time.Second
	LongestBackoff = 32 * time.Second
)

// alarm is a time at which a unit gets in line anew: its backoff ends, or it stops waiting for the nodes that it prefers.
type alarm struct {
	at   time.Time
	seat seat[*unit]
}

func (e *Engine) setAlarm(u *unit, at time.Time) {
	u.alarm = &alarm{at, seat[*unit]{owner: u, rank: rank{at.Unix(), int64(at.Nanosecond()), u.arrival.seq}}}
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
	if first := e.alarms.first(); first != nil {
		return first.owner.alarm.at, true
	}
	return time.Time{}, false
}

func (e *Engine) ringAlarms() {
	for first := e.alarms.first(); first != nil && !first.owner.alarm.at.After(e.now); first = e.alarms.first() {
		u := first.owner
		u.clearAlarm()
		u.backingOff = false
		e.dequeue(u)
		e.enqueue(u)
		e.sleep.gatesEased = true
	}
}

// Refuse reports that a start could not be carried out. The task gives back its room and quota, and waits again after
// a backoff.
func (e *Engine) Refuse(id string, now time.Time) {
	t := e.tasks[id]
	if t == nil || !t.placed() || t.job == nil || t.leaving {
		return
	}
	e.vacate(t)
	if t.job.placed == 0 && !e.policy.AdmitInOrder {
		e.setOpened(t.job, false)
	}
	backoff := firstBackoff
	for i := 0; i < t.refusals && backoff < LongestBackoff; i++ {
		backoff *= 2
	}
	t.refusals++
	u := e.newUnit([]*task{t})
	u.backingOff = true
	e.setAlarm(u, now.Add(backoff))
}
