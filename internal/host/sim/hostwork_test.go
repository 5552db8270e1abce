//go:build unix

package sim

import (
	"fmt"
	"path/filepath"
	"testing"
)

func nodesOf64Cores(count int) object {
	return object{"name": "n", "count": count, "resources": object{"cpu": 64}}
}

// lostMembersScenario has a gang of 20,000 lose half of its members at once.
func lostMembersScenario(*workload) object {
	lost := make([]string, 160)
	for i := range lost {
		lost[i] = fmt.Sprint("n-", i)
	}
	members := object{"count": 20_000, "resources": object{"cpu": 1}}
	return object{
		"until": 200, "nodes": []object{nodesOf64Cores(2 * len(lost))},
		"jobs":   []object{{"name": "g", "gang": true, "tasks": []object{members}}},
		"events": []object{{"at": 100, "remove": lost}},
	}
}

// elasticGangScenario has a gang of 8,000 with a small minimum, whose members start and end at many different times.
func elasticGangScenario(w *workload) object {
	roles := make([]object, 80)
	for i := range roles {
		roles[i] = with(w.entry(100, object{"cpu": 1}), "minimum", 2)
	}
	return object{"nodes": []object{nodesOf64Cores(16)}, "jobs": []object{{"name": "g", "gang": true, "tasks": roles}}}
}

// autoscaledScenario buys all of its nodes, for jobs of which a quarter are gangs.
func autoscaledScenario(w *workload) object {
	for i := range 5000 {
		w.addJob(0, w.random.IntN(7200), with(w.plainJob(), "gang", i%4 == 0))
	}
	return object{"nodes": []object{with(nodesOf64Cores(0), "autoscale", object{"max": 3000})}, "jobs": w.jobs}
}

// BenchmarkHostWork runs scenarios that give the simulator or the manager of gangs much to do of their own.
//
//	go test ./internal/host/sim -run '^$' -bench HostWork -benchtime 1x
func BenchmarkHostWork(b *testing.B) {
	for _, c := range []struct {
		name string
		make func(*workload) object
	}{
		{"lost_members", lostMembersScenario},
		{"elastic_gang", elasticGangScenario},
		{"autoscaled", autoscaledScenario},
	} {
		b.Run(c.name, func(b *testing.B) {
			path := filepath.Join(workloadDirectory(b), c.name+".yaml")
			writeJSON(b, path, c.make(newWorkload(1, 1)))
			var measured cost
			for b.Loop() {
				measured = measure(b, path, false)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(measured.seconds, "cpu-s")
		})
	}
}
