package sim

import (
	"slices"
	"testing"
)

// tinyScale leaves the plain workload one rack.
const tinyScale = 0.2

// A node's 8 GPUs are half of each kind, and a claim is for 2.
const claimsPerShelf = 2

// finishRun is [Run] for a simulation that a test has made.
func finishRun(t testing.TB, s *simulation) *Result {
	s.run(t.Context())
	result := s.result(t.Context())
	if !s.ok() {
		t.Fatal(s.err)
	}
	return result
}

func TestEveryGrowthCaseRunsUnderTheAuditor(t *testing.T) {
	for _, c := range growthCases {
		t.Run(c.name, func(t *testing.T) {
			s := newSimulation(read(t, c.write(t, t.TempDir(), tinyScale, 1)), Options{Audit: true})
			if c.hasClaims {
				// The auditor knows nothing of claims, so here they refuse only what the count of GPUs refuses.
				stockDevices(s, claimsPerShelf*len(deviceKinds))
			}
			result := finishRun(t, s)
			root := result.Queues[0]
			if s.progress.Started != s.progress.Tasks || root.Pending > root.Evicted {
				t.Errorf("%d of %d tasks have started, and %d wait", s.progress.Started, s.progress.Tasks, root.Pending)
			}
			// Preferences are only met in a cluster that has room.
			isContended := slices.ContainsFunc(result.Tasks, func(row TaskResult) bool { return row.MeanWait > 0 })
			if !isContended && c.name != "preferred_hosts" {
				t.Error("no task has waited")
			}
		})
	}
}

func TestClaimsOfTheGrowthCaseRefuseNodesThatHaveGPUsFree(t *testing.T) {
	w := newWorkload(tinyScale, 1)
	claimsWorkload(w)
	s := newSimulation(read(t, w.write(t, t.TempDir(), "claims")), Options{})
	stock := stockDevices(s, claimsPerShelf)
	fullest := 0
	s.options.Progress = func(Progress) {
		for _, holders := range stock.holders {
			fullest = max(fullest, len(holders))
		}
	}
	finished := finishRun(t, s).Queues[0].Finished
	if finished != s.progress.Tasks || stock.refusals == 0 || fullest != claimsPerShelf {
		t.Errorf("%d of %d tasks have finished, after %d refusals, with up to %d on one shelf",
			finished, s.progress.Tasks, stock.refusals, fullest)
	}
}
