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
	if q := s.queues[path]; q != nil {
		return q
	}
	q := &queueRecord{path: path, use: map[resource.ID]float64{}, lost: map[string]float64{}}
	if s.options.Timelines {
		q.tracks = tracks{}
		q.demandTracks = tracks{}
	}
	if parent, _ := policy.SplitPath(path); parent != "" {
		q.parent = s.queue(parent)
	}
	s.queues[path] = q
	return q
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

// recordWait is for the end of a task's wait, or of the run.
func (s *simulation) recordWait(t *task) {
	wait, q := s.now-t.since, t.job.queue
	q.waits = append(q.waits, wait)
	q.tracks.add(pendingTrack, 1, t.since, s.now)
	t.role.waits++
	t.role.waited += wait.Seconds()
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
	statuses := map[string]model.QueueStatus{}
	for _, status := range s.views.QueueStatuses() {
		statuses[status.Path] = status
	}
	results := make([]QueueResult, len(paths))
	for i, path := range slices.Backward(paths) {
		q := s.queues[path]
		results[i] = s.closeQueue(q, statuses[path], span)
		results[i].Counts = counts[q]
	}
	return results
}

// closeQueue must be called for a queue's children first, since it adds each queue's records to its parent's.
func (s *simulation) closeQueue(q *queueRecord, status model.QueueStatus, span time.Duration) QueueResult {
	slices.Sort(q.waits)
	result := QueueResult{
		Queue: q.path, Use: s.Names.Units(status.Used.All()), PeakDemand: s.Names.Units(q.peakDemand.All()),
		WaitP50: percentile(q.waits, 50), WaitP95: percentile(q.waits, 95), LostWork: q.lost,
	}
	result.MeanUse = maps.Clone(result.Use) // which stands if no time has passed
	maps.Copy(result.MeanUse, s.meanOf(q.use, span))
	if s.options.Timelines {
		result.Timeline = s.timelineOf(q, status)
	}
	if q.parent == nil {
		return result
	}
	for id, use := range q.use {
		q.parent.use[id] += use
	}
	q.parent.waits = append(q.parent.waits, q.waits...)
	q.tracks.addTo(q.parent.tracks, s.now)
	q.demandTracks.addTo(q.parent.demandTracks, s.now)
	return result
}

// percentile returns the nearest rank of sorted waits, in seconds, or nil if there are none.
func percentile(waits []time.Duration, percent int) *float64 {
	if len(waits) == 0 {
		return nil
	}
	return new(waits[(len(waits)*percent+99)/100-1].Seconds())
}
