package containers

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

const gpu = resource.GPUName

func amounts(cores, gibibytes float64, gpus int64) resource.Amounts {
	all := resource.Amounts{}
	for name, amount := range (resource.Amounts{
		resource.CPUName: int64(cores * core), resource.MemoryName: int64(gibibytes * 1024 * mib), gpu: gpus,
	}) {
		if amount > 0 {
			all[name] = amount
		}
	}
	return all
}

// app returns an app of 100 seconds with the given mean use.
func app(cores, gibibytes, gpus float64) Totals {
	return Totals{RunTime: 100 * time.Second, HasMaster: true, Seconds: map[string]float64{
		resource.CPUName: 100 * cores * core, resource.MemoryName: 100 * gibibytes * 1024 * mib, gpu: 100 * gpus,
	}}
}

func on(node resource.Amounts) Sizes {
	return Sizes{Scale: 1, MasterNode: node, WorkerNode: map[string]resource.Amounts{"": node, gpu: node}}
}

func TestDivide(t *testing.T) {
	unmanaged := app(2, 6, 0)
	unmanaged.HasMaster = false
	for _, c := range []struct {
		name   string
		totals Totals
		sizes  Sizes
		want   string
	}{
		{"usual sizes", app(5, 10, 0), Sizes{Scale: 1}, "cpu=1 memory=2Gi; 4 of cpu=1 memory=2Gi for 1m40s"},
		{"a master alone", app(1.02, 6, 0), Sizes{Scale: 1}, "cpu=1020m memory=6Gi"},
		{"no master", unmanaged, Sizes{Scale: 1}, "; 2 of cpu=1 memory=3Gi for 1m40s"},
		{"no worker is above the mean container", app(2, 16, 0), Sizes{Scale: 1},
			"cpu=1 memory=2Gi; 2 of cpu=500m memory=7Gi for 1m40s"},
		{"chosen sizes", app(10, 36, 0), Sizes{Scale: 1, Master: amounts(2, 4, 0), Worker: amounts(4, 0, 0)},
			"cpu=2 memory=4Gi; 2 of cpu=4 memory=16Gi for 1m40s"},
		{"scaled", app(9, 18, 0), Sizes{Scale: 4}, "cpu=1 memory=2Gi; 2 of cpu=4 memory=8Gi for 1m40s"},
		{"a small node", app(1, 14, 0), on(amounts(4, 8, 0)), "cpu=1 memory=2Gi; 2 of memory=6Gi for 1m40s"},
		{"the queue's largest task", app(9, 18, 0), Sizes{Scale: 8, Largest: amounts(2, 0, 0)},
			"cpu=1 memory=2Gi; 4 of cpu=2 memory=4Gi for 1m40s"},
		{"whole GPUs", app(4, 8, 1.5), on(amounts(32, 128, 4)),
			"cpu=1 memory=2Gi; 2 of cpu=2 memory=4Gi nvidia.com/gpu=1 for 1m15s"},
		{"a GPU takes only its share of a node", app(11, 22, 1), on(amounts(32, 64, 4)),
			"cpu=1 memory=2Gi; 1 of cpu=8 memory=16Gi nvidia.com/gpu=1 for 1m40s; 2 of cpu=1 memory=2Gi for 1m40s"},
	} {
		tasks := Divide(c.totals, c.sizes)
		parts := []string{tasks.Master.String()}
		for _, g := range tasks.Workers {
			parts = append(parts, fmt.Sprint(g.Count, " of ", g.Request, " for ", g.Duration))
		}
		if got := strings.Join(parts, "; "); got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestRandomAppsKeepTheirTotalsAndFitTheirNodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	between := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	sometimes := func(amount float64) float64 { return amount * float64(random.IntN(2)) }
	for range 20_000 {
		cores := between(0.2, 3000)
		totals := app(cores, cores*between(0.25, 64), sometimes(between(0.01, 200)))
		totals.HasMaster = random.IntN(10) > 0
		node := amounts(between(2, 128), between(4, 1024), 1+random.Int64N(8))
		sizes := on(node)
		sizes.Scale = float64(1 + random.IntN(3))
		sizes.Master = amounts(sometimes(between(1, 8)), sometimes(between(1, 16)), 0)
		sizes.Worker = amounts(sometimes(between(1, 200)), sometimes(between(1, 2000)), random.Int64N(12))
		tasks := Divide(totals, sizes)
		for name, want := range totals.Seconds {
			got := float64(tasks.Master[name]) * totals.RunTime.Seconds()
			for _, g := range tasks.Workers {
				got += float64(g.Request[name]) * float64(g.Count) * g.Duration.Seconds()
				if g.Request[name]+tasks.Master[name] > node[name] || g.Duration > totals.RunTime {
					t.Fatalf("%+v does not fit %v, or outlasts its app", tasks, node)
				}
			}
			// Each task is rounded to a millicore and a mebibyte, and GPUs are exact.
			tolerance := float64(tasks.Count()) * unitOf(name) * totals.RunTime.Seconds()
			if name == gpu {
				tolerance = 1e-5
			}
			if math.Abs(got-want) > tolerance || tasks.Master[name] > node[name] {
				t.Fatalf("%+v with %+v: %+v has %g of %s", totals, sizes, tasks, got, name)
			}
		}
	}
}
