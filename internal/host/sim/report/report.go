// Package report writes the result of a simulation as one page that needs no other file.
package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"

	"github.com/allot-scheduler/allot/internal/host/sim"
	"github.com/allot-scheduler/allot/internal/observe/page"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// These limits keep the page to a few megabytes. The table of queues is whole.
const (
	maxCharted = 60  // leaves, by their number of tasks
	maxCharts  = 300 // of all those leaves
	maxRows    = 200 // of any other table
)

var (
	//go:embed report.html
	text string
	//go:embed report.css
	ownStyle string
)

// Input is what a page is made of.
type Input struct {
	Scenario string
	// Policies names the scenario's policy, and the compared policy if there is one.
	Policies []string
	// Result is made with [sim.Options.Timelines].
	Result   *sim.Result
	Warnings []diag.Problem
}

type report struct {
	Input
	// Comparison is nil for a single run.
	Comparison *sim.Comparison
	// Runs are over the same period.
	Runs      []run
	Resources []string
	// Queues has each queue of any run, in the order of the tree.
	Queues     []queue
	Placements excerpt[*sim.Placement]
	Charted    []queue
	Uncharted  int
	Style      template.CSS
	Script     template.JS
}

type run struct {
	*sim.Result
	// Letter is empty for a single run.
	Letter, Policy, Tone string
	// OwnEnd is when the run has ended by itself, which may be before the period does.
	OwnEnd               float64
	Expectations         int
	Missed               excerpt[sim.Verdict]
	Backlogs             excerpt[*sim.Backlog]
	Redirected           excerpt[*sim.Placement]
	Plans                excerpt[*sim.PlanResult]
	Charts, DemandCharts []page.Chart
	NodeChart            *page.Chart
}

// excerpt is the first rows of a table.
type excerpt[T any] struct {
	Rows  []T
	Total int
}

func excerptOf[T any](rows []T) excerpt[T] {
	return excerpt[T]{rows[:min(len(rows), maxRows)], len(rows)}
}

func newRun(result *sim.Result, policy string, ownEnd float64, verdicts []sim.Verdict) run {
	return run{
		Result: result, Policy: policy, Tone: "tone0", OwnEnd: ownEnd,
		Expectations: len(verdicts), Missed: excerptOf(sim.Missed(verdicts)),
		Backlogs: excerptOf(result.Backlogs()), Redirected: excerptOf(result.Redirected),
		Plans: excerptOf(result.Plans),
	}
}

type queue struct {
	sim.QueueComparison
	Name   string
	Depth  int
	IsLeaf bool
	// Results has a result for each run, or nil if the queue has no jobs in that run.
	Results []*sim.QueueResult
	Charts  []page.Chart
}

// Write writes the page of a run, or of a comparison.
func Write(w io.Writer, input Input) error {
	style, _ := page.Assets.ReadFile("style.css") // they are embedded
	script, _ := page.Assets.ReadFile("page.js")
	r := &report{
		Input: input, Comparison: input.Result.Comparison,
		Style: template.CSS(string(style) + ownStyle), Script: template.JS(script),
	}
	r.listRuns()
	r.listQueues()
	r.drawCharts()
	return template.Must(page.NewTemplate(functions).Parse(text)).ExecuteTemplate(w, "report", r)
}

func (r *report) listRuns() {
	own, c := r.Result, r.Comparison
	if c == nil {
		r.Runs = []run{newRun(own, r.Policies[0], own.End, own.Expect)}
		return
	}
	r.Runs = []run{
		newRun(c.Runs[0], r.Policies[0], own.End, own.Expect),
		newRun(c.Runs[1], r.Policies[1], own.Compared.End, c.Expect),
	}
	r.Runs[0].Letter = "A"
	r.Runs[1].Letter, r.Runs[1].Tone = "B", "tone2"
	r.Placements = excerptOf(c.Placements)
}

// listQueues sets a single run beside itself, so that no figure has a change.
func (r *report) listQueues() {
	pairs := sim.PairQueues(r.Runs[0].Result, r.Runs[len(r.Runs)-1].Result)
	for i, pair := range pairs {
		named := view.Queue{Path: pair.Queue}
		q := queue{Name: named.Name(), Depth: named.Depth(), Results: pair.Results[:len(r.Runs)]}
		if r.Comparison != nil {
			q.QueueComparison = r.Comparison.Queues[i]
		} else {
			q.Queue, q.Figures = pair.Queue, sim.QueueFigures(pair.Results[0], pair.Results[0])
		}
		r.Queues = append(r.Queues, q)
	}
	for i, q := range r.Queues {
		r.Queues[i].IsLeaf = i+1 == len(r.Queues) || r.Queues[i+1].Depth <= q.Depth
	}
	r.Resources = r.Queues[0].resources()
}

// resources returns those that the queue has used in any run.
func (q *queue) resources() (names []string) {
	for _, f := range named(q.Figures, sim.MeanUse) {
		names = append(names, f.Resource)
	}
	return names
}

// chooseCharted takes the leaves that have tasks or, if those are too many, the leaves with the most tasks.
func (r *report) chooseCharted() {
	isLeftOut := func(q queue) bool { return !q.IsLeaf || q.tasks() == 0 }
	leaves := slices.DeleteFunc(slices.Clone(r.Queues), isLeftOut)
	largest := slices.SortedStableFunc(slices.Values(leaves), func(a, b queue) int {
		return cmp.Compare(b.tasks(), a.tasks())
	})
	count := 0
	for charts := 0; count < min(len(largest), maxCharted) && charts < maxCharts; count++ {
		charts += len(largest[count].resources()) + 1
	}
	r.Charted, r.Uncharted = leaves, len(leaves)-count
	if r.Uncharted > 0 {
		r.Charted = largest[:count]
	}
}

func (q *queue) tasks() (count int) {
	for _, result := range q.Results {
		if result != nil {
			count += result.Running + result.Finished + result.Pending
		}
	}
	return count
}

// Leaves returns the paths of the leaves on which the compared policy has an effect.
func (r *report) Leaves(effect sim.Effect) (paths []string) {
	for _, q := range r.Queues {
		if q.IsLeaf && !q.HasOtherJobs && q.Effect == effect {
			paths = append(paths, q.Queue)
		}
	}
	return paths
}
