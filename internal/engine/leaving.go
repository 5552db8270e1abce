package engine

import (
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// departure is how far a placed task is on its way out. In every state it keeps its room and quota.
type departure struct {
	state     departureState
	overdueAt time.Time
	seat      *seat[*task] // among the engine's departures
	lingering *seat[*task] // among the engine's lingerers, or nil
	// awaitedBy is the one plan that counts as the larger of itself and this task.
	awaitedBy *plan
	// doomed is how many of a search's victims the task is part of. It is departing for as long as that is above 0.
	doomed int
}

type departureState uint8

const (
	staying   departureState = iota
	departing                // it counts as gone for entitlement, and plans count on its room
	overdue                  // plans no longer do
)

func (t *task) isLeaving() bool { return t.state != staying }

func (t *task) isTerminating() bool { return t.isLeaving() || t.lingers() }

// SetTerminating reports that a placed task is terminating, and should be gone at the given time.
// It keeps its room and quota until it is removed.
func (e *Engine) SetTerminating(id string, due time.Time) {
	t := e.tasks[id]
	if t == nil || !t.placed() || t.isLeaving() {
		return
	}
	if due.Sub(e.now) <= e.policy.Preemption.MaxGracePeriod {
		e.stopLingering(t)
		e.depart(t, due)
		return
	}
	e.setLingering(t, due)
	e.rouseWatchers()
	e.stir()
}

// EvictionFailed reports that an eviction could not be carried out. The task stays, and its plan is spoiled.
func (e *Engine) EvictionFailed(id string, at time.Time) {
	if t := e.tasks[id]; t != nil && t.isLeaving() {
		e.reinstate(t)
		if t.sparedUntil = at.Add(EvictionCooldown); t.job != nil && t.job.life.isOver {
			e.endJobAt(t.job, t.sparedUntil)
		}
	}
}

func (e *Engine) evict(t *task) {
	t.spendBudgets()
	e.depart(t, e.now.Add(e.graceOf(t)))
}

func (e *Engine) asVictim(t *task) Victim {
	return Victim{Task: t.ID, Node: t.node.Name, Queue: t.job.queue.path, Grace: e.graceOf(t)}
}

// reinstate undoes evict.
func (e *Engine) reinstate(t *task) {
	t.refundBudgets()
	e.changeDeparture(t, staying)
}

func (e *Engine) depart(t *task, due time.Time) {
	e.changeDeparture(t, departing)
	t.overdueAt = due.Add(OverdueTimeout)
	t.seat = &seat[*task]{owner: t, rank: rankByTime(t.overdueAt, t.arrival.seq)}
	t.seat.join(&e.departures)
}

// changeDeparture is setDeparture for good.
func (e *Engine) changeDeparture(t *task, state departureState) {
	e.setDeparture(t, state)
	e.plans.shaken = e.plans.shaken || state != departing
	e.rouseWatchers()
	e.stir()
}

func (e *Engine) setDeparture(t *task, state departureState) {
	if t.state == state {
		return
	}
	leaving := index(state != staying) - index(t.isLeaving())
	departs := index(state == departing) - index(t.state == departing)
	shift(&t.node.departing, &t.Spec.Request, departs)
	if t.node.lookAhead(); t.job != nil {
		e.bookDeparture(t, leaving, departs)
	}
	t.countAsRunning(t.node, -1)
	t.state = state
	t.countAsRunning(t.node, 1)
	e.markDeparture(t)
	if t.seat != nil {
		t.seat.leave()
		t.seat = nil
	}
	if t.awaitedBy != nil {
		e.stopAwaiting(t)
	}
}

// markDeparture tells the rules between tasks how far a task is on its way out.
func (e *Engine) markDeparture(t *task) {
	e.topology.SetTerminating(&t.member, t.isTerminating(), t.state == departing)
	e.version++
}
