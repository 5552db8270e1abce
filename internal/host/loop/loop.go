// Package loop is what every host does around the engine, in real time or in simulated time.
//
// A host sends its events through a [Loop], which thereby knows when autoscaler demand is out of date. The loop reads
// no clock. It is given the time, and says when it next has something to do. One turn of a host is:
//
//	l.Agenda.Run(now)                     // fire the timers
//	...                                   // send the events that have come, and tend the gangs
//	decided, more := l.Step(now, limit)   // carry out the decisions, and note the preemptions in a [Journal]
//	if l.IsDemandDue(now) {
//		waits := l.UpdateDemand(now)
//	}
//	next, pending := l.Next(loop.Steps | loop.Demand | loop.Spending)
//
// Unless there is more to do, a simulated host then sets its time to next, and a real host sleeps until next in
// [Owner.Await]. The [Owner] is also how other goroutines reach the goroutine that owns the engine.
package loop

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// DemandInterval is the least time between two updates of demand, since each visits every waiting task.
const DemandInterval = 250 * time.Millisecond

// Engine is the part of the engine that a loop drives. The auditor has the same methods.
type Engine interface {
	SetPolicy(p *policy.Policy)
	SetNode(node model.Node) error
	RemoveNode(name string)
	Submit(gang ...model.Task) error
	BreakUp(id string)
	Adopt(task model.Task, node string) error
	Occupy(id string, spec *model.Spec, node string) error
	SetTerminating(id string, due time.Time)
	StartFailed(id string, now time.Time)
	EvictionFailed(id string, now time.Time)
	Remove(id string)
	SetQueueState(path string, to model.QueueState)
	SetJobControls(job string, controls model.JobControls)
	Recall(past model.Past, now time.Time)
	NextSpending() (at time.Time, pending bool)
	Step(now time.Time, limit int) (decisions model.Decisions, more bool)
	NextDeadline() (at time.Time, pending bool)
	UpdateDemand() model.Waits
}

// Loop drives one engine. It is not safe for concurrent use.
type Loop struct {
	// Agenda has the host's timers.
	Agenda Agenda

	engine          Engine
	demandIsStale   bool
	demandNotBefore time.Time
}

// New returns a loop with an empty agenda.
func New(engine Engine) *Loop { return &Loop{engine: engine} }

// Step has the engine decide, up to a limit of starts. It reports whether the engine has more to do at once.
func (l *Loop) Step(now time.Time, limit int) (decided model.Decisions, more bool) {
	// A timer of the engine's changes why a task waits, even if nothing starts.
	isDue := func(at time.Time, pending bool) bool { return pending && !at.After(now) }
	if isDue(l.engine.NextDeadline()) || isDue(l.engine.NextSpending()) {
		l.InvalidateDemand()
	}
	decided, more = l.engine.Step(now, limit)
	if len(decided.Cancelled)+len(decided.Starts)+len(decided.Plans)+len(decided.Successions) > 0 {
		l.InvalidateDemand()
	}
	return decided, more
}

// InvalidateDemand asks for an update of demand, for a cause that has not passed through the loop.
func (l *Loop) InvalidateDemand() { l.demandIsStale = true }

// IsDemandDue reports whether something has happened since the last update of demand, and that was long enough ago.
func (l *Loop) IsDemandDue(now time.Time) bool {
	return l.demandIsStale && !now.Before(l.demandNotBefore)
}

// UpdateDemand returns why each task waits, and has the engine renew its scale-up requests. It must follow a step.
func (l *Loop) UpdateDemand(now time.Time) model.Waits {
	l.demandIsStale = false
	l.demandNotBefore = now.Add(DemandInterval)
	return l.engine.UpdateDemand()
}

// PostponeDemand puts the next update of demand off, for a host that is busy.
func (l *Loop) PostponeDemand(until time.Time) {
	if until.After(l.demandNotBefore) {
		l.demandNotBefore = until
	}
}

// Work is a set of the things that a host is ready to do, besides running its agenda.
type Work uint8

// The kinds of work.
const (
	Steps Work = 1 << iota
	Demand
	// Spending is the steps at which a budget may run out.
	Spending
)

// Next returns when the agenda or some of the given work is next due, if no event comes. The time may have passed.
func (l *Loop) Next(work Work) (next time.Time, pending bool) {
	next, pending = l.Agenda.Next()
	consider := func(at time.Time, isSet bool) {
		if isSet && (!pending || at.Before(next)) {
			next, pending = at, true
		}
	}
	if work&Steps != 0 {
		consider(l.engine.NextDeadline())
	}
	if work&Spending != 0 {
		consider(l.engine.NextSpending())
	}
	if work&Demand != 0 {
		consider(l.demandNotBefore, l.demandIsStale)
	}
	return next, pending
}
