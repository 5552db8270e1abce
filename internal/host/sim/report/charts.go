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

// axis is the period that all charts share, in the slices of the timelines.
type axis struct {
	slice, span float64 // seconds
	times       []string
}

func newAxis(result *sim.Result) axis {
	timeline := result.Queues[0].Timeline
	a := axis{slice: timeline.Slice.Seconds(), span: result.End - result.Start}
	for i := range len(timeline.Pending) {
		a.times = append(a.times, rough.Seconds(result.Start+(time.Duration(i)*timeline.Slice).Seconds()))
	}
	if len(a.times) == 1 { // a line needs two points
		a.times = append(a.times, rough.Seconds(result.End))
	}
	return a
}

// series draws the means of the slices, which are nil where there is nothing. A period without length has the value
// that stands at its end.
func (a axis) series(name string, means []float64, atEnd float64) page.Series {
	s := page.Series{Name: name, Values: means, Filled: true}
	for i, mean := range means {
		s.Mean += mean * min(a.slice, a.span-float64(i)*a.slice) / a.span
	}
	if a.span == 0 {
		s.Mean = atEnd
	}
	if len(means) < len(a.times) {
		s.Values = slices.Repeat([]float64{s.Mean}, len(a.times))
	}
	return s
}

// measure makes a series of something about a queue.
type measure func(name string, q *sim.QueueResult) page.Series

func (m measure) of(name string, q *sim.QueueResult) page.Series {
	if q == nil {
		q = &sim.QueueResult{Timeline: &sim.Timeline{}}
	}
	return m(name, q)
}

func (a axis) pending(name string, q *sim.QueueResult) page.Series {
	return a.series(name, q.Timeline.Pending, float64(q.Pending))
}

func (a axis) demandFor(resourceName string) measure {
	return func(name string, q *sim.QueueResult) page.Series {
		return a.series(name, q.Timeline.Demand[resourceName], q.PeakDemand[resourceName])
	}
}

func (a axis) useOf(resourceName string) measure {
	return func(name string, q *sim.QueueResult) page.Series {
		s := a.series(name, q.Timeline.Use[resourceName], q.Use[resourceName])
		s.Mean = q.MeanUse[resourceName] // the table's own number, so that both round alike
		return s
	}
}

func (r *report) drawCharts() {
	a := newAxis(r.Runs[0].Result)
	for i := range r.Runs {
		run := &r.Runs[i]
		for _, name := range r.Resources {
			run.Charts = append(run.Charts, r.stack(a, i, page.Title(name), name, a.useOf(name)))
		}
		if len(run.NodeGroups) > 0 {
			run.NodeChart = new(a.nodeChart(run.NodeGroups))
		}
		for _, name := range sim.ResourcesIn(run.Queues[0].PeakDemand) {
			chart := r.stack(a, i, page.Title(name)+" demand", name, a.demandFor(name))
			run.DemandCharts = append(run.DemandCharts, chart)
		}
	}
	r.chooseCharted()
	for i := range r.Charted {
		q := &r.Charted[i]
		for _, name := range q.resources() {
			q.Charts = append(q.Charts, r.withBounds(r.chart(a, q, page.Title(name), name, a.useOf(name)), q))
		}
		q.Charts = append(q.Charts, r.withNeedsNode(a, r.chart(a, q, "Pending tasks", resource.PodsName, a.pending), q))
	}
}

// stack has a layer for each child of the root, in one run.
func (r *report) stack(a axis, runIndex int, title, name string, m measure) page.Chart {
	var parts []page.Series
	for _, q := range r.Queues {
		if parent, _ := policy.SplitPath(q.Queue); parent == policy.RootName {
			parts = append(parts, m.of(q.Name, q.Results[runIndex]))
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
		parts = append(parts, a.series(g.Name, g.Nodes, float64(g.End)))
	}
	stack := page.Stack("Nodes", resource.PodsName, a.times, parts)
	stack.Averaged = true
	return stack
}

// chart has a line for each run.
func (r *report) chart(a axis, q *queue, title, name string, m measure) page.Chart {
	c := page.Chart{Title: title, Resource: name, Times: a.times, Averaged: true}
	for i, run := range r.Runs {
		s := m.of(run.Letter+": "+run.Policy, q.Results[i])
		s.Tone = run.Tone
		if r.Comparison == nil {
			s.Name = q.Name
		}
		c.Series = append(c.Series, s)
	}
	return c
}

// withNeedsNode adds the tasks and placeholders that have scale-up requests, unless two policies are compared.
func (r *report) withNeedsNode(a axis, c page.Chart, q *queue) page.Chart {
	if r.Comparison == nil && q.Results[0].ScaleUpRequests > 0 {
		s := a.demandFor(resource.PodsName)("need a node", q.Results[0])
		s.Tone, s.Filled = "tone2", false
		c.Series = append(c.Series, s)
	}
	return c
}

// withBounds adds the guarantee and the maximum, unless two policies would have theirs mixed up.
func (r *report) withBounds(c page.Chart, q *queue) page.Chart {
	if r.Comparison != nil {
		return c
	}
	add := func(name string, bounds resource.Units) {
		if bound := bounds[c.Resource]; bound > 0 {
			values := slices.Repeat([]float64{bound}, len(c.Times))
			c.Series = append(c.Series, page.Series{Name: name, Tone: name, Values: values, Mean: bound})
		}
	}
	add("guarantee", q.Results[0].Timeline.Guarantee)
	add("maximum", q.Results[0].Timeline.Maximum)
	return c
}
