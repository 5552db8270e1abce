package report

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/sim"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func TestEveryExampleHasAPageWhoseTimelinesAgreeWithItsTable(t *testing.T) {
	paths, _ := filepath.Glob("../../../../examples/bug-reports/*/scenario.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	for _, path := range append(paths, "../../../../examples/three-teams.yaml") {
		result, err := sim.Run(t.Context(), scenario.Read(path, new(diag.Report)), sim.Options{Timelines: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, q := range result.Queues {
			sum, slice := 0.0, q.Timeline.Slice.Seconds()
			for i, mean := range q.Timeline.Use["cpu"] {
				sum += mean * min(slice, result.End-float64(i)*slice)
			}
			if mean := sum / result.End; result.End > 0 && math.Abs(mean-q.MeanUse["cpu"]) > 0.001 {
				t.Errorf("%s: %s has a mean of %f in its timeline, and %f in the table", path, q.Queue, mean, q.MeanUse["cpu"])
			}
		}
		var page strings.Builder
		if err := Write(&page, path, Run{Result: result}); err != nil || !strings.Contains(page.String(), "<svg") || strings.Contains(page.String(), "NaN") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
