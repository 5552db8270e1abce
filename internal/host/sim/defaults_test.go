package sim

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// efficiency is the GPUs in use while work waits, and the percentage of work lost.
type efficiency struct{ gpus, lost float64 }

// runWithGuaranteesAlone replays the ITP trace under a policy in allot's own format that has only the tenants'
// guarantees, with a change. The delay before a reclaim is off the default by some time.
func runWithGuaranteesAlone(t *testing.T, change func(*policy.Policy), offset time.Duration) efficiency {
	s := read(t, sharedTrace(t, "itp-ten-tenants"))
	var tenants []*policy.Queue
	for _, q := range s.Policy.Root.Children {
		tenant := policy.NewLeaf(q.Name)
		tenant.Guarantee = q.Guarantee
		tenant.Preemption.GuaranteeDelay += offset
		tenants = append(tenants, tenant)
	}
	s.Policy = policy.New(policy.NewParent(policy.RootName, tenants...))
	change(s.Policy)
	result, err := Run(t.Context(), s, Options{})
	if err != nil {
		t.Fatal(err)
	}
	losses := map[string]int{}
	for _, plan := range result.Plans {
		jobs := map[string]bool{}
		for _, v := range plan.Victims {
			jobs[v.Job] = true
		}
		for job := range jobs {
			losses[job]++
		}
	}
	root := result.Queues[0]
	gpus := result.UseWhileWaiting[resource.GPUName]
	lost := 100 * root.LostWork[resource.GPUName] / (root.MeanUse[resource.GPUName] * result.End)
	t.Logf("delay %+v: %.1f GPUs in use, %.2f%% of the work lost, %d pods evicted, a job preempted at most %d times",
		offset, gpus, lost, root.Evicted, slices.Max(slices.Collect(maps.Values(losses))))
	return efficiency{gpus, lost}
}

// meanOfRuns is over several delays, since any small change sends a single run down another path. The work lost in a
// run then differs by about 0.08 percentage points, and their mean by 0.02.
func meanOfRuns(t *testing.T, name string, change func(*policy.Policy)) (mean efficiency) {
	runs := make([]efficiency, 15)
	t.Run(name, func(t *testing.T) {
		for i := range runs {
			offset := time.Duration(i-len(runs)/2) * time.Second
			t.Run(offset.String(), func(t *testing.T) {
				t.Parallel()
				runs[i] = runWithGuaranteesAlone(t, change, offset)
			})
		}
	})
	for _, run := range runs {
		mean.gpus += run.gpus / float64(len(runs))
		mean.lost += run.lost / float64(len(runs))
	}
	t.Logf("%s: %.1f GPUs in use, %.2f%% of the work lost", name, mean.gpus, mean.lost)
	return mean
}

func TestDefaultsKeepGPUsBusyAndLoseLittleWork(t *testing.T) {
	sharedTrace(t, "itp-ten-tenants") // skips the whole test, and not only its runs
	usual := meanOfRuns(t, "the defaults", func(*policy.Policy) {})
	if usual.gpus < 1245 || usual.lost > 0.55 {
		t.Error("fewer than 1,245 GPUs are in use while work waits, or more than 0.55% of the work is lost")
	}
	binpack := meanOfRuns(t, "binpack", func(p *policy.Policy) { p.Nodes.Strategy = policy.BinPack })
	if usual.gpus < binpack.gpus-1 {
		t.Error("binpack keeps more GPUs in use than the default choice")
	}
	capacity := meanOfRuns(t, "capacity", func(p *policy.Policy) { p.Preemption.Reclaim = policy.ReclaimCapacity })
	if capacity.lost < usual.lost {
		t.Error("the default is not the way to reclaim that loses least")
	}
}
