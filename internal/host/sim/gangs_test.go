package sim

import (
	"fmt"
	"testing"
)

const (
	twoQueues  = "version: 1\nqueues: {a: {}, b: {guarantee: {cpu: 2}}}"
	threeNodes = "\nnodes: [{name: n, count: 3, resources: {cpu: 1, memory: 1Gi}}]"
)

// spark is a job with a driver and a task group of two executors. It takes more keys, and more entries of its tasks.
func spark(keys, tasks string) string {
	return fmt.Sprintf(`
jobs:
  - {name: s, queue: a, %s tasks: [{name: d, driver: true, ONE}, %s],
     taskGroups: [{name: d, minMember: 1}, {name: e, minMember: 2, minResource: {cpu: 1, memory: 1Gi}}]}
`, keys, tasks)
}

func TestPlaceholders(t *testing.T) {
	const (
		late     = "{name: e, count: 2, delay: 5m, ONE}"
		oneNode  = "\nnodes: [{name: n, resources: {cpu: 1, memory: 1Gi}}]"
		sixNodes = "\nnodes: [{name: n, count: 6, resources: {cpu: 1, memory: 1Gi}}]"
		other    = "  - {name: other, queue: a, at: 1, tasks: [{ONE}]}\n"
	)
	for name, text := range map[string]string{
		"keep other jobs out": spark("", "") + other + `until: 899s
expect: [{task: e, placeholders: 2}, {job: other, pending: 1}]` + threeNodes,
		"expire after 15 minutes": spark("", "") + other + `until: 900s
expect: [{task: e, placeholders: 0, placeholdersExpired: 2}, {job: other, running: 1}]` + threeNodes,
		"are replaced one by one": spark("", "{name: e, ONE}, {name: e, delay: 5m, ONE}") + `until: 299s
expect: [{task: e, running: 1, placeholders: 1, pending: 0}]` + threeNodes,
		"trigger a scale-up": spark("", late) + `until: 1m
expect: [{running: 0, pending: 1, placeholders: 2, needsNode: 3}]` + oneNode,
		"go at a soft timeout": spark("gangTimeout: 1m,", late) + `
expect: [{running: 1, pending: 2, placeholders: 0, placeholdersExpired: 0}]` + oneNode,
		"go at a hard timeout": spark("gangStyle: hard,", late) + `
expect: [{running: 0, pending: 0, placeholders: 0, needsNode: 0}]` + oneNode,
		"go at the end of a lifetime": spark("lifetime: 1m,", late) + `
expect: [{running: 0, pending: 0, evicted: 1, placeholders: 0, placeholdersExpired: 0}]` + threeNodes,
		"ask for a node when theirs is lost": spark("", late) + `until: 2m
events: [{at: 1m, remove: n-2}]
expect: [{running: 1, evicted: 0, placeholders: 2, needsNode: 1}]` + threeNodes,
		"are preempted with their driver": spark("", late) + `  - {name: b, queue: b, at: 1, tasks: [{ONE}]}
until: 2m
expect: [{job: s, evicted: 1, running: 0, needsNode: 3}, {job: b, running: 1}]` + threeNodes,
		"come back when the job starts afresh": spark("", late) + `until: 11m
events: [{at: 6m, drain: [n-0, n-1, n-2]}]
expect: [{evicted: 3, running: 1, placeholders: 2}]` + sixNodes,
		"do not outlast their driver": `until: 1m
jobs:
  - {name: s, queue: a, taskGroups: [{name: d, minMember: 1}, {name: e, minMember: 2}],
     tasks: [{name: d, driver: true, duration: 1m}, {name: e}]}
expect: [{finished: 1, running: 1, placeholders: 0}]`,
		"stand beside a driver that is found running": `until: 1m
jobs: [{name: s, queue: a, taskGroups: [{name: main, minMember: 3}], tasks: [{driver: true, startOn: node}]}]
expect: [{running: 1, placeholders: 2}]`,
	} {
		tell(t, story{name, twoQueues, "", text})
	}
}

func TestPlaceholdersCountAsUseAndAsVictims(t *testing.T) {
	// The job has its three CPUs for 31 s, and the driver keeps one for 30 s more.
	text := spark("", "") + "  - {name: b, queue: b, at: 1, tasks: [{ONE}]}\nuntil: 100s" + threeNodes
	result := run(t, read(t, story{policy: twoQueues, scenario: text}.write(t)))
	if use := result.Queues[1].MeanUse["cpu"]; use != 1.23 {
		t.Errorf("the mean use is %v", use)
	}
	if got := fmt.Sprint(result.Plans[0].Victims); got != "[{s d n-0  false} {s e n-1  true} {s e n-2  true}]" {
		t.Errorf("the victims are %s", got)
	}
}

func TestDelayedMembersOfAPlainGang(t *testing.T) {
	const late = "jobs: [{name: g, queue: a, gang: true, tasks: [{ONE}, {delay: 1m, ONE}]}]\n"
	tell(t,
		story{"keep the others waiting", twoQueues, "", late + "until: 59s\nexpect: [{pending: 1, needsNode: 0}]"},
		story{"until they come", twoQueues, "", late + "until: 60s\nexpect: [{running: 2}]"},
		story{"still go singly after a soft timeout", twoQueues, "", `
jobs: [{name: g, queue: a, gang: true, gangTimeout: 1m, tasks: [{driver: true, delay: 1, ONE}, {count: 3, ONE}]}]
events: [{at: 5m, drain: [n-0, n-1, n-2]}, {at: 6m, uncordon: n-0}]
expect: [{evicted: 3, running: 1, pending: 3}]` + threeNodes},
	)
}

func TestAGangThatLosesMembers(t *testing.T) {
	const gang = "jobs: [{name: g, queue: a, gang: true, tasks: [{count: 3, ONE}]}]\n"
	tell(t, story{"asks for one node for one member", twoQueues, "", gang + `until: 15m
events: [{at: 1m, drain: n-1}]
expect: [{running: 2, evicted: 1, pending: 1, needsNode: 1}]` + threeNodes,
	}, story{"waits for its whole minimum once none runs", twoQueues, "", gang + `
events: [{at: 1m, drain: n-0}, {at: 2m, drain: [n-1, n-2]}, {at: 3m, uncordon: [n-0, n-1]}]
expect: [{running: 0, evicted: 3, needsNode: 3}]` + threeNodes,
	}, story{"replaces a failed member at once", twoQueues, "", gang + `until: 1m
events: [{at: 1m, fail: g}]
expect: [{running: 3, evicted: 1}]` + threeNodes,
	}, story{"ends with a driver that fails", twoQueues, "", spark("", "{name: e, count: 2, ONE}") + `
events: [{at: 0, fail: s, task: e}, {at: 1m, fail: s, task: d}]
expect: [{running: 3, evicted: 3, placeholders: 0}]` + threeNodes,
	}, story{"keeps its driver", twoQueues, "", `
jobs: [{name: g, queue: a, gang: true, tasks: [{name: d, driver: true, startOn: n-0, ONE}, {count: 2, ONE}]}]
events: [{at: 1m, remove: n-2}]
expect: [{task: d, running: 1, evicted: 0}, {task: main, running: 1, evicted: 1, pending: 1}]` + threeNodes,
	}, story{"starts afresh without its driver", twoQueues, "", `
jobs: [{name: g, queue: a, gang: true, tasks: [{name: d, driver: true, startOn: n-0, ONE}, {count: 2, ONE}]}]
events: [{at: 1m, drain: n-0}, {at: 5m, uncordon: n-0}]
expect: [{running: 3, evicted: 3}]` + threeNodes,
	}, story{"is preempted whole, with its replacement", twoQueues, "", `
jobs:
  - {name: g, queue: a, gang: true, tasks: [{count: 3, ONE}]}
  - {name: b, queue: b, at: 5m, tasks: [{ONE}]}
events: [{at: 1m, drain: n-1}, {at: 2m, uncordon: n-1}]
expect: [{job: g, running: 0, evicted: 4, pending: 3}, {job: b, running: 1}]` + threeNodes,
	})
}
