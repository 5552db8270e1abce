package sim

import (
	"time"

	"k8s.io/utils/ptr"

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
func (s *simulation) updateDemand() []model.Wait {
	d := &s.demand
	waits := s.loop.UpdateDemand(s.clock())
	d.updates++
	former := d.requesters
	d.requesters = make([]*task, 0, len(former))
	for i := range waits {
		if waits[i].Reason.NeedsNode() {
			t := s.tasks[waits[i].Task]
			d.requesters = append(d.requesters, t)
			if t.request != nil {
				t.request.update = d.updates
			}
		}
	}
	for _, t := range former {
		if t.request != nil && t.request.update != d.updates {
			s.recorder.withdrawRequest(t)
		}
	}
	for _, t := range d.requesters {
		if t.request == nil {
			s.recorder.makeRequest(t, d.updates)
		}
	}
	return waits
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
type lastWaits map[string]*model.Wait

// of returns the zero wait for a task that the engine does not have waiting.
func (waits lastWaits) of(t *task) model.Wait { return ptr.Deref(waits[t.id], model.Wait{}) }

// closeDemand makes the last update, whether or not it is due.
func (s *simulation) closeDemand() lastWaits {
	all := s.updateDemand()
	waits := make(lastWaits, len(all))
	for i := range all {
		waits[all[i].Task] = &all[i]
	}
	for _, t := range s.demand.requesters {
		s.recorder.recordRequest(t)
	}
	s.recorder.noteDemand()
	return waits
}
