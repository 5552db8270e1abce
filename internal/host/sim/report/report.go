// Package report writes the result of a simulation as one page that needs no other file.
package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/host/sim"
	"github.com/allot-scheduler/allot/internal/observe/page"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// These limits keep the page to a few megabytes. The table of queues is whole.
const (
	maxCharted   = 60 // leaves, by their number of tasks
	maxPlans     = 200
	maxResources = 3
)

//go:embed report.html
var text string

// Run is one policy's result, made with [sim.Options.Timelines].
type Run struct {
	Policy string
	*sim.Result
}

type report struct {
	Scenario  string
	Runs      []shownRun
	Resources []string
	// Queues has each queue of any run, in the order of the tree.
	Queues    []queue
	Charted   []queue
	Uncharted int
	Style     template.CSS
	Script    template.JS
}

type shownRun struct {
	Run
	Charts, DemandCharts []page.Chart
	NodeChart            *page.Chart
	ShownPlans           []*sim.PlanResult
	byPath               map[string]*sim.QueueResult
}

func newShownRun(run Run) shownRun {
	shown := shownRun{Run: run, byPath: map[string]*sim.QueueResult{}}
	shown.ShownPlans = run.Plans[:min(len(run.Plans), maxPlans)]
	for i, q := range run.Queues {
		shown.byPath[q.Queue] = &run.Queues[i]
	}
	return shown
}

type queue struct {
	Path, Name string
	Depth      int
	// Results has a result for each run, or nil if the run has no such queue.
	Results []*sim.QueueResult
	Charts  []page.Chart
}

// Write takes one run, or two of the same scenario to compare.
func Write(w io.Writer, scenario string, runs ...Run) error {
	style, _ := page.Assets.ReadFile("style.css") // they are embedded
	script, _ := page.Assets.ReadFile("page.js")
	r := &report{Scenario: scenario, Style: template.CSS(style), Script: template.JS(script)}
	used := resource.Units{}
	for _, run := range runs {
		r.Runs = append(r.Runs, newShownRun(run))
		for name := range run.Queues[0].Timeline.Use {
			used[name] = 0
		}
	}
	r.Resources = shownResources(used)
	r.listQueues()
	r.chooseCharted()
	r.drawCharts()
	functions := template.FuncMap{"lost": lost, "parties": parties}
	return template.Must(page.NewTemplate(functions).Parse(text)).ExecuteTemplate(w, "report", r)
}

// shownResources returns the names of the most important resources. It has pods only if there is nothing else.
func shownResources(amounts resource.Units) []string {
	names := view.InOrder(amounts)
	if len(names) > 1 {
		names = slices.DeleteFunc(names, func(name string) bool { return name == resource.PodsName })
	}
	return names[:min(len(names), maxResources)]
}

func (r *report) listQueues() {
	var paths []string
	for _, run := range r.Runs {
		for _, q := range run.Queues {
			paths = append(paths, q.Queue)
		}
	}
	slices.SortFunc(paths, func(a, b string) int {
		return slices.Compare(strings.Split(a, "."), strings.Split(b, "."))
	})
	for _, path := range slices.Compact(paths) {
		named := view.Queue{Path: path}
		q := queue{Path: path, Name: named.Name(), Depth: named.Depth()}
		for _, run := range r.Runs {
			q.Results = append(q.Results, run.byPath[path])
		}
		r.Queues = append(r.Queues, q)
	}
}

func (r *report) chooseCharted() {
	for i, q := range r.Queues {
		isLeaf := i+1 == len(r.Queues) || r.Queues[i+1].Depth <= q.Depth
		if isLeaf && q.tasks() > 0 {
			r.Charted = append(r.Charted, q)
		}
	}
	r.Uncharted = max(len(r.Charted)-maxCharted, 0)
	if r.Uncharted > 0 {
		slices.SortStableFunc(r.Charted, func(a, b queue) int { return cmp.Compare(b.tasks(), a.tasks()) })
		r.Charted = r.Charted[:maxCharted]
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

// lost shows amount × seconds in hours.
func lost(work map[string]float64, names []string) string {
	var parts []string
	for _, name := range names {
		if work[name] == 0 {
			continue
		}
		hours := rough.Amount(name, work[name]/time.Hour.Seconds())
		if name == resource.MemoryName {
			parts = append(parts, hours+"\u2011hours")
		} else {
			parts = append(parts, hours+"\u00a0"+page.Title(name)+"\u2011hours")
		}
	}
	return strings.Join(parts, ", ")
}

func parties(tasks []sim.PlanTask) string {
	var names []string
	for _, t := range tasks {
		name := t.Job + "/" + t.Task
		if t.Placeholder {
			name = "a placeholder for " + name
		}
		name += " on " + t.Node
		if t.MovesTo != "" {
			name += " (moved to " + t.MovesTo + ")"
		}
		names = append(names, name)
	}
	return rough.List(names, 4)
}
