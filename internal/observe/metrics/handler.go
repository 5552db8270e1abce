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
	"github.com/allot-scheduler/allot/internal/observe/wsv1"
	"github.com/allot-scheduler/allot/internal/resource"
)

const scrapeTimeout = 8 * time.Second

// Handler serves a scheduler's metrics and those of the process. With asYuniKorn it adds yunikorn_queue_resource.
func Handler(source view.Source, meter *Meter, asYuniKorn bool) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		meter.steps, meter.bindings, meter.evictions, meter.plans, gauges{source, meter, asYuniKorn})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	buildInfo   = gauge("allot_build_info", "Always 1.", "version")
	scheduling  = gauge("allot_scheduling", "1 on the copy that schedules, and 0 on a standby.")
	ready       = gauge("allot_ready", "1 if this copy has read the cluster, and is in contact with it.")
	policyValid = gauge("allot_policy_valid", "0 while the policy is invalid or missing, and the last good one or none is in force.")

	nodes       = gauge("allot_nodes", "The nodes of the cluster.")
	capacity    = gauge("allot_cluster_capacity", "What the nodes offer, in cores, bytes or pieces.", "resource")
	clusterUsed = gauge("allot_cluster_used", "What the pods of all schedulers request on the nodes.", "resource")
	waitingPods = gauge("allot_waiting_pods", "The pods that wait, by the reason of their condition.", "reason")
	oldestWait  = gauge("allot_queue_longest_wait_seconds", "The age of the oldest pod that waits in a leaf.", "queue")
	leftOut     = gauge("allot_queues_left_out", "The queues that have no series, because there are too many.")
	queueInfo   = gauge("allot_queue_info", "Always 1. A parent's amounts include its children's.", "queue", "leaf")
	queueJobs   = gauge("allot_queue_jobs", "The jobs of a queue, running or waiting.", "queue", "state")

	yuniKornQueue = gauge("yunikorn_queue_resource", "A queue's amounts as YuniKorn reports them.", "queue", "state", "resource")
)

// queueAmounts has a series for each resource, or for a limit each that it names.
var queueAmounts = []struct {
	gauge    *prometheus.Desc
	of       func(*view.Queue) resource.Units
	isLimit  bool
	yuniKorn string
}{
	{gauge("allot_queue_used", "What a queue's placed pods request, in cores, bytes or pieces.", "queue", "resource"), func(q *view.Queue) resource.Units { return q.Used }, false, "allocated"},
	{gauge("allot_queue_leaving", "The part of that which is terminating.", "queue", "resource"), func(q *view.Queue) resource.Units { return q.Terminating }, false, "preempting"},
	{gauge("allot_queue_waiting", "What its pods in line, or with a plan, request.", "queue", "resource"), func(q *view.Queue) resource.Units { return q.Waiting }, false, "pending"},
	{gauge("allot_queue_demand", "The part of that which autoscalers are told of.", "queue", "resource"), func(q *view.Queue) resource.Units { return q.Demand }, false, ""},
	{gauge("allot_queue_guarantee", "Its guarantee.", "queue", "resource"), func(q *view.Queue) resource.Units { return q.Guarantee }, true, "guaranteed"},
	{gauge("allot_queue_share", "Its fair share or ideal allocation, while it has work.", "queue", "resource"), func(q *view.Queue) resource.Units { return q.Share }, true, ""},
	{gauge("allot_queue_maximum", "Its own maximum.", "queue", "resource"), func(q *view.Queue) resource.Units { return q.Maximum }, true, "max"},
}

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
	// It fails only for a name that is not UTF-8, which then goes without.
	if metric, err := prometheus.NewConstMetric(gauge, prometheus.GaugeValue, value, labels...); err == nil {
		s <- metric
	}
}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	out, about, oneIf := sink(metrics), g.source.About(), map[bool]float64{true: 1}
	out.set(buildInfo, 1, about.Version)
	out.set(scheduling, oneIf[about.Scheduling])
	out.set(ready, oneIf[about.Ready])
	out.set(policyValid, oneIf[!about.PolicyIsBad()])
	g.meter.waits.Collect(metrics)

	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	cluster, err := g.source.Cluster(ctx)
	if errors.Is(err, view.ErrNotScheduling) {
		return
	} else if err != nil {
		metrics <- prometheus.NewInvalidMetric(nodes, err)
		return
	}
	g.meter.forgetGone(cluster.Tree)
	resources, queues := cluster.Resources(), cluster.Topmost(mostQueues)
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
		if g.collectQueue(out, q, resources); q.Leaf {
			out.set(oldestWait, longest[q.Path].Seconds(), q.Path)
		}
	}
}

func (g gauges) collectQueue(out sink, q *view.Queue, resources []string) {
	out.set(queueInfo, 1, q.Path, strconv.FormatBool(q.Leaf))
	out.set(queueJobs, float64(q.RunningJobs), q.Path, view.Running)
	out.set(queueJobs, float64(q.Jobs-q.RunningJobs), q.Path, view.Waiting)
	for _, amounts := range queueAmounts {
		for _, name := range resources {
			amount, named := amounts.of(q)[name]
			if amounts.isLimit && !named {
				continue
			}
			if out.set(amounts.gauge, amount, q.Path, name); g.asYuniKorn && amounts.yuniKorn != "" {
				theirName, theirAmount := wsv1.Amount(name, amount)
				out.set(yuniKornQueue, float64(theirAmount), q.Path, amounts.yuniKorn, theirName)
			}
		}
	}
	if g.asYuniKorn && q.MaxJobs != nil {
		out.set(yuniKornQueue, float64(*q.MaxJobs), q.Path, "maxRunningApps", "apps")
	}
}
