package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/allot-scheduler/allot/internal/resource"
)

var keep = flag.String("keep", "", "the `directory` in which the benchmarks leave the scenarios that they write")

// workloadDirectory is where a benchmark writes its scenarios.
func workloadDirectory(t testing.TB) string {
	if *keep == "" {
		return t.TempDir()
	}
	if err := os.MkdirAll(*keep, 0o750); err != nil {
		t.Fatal(err)
	}
	return *keep
}

// object is a mapping of a scenario or a policy.
type object = map[string]any

func writeJSON(t testing.TB, path string, document object) {
	data, err := json.MarshalIndent(document, "", "")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// workload is a scenario that is being made up. The same calls always give the same scenario.
type workload struct {
	// scale multiplies the counts of the whole workload, and growth multiplies again the counts that grow.
	scale  float64
	growth int
	random *rand.Rand

	policy      object
	leaves      int
	nodes, jobs []object
}

func newWorkload(scale float64, growth int) *workload {
	return &workload{scale: scale, growth: growth, random: rand.New(rand.NewPCG(1, 1)), policy: object{"version": 1}}
}

func (w *workload) fixed(count int) int { return max(int(float64(count)*w.scale), 1) }

func (w *workload) grown(count int) int { return w.fixed(count) * w.growth }

func (w *workload) between(least, most int) int { return least + w.random.IntN(most-least+1) }

func (w *workload) oneOf(choices ...int) int { return choices[w.random.IntN(len(choices))] }

// addLeaves gives the policy so many leaves with the same settings.
func (w *workload) addLeaves(count int, settings object) {
	queues := object{}
	for i := range count {
		queues[fmt.Sprint("q", i)] = settings
	}
	w.leaves = count
	w.policy["queues"] = queues
}

const nodesPerRack = 20

func (w *workload) addNodes(count int) { w.addRacks(count/nodesPerRack, nodesPerRack, 1) }

// addRacks deals racks out among five zones, and among some pools.
func (w *workload) addRacks(racks, size, pools int) {
	for i := range racks {
		name := fmt.Sprint("r", i)
		w.nodes = append(w.nodes, object{
			"name": name, "rack": name, "count": size,
			"labels":    object{"zone": fmt.Sprint("z", i%5), "pool": fmt.Sprint("p", i%pools)},
			"resources": object{"cpu": 64, "memory": "256Gi", resource.GPUName: 8},
		})
	}
}

func (w *workload) addJob(leaf, at int, job object) {
	job["name"] = fmt.Sprint("j", len(w.jobs))
	job["queue"] = fmt.Sprint("root.q", leaf)
	job["at"] = at
	w.jobs = append(w.jobs, job)
}

// addArrivals adds jobs that come to random leaves in the course of an hour.
func (w *workload) addArrivals(count int, makeJob func() object) {
	for range count {
		w.addJob(w.random.IntN(w.leaves), w.random.IntN(3600), makeJob())
	}
}

// entry returns tasks that run for between five minutes and an hour.
func (w *workload) entry(count int, resources object) object {
	return object{"count": count, "resources": resources, "duration": w.between(300, 3600)}
}

func jobOf(entries ...object) object { return object{"tasks": entries} }

func with(o object, key string, value any) object {
	o[key] = value
	return o
}

// write returns the path of the scenario.
func (w *workload) write(t testing.TB, directory, name string) string {
	path, policyName := filepath.Join(directory, name+".yaml"), name+"-queues.yaml"
	writeJSON(t, filepath.Join(directory, policyName), w.policy)
	writeJSON(t, path, object{"queues": policyName, "nodes": w.nodes, "jobs": w.jobs})
	return path
}
