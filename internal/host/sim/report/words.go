package report

import (
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/host/sim"
	"github.com/allot-scheduler/allot/internal/observe/page"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/resource"
)

var functions = template.FuncMap{
	"cell": newCell, "value": value, "unit": unit, "lost": lost, "parties": parties, "list": rough.List,
}

// cell is the figures of one name in a row. Use and lost work have a figure for each resource.
type cell struct {
	Label   string
	Figures []sim.Figure
}

func newCell(label string, figures []sim.Figure, name string) cell {
	return cell{label, named(figures, name)}
}

func named(figures []sim.Figure, name string) []sim.Figure {
	return slices.DeleteFunc(slices.Clone(figures), func(f sim.Figure) bool { return f.Name != name })
}

func value(f sim.Figure, v *float64) string {
	switch {
	case v == nil:
		return "–"
	case f.IsCount():
		return page.Number(int(*v))
	default:
		return f.Format(v)
	}
}

// unit names the resource of a figure, if it has one.
func unit(f sim.Figure) string {
	if f.Resource == "" {
		return ""
	}
	return page.Title(f.Resource)
}

// lost shows amount × seconds in hours.
func lost(work map[string]float64) string {
	var parts []string
	for _, name := range sim.ResourcesIn(work) {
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

// parties names the tasks of a preemption, and counts those that are alike.
func parties(tasks []sim.PlanTask) string {
	counts := map[sim.PlanTask]int{}
	for _, t := range tasks {
		counts[t]++
	}
	var names []string
	for _, t := range tasks {
		if counts[t] > 0 {
			names = append(names, party(t, counts[t]))
			delete(counts, t)
		}
	}
	return rough.List(names, maxParties)
}

const maxParties = 20

func party(t sim.PlanTask, count int) string {
	name := t.Job + "/" + t.Task
	switch {
	case t.Placeholder:
		name = rough.Count(count, "placeholder") + " for " + name
	case count > 1:
		name = page.Number(count) + " × " + name
	}
	name += " on " + t.Node
	if t.MovesTo != "" {
		name += " (moved to " + t.MovesTo + ")"
	}
	return name
}
