// Package metrics is what Prometheus hears of a scheduler.
//
// No label has the name of a pod, a job, a user or a node. Queues and namespaces are limited to maxQueues, and a
// resource has series only if nodes offer it or the policy names it.
package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

const (
	maxQueues = 1000
	// A histogram has many series, so fewer queues have their own. The rest share the label otherQueues.
	maxWaitQueues = 200
	otherQueues   = "other"
)

// HalfBound is the rule under which a gang is released: it could be bound only in part, or has lost a member.
const HalfBound = "halfBound"

// Outgrown is the rule under which a pod is deleted that has grown past a limit, and cannot be resized back.
const Outgrown = "outgrown"

// Meter counts what a scheduler does. It is safe for concurrent use, and never waits for a reader.
type Meter struct {
	steps                      prometheus.Histogram
	waits                      *prometheus.HistogramVec
	bindings, evictions, plans *prometheus.CounterVec
	usage                      []*usageCounters

	mu         sync.Mutex
	waitQueues map[string]bool
}

// NewMeter begins the counts of the given rules at zero, so that a rate shows the first eviction too.
func NewMeter(rules []string) *Meter {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Meter{
		steps: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "allot_decision_seconds", Help: "How long each scheduling step takes.",
			Buckets: prometheus.ExponentialBuckets(1e-5, 4, 10),
		}),
		waits: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "allot_pod_wait_seconds", Help: "The time from a pod's creation to its binding.",
			Buckets: []float64{1, 2, 5, 15, 30, 60, 300, 900, 3600, 4 * 3600, 24 * 3600},
		}, []string{"queue"}),
		bindings: counter("allot_bindings_total", "Bindings, by the API server's answer: bound or refused.", "result"),
		evictions: counter("allot_evictions_total", "Pods that allot has deleted, by preemption rule. The rule "+
			HalfBound+" is a released gang, and "+Outgrown+" is a resize that could not be undone.", "rule"),
		plans: counter("allot_plans_total",
			"Ended preemptions that had victims, by outcome: kept (carried out), spoiled (cancelled) or dryRun.",
			"rule", "outcome"),
		waitQueues: map[string]bool{},
		usage: []*usageCounters{
			newUsageCounters("queue", "a leaf queue", func(key usage.Key) string { return key.Queue }),
			newUsageCounters("namespace", "a namespace", func(key usage.Key) string { return key.Namespace }),
		},
	}
	m.bindings.WithLabelValues("bound")
	m.bindings.WithLabelValues("refused")
	m.evictions.WithLabelValues(HalfBound)
	m.evictions.WithLabelValues(Outgrown)
	for _, rule := range rules {
		m.evictions.WithLabelValues(rule)
		m.plans.WithLabelValues(rule, view.Kept)
		m.plans.WithLabelValues(rule, view.Cancelled)
	}
	return m
}

// Stepped records a step of the engine.
func (m *Meter) Stepped(took time.Duration) { m.steps.Observe(took.Seconds()) }

// Bound records a binding that has been made.
func (m *Meter) Bound(queue string, waited time.Duration) {
	m.bindings.WithLabelValues("bound").Inc()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.waitQueues[queue] || len(m.waitQueues) < maxWaitQueues {
		m.waitQueues[queue] = true
	} else {
		queue = otherQueues
	}
	m.waits.WithLabelValues(queue).Observe(max(waited.Seconds(), 0))
}

// Refused records a binding that the API server has refused.
func (m *Meter) Refused() { m.bindings.WithLabelValues("refused").Inc() }

// Evicted records the deletion of a pod.
func (m *Meter) Evicted(rule string) { m.evictions.WithLabelValues(rule).Inc() }

// PlanEnded records the final state of a plan.
func (m *Meter) PlanEnded(rule, state string) { m.plans.WithLabelValues(rule, state).Inc() }

// forgetGone drops the waits of the queues that no longer exist, once they have been read.
func (m *Meter) forgetGone(tree *view.Tree) {
	exists := make(map[string]bool, len(tree.Queues))
	for _, q := range tree.Queues {
		exists[q.Path] = true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for queue := range m.waitQueues {
		if !exists[queue] {
			delete(m.waitQueues, queue)
			m.waits.DeleteLabelValues(queue)
		}
	}
}
