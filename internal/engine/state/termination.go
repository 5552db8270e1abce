package state

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A task chooses its own grace period, so the policy caps how long a preemptor waits for it. A victim is given no more
// than the cap. A task that is being deleted already, and has more than the cap left, lingers: it counts as running, no
// plan counts on its resources, and it can be a victim, which cuts its grace period short.

// Termination is how far a placed task is on its way out. In every phase it keeps its resources and quota.
type Termination struct {
	Phase     Phase
	awaitedOn int32 // 1 + the index of the amount that AwaitedBy has on the task's node, or 0 if it has none
	// GoneAt is when a terminating task should be gone.
	GoneAt time.Time
	// AwaitedBy is the one plan that waits for the task's resources, or nil.
	AwaitedBy *Reservation

	releaseTimer, lingerTimer *heap.Item[*Task]
}

// Phase is a step of a task's termination.
type Phase uint8

// The phases.
const (
	Running   Phase = iota
	Releasing       // it counts as gone for entitlement, and plans count on its resources
	Overdue         // plans no longer count on its resources
)

// IsTerminating reports whether the task counts as gone for entitlement.
func (t *Task) IsTerminating() bool { return t.Phase != Running }

// IsLingering reports whether the task is being deleted with more grace left than the policy's cap.
func (t *Task) IsLingering() bool { return t.lingerTimer != nil }

// IsEnding reports whether the task is terminating or lingering.
func (t *Task) IsEnding() bool { return t.IsTerminating() || t.IsLingering() }

// EndingAt returns when a task that is ending should be gone, or zero.
func (t *Task) EndingAt() time.Time {
	switch {
	case t.IsTerminating():
		return t.GoneAt
	case t.IsLingering():
		return t.lingerTimer.Time()
	}
	return time.Time{}
}

// GraceOf returns how long a task is given to terminate if it is evicted.
func (c *Cluster) GraceOf(t *Task) time.Duration {
	if t.IsLingering() {
		return c.Policy.Preemption.MaxGracePeriod
	}
	return min(t.Grace, c.Policy.Preemption.MaxGracePeriod)
}

// Terminate notes that a running task is being deleted, and should be gone at a given time.
func (ts *Tasks) Terminate(t *Task, goneAt time.Time) {
	c := ts.cluster
	if goneAt.Sub(c.Now) <= c.Policy.Preemption.MaxGracePeriod {
		ts.stopLingering(t)
		ts.release(t, goneAt)
		return
	}
	ts.setLingering(t, goneAt)
	c.reportCounters()
	c.Changes.Report(Event)
}

// Reinstate undoes an eviction that has been committed.
func (ts *Tasks) Reinstate(t *Task) {
	t.refundDisruptions()
	t.IsPreempted = false
	ts.changePhase(t, Running)
}

// NextTimer returns when the first task will stop lingering or be overdue, or zero.
func (ts *Tasks) NextTimer() time.Time {
	at := ts.releasing.Next()
	if len(ts.lingering) > 0 {
		at = Sooner(at, ts.lingering.Next().Add(-ts.cluster.Policy.Preemption.MaxGracePeriod))
	}
	return at
}

// FireTimers moves the tasks whose time has come to their next phase.
func (ts *Tasks) FireTimers() {
	c := ts.cluster
	for ts.lingering.IsDue(c.Now.Add(c.Policy.Preemption.MaxGracePeriod)) {
		t, goneAt := ts.lingering.First().Value, ts.lingering.Next()
		ts.stopLingering(t)
		if !t.IsTerminating() {
			ts.release(t, goneAt)
		}
	}
	for ts.releasing.IsDue(c.Now) {
		ts.changePhase(ts.releasing.First().Value, Overdue)
	}
}

func (ts *Tasks) release(t *Task, goneAt time.Time) {
	ts.changePhase(t, Releasing)
	t.GoneAt = goneAt
	t.releaseTimer = ts.releasing.Add(t, heap.At(goneAt.Add(model.OverdueTimeout), t.Arrival.Seq))
}

// changePhase is setPhase for good.
func (ts *Tasks) changePhase(t *Task, phase Phase) {
	ts.setPhase(t, phase)
	ts.cluster.reportCounters()
	ts.cluster.Changes.Report(Event)
	if phase != Releasing {
		ts.cluster.Changes.Report(PlansAtRisk)
	}
}

func (ts *Tasks) setPhase(t *Task, phase Phase) {
	if t.Phase == phase {
		return
	}
	ts.countPhase(t, -1)
	t.Phase = phase
	ts.countPhase(t, 1)
	ts.terminationChanged(t)
	t.releaseTimer.Remove()
	t.releaseTimer = nil
	ts.reservations.stopAwaiting(t)
}

func (ts *Tasks) countPhase(t *Task, delta int) {
	if t.Phase == Releasing {
		resource.Shift(&t.Node.Releasing, &t.Spec.Request, delta)
	}
	ts.cluster.chargeTermination(t, delta)
	t.countByPriority(delta)
	t.countAsHealthy(t.Node, delta)
}

// setLingering gives a placed task the time at which it will be gone. With a zero time it lingers no more.
func (ts *Tasks) setLingering(t *Task, goneAt time.Time) {
	t.countAsHealthy(t.Node, -1)
	t.lingerTimer.Remove()
	t.lingerTimer = nil
	if !goneAt.IsZero() {
		t.lingerTimer = ts.lingering.Add(t, heap.At(goneAt, t.Arrival.Seq))
	}
	t.countAsHealthy(t.Node, 1)
	ts.terminationChanged(t)
}

func (ts *Tasks) stopLingering(t *Task) {
	if t.IsLingering() {
		ts.setLingering(t, time.Time{})
	}
}

func (ts *Tasks) terminationChanged(t *Task) {
	ts.nodes.project(t.Node)
	ts.cluster.Affinity.SetTerminating(&t.Member, t.IsEnding(), t.Phase == Releasing)
	ts.cluster.Generation.Placement++
}
