package engine_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// The test of packing is that of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023). Pods are drawn from a mix
// until they ask for all GPUs, and are offered one a second. None ends.

// workload is some GPU nodes, and the pods that a run draws from.
type workload struct {
	name string
	make func(testing.TB) (nodes, pods []resource.Vector)
}

var workloads = []workload{{"openb", openB}, {"three-sizes", threeNodeSizes}, {"lopsided", lopsidedPods}}

func readTrace(tb testing.TB, name string) [][]string {
	file, err := os.Open("../../../shared/traces/openb/" + name)
	if err != nil {
		tb.Skip("the OpenB trace is not in ../shared")
	}
	defer func() { _ = file.Close() }()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		tb.Fatal(err)
	}
	return rows[1:]
}

// openB has the trace's GPU nodes, and its pods that ask for whole GPUs or for none.
func openB(tb testing.TB) (nodes, pods []resource.Vector) {
	sizeOf := func(row []string) resource.Vector {
		var numbers [3]int64
		for i := range numbers {
			var err error
			numbers[i], err = strconv.ParseInt(row[1+i], 10, 64)
			if err != nil {
				tb.Fatal(err)
			}
		}
		return amounts(numbers[0], numbers[1], numbers[2])
	}
	for _, row := range readTrace(tb, "openb_node_list_all_node.csv") {
		if row[3] != "0" {
			nodes = append(nodes, sizeOf(row))
		}
	}
	for _, row := range readTrace(tb, "openb_pod_list_default.csv") {
		if row[3] == "0" || row[4] == "1000" {
			pods = append(pods, sizeOf(row))
		}
	}
	return nodes, pods
}

func copies(count int, cpu, memory, gpus int64) []resource.Vector {
	return slices.Repeat([]resource.Vector{amounts(cpu, memory, gpus)}, count)
}

// threeNodeSizes has nodes with 8, 24 and 32 CPUs for each GPU, and pods of nearly as many sizes as there are pods.
func threeNodeSizes(testing.TB) (nodes, pods []resource.Vector) {
	nodes = slices.Concat(copies(100, 64, 512, 8), copies(100, 96, 768, 4), copies(100, 32, 256, 1))
	random := rand.New(rand.NewPCG(1, 1))
	for len(pods) < 3000 {
		gpus := []int64{0, 1, 1, 1, 1, 2, 2, 4, 8}[random.IntN(9)]
		pod := amounts(max(gpus, 1)*(2+random.Int64N(16)), max(gpus, 1)*(16+random.Int64N(150)), gpus)
		if slices.ContainsFunc(nodes, func(n resource.Vector) bool { return n.Covers(pod) }) {
			pods = append(pods, pod)
		}
	}
	return nodes, pods
}

// lopsidedPods has alike nodes, and pods that are light, or heavy in either CPU or memory.
func lopsidedPods(testing.TB) (nodes, pods []resource.Vector) {
	return copies(200, 96, 768, 8), slices.Concat(copies(50, 4, 32, 1), copies(40, 20, 64, 1), copies(20, 8, 200, 1),
		copies(10, 24, 192, 2), copies(4, 90, 700, 8), copies(10, 8, 16, 0))
}

// packing is the outcome of a run.
type packing struct {
	// These are percentages: of all GPUs, and of the pods that ask for several.
	allocated, largePlaced float64
	perPod                 time.Duration
}

// pack returns the mean percentages of some runs.
func pack(tb testing.TB, w workload, choice policy.Strategy, seeds int) (mean packing) {
	nodes, pods := w.make(tb)
	for seed := range seeds {
		run := packOnce(tb, nodes, pods, 1, choice, rand.New(rand.NewPCG(uint64(seed), 0)))
		mean.allocated += run.allocated / float64(seeds)
		mean.largePlaced += run.largePlaced / float64(seeds)
	}
	return mean
}

// packOnce offers pods that ask for a part of the GPUs.
func packOnce(
	tb testing.TB, nodes, pods []resource.Vector, part float64, choice policy.Strategy, random *rand.Rand,
) packing {
	p := tree(leaf("a"))
	p.Nodes.Strategy = choice
	e, gpus := engine.New(resource.NewNames(), p), int64(0)
	for i, capacity := range nodes {
		gpus += capacity.Get(resource.GPU)
		if err := e.SetNode(model.Node{Name: fmt.Sprintf("%04d", i), Capacity: capacity}); err != nil {
			tb.Fatal(err)
		}
	}
	offered := draw(pods, int64(part*float64(gpus)), random)
	isLarge := func(request resource.Vector) bool { return request.Get(resource.GPU) > 1 }
	var allocated, large, largePlaced float64
	began := time.Now()
	for i, request := range offered {
		now, id := time.Unix(int64(i), 0), strconv.Itoa(i)
		task := model.Task{ID: id, Job: id, Origin: policy.Origin{Requested: "a"}, Created: now}
		task.Spec = &model.Spec{Request: request}
		if err := e.Submit(task); err != nil {
			tb.Fatal(err)
		}
		if isLarge(request) {
			large++
		}
		for more := true; more; {
			var decided model.Decisions
			decided, more = e.Step(now, len(offered))
			for _, start := range decided.Starts {
				index, _ := strconv.Atoi(start.Task)
				allocated += float64(offered[index].Get(resource.GPU))
				if isLarge(offered[index]) {
					largePlaced++
				}
			}
		}
	}
	perPod := time.Since(began) / time.Duration(len(offered))
	return packing{100 * allocated / float64(gpus), 100 * largePlaced / large, perPod}
}

// draw shuffles some pods, and adds random copies until they ask for some GPUs.
func draw(pods []resource.Vector, gpus int64, random *rand.Rand) (drawn []resource.Vector) {
	shuffled := random.Perm(len(pods))
	for gpus > 0 {
		next := random.IntN(len(pods))
		if len(drawn) < len(pods) {
			next = shuffled[len(drawn)]
		}
		drawn = append(drawn, pods[next])
		gpus -= pods[next].Get(resource.GPU)
	}
	return drawn
}

var choices = []policy.Strategy{policy.Spread, policy.BinPack, policy.GPUPack}

// BenchmarkPacking prints the table of docs/internals/performance.md.
func BenchmarkPacking(b *testing.B) {
	for _, w := range workloads {
		for _, choice := range choices {
			b.Run(w.name+"/"+string(choice), func(b *testing.B) {
				for b.Loop() {
					mean := pack(b, w, choice, 10)
					b.ReportMetric(mean.allocated, "%GPUs-allocated")
					b.ReportMetric(mean.largePlaced, "%large-pods-placed")
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

// BenchmarkChoiceCost compares the time that the default choice and binpack take for a pod. The pods ask for half of
// the GPUs, so that each starts at once and the choice is all that differs.
func BenchmarkChoiceCost(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			nodes, pods := w.make(b)
			spent := map[policy.Strategy]time.Duration{}
			for b.Loop() {
				for _, choice := range choices[1:] {
					spent[choice] += packOnce(b, nodes, pods, 0.5, choice, rand.New(rand.NewPCG(0, 0))).perPod
				}
			}
			b.ReportMetric(float64(spent[policy.GPUPack].Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64(spent[policy.GPUPack])/float64(spent[policy.BinPack]), "times-binpack")
		})
	}
}

// BenchmarkChoiceCostInBacklog is the same for jobs of many alike pods, where all else about a start costs least.
func BenchmarkChoiceCostInBacklog(b *testing.B) {
	nodes, pods := threeNodeSizes(b)
	spent := map[policy.Strategy]time.Duration{}
	for b.Loop() {
		for _, choice := range choices[1:] {
			l := newLoad(b, 0, 5, func(p *policy.Policy) { p.Nodes.Strategy = choice })
			for i, capacity := range slices.Repeat(nodes, 16) {
				if err := l.SetNode(model.Node{Name: strconv.Itoa(i), Capacity: capacity}); err != nil {
					b.Fatal(err)
				}
			}
			spent[choice] += l.time(func() {
				l.submit(4000, func(job int) *model.Spec { return &model.Spec{Request: pods[job]} })
				l.drain()
			})
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spent[policy.GPUPack])/float64(spent[policy.BinPack]), "times-binpack")
}

func TestDefaultChoiceKeepsMoreGPUsUsableThanBinpack(t *testing.T) {
	leastGain := map[string]float64{"openb": 2.1, "three-sizes": 3, "lopsided": 0.1}
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			usual, binpack := pack(t, w, tree().Nodes.Strategy, 3), pack(t, w, policy.BinPack, 3)
			if usual.allocated < binpack.allocated+leastGain[w.name] || w.name == "openb" && usual.allocated < 98 {
				t.Errorf("it allocates %.2f%% of the GPUs, and binpack %.2f%%", usual.allocated, binpack.allocated)
			}
		})
	}
}
