package metrics

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

const scrapeTimeout = 8 * time.Second

// Handler serves a scheduler's metrics and the process's. With asYuniKorn it adds yunikorn_queue_resource.
func Handler(source view.Source, meter *Meter, asYuniKorn bool) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(meter.steps, meter.bindings, meter.evictions, meter.plans, gauges{source, meter, asYuniKorn})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	buildInfo   = gauge("allot_build_info", "Always 1. The label has allot's version.", "version")
	scheduling  = gauge("allot_scheduling", "1 on the leader, and 0 on a standby.")
	ready       = gauge("allot_ready", "1 if this replica has read the cluster and can reach the API server.")
	policyValid = gauge("allot_policy_valid",
		"0 while the policy is invalid or missing. The last good policy, if any, is then in force.")

	nodes       = gauge("allot_nodes", "The number of nodes.")
	capacity    = gauge("allot_cluster_capacity", "What the nodes offer, in cores, bytes or devices.", "resource")
	clusterUsed = gauge("allot_cluster_used", "What the pods of all schedulers request on the nodes.", "resource")
	waitingPods = gauge("allot_waiting_pods", "Waiting pods, by the reason in their condition.", "reason")
	oldestWait  = gauge("allot_queue_longest_wait_seconds", "The age of a leaf queue's oldest waiting pod.", "queue")
	leftOut     = gauge("allot_queues_left_out", "Queues that have no series, because there are too many queues.")
	queueInfo   = gauge("allot_queue_info", "Always 1. Join on it to select the leaf queues.", "queue", "leaf")
	queueJobs   = gauge("allot_queue_jobs", "A queue's jobs, by state: running or waiting.", "queue", "state")

	yuniKornQueue = gauge("yunikorn_queue_resource",
		"A queue's amounts as YuniKorn reports them. Only with --yunikorn-metrics.", "queue", "state", "resource")
)

func queueGauge(name, help string) *prometheus.Desc { return gauge(name, help, "queue", "resource") }

var (
	queueUsed        = queueGauge("allot_queue_used", "What a queue's pods on nodes request.")
	queueTerminating = queueGauge("allot_queue_leaving", "What a queue's terminating pods request. It counts as used.")
	queueWaiting     = queueGauge("allot_queue_waiting", "What a queue's queued and preempting pods request.")
	queueDemand      = queueGauge("allot_queue_demand", "What a queue's pods that trigger a scale-up request.")
	queueGuarantee   = queueGauge("allot_queue_guarantee", "A queue's guarantee, if it has one.")
	queueShare       = queueGauge("allot_queue_share", "A queue's fair share or ideal allocation, while it has work.")
	queueMaximum     = queueGauge("allot_queue_maximum", "A queue's own maximum, if it has one.")
)

// gauges reads the scheduler's views at each scrape.
type gauges struct {
	source     view.Source
	meter      *Meter
	asYuniKorn bool
}

// Describe says nothing, since a standby has fewer metrics.
func (gauges) Describe(chan<- *prometheus.Desc) {}

type sink chan<- prometheus.Metric

func (s sink) set(gauge *prometheus.Desc, value float64, labels ...string) {
	// This fails only for a label that is not UTF-8, which then has no series.
	if metric, err := prometheus.NewConstMetric(gauge, prometheus.GaugeValue, value, labels...); err == nil {
		s <- metric
	}
}

// setWhether uses 1 for true and 0 for false, as Prometheus does.
func (s sink) setWhether(gauge *prometheus.Desc, isTrue bool, labels ...string) {
	if isTrue {
		s.set(gauge, 1, labels...)
	} else {
		s.set(gauge, 0, labels...)
	}
}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	out := sink(metrics)
	about := g.source.About()
	out.set(buildInfo, 1, about.Version)
	out.setWhether(scheduling, about.Scheduling)
	out.setWhether(ready, about.Ready)
	out.setWhether(policyValid, !about.PolicyIsBad())
	g.meter.waits.Collect(metrics)

	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	cluster, err := g.source.Cluster(ctx)
	if errors.Is(err, view.ErrNotScheduling) {
		return
	}
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(nodes, err)
		return
	}
	g.meter.forgetGone(cluster.Tree)
	out.setWhether(usageSaved, !about.UsageUnsaved)
	out.set(setAside, float64(about.UsageRecordsSetAside))
	_, _ = g.source.Usage(ctx) // This brings the counters up to date, which are right without it too.
	for _, counters := range g.meter.usage {
		counters.used.Collect(metrics)
		counters.lost.Collect(metrics)
	}
	resources, queues := cluster.Resources(), cluster.Topmost(maxQueues)
	out.set(nodes, float64(len(cluster.Nodes)))
	out.set(leftOut, float64(len(cluster.Queues)-len(queues)))
	for _, name := range resources {
		out.set(capacity, cluster.Capacity[name], name)
		out.set(clusterUsed, cluster.Used[name], name)
	}
	for reason, count := range cluster.Reasons {
		out.set(waitingPods, float64(count), reason)
	}
	longest := map[string]time.Duration{}
	for _, p := range cluster.Pods {
		if p.State == view.Waiting {
			longest[p.Queue] = max(longest[p.Queue], cluster.At.Sub(p.Created))
		}
	}
	for _, q := range queues {
		g.collectQueue(out, q, resources)
		collectUsageOf(out, q)
		if q.Leaf {
			out.set(oldestWait, longest[q.Path].Seconds(), q.Path)
		}
	}
}

func (g gauges) collectQueue(out sink, q *view.Queue, resources []string) {
	out.set(queueInfo, 1, q.Path, strconv.FormatBool(q.Leaf))
	out.set(queueJobs, float64(q.RunningJobs), q.Path, view.Running)
	out.set(queueJobs, float64(q.Jobs-q.RunningJobs), q.Path, view.Waiting)
	for _, kind := range []struct {
		gauge   *prometheus.Desc
		amounts resource.Units
		// An entitlement has series only for the resources that it names.
		isEntitlement bool
		yuniKornState string
	}{
		{queueUsed, q.Used, false, "allocated"},
		{queueTerminating, q.Terminating, false, "preempting"},
		{queueWaiting, q.Waiting, false, "pending"},
		{queueDemand, q.Demand, false, ""},
		{queueGuarantee, q.Guarantee, true, "guaranteed"},
		{queueShare, q.Share, true, ""},
		{queueMaximum, q.Maximum, true, "max"},
	} {
		for _, name := range resources {
			amount, named := kind.amounts[name]
			if kind.isEntitlement && !named {
				continue
			}
			out.set(kind.gauge, amount, q.Path, name)
			if g.asYuniKorn && kind.yuniKornState != "" {
				theirName, theirAmount := view.InYuniKornUnits(name, amount)
				out.set(yuniKornQueue, float64(theirAmount), q.Path, kind.yuniKornState, theirName)
			}
		}
	}
	if g.asYuniKorn && q.MaxJobs != nil {
		out.set(yuniKornQueue, float64(*q.MaxJobs), q.Path, "maxRunningApps", "apps")
	}
}
