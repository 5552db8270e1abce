package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/observe/view"
)

// The text is made before --output json prints the same explanation.
func TestDescribingAJobLeavesItsExplanationWhole(t *testing.T) {
	job := view.JobName{Namespace: "ml", Name: "train"}
	victims := []view.Party{{Pod: "ml/neighbour"}, {Pod: "ml/worker", Job: job}}
	x := &view.JobExplanation{Job: view.Job{JobName: job}, Evictions: []view.Plan{{Victims: slices.Clone(victims)}}}
	if text := describeJob(x); !strings.Contains(spaced(text), "Evicted: ml/worker,") {
		t.Errorf("got %s", text)
	}
	if got := x.Evictions[0].Victims; !slices.Equal(got, victims) {
		t.Errorf("the victims are now %+v", got)
	}
}
