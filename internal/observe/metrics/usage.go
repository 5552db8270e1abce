package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// idleSeriesTimeout is how long the counters of a queue or a namespace outlast its last pod.
const idleSeriesTimeout = time.Hour

// usageCounters counts usage by one name. Names beyond maxQueues share the label otherQueues.
type usageCounters struct {
	label      string
	nameOf     func(usage.Key) string
	used, lost *prometheus.CounterVec

	mu       sync.Mutex
	lastUsed map[string]time.Time
}

func newUsageCounters(label, subject string, nameOf func(usage.Key) string) *usageCounters {
	counter := func(name, help string) *prometheus.CounterVec {
		options := prometheus.CounterOpts{Name: "allot_" + label + "_" + name + "_seconds_total", Help: help}
		return prometheus.NewCounterVec(options, []string{label, "pool", "resource"})
	}
	return &usageCounters{
		label: label, nameOf: nameOf, lastUsed: map[string]time.Time{},
		used: counter("usage", "The resource-seconds that "+subject+" has used since this replica became the leader."),
		lost: counter("lost", "The resource-seconds that "+subject+" has lost, added as each preempted pod ends."),
	}
}

func (c *usageCounters) add(batch usage.Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range batch.Entries {
		name := c.nameOf(e.Key)
		if _, isKnown := c.lastUsed[name]; isKnown || len(c.lastUsed) < maxQueues {
			c.lastUsed[name] = batch.Through
		} else {
			name = otherQueues
		}
		for resource, seconds := range e.Used {
			c.count(c.used, seconds, name, e.Pool, resource)
			c.count(c.lost, 0, name, e.Pool, resource) // so that a rate shows the first loss too
		}
		for resource, seconds := range e.Lost {
			c.count(c.lost, seconds, name, e.Pool, resource)
		}
	}
	for name, at := range c.lastUsed {
		if batch.Through.Sub(at) > idleSeriesTimeout {
			delete(c.lastUsed, name)
			c.used.DeletePartialMatch(prometheus.Labels{c.label: name})
			c.lost.DeletePartialMatch(prometheus.Labels{c.label: name})
		}
	}
}

func (*usageCounters) count(counters *prometheus.CounterVec, seconds float64, labels ...string) {
	// This fails only for a label that is not UTF-8, which then has no series.
	if counter, err := counters.GetMetricWithLabelValues(labels...); err == nil {
		counter.Add(seconds)
	}
}

// Used records the next batch of usage.
func (m *Meter) Used(batch usage.Batch) {
	for _, counters := range m.usage {
		counters.add(batch)
	}
}

var (
	usageSaved = gauge("allot_usage_saved", "0 while the leader cannot read or write its usage records.")
	setAside   = gauge("allot_usage_records_set_aside", "Usage records that are damaged and cannot be read.")

	queuePaused = gauge("allot_queue_paused", "1 while a queue is paused or drained.", "queue")
	queueLevel  = gauge("allot_queue_past_use_level", "A queue's level of past use, where 1 is 100%.", "queue")
	budgetHours = queueGauge("allot_queue_budget_hours", "A queue's budget for one period, in resource-hours.")
	budgetSpent = queueGauge("allot_queue_budget_spent_hours", "What a queue has spent of its budget in this period.")
	userBudgets = queueGauge("allot_queue_user_budget_spent_ratio",
		"The largest fraction of their budget that any user has spent in a queue.")
)

func collectUsageOf(out sink, q *view.Queue) {
	out.setWhether(queuePaused, q.IsPaused(), q.Path)
	if q.PastUse != nil {
		out.set(queueLevel, q.PastUse.Level, q.Path)
	}
	largest := map[string]float64{}
	for _, b := range q.Budgets {
		if b.User != "" {
			largest[b.Resource] = max(largest[b.Resource], b.Spent/b.Hours)
			continue
		}
		out.set(budgetHours, b.Hours, q.Path, b.Resource)
		out.set(budgetSpent, b.Spent, q.Path, b.Resource)
	}
	for name, ratio := range largest {
		out.set(userBudgets, ratio, q.Path, name)
	}
}
