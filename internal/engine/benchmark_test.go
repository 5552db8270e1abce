package engine_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/topology"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// load is an engine with nodes of 16 CPUs in five zones, and jobs of 50 tasks dealt out to some queues.
func load(b *testing.B, nodes, queues, tasks int, specOf func(job string) *engine.Spec) *engine.Engine {
	e := engine.New(resource.NewNames(), policy.PerNamespace())
	for i := range nodes {
		if err := e.SetNode(engine.Node{Name: fmt.Sprint(i), Capacity: amounts(16, 64, 0), Traits: traits("zone", fmt.Sprint(i%5))}); err != nil {
			b.Fatal(err)
		}
	}
	for job := range tasks / 50 {
		task := engine.Task{Job: fmt.Sprint(job), Origin: policy.Origin{Namespace: fmt.Sprint(job % queues)}, Spec: specOf(fmt.Sprint(job))}
		for i := range 50 {
			task.ID = fmt.Sprint(job, "-", i)
			if err := e.Submit(task); err != nil {
				b.Fatal(err)
			}
		}
	}
	return e
}

func drain(e *engine.Engine) (all []engine.Start) {
	for more := true; more; {
		var starts []engine.Start
		starts, more = e.Step(time.Time{}, math.MaxInt)
		all = append(all, starts...)
	}
	return all
}

func plain(string) *engine.Spec { return asks(1, 1, 0) }

func constrained(job string) *engine.Spec {
	return &engine.Spec{Request: amounts(1, 1, 0), Traits: traits("app", job), Rules: []topology.Rule{
		{Kind: topology.AntiAffinity, Selector: app(job)},
		{Kind: topology.Spread, Selector: app(job), Key: "zone", MaxSkew: 1},
	}}
}

// BenchmarkBacklog shows how the cost of a start grows with the cluster, and with rules between tasks.
func BenchmarkBacklog(b *testing.B) {
	for _, kind := range []struct {
		name   string
		specOf func(string) *engine.Spec
	}{{"plain", plain}, {"constrained", constrained}} {
		for _, nodes := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(kind.name, "/", nodes, "-nodes"), func(b *testing.B) {
				starts := 0
				for b.Loop() {
					b.StopTimer()
					e := load(b, nodes, 5, 5*nodes, kind.specOf)
					b.StartTimer()
					starts += len(drain(e))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(starts), "ns/start")
			})
		}
	}
}

// BenchmarkFullCluster shows how the cost of replacing one task that ends grows with the backlog and its queues.
func BenchmarkFullCluster(b *testing.B) {
	const nodes = 1000
	for _, size := range []struct{ backlog, queues int }{{1000, 5}, {100_000, 5}, {100_000, 1000}} {
		b.Run(fmt.Sprint(size.backlog, "-waiting-in-", size.queues, "-queues"), func(b *testing.B) {
			e := load(b, nodes, size.queues, 16*nodes+size.backlog, plain)
			running, spec := drain(e), plain("")
			for b.Loop() {
				ended := running[0]
				e.Remove(ended.Task)
				if err := e.Submit(engine.Task{ID: ended.Task, Job: ended.Queue, Origin: policy.Origin{Namespace: strings.TrimPrefix(ended.Queue, "root.")}, Spec: spec}); err != nil {
					b.Fatal(err)
				}
				running = append(running[1:], drain(e)[0])
			}
		})
	}
}
