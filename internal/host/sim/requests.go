package sim

import (
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// scaleUpRequest stands for the condition Unschedulable on a pod.
type scaleUpRequest struct {
	queue *queueRecord
	// since is the beginning of the time that is not recorded yet.
	since time.Duration
	// update is the number of the last update of demand that has upheld it.
	update int
}

func (rec *recorder) makeRequest(t *task, update int) {
	t.request = &scaleUpRequest{queue: t.job.queue, since: rec.now, update: update}
	t.role.totals.ScaleUpRequests++
	for q := t.job.queue; q != nil; q = q.parent {
		resource.Shift(&q.demand, &t.spec().Request, 1)
		resource.Raise(&q.peakDemand, &q.demand)
	}
}

// withdrawRequest ends the request of a task that has not started, if it has a request.
func (rec *recorder) withdrawRequest(t *task) {
	if t.request != nil {
		t.role.totals.ScaleUpsWithdrawn++
		rec.endRequest(t)
	}
}

func (rec *recorder) endRequest(t *task) {
	if t.request == nil {
		return
	}
	rec.recordRequest(t)
	for q := t.request.queue; q != nil; q = q.parent {
		resource.Shift(&q.demand, &t.spec().Request, -1)
	}
	t.request = nil
}

// recordRequest adds a task's request, up to now, to its queue's timeline.
func (rec *recorder) recordRequest(t *task) {
	for id, amount := range t.spec().Request.All() {
		rec.trackSince(t.request.since, t.request.queue.demandTracks, id, float64(amount))
	}
	t.request.since = rec.now
}

func (rec *recorder) noteDemand() {
	rec.demandHistory = rec.demandHistory.with(demandChange{rec.now, rec.queue(policy.RootName).demand})
}
