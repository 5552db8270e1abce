package sim

import (
	"slices"
	"testing"
)

func TestAJobHasStateOnlyWhileItIsInTheCluster(t *testing.T) {
	s := newSimulation(readText(t, `
until: 1h
nodes: [{name: n, resources: {cpu: 1}}]
jobs:
  - {name: late, at: 2h, tasks: [{resources: {cpu: 1}}]}
  - {name: second, at: 10m, tasks: [{resources: {cpu: 1}}]}
  - {name: first, tasks: [{count: 2, duration: 1m, resources: {cpu: 1}}]}
events: [{at: 10s, fail: first}, {at: 20m, fail: first}, {at: 20m, fail: late}]`), Options{Audit: true})
	var history []string
	s.options.Progress = func(Progress) {
		open := ""
		for _, j := range s.jobs.open {
			if j != nil {
				open += j.Name
			}
		}
		history = append(history, open)
	}
	rows := finishRun(t, s).Tasks
	if got := slices.Compact(history); !slices.Equal(got, []string{"first", "", "second"}) {
		t.Errorf("the open jobs have been %q", got)
	}
	if late, first := rows[0], rows[2]; late.Counts != (Counts{}) || first.Finished != 2 || first.Evicted != 1 {
		t.Errorf("the rows are %+v", rows)
	}
}
