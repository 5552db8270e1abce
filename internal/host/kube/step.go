package kube

import (
	"context"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// step makes as many decisions as there is room for, and sends the bindings that may go.
func (s *Scheduler) step(ctx context.Context, now time.Time) (more bool) {
	if room := s.lanes.room(); room > 0 {
		// An alarm changes a pod's reason, even if nothing starts.
		if due, set := s.engine.NextDeadline(); set && !due.After(now) {
			s.review.stale = true
		}
		var decided model.Decisions
		began := time.Now()
		decided, more = s.engine.Step(now, room)
		s.meter.Stepped(time.Since(began))
		s.act(ctx, &decided, now)
	}
	for _, a := range s.lanes.release() {
		go s.send(ctx, a, s.receipt(a))
	}
	s.events.rush.note(window-s.lanes.room(), now)
	return more
}

func (s *Scheduler) act(ctx context.Context, decided *model.Decisions, now time.Time) {
	s.review.stale = s.review.stale || len(decided.Cancelled)+len(decided.Starts)+len(decided.Plans) > 0
	for _, spoiled := range decided.Cancelled {
		s.noteSpoiled(spoiled)
	}
	var attempts []*attempt
	for _, start := range decided.Starts {
		record := s.pods[start.Task]
		s.journal.settle(start.Task, view.Kept, "")
		if record.standIn != nil {
			s.holdRoom(record, start.Node)
			continue
		}
		record.state, record.node = binding, start.Node
		s.reporter.forget(start.Task)
		attempts = append(attempts, &attempt{Start: start, record: record, pod: record.pod})
	}
	s.dispatch(ctx, attempts)
	for i := range decided.Plans {
		s.carryOut(ctx, &decided.Plans[i], now)
	}
	for _, w := range decided.Withdrawn {
		s.showAtOnce(w)
	}
	for _, key := range decided.TimedOut {
		if record := s.pods[key]; record.state == waiting && record.gang != nil {
			record.gang.timedOut = true
			s.touchGangOf(record)
		}
	}
}
