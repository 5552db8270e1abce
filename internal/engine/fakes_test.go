package engine_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/audit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// label stands in for Kubernetes: it is a filter, a selector and a scope of the nodes or tasks that have it.
type label struct{ key, value string }

type selector struct{ label }

func (l label) Key() string { return l.key + "=" + l.value }

func (l label) Includes(traits affinity.Traits) bool {
	return traits.Labels[l.key] == l.value
}

func (l label) Refuses(traits affinity.Traits) string {
	if l.Includes(traits) {
		return ""
	}
	return "not " + l.Key()
}

// Aversion is to the nodes that have the label "avoid".
func (l label) Aversion(traits affinity.Traits) int { return len(traits.Labels["avoid"]) }

func (s selector) Requires() affinity.Label { return affinity.Label{Key: s.key, Value: s.value} }

func (s selector) Matches(traits affinity.Traits) bool { return s.Includes(traits) }

func labelled(key, value string) label { return label{key, value} }

// anyNode is a filter that has nothing but its aversion.
var anyNode = labelled("absent", "")

func app(name string) selector { return selector{labelled("app", name)} }

func traits(pairs ...string) affinity.Traits {
	labels := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		labels[pairs[i]] = pairs[i+1]
	}
	return affinity.Traits{Labels: labels}
}

func amounts(cpu, memory, gpu int64) resource.Vector {
	return resource.Vector{}.With(resource.CPU, cpu).With(resource.Memory, memory).With(resource.GPU, gpu)
}

func asks(cpu, memory, gpu int64) *model.Spec {
	return &model.Spec{Request: amounts(cpu, memory, gpu)}
}

func leaf(name string, settings ...func(*policy.Queue)) *policy.Queue {
	return with(policy.NewLeaf(name), settings...)
}

func with(q *policy.Queue, settings ...func(*policy.Queue)) *policy.Queue {
	for _, set := range settings {
		set(q)
	}
	return q
}

func weight(w float64) func(*policy.Queue) { return func(q *policy.Queue) { q.Weight = w } }

func maximumCPU(amount int64) func(*policy.Queue) {
	return func(q *policy.Queue) { q.Maximum = policy.Size{resource.CPUName: {Amount: amount}} }
}

func guaranteeCPU(amount int64) func(*policy.Queue) {
	return func(q *policy.Queue) { q.Guarantee = policy.Size{resource.CPUName: {Amount: amount}} }
}

func guaranteeGPUs(amount int64) func(*policy.Queue) {
	return func(q *policy.Queue) { q.Guarantee = policy.Size{resource.GPUName: {Amount: amount}} }
}

func order(keys ...policy.OrderKey) func(*policy.Queue) {
	return func(q *policy.Queue) { q.Order = keys }
}

func tree(children ...*policy.Queue) *policy.Policy {
	return policy.New(policy.NewParent(policy.RootName, children...))
}

// cluster is an audited engine for tests that tell a story.
type cluster struct {
	audit.Engine
	t      testing.TB
	engine *engine.Engine
	now    time.Time
	nextID int
	user   string // of the next tasks
	groups []string
	jobOf  map[string]string

	plans     []model.Plan
	cancelled []model.Cancellation
	withdrawn []model.Wait
	timedOut  []string
}

func newCluster(t testing.TB, p *policy.Policy, nodes ...resource.Vector) *cluster {
	names := resource.NewNames()
	e := engine.New(names, p)
	auditor := audit.New(e, names, p)
	c := &cluster{Engine: auditor, t: t, engine: e, now: time.Unix(0, 0), jobOf: map[string]string{}}
	for i, capacity := range nodes {
		c.addNode(fmt.Sprint("n", i), capacity)
	}
	t.Cleanup(func() { c.must(auditor.Err()) })
	return c
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) addNode(name string, capacity resource.Vector, labels ...string) {
	c.must(c.SetNode(model.Node{Name: name, Capacity: capacity, Traits: traits(labels...)}))
}

func (c *cluster) tasks(queue, job string, count int, spec *model.Spec) []model.Task {
	tasks := make([]model.Task, count)
	for i := range tasks {
		c.nextID++
		tasks[i] = model.Task{
			ID: fmt.Sprint(job, "-", c.nextID), Job: job,
			Origin: policy.Origin{Requested: queue, User: c.user, Groups: c.groups}, Created: c.now, Spec: spec,
		}
		c.jobOf[tasks[i].ID] = job
	}
	c.now = c.now.Add(time.Millisecond)
	return tasks
}

func (c *cluster) submit(queue, job string, count int, spec *model.Spec) []model.Task {
	tasks := c.tasks(queue, job, count, spec)
	for _, task := range tasks {
		c.must(c.Submit(task))
	}
	return tasks
}

func (c *cluster) settle() (all []model.Start) {
	for more := true; more; {
		var decided model.Decisions
		decided, more = c.Step(c.now, math.MaxInt)
		all = append(all, decided.Starts...)
		c.plans = append(c.plans, decided.Plans...)
		c.cancelled = append(c.cancelled, decided.Cancelled...)
		c.withdrawn, c.timedOut = append(c.withdrawn, decided.Withdrawn...), append(c.timedOut, decided.TimedOut...)
	}
	return all
}

// settleByJob returns how many tasks of each job start.
func (c *cluster) settleByJob() map[string]int {
	counts := map[string]int{}
	for _, start := range c.settle() {
		counts[c.jobOf[start.Task]]++
	}
	return counts
}

// quotaCommitted stands for any limit that has headroom, but not for all demand.
const quotaCommitted model.ReasonKind = 100

func (c *cluster) as(user string, groups ...string) *cluster {
	c.user, c.groups = user, groups
	return c
}

func (c *cluster) UpdateDemand() []model.Wait { return slices.Collect(c.Engine.UpdateDemand().All) }

func (c *cluster) reasons() map[model.ReasonKind]int {
	counts := map[model.ReasonKind]int{}
	for _, w := range c.UpdateDemand() {
		if w.Reason.QuotaCommitted {
			w.Reason.Kind = quotaCommitted
		}
		counts[w.Reason.Kind]++
	}
	return counts
}

func (l label) Values(key string) ([]string, bool) { return []string{l.value}, key == l.key }

func (l label) Admits(key, value string) bool { return key != l.key || value == l.value }

func confined(spec *model.Spec, key, value string) *model.Spec {
	spec.Filter, spec.Confinement = labelled(key, value), labelled(key, value)
	return spec
}
