package sim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// queueRecord is what has happened in one queue, not counting its children.
type queueRecord struct {
	path   string
	parent *queueRecord
	waits  []time.Duration
	use    map[resource.ID]float64 // amount × seconds
	lost   map[string]float64      // likewise, in cores, bytes or pieces
	// These are nil in a run without timelines.
	tracks, demandTracks tracks
	// Unlike use and waits, demand is kept with the queue's subtree.
	demand, peakDemand resource.Vector
}

func (s *simulation) queue(path string) *queueRecord {
	if s.queues[path] == nil {
		s.queues[path] = &queueRecord{path: path, use: map[resource.ID]float64{}, lost: map[string]float64{}}
		if s.options.Timelines {
			s.queues[path].tracks = tracks{}
			s.queues[path].demandTracks = tracks{}
		}
		if parent, _ := policy.SplitPath(path); parent != "" {
			s.queues[path].parent = s.queue(parent)
		}
	}
	return s.queues[path]
}

// recordUse charges a placed task's queue with its use up to now.
func (s *simulation) recordUse(t *task) {
	charge := s.views.ChargeOf(t.id)
	if t.placeholder != nil {
		charge = t.placeholder.charge
	}
	for id, amount := range charge.All() {
		t.job.queue.use[id] += float64(amount) * (s.now - t.since).Seconds()
		t.job.queue.tracks.add(id, float64(amount), t.since, s.now)
	}
	t.since = s.now
}

func (s *simulation) recordLoss(t *task, ran time.Duration) {
	for name, amount := range s.Names.Units(t.role.Spec.Request.All()) {
		for q := t.job.queue; q != nil; q = q.parent {
			q.lost[name] += amount * ran.Seconds()
		}
	}
}

// queueResults sums the records and the rows over each subtree, and returns the queues in tree order.
func (s *simulation) queueResults(rows []TaskResult, span time.Duration) []QueueResult {
	paths := slices.SortedFunc(maps.Keys(s.queues), func(a, b string) int {
		return slices.Compare(strings.Split(a, "."), strings.Split(b, "."))
	})
	counts := map[*queueRecord]Counts{}
	for _, row := range rows {
		for q := s.queues[row.Queue]; q != nil; q = q.parent {
			counts[q] = counts[q].plus(row.Counts)
		}
	}
	final := map[string]model.QueueStatus{}
	for _, standing := range s.views.QueueStatuses() {
		final[standing.Path] = standing
	}
	results := make([]QueueResult, len(paths))
	for i, path := range slices.Backward(paths) {
		q := s.queues[path]
		slices.Sort(q.waits)
		results[i] = QueueResult{
			Queue: path, Counts: counts[q], Use: s.Names.Units(final[path].Used.All()), MeanUse: s.Names.Units(final[path].Used.All()),
			WaitP50: percentile(q.waits, 50), WaitP95: percentile(q.waits, 95), LostWork: q.lost,
			PeakDemand: s.Names.Units(q.peakDemand.All()),
		}
		if s.options.Timelines {
			t := s.closeTimeline(q)
			t.Guarantee, t.Maximum, results[i].Timeline = s.Names.Units(final[path].Guarantee.All()), s.Names.Units(final[path].Maximum.All()), t
		}
		maps.Copy(results[i].MeanUse, s.meanOf(q.use, span))
		for id, use := range q.use {
			if q.parent != nil {
				q.parent.use[id] += use
			}
		}
		if q.parent != nil {
			q.parent.waits = append(q.parent.waits, q.waits...)
		}
	}
	return results
}

// percentile returns the nearest rank of sorted waits, in seconds, or nil if there are none.
func percentile(waits []time.Duration, percent int) *float64 {
	if len(waits) == 0 {
		return nil
	}
	return new(waits[(len(waits)*percent+99)/100-1].Seconds())
}
