package sim

import (
	"fmt"
	"testing"

	"github.com/allot-scheduler/allot/internal/resource"
)

// growthCase is a workload that leans on one feature. Unless its comment says otherwise, its nodes, queues and tasks
// grow together, so that the cluster stays equally contended.
type growthCase struct {
	name string
	fill func(*workload)
	// hasClaims has the tasks claim their GPUs from a [deviceStock], since a scenario cannot express a claim.
	hasClaims bool
}

var plainCase = growthCase{name: "plain", fill: plainWorkload}

var growthCases = []growthCase{
	plainCase,
	{name: "shapes", fill: shapesWorkload},
	{name: "backlog", fill: backlogWorkload},
	{name: "pools", fill: poolsWorkload},
	{name: "unlike_gangs", fill: unlikeGangsWorkload},
	{name: "rack_gangs", fill: rackGangsWorkload},
	{name: "large_gang", fill: largeGangWorkload},
	{name: "preferred_hosts", fill: preferredHostsWorkload},
	{name: "user_limit", fill: userLimitWorkload},
	{name: "priorities", fill: prioritiesWorkload},
	{name: "queues_guarantee", fill: manyQueuesWorkload("guarantee")},
	{name: "queues_fairShare", fill: manyQueuesWorkload("fairShare")},
	{name: "queues_capacity", fill: manyQueuesWorkload("capacity")},
	{name: "claims", fill: claimsWorkload, hasClaims: true},
	{name: "topology", fill: topologyWorkload},
	{name: "past_use", fill: pastUseWorkload},
}

// write returns the path of the scenario.
func (c growthCase) write(t testing.TB, directory string, scale float64, growth int) string {
	w := newWorkload(scale, growth)
	c.fill(w)
	return w.write(t, directory, fmt.Sprint(c.name, "-", growth))
}

func (w *workload) addPlainCluster() {
	w.addLeaves(w.grown(10), object{})
	w.addNodes(w.grown(100))
}

// plainJob has five tasks that each take a quarter of a node.
func (w *workload) plainJob() object { return jobOf(w.entry(5, object{"cpu": 16})) }

func (w *workload) jobWithOwnShape() object {
	cpu, memory := w.between(8000, 32_000), w.between(8000, 120_000)
	return jobOf(w.entry(5, object{"cpu": fmt.Sprint(cpu, "m"), "memory": fmt.Sprint(memory, "Mi")}))
}

func (w *workload) jobOfAnyUser() object {
	return with(w.plainJob(), "user", fmt.Sprint("u", w.random.IntN(w.grown(200))))
}

// plainWorkload brings 2.7 times the work that the cluster can do in the hour of its arrival.
func plainWorkload(w *workload) {
	w.addPlainCluster()
	w.addArrivals(w.grown(400), w.plainJob)
}

func shapesWorkload(w *workload) {
	w.addPlainCluster()
	w.addArrivals(w.grown(400), w.jobWithOwnShape)
}

// backlogWorkload grows only in its jobs, which all arrive at the start.
func backlogWorkload(w *workload) {
	w.addLeaves(w.fixed(10), object{})
	w.addNodes(w.fixed(100))
	for range w.grown(200) {
		w.addJob(w.random.IntN(w.leaves), 0, w.jobWithOwnShape())
	}
}

// poolsWorkload grows only in the number of pools that its nodes are divided into.
func poolsWorkload(w *workload) {
	pools, guarantees := object{}, object{}
	for i := range 2 * w.growth {
		name := fmt.Sprint("p", i)
		pools[name] = object{"selector": object{"pool": name}}
		guarantees[name] = object{"guarantee": "5%"}
	}
	w.policy["pools"] = pools
	w.addLeaves(w.fixed(20), object{"inPools": guarantees})
	w.addRacks(w.fixed(20), 10, len(pools))
	w.addArrivals(w.fixed(800), func() object {
		return jobOf(w.entry(5, object{"cpu": 8, resource.GPUName: w.oneOf(1, 2, 4, 8)}))
	})
}

func unlikeGangsWorkload(w *workload) {
	w.addPlainCluster()
	w.addArrivals(w.grown(100), func() object {
		roles := make([]object, 4)
		for i := range roles {
			request := object{"cpu": w.oneOf(4, 8, 16, 24), resource.GPUName: w.oneOf(0, 1, 2, 4, 8)}
			roles[i] = w.entry(w.between(1, 3), request)
			roles[i]["name"] = fmt.Sprint("role", i)
			roles[i]["duration"] = roles[0]["duration"]
		}
		return with(jobOf(roles...), "gang", true)
	})
}

// rackGangsWorkload has gangs that need whole nodes of one rack, and small tasks that get in their way.
func rackGangsWorkload(w *workload) {
	w.addLeaves(w.grown(10), object{"guarantee": object{resource.GPUName: 400}})
	w.addNodes(w.grown(500))
	w.addArrivals(w.grown(200), func() object {
		members := w.entry(w.oneOf(2, 4, 8, 16), object{"cpu": 32, resource.GPUName: 8})
		return object{"gang": true, "together": "rack", "tasks": []object{members}}
	})
	w.addArrivals(w.grown(200), func() object { return jobOf(w.entry(4, object{"cpu": 4, resource.GPUName: 1})) })
}

// largeGangWorkload fills every GPU with a task that never ends, and then has a single gang reclaim half of the nodes.
// It always has two queues.
func largeGangWorkload(w *workload) {
	nodes := w.grown(500)
	w.policy["preemption"] = object{"reclaim": "guarantee"}
	w.addLeaves(2, object{"guarantee": object{resource.GPUName: 4 * nodes}})
	w.addNodes(nodes)
	w.addJob(0, 0, jobOf(object{"count": 8 * nodes, "resources": object{resource.GPUName: 1}}))
	w.addJob(1, 60, with(jobOf(object{"count": nodes / 2, "resources": object{resource.GPUName: 8}}), "gang", true))
}

func preferredHostsWorkload(w *workload) {
	w.addLeaves(w.grown(10), object{})
	w.addNodes(w.grown(500))
	w.addArrivals(w.grown(200), func() object {
		hosts := make([]string, 3)
		for i := range hosts {
			hosts[i] = fmt.Sprintf("r%d-%d", w.random.IntN(len(w.nodes)), w.random.IntN(nodesPerRack))
		}
		return jobOf(with(w.entry(10, object{"cpu": 2}), "prefer", object{"nodes": hosts}))
	})
}

// userLimitWorkload grows in its users, who share a single leaf.
func userLimitWorkload(w *workload) {
	w.addLeaves(1, object{"guarantee": "100%", "userLimit": object{"minimumPercent": 1}})
	w.addNodes(w.grown(100))
	w.addArrivals(w.grown(400), w.jobOfAnyUser)
}

// prioritiesWorkload always has a single leaf, whose jobs preempt each other.
func prioritiesWorkload(w *workload) {
	w.policy["preemption"] = object{"within": "priority"}
	w.addLeaves(1, object{})
	w.addNodes(w.grown(100))
	w.addArrivals(w.grown(400), func() object { return with(w.plainJob(), "priority", w.random.IntN(5)) })
}

// manyQueuesWorkload guarantees half a node to each leaf, which is all of the cluster.
func manyQueuesWorkload(reclaim string) func(*workload) {
	return func(w *workload) {
		w.policy["preemption"] = object{"reclaim": reclaim}
		w.addLeaves(w.grown(200), object{"guarantee": object{"cpu": 32}})
		w.addNodes(w.grown(100))
		w.addArrivals(w.grown(400), func() object { return jobOf(w.entry(5, object{"cpu": w.oneOf(8, 16)})) })
	}
}

// claimsWorkload is the plain workload, in which each task also needs two GPUs of the kind that it is named after.
func claimsWorkload(w *workload) {
	w.addPlainCluster()
	w.addArrivals(w.grown(400), func() object {
		tasks := w.entry(5, object{"cpu": 16, resource.GPUName: 2})
		return jobOf(with(tasks, "name", deviceKinds[w.random.IntN(len(deviceKinds))]))
	})
}

// topologyWorkload makes the plain workload's jobs into gangs, of five tasks on average. A rack has 5 nodes, a block
// has 20 and a zone has 100. Half of the gangs require a block and prefer a rack, and the others are a level wider.
func topologyWorkload(w *workload) {
	levels := []string{"zone", "block", "rack"}
	w.policy["nodes"] = object{"topology": levels}
	w.addLeaves(w.grown(10), object{})
	w.addRacks(w.grown(20), 5, 1)
	for i, rack := range w.nodes {
		rack["labels"] = object{"zone": fmt.Sprint("z", i/20), "block": fmt.Sprint("b", i/4)}
	}
	w.addArrivals(w.grown(400), func() object {
		level := w.random.IntN(2)
		members := w.entry(w.between(2, 8), object{"cpu": 16})
		return object{
			"gang": true, "together": levels[level], "preferTogether": levels[level+1], "tasks": []object{members},
		}
	})
}

// pastUseWorkload has a half-life that is short enough for usage to fade within the run. Its users grow too.
func pastUseWorkload(w *workload) {
	w.policy["pastUse"] = object{"halfLife": "1h"}
	w.addPlainCluster()
	w.addArrivals(w.grown(400), w.jobOfAnyUser)
}
