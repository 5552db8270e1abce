package kube

import (
	"context"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// takeTurn is all that the owner does between two sleeps. It reports whether there is more to do at once.
func (s *Scheduler) takeTurn(ctx context.Context, now time.Time) (more bool) {
	_, more = s.decide(ctx, now)
	if s.isInBurst() {
		return true
	}
	isSyncing := s.statusSync.advance(ctx, now)
	return more || isSyncing || s.gangs.Manager.IsDue()
}

// decide is the part of a turn that leads to decisions. It returns the preemptions that it has begun, and whether there
// is more to do at once. Writes that are under way go on until ctx ends.
func (s *Scheduler) decide(ctx context.Context, now time.Time) (plans []*view.Plan, more bool) {
	if !s.isInBurst() {
		s.loop.Agenda.Run(now)
	}
	// No more changes are read until the gangs are tended, or a steady stream of them would put off every step.
	if !s.isTending {
		s.readChanges(now)
	}
	if s.reading == nil {
		s.transfers.check(now)
		s.resizer.check(now)
		s.tendGangs(now)
	}
	// A decision on a part of the changes could differ from the decision on all of them.
	if s.isInBurst() {
		s.sendBindings(now)
		return nil, true
	}
	if free := s.binder.queue.free(); free > 0 {
		var decided model.Decisions
		began := time.Now()
		decided, more = s.loop.Step(now, free)
		s.meter.Stepped(time.Since(began))
		plans = s.carryOut(ctx, &decided, now)
		more = s.broker.ReviewPayers() || more
	}
	s.sendBindings(now)
	return plans, more
}

// isInBurst reports whether a burst of changes is still being passed on to the engine.
func (s *Scheduler) isInBurst() bool { return s.reading != nil || s.isTending }

func (s *Scheduler) sendBindings(now time.Time) {
	s.binder.send()
	if s.binder.queue.isBusy() {
		s.backpressure.Apply(now)
	}
}

func (s *Scheduler) tendGangs(now time.Time) {
	outcome := s.gangs.Tend(now, s.readsPerTurn)
	s.isTending = outcome.IsCutShort
	for _, record := range outcome.Retried {
		s.binder.retry(record)
	}
	for _, record := range outcome.Regrouped {
		s.podSync.adopt(record, true)
	}
	for _, released := range outcome.Released {
		s.evictor.evictNow(released.Record, metrics.HalfBound, keys.EventGangReleased, released.Message, now)
	}
}

// carryOut acts on the decisions of a step, and returns the plans that have victims.
func (s *Scheduler) carryOut(ctx context.Context, decided *model.Decisions, now time.Time) (plans []*view.Plan) {
	s.gangs.Manager.Observe(decided)
	for _, cancelled := range decided.Cancelled {
		s.evictor.noteCancelled(cancelled)
	}
	s.binder.start(ctx, decided.Starts)
	for i := range decided.Plans {
		plan := &decided.Plans[i]
		s.statusSync.nominate(plan)
		preemption := s.evictor.carryOut(plan, now)
		if len(preemption.Victims) > 0 {
			plans = append(plans, preemption)
		}
	}
	for _, withdrawn := range decided.Withdrawn {
		s.statusSync.showAtOnce(withdrawn)
	}
	return plans
}
