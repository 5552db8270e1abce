package sim

import (
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// outcome is what docs/internals/performance.md compares: the GPUs in use while work waits, and hours waited
// by size of job.
type outcome struct {
	gpus      float64
	mean, p95 [3]float64
}

func runWithoutPreemption(t *testing.T, reservations int, knownDurations float64) (o outcome) {
	s := read(t, sharedTrace(t, "itp-ten-tenants"))
	s.Policy.Preemption = policy.Preemption{}
	s.Policy.Reservations = reservations
	s.KnownDurations = knownDurations
	result, err := Run(t.Context(), s, Options{Audit: knownDurations == 1})
	if err != nil {
		t.Fatal(err)
	}
	var waits [3][]float64
	for i, j := range s.Jobs {
		gpus := int64(j.Roles[0].Count) * j.Roles[0].Spec.Request.Get(resource.GPU)
		size, _ := slices.BinarySearch([]int64{4, 8}, gpus)
		waits[size] = append(waits[size], result.Tasks[i].MeanWait/3600)
	}
	for size, hours := range waits {
		slices.Sort(hours)
		for _, wait := range hours {
			o.mean[size] += wait / float64(len(hours))
		}
		o.p95[size] = hours[len(hours)*95/100]
	}
	o.gpus = result.UseWhileWaiting[resource.GPUName]
	t.Logf("reservations %2d, durations known × %v: %.0f GPUs in use; "+
		"waits of 1-4, 8 and 16+ GPUs: mean %.2f h, p95 %.2f h", reservations, knownDurations, o.gpus, o.mean, o.p95)
	return o
}

func TestReservationsShortenLargeJobsWaitsAndBackfillWinsUseBack(t *testing.T) {
	none := runWithoutPreemption(t, 0, 0)
	reserved := runWithoutPreemption(t, policy.DefaultReservations, 0)
	filled := runWithoutPreemption(t, policy.DefaultReservations, 1)
	runWithoutPreemption(t, policy.DefaultReservations, 2)
	if reserved.mean[2] >= none.mean[2] || filled.mean[2] >= none.mean[2] {
		t.Error("reservations do not shorten the waits of large jobs")
	}
	if filled.gpus-reserved.gpus <= max(none.gpus-reserved.gpus, 0)/2 {
		t.Error("backfill adds no use, or less than half of what reservations cost")
	}
}
