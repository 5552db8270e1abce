package sim

import (
	"fmt"
	"testing"
)

// losing has a gang fill four nodes, and other work wait, before an event takes a node from the gang at 10m. It takes
// more keys of the job, of its tasks, and more nodes.
func losing(action, jobKeys, taskKeys, nodes string) string {
	return fmt.Sprintf(`
nodes: [{name: n, count: 4, resources: {nvidia.com/gpu: 8}}, %s]
jobs:
  - {name: train, queue: a, gang: true, %s tasks: [{count: 4, %s resources: {nvidia.com/gpu: 8}}]}
  - {name: older, queue: a, at: 1m, priority: 9, tasks: [{duration: 1h, resources: {nvidia.com/gpu: 8}}]}
  - {name: small, queue: b, at: 1m, priority: 9, tasks: [{count: 2, duration: 1h, resources: {nvidia.com/gpu: 4}}]}
events: [{at: 10m, %s: n-1}]
`, nodes, jobKeys, taskKeys, action)
}

const equalQueues = "version: 1\nqueues: {a: {}, b: {}}"

func lateNode(at string) string {
	return "{name: late, at: " + at + ", resources: {nvidia.com/gpu: 8}}"
}

func TestAReplacementIsServedFirst(t *testing.T) {
	for _, action := range []string{"remove", "drain"} {
		tell(t, story{action, equalQueues, "", losing(action, "", "", lateNode("20m")) + `
expect: [{job: train, running: 4, evicted: 1}, {job: older, pending: 1}, {job: small, pending: 2}]`})
	}
	tell(t, story{"on a node that comes free", equalQueues, "", `
jobs:
  - {name: train, queue: a, gang: true, tasks: [{count: 2, ONE}]}
  - {name: brief, queue: b, tasks: [{duration: 20m, runTime: 20m, ONE}]}
  - {name: older, queue: b, at: 1m, priority: 9, tasks: [{ONE}]}
events: [{at: 10m, remove: n-0}]
expect: [{job: train, running: 2, evicted: 1}, {job: older, pending: 1}]` + threeNodes})
}

func TestAGangThatCannotBeMadeWholeIsReleased(t *testing.T) {
	const kept = "expect: [{job: train, running: 3, evicted: 1, needsNode: 1}, {job: older, pending: 1}]"
	const released = `
expect: [{job: train, running: 0, evicted: 4, pending: 4}, {job: older, running: 1}, {job: small, running: 2}]`
	for name, text := range map[string]string{
		"not before 15 minutes": losing("remove", "", "", "") + "until: 24m59s\n" + kept,
		"after 15 minutes":      losing("remove", "", "", "") + "until: 25m30s" + released,
		"after a drain":         losing("drain", "", "", "") + "until: 26m" + released,
		"after its timeout": losing("remove", "gangTimeout: 2m, gangStyle: hard,", "", "") +
			"until: 13m" + released,
		"and starts whole when the nodes are back": losing("remove", "", "", lateNode("3h")) + `
expect: [{job: train, running: 4, evicted: 4}, {job: older, finished: 1}, {job: small, finished: 2}]`,
		"but not with a soft timeout": losing("remove", "gangTimeout: 2m,", "", "") + kept,
		"nor as a service":            losing("remove", "", "service: web,", "") + kept,
		"nor under a budget":          losing("remove", "", "maxUnavailable: 1,", "") + kept,
		"nor if it opts out":          losing("remove", "", "allowPreemption: false,", "") + kept,
	} {
		tell(t, story{name, equalQueues, "", text})
	}
}

func TestAReleasedGangAsksAgainForItsMembersAboveTheMinimum(t *testing.T) {
	tell(t, story{"once it has started", equalQueues, "", `
jobs: [{name: g, queue: a, gang: true, tasks: [{count: 3, minimum: 2, ONE}]}]
events: [{at: 1m, drain: [n-0, n-1]}, {at: 1h, uncordon: [n-0, n-1]}]
expect: [{running: 3, evicted: 3}]` + threeNodes})
}
