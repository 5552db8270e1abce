package sim

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var autoscaleWords = strings.NewReplacer(
	"GPUNODE", "count: 0, resources: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}",
	"EIGHT", "resources: {cpu: 8, memory: 8Gi, nvidia.com/gpu: 8}",
)

// sizes gives each group as its name, and its peak, its end and its nodes that were never used.
func sizes(r *Result) string {
	var groups []string
	for _, g := range r.NodeGroups {
		groups = append(groups, fmt.Sprintf("%s %d/%d/%d", g.Name, g.Peak, g.End, g.Unused))
	}
	return strings.Join(groups, ", ")
}

func runAutoscaled(t *testing.T, policy, scenario string) *Result {
	t.Helper()
	s := story{policy: "version: 1\n" + policy, scenario: autoscaleWords.Replace(scenario)}
	return run(t, read(t, s.write(t)))
}

func TestBurstAndTrickleEndOnTwoNodes(t *testing.T) {
	result := run(t, read(t, "../../../examples/autoscale.yaml"))
	// Two nodes stay for the 3 h. Four start for 1 m, work for 20 m and idle for 10 m.
	if hours := result.NodeGroups[0].NodeHours; sizes(result) != "cpu 6/2/0" || math.Abs(hours-(6+4*31.0/60)) > 0.01 {
		t.Errorf("the nodes are %s, for %v hours", sizes(result), hours)
	}
}

func TestWhatIsBought(t *testing.T) {
	const (
		pool     = "nodes: [{name: gpu, GPUNODE, labels: {kind: gpu}, autoscale: {max: 20}}]\n"
		twenty   = "until: 1h\n" + pool + "jobs: [{name: j, queue: a, tasks: [{count: 20, EIGHT}]}]"
		grown    = "pools: {gpu: {selector: {kind: gpu}, growsTo: {nvidia.com/gpu: 160}}}\n"
		notGrown = "pools: {gpu: {selector: {kind: gpu}}}\n"
		half     = "queues: {a: {inPools: {gpu: {maximum: {nvidia.com/gpu: 50%}}}}}"
		plain    = "queues: {a: {}}"
		gang     = "\njobs: [{name: g, queue: a, gang: true, together: zone, tasks: [{count: 4, EIGHT}]}]"
		twoPools = `until: 1h
nodes:
  - {name: x, GPUNODE, labels: {kind: x}, autoscale: {max: XMAX}}
  - {name: y, GPUNODE, labels: {kind: y}, autoscale: {max: 9}}
jobs: [{name: j, queue: a, tasks: [{count: 3, EIGHT}]}]`
	)
	zones := func(until string, inA, inB int) string {
		return fmt.Sprintf(`until: %s
nodes:
  - {name: a, GPUNODE, labels: {zone: a}, autoscale: {max: %d}}
  - {name: b, GPUNODE, labels: {zone: b}, autoscale: {max: %d}}`, until, inA, inB) + gang
	}
	for _, c := range []struct {
		name, policy, scenario, sizes string
		running                       int
		reason                        string
	}{
		{"half of a pool that grows", grown + half, twenty, "gpu 10/10/0", 10, "maximum of 80"},
		{"half of an empty pool", notGrown + half, twenty, "gpu 0/0/0", 0, "growsTo"},
		{"half of a cluster that a pool adds to", grown + "queues: {a: {maximum: {nvidia.com/gpu: 50%}}}",
			twenty, "gpu 10/10/0", 10, "maximum of 80"},
		{"half of a cluster that grows",
			"growsTo: {cpu: 1280, memory: 10Ti, nvidia.com/gpu: 160}\nqueues: {a: {maximum: 50%}}",
			twenty, "gpu 10/10/0", 10, "maximum of 80"},
		{"all of an empty cluster", "queues: {a: {maximum: 100%}}", twenty, "gpu 20/20/0", 20, ""},
		{"a percentage that a fixed guarantee raises",
			"queues: {a: {guarantee: {nvidia.com/gpu: 16}, maximum: {nvidia.com/gpu: 10%}}}",
			twenty, "gpu 2/2/0", 2, "growsTo"},
		{"a user's cap on half of an empty cluster",
			"queues: {a: {guarantee: 50%, userLimit: {factor: 1}}}", twenty, "gpu 0/0/0", 0, "growsTo"},
		{"a user's cap that keeps pace with the cluster",
			"queues: {a: {guarantee: 50%, userLimit: {factor: 2}}}", twenty, "gpu 20/20/0", 20, ""},
		{"a user's cap on a fixed guarantee",
			"shareBy: capacity\nqueues: {a: {guarantee: {nvidia.com/gpu: 24}, userLimit: {factor: 1}}}",
			twenty, "gpu 3/3/0", 3, "maximum of 24"},
		{"one node for a driver that is above the drivers' share of it",
			"queues: {a: {drivers: {share: 0.1, of: fairShare}}}", "until: 3h\n" + pool +
				"jobs: [{name: j, queue: a, tasks: [{driver: true, resources: {cpu: 8}}, {ONE}]}]",
			"gpu 1/0/1", 0, "drivers may take"},
		{"a gang in one zone", plain, zones("1h", 3, 4), "a 0/0/0, b 4/4/0", 4, ""},
		{"a gang that no zone completes", plain, zones("90m", 3, 3), "a 3/0/3, b 3/0/3", 0, "stopped asking"},
		{"a gang whose first member fits a zone that cannot grow", plain, `until: 1h
nodes:
  - {name: old, resources: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}, labels: {zone: a}}
  - {name: b, GPUNODE, labels: {zone: b}, autoscale: {max: 9}}` + gang, "b 4/4/0", 4, ""},
		{"a gang that is larger than its group, in a run without an end", plain,
			pool + "jobs: [{name: g, queue: a, gang: true, tasks: [{count: 21, EIGHT}]}]",
			"gpu 20/0/40", 0, "stopped asking"},
		{"a replacement in its gang's zone", plain,
			zones("1h", 0, 4) + "\nevents: [{at: 10m, fail: g}]", "a 0/0/0, b 4/4/0", 4, ""},
		{"no node of a closed pool", "pools: {x: {selector: {kind: x}, access: exclusive}}\n" + plain,
			strings.Replace(twoPools, "XMAX", "9", 1), "x 0/0/0, y 3/3/0", 3, ""},
		{"each pool up to its maximum", `pools: {x: {selector: {kind: x}}, y: {selector: {kind: y}}}
queues: {a: {inPools: {x: {maximum: {nvidia.com/gpu: 8}}, y: {maximum: {nvidia.com/gpu: 8}}}}}`,
			strings.Replace(twoPools, "XMAX", "9", 1), "x 1/1/0, y 1/1/0", 2, "maximum of 8"},
		{"another pool if the first cannot grow", `pools: {x: {selector: {kind: x}}, y: {selector: {kind: y}}}
queues: {a: {inPools: {x: {maximum: {nvidia.com/gpu: 24}}, y: {maximum: {nvidia.com/gpu: 16}}}}}`,
			strings.Replace(twoPools, "XMAX", "1", 1), "x 1/1/0, y 2/2/0", 3, ""},
		{"a node for each of some tasks that keep apart", plain, "until: 1h\n" + pool + `jobs:
  - {name: j, queue: a, tasks: [{count: 3, ONE, labels: {app: j}, affinity: {podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: j}}}]}}}]}`, "gpu 3/3/0", 3, ""},
		{"nothing for a task that no new node would take", plain, pool +
			"jobs: [{name: j, queue: a, tasks: [{ONE, nodeSelector: {kind: cpu}}]}]", "gpu 0/0/0", 0, "no node"},
		{"nodes that placeholders keep", plain, "until: 1h\n" + pool + `jobs:
  - name: j
    queue: a
    gangTimeout: 2h
    taskGroups: [{name: d, minMember: 1}, {name: e, minMember: 2, minResource: {nvidia.com/gpu: 8}}]
    tasks: [{name: d, driver: true, ONE}, {name: e, count: 2, delay: 30m, EIGHT}]`, "gpu 2/2/0", 3, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := runAutoscaled(t, c.policy, c.scenario)
			running, reason := result.Queues[0].Running, result.Tasks[0].Reason
			if sizes(result) != c.sizes || running != c.running || !strings.Contains(reason, c.reason) {
				t.Errorf("the nodes are %s, and %d tasks run: %s", sizes(result), running, reason)
			}
		})
	}
}

// world makes random policies and scenarios, in which all tasks come at once and stay.
type world struct {
	*rand.Rand
	request  func() string
	maxNodes func() int
	// hasOneChoice gives all tasks the same pools. Otherwise a task may take the node that was bought for a task with
	// fewer pools, and leave its own unused.
	hasOneChoice bool
}

func (w world) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w world) limit() string {
	return "{nvidia.com/gpu: " + w.pick("0", "8", "20", "48", "10%", "50%", "100%", "25% of cluster") + "}"
}

func (w world) poolSettings() string {
	return w.pick("", "inPools: {"+w.pick("x", "y")+": {maximum: "+w.limit()+"}},") +
		w.pick("", "", " allowedPools: [x],")
}

func (w world) policy() string {
	growsTo := func() string { return w.pick("{}", "{nvidia.com/gpu: 64}", "{nvidia.com/gpu: 200}") }
	text := "preemption: {reclaim: none}\ngrowsTo: " + growsTo() + "\npools:\n"
	for _, pool := range []string{"x", "y"} {
		text += fmt.Sprintf("  %s: {selector: {kind: %s}, access: %s, separate: %t, growsTo: %s}\n",
			pool, pool, w.pick("open", "open", "exclusive", "lent"), !w.hasOneChoice && w.IntN(3) == 0, growsTo())
	}
	text += "queues:\n  top: {"
	if w.hasOneChoice {
		text += w.poolSettings()
	}
	text += " queues: {\n"
	for _, queue := range []string{"a", "b"} {
		own := ""
		if !w.hasOneChoice {
			own = w.poolSettings()
		}
		text += fmt.Sprintf("    %s: {%s %s %s},\n", queue, own, w.pick("", "maximum: "+w.limit()+","),
			w.pick("", "", "maxJobs: 1", "guarantee: {nvidia.com/gpu: 25% of cluster}, userLimit: {factor: 1}"))
	}
	return text + "  }}\n"
}

// scenario lacks its end.
func (w world) scenario() string {
	text := "\nnodes:\n"
	for _, kind := range []string{"x", "y", "none"} {
		for _, zone := range []string{"a", "b"} {
			text += fmt.Sprintf("  - {name: %s%s, GPUNODE, labels: {kind: %s, zone: %s}, autoscale: {max: %d}}\n",
				kind, zone, kind, zone, w.maxNodes())
		}
	}
	text += "jobs:\n"
	var selector string
	for i := range 1 + w.IntN(5) {
		if i == 0 || !w.hasOneChoice {
			selector = w.pick("", "", "nodeSelector: {kind: x}", "nodeSelector: {kind: y}")
		}
		text += fmt.Sprintf("  - {name: j%d, queue: top.%s, user: %s, %s tasks: [{count: %d, %s, %s}]}\n",
			i, w.pick("a", "b"), w.pick("ann", "bob"), w.pick("", "", "gang: true,", "gang: true, together: zone,"),
			1+w.IntN(6), w.request(), selector)
	}
	return text
}

func bought(r *Result) (nodes, unused int) {
	for _, g := range r.NodeGroups {
		nodes += g.Bought
		unused += g.Unused
	}
	return nodes, unused
}

var autoscaledSeeds = flag.Uint64("autoscaled", 100, "how many random clusters with an autoscaler to run")

// Each task takes a whole node here, and no group runs out. So only a limit could leave a node unused.
func TestNoNodeIsBoughtThatQuotaLeavesUnused(t *testing.T) {
	total := 0
	for seed := range *autoscaledSeeds {
		w := world{rand.New(rand.NewPCG(seed, 0)), func() string { return "EIGHT" }, func() int { return 40 }, true}
		policy, scenario := w.policy(), w.scenario()
		result := runAutoscaled(t, policy, "until: 3h"+scenario)
		nodes, _ := bought(result)
		total += nodes
		// Work that is ahead in policy order may take the new nodes, and with them a part of a gang's quota.
		allowance := 0
		for i, job := range result.Tasks {
			if strings.Contains(strings.Split(scenario, "{name: j")[i+1], "gang") && job.ScaleUpsWithdrawn > 0 {
				allowance = max(allowance, job.Pending-1)
			}
		}
		if running := result.Queues[0].Running; nodes > running+allowance {
			t.Errorf("seed %d: %d tasks run on %s\n%s%s", seed, running, sizes(result), policy, scenario)
		}
	}
	if uint64(total) < *autoscaledSeeds {
		t.Errorf("the runs prove little: %d nodes were bought", total)
	}
}

// Groups run out here. Nodes are then bought in vain for a gang, but in the end for only one round a day.
func TestNodesAreNotBoughtAndDeletedInALoop(t *testing.T) {
	const day = 24 * time.Hour
	inVain := 0
	for seed := range *autoscaledSeeds {
		w, size := world{Rand: rand.New(rand.NewPCG(seed, 1))}, 0
		w.request = func() string { return fmt.Sprintf("resources: {nvidia.com/gpu: %d}", 1<<w.IntN(4)) }
		w.maxNodes = func() int {
			most := w.IntN(4)
			size += most
			return most
		}
		policy, scenario := w.policy(), w.scenario()
		before, _ := bought(runAutoscaled(t, policy, fmt.Sprint("until: ", 2*day, scenario)))
		result := runAutoscaled(t, policy, fmt.Sprint("until: ", 3*day, scenario))
		nodes, unused := bought(result)
		inVain += unused
		if gangs := strings.Count(scenario, "gang: true"); nodes-before > 2*gangs*size {
			t.Errorf("seed %d: %d nodes are bought on the third day\n%s%s", seed, nodes-before, policy, scenario)
		}
	}
	if inVain == 0 {
		t.Error("the runs prove little: no group ran out")
	}
}
