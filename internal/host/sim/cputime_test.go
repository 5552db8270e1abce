//go:build unix

package sim

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// steadyTime is how much CPU time a short run is repeated for.
const steadyTime = 2 * time.Second

// cpuTime counts all threads of the process, and so the collector too.
func cpuTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		b.Fatal(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// cost is what it takes to read a scenario and to run it.
type cost struct {
	seconds float64
	tasks   int
}

func (c cost) perTask() float64 { return c.seconds / float64(c.tasks) }

// measure returns the mean of as many runs as it takes to fill steadyTime.
func measure(b *testing.B, path string, hasClaims bool) cost {
	var total time.Duration
	var runs, tasks int
	for ; total < steadyTime; runs++ {
		runtime.GC() // so that no run pays for the garbage of the last
		before := cpuTime(b)
		s := newSimulation(read(b, path), Options{})
		if hasClaims {
			stockDevices(s, claimsPerShelf)
		}
		finishRun(b, s)
		total += cpuTime(b) - before
		tasks = s.progress.Tasks
	}
	return cost{total.Seconds() / float64(runs), tasks}
}

// BenchmarkGrowth runs each case at two sizes, so a ratio of 10 is linear. The metric x-plain is the CPU time for each
// task at the large size, as a multiple of the plain case's. With -keep it writes all cases, whichever of them it runs.
//
//	go test ./internal/host/sim -run '^$' -bench Growth -benchtime 1x -timeout 1h -args -keep DIR
func BenchmarkGrowth(b *testing.B) {
	const small, large = 1, 10
	directory := workloadDirectory(b)
	if *keep != "" {
		for _, c := range growthCases {
			c.write(b, directory, 1, small)
			c.write(b, directory, 1, large)
		}
	}
	measureAt := func(b *testing.B, c growthCase, growth int) cost {
		return measure(b, c.write(b, directory, 1, growth), c.hasClaims)
	}
	var plain cost
	for _, c := range growthCases {
		b.Run(c.name, func(b *testing.B) {
			var before, after cost
			for b.Loop() {
				before = measureAt(b, c, small)
				after = measureAt(b, c, large)
			}
			if c.name == plainCase.name {
				plain = after
			} else if plain.tasks == 0 {
				plain = measureAt(b, plainCase, large)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(before.seconds, "cpu-s-at-1")
			b.ReportMetric(after.seconds, "cpu-s-at-10")
			b.ReportMetric(after.seconds/before.seconds, "ratio")
			b.ReportMetric(after.perTask()/plain.perTask(), "x-plain")
		})
	}
}

// BenchmarkReclaimOnITP runs the ITP trace with default reservations under each kind of reclaim. The metric x-off is
// the CPU time as a multiple of that without reservations and reclaim.
//
//	go test ./internal/host/sim -run '^$' -bench ReclaimOnITP -benchtime 1x -timeout 1h -args -keep DIR
func BenchmarkReclaimOnITP(b *testing.B) {
	kinds := []string{"off", "guarantee", "fairShare", "capacity"}
	paths := writeITPUnder(b, kinds)
	var off cost
	for _, kind := range kinds {
		b.Run(kind, func(b *testing.B) {
			var measured cost
			for b.Loop() {
				measured = measure(b, paths[kind], false)
			}
			if kind == "off" {
				off = measured
			} else if off.tasks == 0 {
				off = measure(b, paths["off"], false)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(measured.seconds, "cpu-s")
			b.ReportMetric(measured.seconds/off.seconds, "x-off")
		})
	}
}

// writeITPUnder copies the ITP scenario for each kind of reclaim, with a policy that has only the tenants' guarantees.
// It returns the paths of the copies by kind.
func writeITPUnder(b *testing.B, kinds []string) map[string]string {
	original, err := filepath.Abs(sharedScenario(b, "itp-ten-tenants"))
	if err != nil {
		b.Fatal(err)
	}
	text, err := os.ReadFile(original)
	if err != nil {
		b.Fatal(err)
	}
	tenants := object{}
	for _, q := range read(b, original).Policy.Root.Children {
		tenants[q.Name] = object{"guarantee": object{resource.GPUName: q.Guarantee[resource.GPUName].Amount}}
	}
	directory, paths := workloadDirectory(b), map[string]string{}
	for _, kind := range kinds {
		document := object{"version": 1, "queues": tenants, "preemption": object{"reclaim": kind}}
		if kind == "off" {
			document["preemption"] = object{"reclaim": "none"}
			document["holds"] = 0
		}
		policyName := fmt.Sprintf("itp-%s-queues.yaml", kind)
		writeJSON(b, filepath.Join(directory, policyName), document)
		moved := strings.NewReplacer(
			"queues: queues.yaml", "queues: "+policyName, "csv: ", "csv: "+filepath.Dir(original)+"/")
		paths[kind] = filepath.Join(directory, fmt.Sprintf("itp-%s.yaml", kind))
		if err := os.WriteFile(paths[kind], []byte(moved.Replace(string(text))), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	return paths
}
