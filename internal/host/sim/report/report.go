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

// These keep the page to a few megabytes. The table of queues is whole.
const (
	mostCharted   = 60 // leaves, those that ran most first
	mostPlans     = 200
	mostResources = 3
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
	Runs      []run
	Resources []string
	// Queues has each queue of any run, in the order of the tree.
	Queues    []queue
	Charted   []queue
	Uncharted int
	Style     template.CSS
	Script    template.JS
}

type run struct {
	Run
	Charts, DemandCharts []page.Chart
	ShownPlans           []*sim.PlanResult
	byPath               map[string]*sim.QueueResult
}

type queue struct {
	Path, Name string
	Depth      int
	// Results has one for each run, which is nil if that has no such queue.
	Results []*sim.QueueResult
	Charts  []page.Chart
}

// Write takes one run, or two of the same scenario to compare.
func Write(w io.Writer, scenario string, runs ...Run) error {
	style, _ := page.Assets.ReadFile("style.css") // they are embedded
	script, _ := page.Assets.ReadFile("page.js")
	r := &report{Scenario: scenario, Style: template.CSS(style), Script: template.JS(script)}
	used := resource.Units{}
	for _, one := range runs {
		r.Runs = append(r.Runs, run{Run: one, ShownPlans: one.Plans[:min(len(one.Plans), mostPlans)], byPath: map[string]*sim.QueueResult{}})
		for i, q := range one.Queues {
			r.Runs[len(r.Runs)-1].byPath[q.Queue] = &one.Queues[i]
		}
		for name := range one.Queues[0].Timeline.Use {
			used[name] = 0
		}
	}
	r.Resources = shownResources(used)
	r.listQueues()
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
	return names[:min(len(names), mostResources)]
}

func (r *report) listQueues() {
	var paths []string
	for _, one := range r.Runs {
		for _, q := range one.Queues {
			paths = append(paths, q.Queue)
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return slices.Compare(strings.Split(a, "."), strings.Split(b, ".")) })
	for _, path := range slices.Compact(paths) {
		named := view.Queue{Path: path}
		q := queue{Path: path, Name: named.Name(), Depth: named.Depth()}
		for _, one := range r.Runs {
			q.Results = append(q.Results, one.byPath[path])
		}
		r.Queues = append(r.Queues, q)
	}
	for i, q := range r.Queues {
		if isLeaf := i+1 == len(r.Queues) || r.Queues[i+1].Depth <= q.Depth; isLeaf && q.tasks() > 0 {
			r.Charted = append(r.Charted, q)
		}
	}
	if r.Uncharted = max(len(r.Charted)-mostCharted, 0); r.Uncharted > 0 {
		slices.SortStableFunc(r.Charted, func(a, b queue) int { return cmp.Compare(b.tasks(), a.tasks()) })
		r.Charted = r.Charted[:mostCharted]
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
		if hours := rough.Amount(name, work[name]/time.Hour.Seconds()); work[name] > 0 && name == resource.MemoryName {
			parts = append(parts, hours+"\u2011hours")
		} else if work[name] > 0 {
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
		names = append(names, name+" on "+t.Node)
	}
	return rough.List(names, 4)
}
