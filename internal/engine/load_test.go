package engine_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// load is a benchmark's engine. Its nodes have 16 CPUs, in five zones, and its jobs of 50 tasks are dealt out to its
// queues.
type load struct {
	*engine.Engine
	b       *testing.B
	now     time.Time
	queues  []string
	users   int // among whom the jobs are dealt out, unless it is 0
	tasks   int
	job     model.Task
	longest time.Duration // of the calls that keep events waiting
}

// newLoad has a hundred leaves under each parent.
func newLoad(b *testing.B, nodes, queues int, change func(*policy.Policy)) *load {
	l, p := &load{b: b, now: time.Unix(0, 0)}, tree()
	for i := range queues {
		if i%100 == 0 {
			p.Root.Children = append(p.Root.Children, policy.NewParent(fmt.Sprint("p", i/100)))
		}
		parent := p.Root.Children[i/100]
		parent.Children = append(parent.Children, leaf(fmt.Sprint("q", i)))
		l.queues = append(l.queues, fmt.Sprint(parent.Name, ".q", i))
	}
	if change != nil {
		change(p)
	}
	l.Engine = engine.New(resource.NewNames(), p)
	l.addNodes(nodes)
	return l
}

func (l *load) addNodes(count int) {
	for i := range count {
		if err := l.SetNode(model.Node{
			Name: fmt.Sprint(i), Capacity: amounts(16_000, 64_000, 0), Traits: traits("zone", fmt.Sprint(i%5)),
		}); err != nil {
			l.b.Fatal(err)
		}
	}
	l.State().Nodes.InOrder() // The first search would do this, and it is no part of a start.
}

func (l *load) submit(tasks int, specOf func(job int) *model.Spec) {
	for range tasks {
		if job := l.tasks / 50; l.tasks%50 == 0 {
			l.job = model.Task{
				Job: fmt.Sprint(job), Origin: policy.Origin{Requested: l.queues[job%len(l.queues)]}, Created: l.now,
				Spec: specOf(job),
			}
			if l.users > 0 {
				l.job.Origin.User = fmt.Sprint("user", job%l.users)
			}
		}
		l.tasks++
		l.job.ID = fmt.Sprint(l.tasks)
		if err := l.Submit(l.job); err != nil {
			l.b.Fatal(err)
		}
	}
}

// replaceOldest lets a millisecond pass, ends a task and submits another.
func (l *load) replaceOldest(running []model.Start, specOf func(job int) *model.Spec) []model.Start {
	l.now = l.now.Add(time.Millisecond)
	l.Remove(running[0].Task)
	running = append(running[1:], l.drain()...)
	l.submit(1, specOf)
	return running
}

func (l *load) time(call func()) time.Duration {
	began := time.Now()
	call()
	l.longest = max(l.longest, time.Since(began))
	return time.Since(began)
}

func (l *load) drain() (all []model.Start) {
	for more := true; more; {
		var decided model.Decisions
		l.time(func() { decided, more = l.Step(l.now, math.MaxInt) })
		all = append(all, decided.Starts...)
	}
	return all
}

// review returns how long it takes to give every waiting task its reason, and to update demand.
func (l *load) review() time.Duration { return l.time(func() { l.UpdateDemand() }) }

func (l *load) reportLongest() { l.b.ReportMetric(l.longest.Seconds()*1000, "longest-ms") }

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func alike(int) *model.Spec { return asks(1000, 1000, 0) }

// shaped gives each job a request of its own, of 0.5 to 1.5 CPUs and up to twice the nodes' memory for that.
func shaped(job int) *model.Spec { return asks(500+int64(job*379%1001), 100+int64(job*7919%7901), 0) }

func constrained(job int) *model.Spec {
	name := fmt.Sprint(job)
	return &model.Spec{Request: amounts(1000, 1000, 0), Traits: traits("app", name), Rules: []affinity.Rule{
		{Kind: affinity.AntiAffinity, Selector: app(name)},
		{Kind: affinity.Spread, Selector: app(name), Key: "zone", MaxSkew: 1},
	}}
}

var kinds = []struct {
	name   string
	specOf func(job int) *model.Spec
}{{"alike", alike}, {"shaped", shaped}, {"constrained", constrained}}

var limitKinds = []struct {
	name   string
	change func(*policy.Policy)
}{
	{"unlimited", nil},
	// Each queue has 800 CPUs, so some of its backlog is demand and the rest finds the quota committed.
	{"maximums-and-fair-shares", func(p *policy.Policy) {
		p.Preemption.Reclaim = policy.ReclaimFairShare
		for _, q := range p.Root.Children[0].Children {
			maximumCPU(1_200_000)(q)
		}
	}},
}
