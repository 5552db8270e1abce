package report

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/sim"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func TestThePageChartsDemand(t *testing.T) {
	s := scenario.Read("../testdata/demand-comes-and-goes.yaml", new(diag.Report))
	result, err := sim.Run(t.Context(), s, sim.Options{Timelines: true})
	if err != nil {
		t.Fatal(err)
	}
	timeline, cpuSeconds := result.Queues[0].Timeline, 0.0
	for _, mean := range timeline.Demand["cpu"] {
		cpuSeconds += mean * timeline.Slice.Seconds()
	}
	if cpuSeconds != 2*300+4*120 {
		t.Errorf("the timeline has demand for %v CPU-seconds", cpuSeconds)
	}
	var page strings.Builder
	if err := Write(&page, Input{Policies: []string{"a"}, Result: result}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"6 scale-up requests, 4 withdrawn", "CPU demand", "need a node"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestThePageChartsAutoscaledNodes(t *testing.T) {
	s := scenario.Read("../../../../examples/autoscale.yaml", new(diag.Report))
	result, err := sim.Compare(t.Context(), s, s.Under(s.Policy), sim.Options{Timelines: true})
	if err != nil {
		t.Fatal(err)
	}
	if nodes := result.NodeGroups[0].Nodes; nodes[0] != 6 || nodes[len(nodes)-1] != 2 {
		t.Errorf("the timeline has %v", nodes)
	}
	var page strings.Builder
	if err := Write(&page, Input{Policies: []string{"a", "b"}, Result: result}); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(page.String(), "Autoscaled nodes"); got != 2 {
		t.Errorf("a comparison shows the nodes %d times", got)
	}
}

func TestEveryExampleHasAPageWhoseTimelinesAgreeWithItsTable(t *testing.T) {
	paths, _ := filepath.Glob("../../../../examples/bug-reports/*/scenario.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	paths = append(paths, "../../../../examples/three-teams.yaml", "../testdata/comparison/scenario.yaml")
	for _, path := range paths {
		result, err := sim.Run(t.Context(), scenario.Read(path, new(diag.Report)), sim.Options{Timelines: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, q := range result.Queues {
			mean := newAxis(result).series("", q.Timeline.Use["cpu"], q.Use["cpu"]).Mean
			if math.Abs(mean-q.MeanUse["cpu"]) > 1e-6 {
				t.Errorf("%s: %s has a mean of %f in its timeline, and %f in the table", path, q.Queue, mean,
					q.MeanUse["cpu"])
			}
		}
		var page strings.Builder
		err = Write(&page, Input{Policies: []string{"a"}, Result: result})
		if err != nil || !strings.Contains(page.String(), "<svg") || strings.Contains(page.String(), "NaN") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestThePageStaysSmallWithManyQueuesAndResources(t *testing.T) {
	var resources, jobs []string
	for i := range 40 {
		resources = append(resources, fmt.Sprintf("example.com/r%d: 1", i))
	}
	for i := range 20 {
		jobs = append(jobs, fmt.Sprintf("{name: j, queue: q%d, tasks: [{duration: 1h, resources: {%s}}]}",
			i, strings.Join(resources, ", ")))
	}
	path := filepath.Join(t.TempDir(), "s.yaml")
	text := fmt.Sprintf("nodes: [{name: n, resources: {%s}}]\njobs: [%s]",
		strings.Join(resources, ", "), strings.Join(jobs, ", "))
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	result, err := sim.Run(t.Context(), scenario.Read(path, new(diag.Report)), sim.Options{Timelines: true})
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	if err := Write(&page, Input{Policies: []string{"a"}, Result: result}); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(page.String(), "<small>example.com/r39</small>"); got != 21 {
		t.Errorf("the table has the last resource for %d queues", got)
	}
	if !strings.Contains(page.String(), "no charts for 12 smaller queues") {
		t.Errorf("the page has %d charts", strings.Count(page.String(), "<figure"))
	}
}
