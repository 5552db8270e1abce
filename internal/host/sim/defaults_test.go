package sim

import (
	"maps"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// runWithGuaranteesAlone replays the ITP trace under a policy in allot's own format that has only the tenants'
// guarantees and a way to reclaim. It returns the GPUs in use while work waits, and the percentage of work lost.
func runWithGuaranteesAlone(t *testing.T, reclaim policy.Reclaim) (gpus, lost float64) {
	s := read(t, sharedTrace(t, "itp-ten-tenants"))
	var tenants []*policy.Queue
	for _, q := range s.Policy.Root.Children {
		tenant := policy.NewLeaf(q.Name)
		tenant.Guarantee = q.Guarantee
		tenants = append(tenants, tenant)
	}
	s.Policy = policy.New(policy.NewParent(policy.RootName, tenants...))
	s.Policy.Preemption.Reclaim = reclaim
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
	gpus = result.UseWhileWaiting[resource.GPUName]
	lost = 100 * root.LostWork[resource.GPUName] / (root.MeanUse[resource.GPUName] * result.End)
	t.Logf("reclaim %s: %.1f GPUs in use, %.2f%% of the work lost, %d pods evicted, a job preempted at most %d times",
		reclaim, gpus, lost, root.Evicted, slices.Max(slices.Collect(maps.Values(losses))))
	return gpus, lost
}

func TestDefaultsKeepGPUsBusyAndLoseLittleWork(t *testing.T) {
	gpus, lost := runWithGuaranteesAlone(t, policy.DefaultPreemption().Reclaim)
	if gpus < 1245 || lost > 0.5 {
		t.Error("fewer than 1,245 GPUs are in use while work waits, or more than 0.5% of the work is lost")
	}
	if _, lostForCapacity := runWithGuaranteesAlone(t, policy.ReclaimCapacity); lostForCapacity < lost {
		t.Error("the default is not the way to reclaim that loses least")
	}
}
