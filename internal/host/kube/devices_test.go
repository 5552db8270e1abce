package kube

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

const reclaimsGPUs = `preemption: {reclaim: guarantee}
eviction: {guaranteeDelay: 0s}
queues: {batch: {}, prod: {guarantee: {nvidia.com/gpu: 2}}}`

var (
	oneGPU     = exactly(gpus(1, ""))
	quarterGPU = exactly(gpus(1, "shared") + ", capacity: {requests: {memory: 1}}")
)

// addInTurn starts pods of the queue batch one after the other, so that the last is the cheapest victim.
func (c *deviceCluster) addInTurn(request string, names ...string) {
	for _, name := range names {
		c.addClaiming(name, "batch", request)
		c.run(time.Second)
	}
}

func TestPlanOutlastsChangesWhileItsDeviceIsNotFreed(t *testing.T) {
	withDevices(t, reclaimsGPUs, func(c *deviceCluster) {
		c.addNode("n", "a", "a")
		c.addInTurn(oneGPU, "stays", "victim", "competitor")
		c.addClaiming("preemptor", "prod", oneGPU)
		c.want("competitor:Unschedulable preemptor:AwaitingVictims stays:bound victim:deleted")
		c.remove("victim")
		c.run(time.Minute)
		c.addNode("empty")
		c.Cluster.Put(watch.NodeKind, newNode("n", 9))
		c.run(time.Minute)
		c.restart()
		c.run(time.Minute)
		c.want("competitor:Unschedulable preemptor:AwaitingVictims stays:bound")
		c.freeClaims()
		c.want("competitor:Unschedulable preemptor:bound stays:bound")
		c.wantVictims("victim")
	})
}

func TestPlanGivesUpOnADeviceThatIsNeverFreed(t *testing.T) {
	withDevices(t, reclaimsGPUs, func(c *deviceCluster) {
		c.addNode("n", "a", "a")
		c.addInTurn(oneGPU, "second", "first")
		c.addClaiming("preemptor", "prod", oneGPU)
		c.run(time.Second)
		c.remove("first")
		c.run(4 * time.Minute)
		c.wantVictims("first")
		c.run(10 * time.Minute)
		if c.get("second").DeletionTimestamp == nil {
			t.Error("the preemptor still waits for the first victim's device")
		}
	})
}

func TestReclaimEmptiesOneSharedDevice(t *testing.T) {
	withDevices(t, reclaimsGPUs, func(c *deviceCluster) {
		c.addNode("n", "shared", "shared")
		c.addInTurn(quarterGPU, "a0", "a1", "a2", "a3", "b0", "b1")
		c.remove("a0")
		c.freeClaims()
		c.addClaiming("whole", "prod", oneGPU)
		c.want("a1:bound a2:bound a3:bound b0:deleted b1:deleted whole:AwaitingVictims")
		c.remove("b0")
		c.freeClaims()
		c.remove("b1")
		c.want("a1:bound a2:bound a3:bound whole:AwaitingVictims")
		c.freeClaims()
		c.want("a1:bound a2:bound a3:bound whole:bound")
		c.wantVictims("b0", "b1")
	})
}

func TestNewUserCannotKeepAVictimsClaim(t *testing.T) {
	withDevices(t, reclaimsGPUs, func(c *deviceCluster) {
		c.addNode("n", "wanted", "other", "other")
		c.addClaim("shared", exactly(gpus(1, "wanted")))
		c.add("victim", 1, inQueue("batch"), using("shared"))
		c.want("victim:bound")
		c.addClaiming("preemptor", "prod", exactly(gpus(1, "wanted")))
		c.want("preemptor:AwaitingVictims victim:deleted")
		c.add("replacement", 1, inQueue("batch"), using("shared"))
		c.want("preemptor:AwaitingVictims replacement:Unschedulable victim:deleted")
		c.remove("victim")
		c.freeClaims()
		c.want("preemptor:bound replacement:Unschedulable")
		c.wantVictims("victim")
	})
}

func TestReclaimReachesADeviceThatIsUsedFromAnotherNode(t *testing.T) {
	withDevices(t, reclaimsGPUs, func(c *deviceCluster) {
		c.addNode("a")
		c.addNode("b")
		c.addSlice("fabric", "allNodes: true, devices: [{name: g}]")
		c.addClaiming("victim", "batch", oneGPU, "spec: {nodeSelector: {host: a}}")
		c.wantUsed("batch", 1)
		c.addClaiming("preemptor", "prod", oneGPU, "spec: {nodeSelector: {host: b}}")
		c.want("preemptor:AwaitingVictims victim:deleted")
		c.remove("victim")
		c.freeClaims()
		c.want("preemptor:bound")
		c.wantVictims("victim")
	})
}

func TestReclaimFindsItsNodeAmongMany(t *testing.T) {
	withDevices(t, reclaimsGPUs, func(c *deviceCluster) {
		for i := range 60 {
			c.addNode(fmt.Sprint("n", i), "common")
			c.addClaiming(fmt.Sprint("p", i), "batch", exactly(gpus(1, "common")))
		}
		c.addNode("z", "rare")
		c.addInTurn(exactly(gpus(1, "rare")), "victim")
		c.addClaiming("preemptor", "prod", exactly(gpus(1, "rare")))
		c.run(time.Second)
		c.wantVictims("victim")
	})
}

func TestGangsMembersLeaveEachOtherTheDevicesThatTheyNeed(t *testing.T) {
	for _, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
		withDevices(t, "queues: {batch: {}}", func(c *deviceCluster) {
			c.addNode("n", "rare", "common")
			const gang = "metadata: {labels: {allot.dev/job: j, allot.dev/gang-minimum: '2'}}"
			c.addClaiming(names[0], "batch", oneGPU, gang)
			c.addClaiming(names[1], "batch", exactly(gpus(1, "rare")), gang)
			c.want("a:bound b:bound")
		})
	}
}

func TestClassThatReachesTwoKindsGetsTheKindThatItMayHave(t *testing.T) {
	withDevices(t, "deviceClasses: {nic: example.com/nic}\nqueues: {a: {maximum: {nvidia.com/gpu: 0}}}",
		func(c *deviceCluster) {
			c.addClass("any", "")
			c.addClass("nic", `selectors: [{cel: {expression: 'device.driver == "nic"'}}]`)
			c.addNode("n", "a", "a")
			c.addSlice("z", "driver: nic, nodeName: 'n', devices: [{name: port}]")
			for _, name := range []string{"first", "second"} {
				c.addClaiming(name, "a", exactly("deviceClassName: any, allocationMode: ExactCount, count: 1"))
			}
			c.run(time.Second)
			if c.get("first").Spec.NodeName == "" || c.get("second").Spec.NodeName != "" {
				t.Errorf("the claims are %v", c.claims())
			}
			c.wantUsed("a", 0)
		})
}

func TestDevicesAreCountedAnewWhenTheirNamesChange(t *testing.T) {
	withDevices(t, "queues: {batch: {maximum: {nvidia.com/gpu: 1}}}", func(c *deviceCluster) {
		c.addNode("n", "a", "a")
		c.addInTurn(oneGPU, "first", "second")
		c.want("first:bound second:QueueFull")
		c.SetPolicy(readPolicy(t, "submit: everyone\ndeviceClasses: {gpu: example.com/gpu}\n"+
			"queues: {batch: {maximum: {nvidia.com/gpu: 1}}}"))
		c.want("first:bound second:bound")
		c.wantUsed("batch", 0)
	})
}

func TestMaximumHoldsUnderTheImplicitNameOfAClass(t *testing.T) {
	for class, want := range map[string]string{"gpu": "other:QueueFull", "large": "other:bound"} {
		policy := "queues: {batch: {maximum: {deviceclass.resource.kubernetes.io/" + class + ": 1}}}"
		withDevices(t, policy, func(c *deviceCluster) {
			c.addClass("large", `selectors: [{cel: {expression: 'device.attributes["d"].model == "large"'}}]`)
			c.addNode("n", "large", "large", "small")
			c.addInTurn(exactly(gpus(1, "large")), "first", "second")
			c.addInTurn(exactly(gpus(1, "small")), "other")
			c.want("first:bound " + want + " second:QueueFull")
		})
	}
}

func TestClaimIsDemandBeforeAnyNodeHasTheDevice(t *testing.T) {
	withDevices(t, "queues: {batch: {maximum: {nvidia.com/gpu: 1}}}", func(c *deviceCluster) {
		c.addNode("n")
		c.addInTurn(oneGPU, "first", "second")
		c.want("first:Unschedulable second:QueueSpokenFor")
		c.setDevices("n", "a", "a")
		c.want("first:bound second:QueueFull")
	})
}

func TestOtherSchedulersDevicesCountOnTheirNodes(t *testing.T) {
	withDevices(t, "queues: {batch: {}}", func(c *deviceCluster) {
		c.addNode("n", "a", "a")
		c.addInTurn(oneGPU, "theirs")
		theirs := c.get("theirs").DeepCopy()
		theirs.Spec.SchedulerName = "another"
		c.put(theirs)
		c.restart()
		c.wantUsed("batch", 0)
		if _, used := c.scheduler.engine.Capacity(); used.Get(c.scheduler.viewer.names.ID("nvidia.com/gpu")) != 1 {
			t.Errorf("the cluster's use is %v", used)
		}
	})
}

func TestRefusedBindingGivesItsDevicesBack(t *testing.T) {
	withDevices(t, "queues: {batch: {}}", func(c *deviceCluster) {
		c.addNode("n", "a", "a")
		c.refused["claims"], c.refused["plain"] = true, true
		c.addClaiming("claims", "batch", oneGPU)
		c.add("plain", 1, inQueue("batch"), plainGPUs(1))
		c.want("claims:BindingRefused plain:BindingRefused")
		left := c.claims()
		extended := c.get("plain").Status.ExtendedResourceClaimStatus
		if len(left) != 1 || left[0].Status.Allocation != nil || extended != nil {
			t.Fatalf("the claims are %v", left)
		}
		clear(c.refused)
		c.run(time.Minute)
		c.want("claims:bound plain:bound")
		c.wantUsed("batch", 2)
	})
}

func TestPlainRequestWaitsWhereItCannotGetAClaim(t *testing.T) {
	for lack, change := range map[string]func(*deviceCluster){
		"rights":  func(c *deviceCluster) { c.mayMakeClaims = false },
		"feature": func(c *deviceCluster) { c.keepsStatus = false },
	} {
		t.Run(lack, func(t *testing.T) {
			withDevices(t, "queues: {batch: {}}", func(c *deviceCluster) {
				change(c)
				c.addNode("n", "a")
				c.restart()
				c.add("plain", 1, inQueue("batch"), plainGPUs(1))
				c.run(time.Minute)
				c.want("plain:Unschedulable")
				c.wantMessage("plain", "only to resource claims")
				c.addInTurn(oneGPU, "claims")
				c.want("claims:bound plain:Unschedulable")
			})
		})
	}
}

func TestSuccessorAsksForTheSameDevicesAnew(t *testing.T) {
	withDevices(t, "queues: {batch: {}}", func(c *deviceCluster) {
		c.addNode("home", "new", "old", "old")
		listed := "firstAvailable: [{name: a, " + gpus(1, "new") + "}, {name: b, " + gpus(1, "old") + "}]"
		c.addInTurn(listed, "listed")
		c.addClaim("named", oneGPU)
		c.add("named", 1, inQueue("batch"), using("named"))
		c.add("plain", 1, inQueue("batch"), plainGPUs(1))
		c.add("none", 1, inQueue("batch"))
		c.want("listed:bound named:bound none:bound plain:bound")
		c.addNode("like", "new")
		c.addNode("unlike", "old")
		c.run(0)

		broker := c.scheduler.broker
		if named := broker.Successor("ns/named", c.get("named")); named != nil {
			t.Errorf("a named claim gives %v", named)
		}
		if none := broker.Successor("ns/none", c.get("none")); none == nil || none.Claims != nil {
			t.Errorf("a pod without devices gives %v", none)
		}
		for name, want := range map[string]string{"listed": "like", "plain": "like unlike"} {
			successor := broker.Successor("ns/"+name, c.get(name)).Claims
			var accepting []string
			for _, node := range c.nodes {
				if successor.Refuses(node.Name, nil) == "" {
					accepting = append(accepting, node.Name)
				}
			}
			if got := strings.Join(accepting, " "); got != want {
				t.Errorf("the successor of %s fits %q, not %q", name, got, want)
			}
		}
	})
}

func TestReclaimEmptiesTheSharedDeviceThatLosesLeast(t *testing.T) {
	withDevices(t, reclaimsGPUs, func(c *deviceCluster) {
		c.addNode("n", "shared", "shared")
		// These pods are replaced, so that their number decides nothing but the work that is lost.
		for name := range strings.FieldsSeq("a0 a1 a2 a3 b0 b1 b2 b3") {
			c.addClaiming(name, "batch", quarterGPU, ofReplicaSet)
			c.run(time.Second)
		}
		c.remove("a1", "a2", "a3")
		c.freeClaims()
		c.run(time.Hour)
		c.addClaiming("whole", "prod", oneGPU)
		c.run(time.Second)
		c.wantVictims("a0")
	})
}

func TestPodsThatShareAClaimReclaimItOnce(t *testing.T) {
	withDevices(t, reclaimsGPUs, func(c *deviceCluster) {
		c.addNode("n", "x", "x", "x")
		c.addInTurn(oneGPU, "a0", "a1", "a2")
		c.addClaim("shared", oneGPU)
		for _, name := range []string{"p0", "p1", "p2"} {
			c.add(name, 1, inQueue("prod"), using("shared"))
		}
		c.run(10 * time.Second)
		c.wantVictims("a2")
		c.remove("a2")
		c.freeClaims()
		c.want("a0:bound a1:bound p0:bound p1:bound p2:bound")
		c.wantUsed("prod", 1)
	})
}

func TestQueueNeedsRoomForTheSharedClaimsThatOthersPayFor(t *testing.T) {
	withDevices(t, "queues: {open: {}, small: {maximum: {nvidia.com/gpu: 1}}}", func(c *deviceCluster) {
		c.addNode("n", "x", "x", "x")
		for _, claim := range []string{"a", "b"} {
			c.addClaim(claim, oneGPU)
			c.add("payer-"+claim, 1, inQueue("open"), using(claim))
		}
		c.want("payer-a:bound payer-b:bound")
		c.add("guest-a", 1, inQueue("small"), using("a"))
		c.run(time.Second)
		c.add("guest-a2", 1, inQueue("small"), using("a"))
		c.add("guest-b", 1, inQueue("small"), using("b"))
		c.addClaiming("own", "small", oneGPU)
		c.want("guest-a:bound guest-a2:bound guest-b:QueueFull own:QueueFull payer-a:bound payer-b:bound")
		c.wantUsed("open", 2)
		c.wantUsed("small", 0)
		c.remove("payer-a")
		c.want("guest-a:bound guest-a2:bound guest-b:QueueFull own:QueueFull payer-b:bound")
		c.wantUsed("small", 1)
		c.remove("own", "guest-a", "guest-a2")
		c.want("guest-b:bound payer-b:bound")
	})
}
