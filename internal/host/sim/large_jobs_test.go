package sim

import (
	"fmt"
	"strings"
	"testing"
)

func TestGangsPoolsAndLifetimesInScenarios(t *testing.T) {
	const plain = "version: 1\npreemption: {reclaim: guarantee}\nqueues: {a: {}, b: {guarantee: {cpu: 2}}}"
	const racks = "\nnodes: [{name: x, count: 2, rack: r1, resources: {cpu: 2, memory: 2Gi}}, " +
		"{name: y, rack: r2, resources: {cpu: 3, memory: 3Gi}}]"
	const labelled = "\nnodes: [{name: plain, resources: {cpu: 4, memory: 4Gi}}, " +
		"{name: gpu, labels: {allot.dev/pool: gpu}, resources: {cpu: 4, memory: 4Gi}}]"
	gang := func(terms string, count int, expect string) string {
		return fmt.Sprintf("jobs: [{name: g, queue: a, gang: true, %s tasks: [{count: %d, ONE}]}]\nexpect: [%s]",
			terms, count, expect)
	}
	labels := func(more string) string {
		return properties("yarn.scheduler.capacity.root.",
			`queues=a,b a.capacity=50 b.capacity=50 a.user-limit-factor=9 b.accessible-node-labels=gpu
			accessible-node-labels.gpu.capacity=100 b.accessible-node-labels.gpu.capacity=100 `+more)
	}
	const on = "yarn.node-labels.enabled=true yarn.resourcemanager.scheduler.monitor.enable=true"
	lending := strings.Replace(properties("", on), "</configuration>",
		"<property><name>allot.node-labels.gpu.exclusive</name><value>false</value></property></configuration>", 1)
	const owner = "jobs: [{name: a, queue: a, tasks: [{count: 9, ONE}]}, " +
		"{name: b, queue: b, at: 1m, tasks: [{count: 3, nodeSelector: {allot.dev/pool: gpu}, ONE}]}]\n"
	tell(t,
		story{"members above the minimum are ordinary, and go first", plain, "", `
jobs:
  - {name: g, queue: a, gang: true, tasks: [{count: 12, minimum: 8, ONE}]}
  - {name: b, queue: b, at: 1, tasks: [{count: 2, ONE}]}
expect: [{job: g, running: 8, pending: 4, evicted: 2}, {job: b, running: 2}]`},
		story{"and wait for it", plain, "", `
jobs: [{name: g, queue: a, gang: true, tasks: [{count: 12, minimum: 11, ONE}]}]
expect: [{running: 0, needsNode: 11}]`},
		story{"a required rack", plain, "", gang("together: rack,", 5, "{running: 0}") + racks},
		story{"a preferred rack", plain, "", gang("preferTogether: rack,", 5, "{running: 5}") + racks},
		story{"before a timeout", plain, "", "until: 59s\n" + gang("gangTimeout: 1m,", 11, "{running: 0}")},
		story{"a soft timeout", plain, "", gang("gangTimeout: 1m,", 11, "{running: 10, pending: 1}")},
		story{"a hard timeout", plain, "", gang("gangTimeout: 1m, gangStyle: hard,", 11, "{running: 0, pending: 0}")},
		story{"backfill by known durations", plain, "", `knownDurations: 2
until: 1m
jobs:
  - {name: old, queue: a, tasks: [{count: 8, duration: 5m, ONE}]}
  - {name: g, queue: a, at: 1, gang: true, tasks: [{count: 10, ONE}]}
  - {name: long, queue: a, at: 2, tasks: [{duration: 6m, ONE}]}
  - {name: declared, queue: a, at: 2, tasks: [{runTime: 9m, ONE}]}
  - {name: short, queue: a, at: 2, tasks: [{duration: 4m, ONE}]}
expect: [{job: long, running: 0}, {job: declared, running: 1}, {job: short, running: 1}]`},
		story{"a pool by node affinity", "version: 1\npools: {gpu: {selector: {allot.dev/pool: gpu}}}\n" +
			"queues: {a: {inPools: {gpu: {maximum: {cpu: 1}}}}}", "", `
jobs:
  - name: a
    queue: a
    tasks:
      - {name: in, count: 3, ONE, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
          {nodeSelectorTerms: [{matchExpressions: [{key: allot.dev/pool, operator: In, values: [gpu]}]}]}}}}
      - {name: out, count: 5, ONE, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
          {nodeSelectorTerms: [{matchExpressions: [{key: allot.dev/pool, operator: DoesNotExist}]}]}}}}
expect: [{task: in, running: 1, needsNode: 0}, {task: out, running: 4, needsNode: 1}]` + labelled},
		story{"an exclusive label", labels(""), properties("", on),
			owner + "expect: [{job: a, running: 4, evicted: 0}, {job: b, running: 3}]" + labelled},
		story{"a label that is lent", labels(""), lending,
			owner + "expect: [{job: a, running: 5, evicted: 3}, {job: b, running: 3}]" + labelled},
		story{"a lifetime that passes while waiting", plain, "", gang("lifetime: 1m,", 11, "{running: 0, pending: 0}")},
		story{"a queue that may not borrow", `version: 1
pools: {gpu: {selector: {allot.dev/pool: gpu}, access: lent}}
queues: {a: {mayBorrow: false}, b: {}}`, "", `
jobs: [{name: a, queue: a, tasks: [{count: 9, ONE}]}, {name: b, queue: b, at: 1, tasks: [{count: 3, ONE}]}]
expect: [{job: a, running: 4}, {job: b, running: 3}]` + labelled},
		story{"a lifetime", labels("a.maximum-application-lifetime=60"), properties("", on),
			owner + "expect: [{job: a, running: 0, pending: 0, evicted: 4}]" + labelled},
	)
}
