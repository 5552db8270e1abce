package sim

import "testing"

const (
	twoQueues  = "version: 1\nqueues: {a: {}, b: {guarantee: {cpu: 2}}}\n"
	threeNodes = "\nnodes: [{name: n, count: 3, resources: {cpu: 1, memory: 1Gi}}]"
)

func TestAGangThatLosesMembers(t *testing.T) {
	const gang = "jobs: [{name: g, queue: a, gang: true, tasks: [{count: 3, ONE}]}]\n"
	tell(t, story{"asks for one node for one member", twoQueues, "", gang + `
events: [{at: 1m, drain: n-1}]
expect: [{running: 2, evicted: 1, pending: 1, needsNode: 1}]` + threeNodes,
	}, story{"waits for its whole minimum once none runs", twoQueues, "", gang + `
events: [{at: 1m, drain: n-0}, {at: 2m, drain: [n-1, n-2]}, {at: 3m, uncordon: [n-0, n-1]}]
expect: [{running: 0, evicted: 3, needsNode: 3}]` + threeNodes,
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
