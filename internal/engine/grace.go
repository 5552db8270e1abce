package engine

import (
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// A task chooses its own grace period, so the policy caps how long a preemptor waits for one. A victim is given no more
// than the cap. A task that is terminating already, and has more than the cap left, lingers: it counts as staying, no plan
// counts on its room, and it can be a victim, which cuts its grace period short.

func (t *task) lingers() bool { return t.lingering != nil }

// graceOf returns how long a task is given to leave if it is evicted.
func (e *Engine) graceOf(t *task) time.Duration {
	if t.lingers() {
		return e.policy.Preemption.MaxGracePeriod
	}
	return min(t.Grace, e.policy.Preemption.MaxGracePeriod)
}

// slownessOf returns how much longer than usual a preemptor would wait for a task. A task that lingers is going in
// any case, so its eviction is to be preferred.
func (e *Engine) slownessOf(t *task) time.Duration {
	if t.lingers() {
		return 0
	}
	return max(e.graceOf(t)-UsualGrace, 0)
}

// setLingering gives a placed task the time at which it will be gone, or with a zero time has it linger no more.
func (e *Engine) setLingering(t *task, due time.Time) {
	t.countAsRunning(t.node, -1)
	if t.lingers() {
		t.lingering.leave()
		t.lingering = nil
	}
	if !due.IsZero() {
		t.lingering = &seat[*task]{owner: t, rank: rankByTime(due, t.arrival.seq)}
		t.lingering.join(&e.lingerers)
	}
	t.countAsRunning(t.node, 1)
	t.node.lookAhead()
	e.markDeparture(t)
}

func (e *Engine) stopLingering(t *task) {
	if t.lingers() {
		e.setLingering(t, time.Time{})
	}
}

// nextToStopLingering returns when the first lingering task will have no more than the cap left, or zero.
func (e *Engine) nextToStopLingering() time.Time {
	if len(e.lingerers) == 0 {
		return time.Time{}
	}
	return e.lingerers.due().Add(-e.policy.Preemption.MaxGracePeriod)
}

func (e *Engine) endLingering() {
	for len(e.lingerers) > 0 && !e.nextToStopLingering().After(e.now) {
		t, due := e.lingerers.first().owner, e.lingerers.due()
		e.stopLingering(t)
		if !t.isLeaving() {
			e.depart(t, due)
		}
	}
}
