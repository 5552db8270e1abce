package sim

import (
	"math"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// busyTime is the part of a run in which some task waits. Only then can resources be said to idle.
type busyTime struct {
	pending int // tasks
	length  time.Duration
	use     map[resource.ID]float64 // amount × seconds
}

func (s *simulation) passTo(at time.Duration) {
	if b := &s.busy; b.pending > 0 {
		b.length += at - s.now
		if b.use == nil {
			b.use = map[resource.ID]float64{}
		}
		for root := range s.views.Queues() {
			for id, amount := range root.Used.All() {
				b.use[id] += float64(amount) * (at - s.now).Seconds()
			}
			break
		}
	}
	s.now = at
}

func (s *simulation) meanOf(use map[resource.ID]float64, span time.Duration) map[string]float64 {
	means := map[string]float64{}
	for id, sum := range use {
		if name := s.Names.Name(id); span > 0 {
			means[name] = math.Round(sum/span.Seconds()/resource.PerUnit(name)*1000) / 1000
		}
	}
	return means
}

// recordWait is for the end of a task's wait, or of the run.
func (s *simulation) recordWait(t *task) {
	wait, q := s.now-t.since, t.job.queue
	q.waits = append(q.waits, wait)
	q.tracks.add(pendingTrack, 1, t.since, s.now)
	t.role.waits++
	t.role.waited += wait.Seconds()
}
