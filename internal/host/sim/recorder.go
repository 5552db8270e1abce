package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// recorder keeps the figures of a run. It changes nothing that happens.
type recorder struct {
	names        *resource.Names
	engine       *engine.Engine
	hasTimelines bool

	// start is the first job's arrival, from which means count.
	start, now    time.Duration
	queues        map[string]*queueRecord
	busy          busyTime
	demandHistory demandHistory
}

// queueRecord is what has happened in one queue, not counting its children.
type queueRecord struct {
	path   string
	parent *queueRecord
	waits  []time.Duration
	use    map[resource.ID]float64 // amount × seconds
	lost   map[string]float64      // likewise, in cores, bytes or pieces
	// lastFinish is when a task has last run to its end.
	lastFinish time.Duration
	// These are nil in a run without timelines.
	tracks, demandTracks tracks
	// Unlike use and waits, demand is kept with the queue's subtree.
	demand, peakDemand resource.Vector
}

// elapsed returns how long after the start a time is, or 0 for an earlier time.
func (rec *recorder) elapsed(at time.Duration) time.Duration { return max(at-rec.start, 0) }

// span is the length of time that means are over.
func (rec *recorder) span() time.Duration { return rec.elapsed(rec.now) }

// trackSince records an amount that has held from a time until now.
func (rec *recorder) trackSince(since time.Duration, all tracks, id resource.ID, amount float64) {
	all.add(id, amount, rec.elapsed(since), rec.span())
}

func (rec *recorder) queue(path string) *queueRecord {
	if q := rec.queues[path]; q != nil {
		return q
	}
	q := &queueRecord{path: path, use: map[resource.ID]float64{}, lost: map[string]float64{}}
	if rec.hasTimelines {
		q.tracks = tracks{}
		q.demandTracks = tracks{}
	}
	if parent, _ := policy.SplitPath(path); parent != "" {
		q.parent = rec.queue(parent)
	}
	rec.queues[path] = q
	return q
}

// recordUse charges a placed task's queue with its use up to now.
func (rec *recorder) recordUse(t *task) {
	charge := rec.engine.ChargeOf(t.id)
	if t.placeholder != nil {
		charge = t.placeholder.charge
	}
	for id, amount := range charge.All() {
		t.job.queue.use[id] += float64(amount) * (rec.now - t.since).Seconds()
		rec.trackSince(t.since, t.job.queue.tracks, id, float64(amount))
	}
	t.since = rec.now
}

// recordWait is for the end of a task's wait, or of the run.
func (rec *recorder) recordWait(t *task) {
	wait, q := rec.now-t.since, t.job.queue
	q.waits = append(q.waits, wait)
	rec.trackSince(t.since, q.tracks, pendingTrack, 1)
	t.role.waits++
	t.role.waited += wait.Seconds()
}

func (rec *recorder) recordLoss(t *task, ran time.Duration) {
	for name, amount := range rec.names.Units(t.role.Spec.Request.All()) {
		for q := t.job.queue; q != nil; q = q.parent {
			q.lost[name] += amount * ran.Seconds()
		}
	}
}

// queueResults sums the records and the rows over each subtree, and returns the queues in tree order.
func (rec *recorder) queueResults(rows []TaskResult, all []model.QueueStatus) []QueueResult {
	paths := slices.SortedFunc(maps.Keys(rec.queues), inTreeOrder)
	counts := map[*queueRecord]Counts{}
	for _, row := range rows {
		for q := rec.queues[row.Queue]; q != nil; q = q.parent {
			counts[q] = counts[q].plus(row.Counts)
		}
	}
	statuses := map[string]model.QueueStatus{}
	for _, status := range all {
		statuses[status.Path] = status
	}
	results := make([]QueueResult, len(paths))
	for i, path := range slices.Backward(paths) {
		q := rec.queues[path]
		results[i] = rec.closeQueue(q, statuses[path])
		results[i].Counts = counts[q]
		if counts[q].Finished > 0 {
			results[i].LastFinish = new(q.lastFinish.Seconds())
		}
	}
	return results
}

// closeQueue must be called for a queue's children first, since it adds each queue's records to its parent's.
func (rec *recorder) closeQueue(q *queueRecord, status model.QueueStatus) QueueResult {
	slices.Sort(q.waits)
	result := QueueResult{
		Queue: q.path, Use: rec.names.Units(status.Used.All()), PeakDemand: rec.names.Units(q.peakDemand.All()),
		WaitP50: percentile(q.waits, 50), WaitP95: percentile(q.waits, 95), LostWork: q.lost,
	}
	result.MeanUse = maps.Clone(result.Use) // which stands if no time has passed
	maps.Copy(result.MeanUse, rec.meanOf(q.use, rec.span()))
	if rec.hasTimelines {
		result.Timeline = rec.timelineOf(q, status)
	}
	if q.parent == nil {
		return result
	}
	for id, use := range q.use {
		q.parent.use[id] += use
	}
	q.parent.lastFinish = max(q.parent.lastFinish, q.lastFinish)
	q.parent.waits = append(q.parent.waits, q.waits...)
	q.tracks.addTo(q.parent.tracks, rec.span())
	q.demandTracks.addTo(q.parent.demandTracks, rec.span())
	return result
}

// percentile returns the nearest rank of sorted waits, in seconds, or nil if there are none.
func percentile(waits []time.Duration, percent int) *float64 {
	if len(waits) == 0 {
		return nil
	}
	return new(waits[(len(waits)*percent+99)/100-1].Seconds())
}
