package audit

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// lingers holds for a task that is terminating, but has had more time left than a victim is given. It counts as staying.
func (t *task) lingers() bool { return !t.lingersUntil.IsZero() }

// terminate records that a task which is not leaving yet will be gone at a given time.
func (l *ledger) terminate(t *task, due time.Time) {
	if due.Sub(l.now) > l.policy.Preemption.MaxGracePeriod {
		t.lingersUntil, l.lingering[t] = due, struct{}{}
		return
	}
	t.lingersUntil = time.Time{}
	delete(l.lingering, t)
	if !t.leaving {
		l.leave(t, due)
	}
}

// endLingering has the tasks leave whose time has come near enough.
func (l *ledger) endLingering() {
	for t := range l.lingering {
		l.terminate(t, t.lingersUntil)
	}
}

func (l *ledger) graceOf(t *task) time.Duration {
	if limit := l.policy.Preemption.MaxGracePeriod; t.lingers() || t.Grace > limit {
		return limit
	}
	return t.Grace
}

// longestGrace returns that of the slowest of some victims, as far as it counts as harm.
func (l *ledger) longestGrace(victims ...victim) time.Duration {
	longest := model.UsualGrace
	for _, t := range tasksOf(victims) {
		if !t.lingers() {
			longest = max(longest, l.graceOf(t))
		}
	}
	return longest
}

func (a *Auditor) checkGrace(victims []model.Victim) {
	for _, v := range victims {
		if t := a.tasks[v.Task]; t != nil && v.Grace != a.graceOf(t) {
			a.failf(limitsHold, "%s is given %v to leave, and not %v", t.ID, v.Grace, a.graceOf(t))
		}
	}
}
