package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/page"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

var (
	usageSpans     = []struct{ Since, Title string }{{"7d", "Week"}, {"30d", "Month"}, {"396d", "13 months"}}
	usageDivisions = []string{view.ByQueue, view.ByNamespace, view.ByUser, view.ByPool}
)

// maxChartedNames is more than a chart has colours for.
const maxChartedNames = 8

type usageRow struct {
	Name string
	view.Hours
}

func (v *visit) usage() (any, error) {
	recorded, err := v.source.Usage(v.Context())
	if err != nil {
		return nil, err
	}
	by, since := cmp.Or(v.Param("by"), view.ByQueue), cmp.Or(v.Param("since"), "7d")
	if !slices.Contains(usageDivisions, by) {
		return nil, view.BadParameter("usage is by queue, namespace, user or pool")
	}
	report, err := recorded.Answer(view.UsageRequest{Since: since, By: by})
	if err != nil {
		return nil, err
	}
	resources, all := mainResources(report.Total.Used), make([]usageRow, len(report.Rows))
	for i, row := range report.Rows {
		all[i] = usageRow{nameOf(&row.UsageKey, by), row.Hours}
	}
	slices.SortStableFunc(all, func(a, b usageRow) int {
		return cmp.Compare(largestPart(b.Used, report.Total.Used), largestPart(a.Used, report.Total.Used))
	})
	rows, err := pageOf(v, all)
	return map[string]any{
		"Report": report, "Rows": rows, "Resources": resources, "Charts": usageCharts(recorded, report, all, resources),
		"By": by, "Divisions": usageDivisions, "Since": since, "Spans": usageSpans, "Budgets": v.budgets(),
	}, err
}

func nameOf(key *view.UsageKey, division string) string { return cmp.Or(*key.Part(division), "(none)") }

func largestPart(part, whole resource.Units) (largest float64) {
	for name, hours := range part {
		if name != resource.PodsName {
			largest = max(largest, hours/whole[name])
		}
	}
	return largest
}

// usageCharts has the hours of each day, for the first few of some rows and for the rest together.
func usageCharts(recorded *view.Usage, report *view.UsageReport, rows []usageRow, resources []string) []page.Chart {
	if len(rows) == 0 {
		return nil
	}
	first, last := usage.DayOf(report.From), usage.DayOf(report.To)
	first = min(first, last-1) // A line needs two points.
	var times []string
	for day := first; day <= last; day++ {
		times = append(times, day.Start().Format("2 Jan"))
	}
	const rest = "(the rest)"
	isCharted, values := map[string]bool{}, map[string]map[string][]float64{}
	for _, row := range rows[:min(len(rows), maxChartedNames)] {
		isCharted[row.Name] = true
	}
	for _, name := range resources {
		values[name] = map[string][]float64{}
	}
	for e := range recorded.Entries(usage.DayOf(report.From), last) {
		key := view.UsageKey{Queue: e.Queue, Namespace: e.Namespace, User: e.User, Pool: e.Pool}
		owner := nameOf(&key, report.By[0])
		if !isCharted[owner] {
			owner = rest
		}
		for name, byOwner := range values {
			if byOwner[owner] == nil {
				byOwner[owner] = make([]float64, len(times))
			}
			byOwner[owner][e.Day-first] += e.Used[name] / time.Hour.Seconds()
		}
	}
	var charts []page.Chart
	for _, name := range resources {
		var parts []page.Series
		for _, owner := range slices.Sorted(maps.Keys(values[name])) {
			parts = append(parts, page.Series{Name: owner, Values: values[name][owner]})
		}
		charts = append(charts, page.Stack(page.Title(name)+" hours a day", name, times, parts))
	}
	return charts
}

// budgets returns those that are nearest to being spent.
func (v *visit) budgets() []view.Budget {
	var all []view.Budget
	for _, q := range v.Cluster.Queues {
		all = append(all, q.Budgets...)
	}
	slices.SortStableFunc(all, func(a, b view.Budget) int { return cmp.Compare(b.Spent/b.Hours, a.Spent/a.Hours) })
	return all[:min(len(all), rowsPerPage)]
}
