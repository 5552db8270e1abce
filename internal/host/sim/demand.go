package sim

import (
	"iter"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
)

// An update of demand visits every waiting task, and a long trace with a backlog would spend most of its time on that.
// So only the first exactVisits have a cluster's timing. After that, an update that visits n tasks is followed by a
// pause of n/sampledVisits of the run so far, and the visits grow only with the logarithm of the run's length.
const (
	exactVisits   = 1_000_000
	sampledVisits = 200_000
)

// demand is what an autoscaler is told during a run.
type demand struct {
	// requesters is the tasks that had scale-up requests after the last update.
	requesters      []*task
	updates, visits int
	isSampled       bool
}

// updateDemand returns why each task waits. Like a cluster, it withdraws requests before it makes new requests.
func (s *simulation) updateDemand() model.Waits {
	d := &s.demand
	waits := s.loop.UpdateDemand(s.clock())
	d.updates++
	former := d.requesters
	d.requesters = make([]*task, 0, len(former))
	var fresh []*task
	for t := range s.requestersIn(waits, former) {
		d.requesters = append(d.requesters, t)
		if t.request == nil {
			fresh = append(fresh, t)
		} else {
			t.request.update = d.updates
		}
	}
	for _, t := range former {
		if t.request != nil && t.request.update != d.updates {
			s.recorder.withdrawRequest(t)
		}
	}
	for _, t := range fresh {
		s.recorder.makeRequest(t, d.updates)
	}
	return waits
}

// requestersIn yields the tasks that need nodes. Most come in the order of the last update, which spares a look-up.
func (s *simulation) requestersIn(waits model.Waits, former []*task) iter.Seq[*task] {
	return func(yield func(*task) bool) {
		for _, w := range waits {
			if !w.NeedsNode() {
				continue
			}
			for len(former) > 0 && former[0].request == nil {
				former = former[1:]
			}
			var t *task
			if len(former) > 0 && former[0].id == w.Task {
				t, former = former[0], former[1:]
			} else {
				t = s.tasks[w.Task]
			}
			if !yield(t) {
				return
			}
		}
	}
}

// followDemand updates demand if that is due, and notes its total. It is for the end of an instant.
func (s *simulation) followDemand() {
	if s.loop.IsDemandDue(s.clock()) {
		waits := s.updateDemand()
		s.pauseDemandAfter(len(waits))
		s.scaleUp(waits)
	}
	s.recorder.noteDemand()
}

func (s *simulation) pauseDemandAfter(visits int) {
	s.demand.visits += visits
	pause := time.Duration(min(float64(s.now)*float64(visits)/sampledVisits, float64(quantity.MaxTime)))
	if s.demand.visits > exactVisits && pause > loop.DemandInterval {
		s.demand.isSampled = true
		s.loop.PostponeDemand(s.clock().Add(pause))
	}
}

// withdrawDecided ends the requests that a step has ended. A cluster does not leave that to the next update either.
func (s *simulation) withdrawDecided(decided *model.Decisions) {
	for _, wait := range decided.Withdrawn {
		s.recorder.withdrawRequest(s.tasks[wait.Task])
	}
	for _, plan := range decided.Plans {
		if plan.DryRun || plan.IsSlow {
			continue
		}
		for _, preemptor := range plan.Assignments {
			s.recorder.withdrawRequest(s.tasks[preemptor.Task])
		}
	}
}

// lastWaits is why each task waits at the end of a run.
type lastWaits map[string]model.SharedWait

// of returns the zero wait for a task that the engine does not have waiting.
func (waits lastWaits) of(t *task) model.Wait {
	if w, isWaiting := waits[t.id]; isWaiting {
		return w.Wait()
	}
	return model.Wait{}
}

// closeDemand makes the last update, whether or not it is due.
func (s *simulation) closeDemand() lastWaits {
	all := s.updateDemand()
	waits := make(lastWaits, len(all))
	for _, w := range all {
		waits[w.Task] = w
	}
	for _, t := range s.demand.requesters {
		s.recorder.recordRequest(t)
	}
	s.recorder.noteDemand()
	return waits
}
