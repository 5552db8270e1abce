package engine

import (
	"cmp"
	"slices"
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// plan is a unit that has been granted its place, and waits for that to be free. It is out of line, and booked.
type plan struct {
	berth
	need    need
	awaits  []*task
	evicted bool // it has had victims of its own
}

// plans is those under way. Each can start once the departing tasks have gone and those before it have started.
// No decision changes that, and an event that may has them all checked again.
type plans struct {
	list   []*plan // the oldest first
	shaken bool
}

// setbacks is what a task remembers of what has gone wrong, even when it is replaced.
type setbacks struct {
	spoiled     int
	restsUntil  time.Time
	sparedUntil time.Time
	timesOutAt  time.Time
	timedOut    bool
	rehearsed   bool // a dry run has reported its plan, or its eviction for a maximum
}

func (t *task) evicts() bool { return !t.Spec.NeverEvicts && t.spoiled < MaxCancellations }

// commitPlan makes final the try of a unit for later, whose victims are departing already.
func (e *Engine) commitPlan(u *entry, spots []spot, victims []*task) *plan {
	e.keep()
	p := &plan{berth: berth{unit: u, spots: spots}, need: newNeed(u.need().shapes), evicted: len(victims) > 0}
	e.noteGrant(u)
	e.dequeue(u.unit)
	u.plan, e.plans.list = p, append(e.plans.list, p)
	e.setOpened(u.job(), true)

	// It waits out the tasks on its nodes first. A victim that it has no use for is left for another plan to count on.
	var leavers []*task
	stakes := p.blankStakes()
	for _, s := range stakes {
		if s.node != nil {
			leavers = append(leavers, s.node.tasks...)
		}
	}
	for _, t := range append(leavers, victims...) {
		if t.state == departing && t.awaitedBy == nil && overlapWith(stakes, t) {
			t.awaitedBy, p.awaits = p, append(p.awaits, t)
		}
	}
	e.setStakes(&p.berth, stakes)
	e.spotsChanged(&p.berth)
	e.stir()
	return p
}

// overlapWith counts a task as one that a plan waits out, and reports whether that makes a difference.
func overlapWith(stakes []stake, t *task) (useful bool) {
	for i := range stakes {
		if s := &stakes[i]; s.covers(t) && s.asked.Sub(s.overlap).Shares(s.amountOf(t)) {
			useful = true
		}
	}
	for i := range stakes {
		if s := &stakes[i]; useful && s.covers(t) {
			s.countAwaited(t, 1)
		}
	}
	return useful
}

func (s *stake) countAwaited(t *task, delta int) {
	shift(&s.awaited, new(s.amountOf(t)), delta)
	s.overlap = s.awaited.Min(s.asked)
}

// stopAwaiting follows a task that has gone, or no longer will.
func (e *Engine) stopAwaiting(t *task) {
	p := t.awaitedBy
	p.awaits, t.awaitedBy = without(p.awaits, t), nil
	for i := range p.stakes {
		if s := &p.stakes[i]; s.covers(t) {
			e.countStake(s, -index(p.staked))
			s.countAwaited(t, -1)
			e.countStake(s, index(p.staked))
		}
	}
}

func (e *Engine) restake(p *plan) {
	e.countStakes(&p.berth, false)
	stakes := p.blankStakes()
	p.awaits = slices.DeleteFunc(p.awaits, func(t *task) bool {
		if !overlapWith(stakes, t) {
			t.awaitedBy = nil
		}
		return t.awaitedBy == nil
	})
	e.setStakes(&p.berth, stakes)
}

func (e *Engine) renewNeed(p *plan) {
	former := p.need
	p.need = newNeed(e.shapesOf(p.unit, former.shapes[0].together))
	e.dropNeed(former)
}

func (e *Engine) liftPlan(p *plan) {
	e.countStakes(&p.berth, false)
	for _, t := range p.unit.tasks {
		if t.pin.lodged {
			e.discharge(t)
		}
	}
}

// reviewPlans drops the plans that events have spoiled. Of two that no longer fit together, the older stays.
func (e *Engine) reviewPlans() {
	if !e.plans.shaken && e.topology.Broken() == 0 {
		return
	}
	e.plans.shaken = false
	list := slices.Clone(e.plans.list)
	for _, p := range list {
		e.liftPlan(p)
	}
	var spoiled []*plan
	var reasons []Reason
	for _, p := range list {
		if reason, _ := e.try(p.unit, terms{when: later, waive: waiveGates, on: p.spots}); reason.Refuses() {
			spoiled, reasons = append(spoiled, p), append(reasons, reason)
			continue
		}
		e.keep()
		e.restake(p)
	}
	for i, p := range spoiled {
		e.spoil(p, reasons[i])
		e.enqueue(p.unit.unit)
	}
}

// startPlans starts the planned units that fit by now: on their own nodes, or else wherever room has come free first.
func (e *Engine) startPlans(limit int) {
	for _, p := range slices.Clone(e.plans.list) {
		quota, nodes := p.hasRoom()
		if !quota || !nodes && e.bestNode(p.need.shapes[0]) == nil {
			continue
		}
		if len(e.decided.Starts) >= limit {
			e.holds.stale = true
			return
		}
		e.liftPlan(p)
		reason, _ := e.try(p.unit, terms{waive: waiveGates, on: p.spots})
		if reason.Refuses() {
			reason, _ = e.try(p.unit, terms{waive: waiveGates})
		}
		if !reason.Refuses() {
			e.commit(p.unit)
			e.dropPlan(p)
			continue
		}
		for _, s := range p.spots {
			t := p.unit.tasks[s.member]
			t.pin.order = s.order
			e.charge(t, s.node, later)
		}
		e.countStakes(&p.berth, true)
	}
}

// hasRoom tells, without lifting the plan, whether its accounts and its nodes have room for it now.
func (p *plan) hasRoom() (quota, nodes bool) {
	quota, nodes = true, true
	others := func(s *stake, load resource.Vector) resource.Vector { return load.Add(s.overlap).Sub(s.asked) }
	for i := range p.stakes {
		if s := &p.stakes[i]; s.node != nil {
			nodes = nodes && s.node.Capacity.Sub(others(s, s.node.load(now))).Covers(s.asked)
		} else if _, stops := s.account.maximum.Stops(others(s, s.account.load(now)), s.asked); stops {
			quota = false
		}
	}
	return quota, nodes
}

// spoil drops a plan that has come to nothing. Its unit is left out of line.
func (e *Engine) spoil(p *plan, reason Reason) {
	e.decided.Cancelled = append(e.decided.Cancelled, Cancellation{Assignments: p.publicSpots(), Reason: reason})
	e.dropPlan(p)
	e.closeIfIdle(p.unit.job())
	if !p.evicted {
		return
	}
	spoiled := slices.MaxFunc(p.unit.tasks, func(a, b *task) int { return cmp.Compare(a.spoiled, b.spoiled) }).spoiled
	for _, t := range p.unit.tasks {
		t.spoiled, t.restsUntil = spoiled+1, e.now.Add(FirstPreemptionBackoff<<spoiled)
	}
}

func (e *Engine) dropPlan(p *plan) {
	e.liftPlan(p)
	e.abandon(&p.berth)
	for _, t := range p.awaits {
		t.awaitedBy = nil
	}
	e.dropNeed(p.need)
	p.unit.plan, e.plans.list = nil, without(e.plans.list, p)
	e.reorder(p.unit.job())
	e.stir()
}
