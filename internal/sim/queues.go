package sim

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// queueRecord is what has happened in one queue, not counting its children.
type queueRecord struct {
	path   string
	parent *queueRecord
	waits  []time.Duration
	use    map[resource.ID]float64 // amount × seconds
}

func (s *simulation) queue(path string) *queueRecord {
	if s.queues[path] == nil {
		s.queues[path] = &queueRecord{path: path, use: map[resource.ID]float64{}}
		if parent, _ := policy.SplitPath(path); parent != "" {
			s.queues[path].parent = s.queue(parent)
		}
	}
	return s.queues[path]
}

// recordUse charges a placed task's queue with its use up to now.
func (s *simulation) recordUse(t *task) {
	for id, amount := range t.role.Spec.Request.All() {
		t.job.queue.use[id] += float64(amount) * (s.now - t.since).Seconds()
	}
	t.since = s.now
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
	finalUse := map[string]resource.Vector{}
	for q := range s.views.Queues() {
		finalUse[q.Path] = q.Used
	}
	results := make([]QueueResult, len(paths))
	for i, path := range slices.Backward(paths) {
		q := s.queues[path]
		slices.Sort(q.waits)
		results[i] = QueueResult{
			Queue: path, Counts: counts[q], Use: s.inUnits(finalUse[path]), MeanUse: s.inUnits(finalUse[path]),
			WaitP50: percentile(q.waits, 50), WaitP95: percentile(q.waits, 95),
		}
		for id, use := range q.use {
			if name := s.Names.Name(id); span > 0 {
				results[i].MeanUse[name] = math.Round(use/span.Seconds()/perUnit(name)*1000) / 1000
			}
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

func (s *simulation) inUnits(v resource.Vector) map[string]float64 {
	amounts := map[string]float64{}
	for name, amount := range s.Names.Amounts(v) {
		amounts[name] = float64(amount) / perUnit(name)
	}
	return amounts
}

func perUnit(name string) float64 {
	if name == resource.CPUName {
		return 1000
	}
	return 1
}

// percentile returns the nearest rank of sorted waits, in seconds, or nil if there are none.
func percentile(waits []time.Duration, percent int) *float64 {
	if len(waits) == 0 {
		return nil
	}
	return new(waits[(len(waits)*percent+99)/100-1].Seconds())
}
