package e2e

import "testing"

func TestReplicaIsMovedForAGuaranteeInFragments(t *testing.T) {
	g := newGPUs(t, "eviction: {guaranteeDelay: 0s}\n"+
		"queues: {a: {guarantee: {nvidia.com/gpu: 2}}, b: {guarantee: {nvidia.com/gpu: 2}}, c: {}}")
	g.addGPUNode("n0", "x", "x")
	g.addGPUNode("n1", "x", "x")
	g.start()
	one := g.asking(someGPUs(1))
	g.run("pinned", 1, "1", inQueue("a"), one, g.onlyOn("n0"))
	g.runPod("filler", "1", inQueue("c"), one, g.onlyOn("n0"))
	g.run("moved", 1, "1", inQueue("a"), one)
	g.deletePod("filler", 0)
	g.awaitUsed("c", "0")

	g.addPod("whole", "1", inQueue("b"), g.asking(someGPUs(2)))
	g.wantQuiet("c", tally{"pinned running": 1, "moved running": 1, "whole running": 1}, tally{"moved": 1})
	g.wantDevices("whole", "n1/gpu-0 n1/gpu-1")
}
