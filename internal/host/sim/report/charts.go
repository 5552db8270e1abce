package report

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/host/sim"
	"github.com/allot-scheduler/allot/internal/observe/page"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// runTones are the colours of the two runs of a comparison.
var runTones = [2]string{"tone0", "tone2"}

// axis is the times that all charts share. They span the longest run.
type axis struct {
	slice time.Duration
	times []string
}

func (r *report) newAxis() (a axis) {
	length := func(t *sim.Timeline) time.Duration { return t.Slice * time.Duration(len(t.Pending)) }
	longest := r.Runs[0].Queues[0].Timeline
	for _, run := range r.Runs {
		if t := run.Queues[0].Timeline; length(t) > length(longest) {
			longest = t
		}
	}
	a.slice = longest.Slice
	for i := range max(len(longest.Pending), 2) {
		a.times = append(a.times, rough.Time(time.Duration(i)*a.slice))
	}
	return a
}

// fit takes the means of a run that may be shorter, and so have finer slices.
func (a axis) fit(means []float64, slice time.Duration) []float64 {
	values := make([]float64, len(a.times))
	joined := int(a.slice / slice)
	for i, mean := range means {
		values[i/joined] += mean / float64(joined)
	}
	return values
}

func (r *report) drawCharts() {
	a := r.newAxis()
	for i := range r.Runs {
		run := &r.Runs[i]
		for _, name := range r.Resources {
			run.Charts = append(run.Charts, r.stack(a, i, page.Title(name), name, useOf(name)))
		}
		if len(run.NodeGroups) > 0 {
			run.NodeChart = new(a.nodeChart(run.NodeGroups))
		}
		for _, name := range shownResources(run.Queues[0].PeakDemand) {
			run.DemandCharts = append(run.DemandCharts, r.stack(a, i, page.Title(name)+" demand", name, demandOf(name)))
		}
	}
	for i := range r.Charted {
		q := &r.Charted[i]
		for _, name := range r.Resources {
			c := r.chart(a, q, page.Title(name), name, useOf(name))
			if slices.ContainsFunc(c.Series, func(s page.Series) bool { return slices.Max(s.Values) > 0 }) {
				q.Charts = append(q.Charts, r.withBounds(c, q))
			}
		}
		q.Charts = append(q.Charts, r.withNeedsNode(a, r.chart(a, q, "Pending tasks", resource.PodsName, pendingOf), q))
	}
}

// stack has a layer for each child of the root, in one run.
func (r *report) stack(a axis, runIndex int, title, name string, means func(*sim.Timeline) []float64) page.Chart {
	var parts []page.Series
	for _, q := range r.Queues {
		if parent, _ := policy.SplitPath(q.Path); parent == policy.RootName {
			parts = append(parts, page.Series{Name: q.Name, Values: a.of(q.Results[runIndex], means)})
		}
	}
	stack := page.Stack(title, name, a.times, parts)
	stack.Averaged = true
	return stack
}

// nodeChart has a layer for each group of nodes that is autoscaled.
func (a axis) nodeChart(groups []sim.NodeGroupResult) page.Chart {
	var parts []page.Series
	for _, g := range groups {
		parts = append(parts, page.Series{Name: g.Name, Values: a.fit(g.Nodes, g.Slice)})
	}
	stack := page.Stack("Nodes", resource.PodsName, a.times, parts)
	stack.Averaged = true
	return stack
}

func pendingOf(t *sim.Timeline) []float64 { return t.Pending }

func demandOf(name string) func(*sim.Timeline) []float64 {
	return func(t *sim.Timeline) []float64 { return t.Demand[name] }
}

func useOf(name string) func(*sim.Timeline) []float64 {
	return func(t *sim.Timeline) []float64 { return t.Use[name] }
}

func (a axis) of(q *sim.QueueResult, means func(*sim.Timeline) []float64) []float64 {
	if q == nil {
		return make([]float64, len(a.times))
	}
	return a.fit(means(q.Timeline), q.Timeline.Slice)
}

// chart has a line for each run.
func (r *report) chart(a axis, q *queue, title, name string, means func(*sim.Timeline) []float64) page.Chart {
	c := page.Chart{Title: title, Resource: name, Times: a.times, Averaged: true}
	for i, run := range r.Runs {
		s := page.Series{Name: run.Policy, Tone: runTones[i], Values: a.of(q.Results[i], means), Filled: true}
		if len(r.Runs) == 1 {
			s.Name = q.Name
		}
		c.Series = append(c.Series, s)
	}
	return c
}

// withNeedsNode adds the tasks and placeholders that have scale-up requests, unless two policies are compared.
func (r *report) withNeedsNode(a axis, c page.Chart, q *queue) page.Chart {
	if len(r.Runs) == 1 && q.Results[0].ScaleUpRequests > 0 {
		values := a.of(q.Results[0], demandOf(resource.PodsName))
		c.Series = append(c.Series, page.Series{Name: "need a node", Tone: "tone2", Values: values})
	}
	return c
}

// withBounds adds the guarantee and the maximum, unless two policies would have theirs mixed up.
func (r *report) withBounds(c page.Chart, q *queue) page.Chart {
	if len(r.Runs) > 1 {
		return c
	}
	add := func(name string, bounds resource.Units) {
		if bound := bounds[c.Resource]; bound > 0 {
			values := slices.Repeat([]float64{bound}, len(c.Times))
			c.Series = append(c.Series, page.Series{Name: name, Tone: name, Values: values})
		}
	}
	add("guarantee", q.Results[0].Timeline.Guarantee)
	add("maximum", q.Results[0].Timeline.Maximum)
	return c
}
