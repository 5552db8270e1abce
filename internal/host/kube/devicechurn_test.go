package kube

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
)

var churnSeeds = flag.Int("device-seeds", 8, "how many random clusters with devices are run")

const churnPolicy = `preemption: {reclaim: guarantee}
eviction: {guaranteeDelay: 0s}
queues:
  a: {guarantee: {nvidia.com/gpu: 4}, maximum: {nvidia.com/gpu: 6}}
  b: {guarantee: {nvidia.com/gpu: 4}}
  c: {maximum: {nvidia.com/gpu: 5}}`

var churnMaximums = map[string]float64{"a": 6, "b": 99, "c": 5}

// churn is random pods with every kind of claim. It checks the scheduler by the API objects alone.
type churn struct {
	*deviceCluster
	*rand.Rand
	count int
}

func (c *churn) pick(among ...string) string { return among[c.IntN(len(among))] }

func (c *churn) submit() {
	c.count++
	name, queue := fmt.Sprint("p", c.count), c.pick("a", "b", "c")
	request := c.pick(oneGPU, exactly(gpus(2, "")), exactly(gpus(1, "new")), quarterGPU,
		exactly("deviceClassName: any, allocationMode: ExactCount, count: 1"),
		exactly(`deviceClassName: any, allocationMode: All,
			selectors: [{cel: {expression: 'device.attributes["d"].model == "new"'}}]`),
		"firstAvailable: [{name: x, "+gpus(2, "new")+"}, {name: z, "+gpus(1, "old")+"}]")
	gang := fmt.Sprintf("metadata: {labels: {%s: %s, allot.dev/gang-minimum: '2'}}", keys.JobLabel, name)
	switch c.IntN(8) {
	case 0:
		c.add(name, 1, inQueue(queue), plainGPUs(1+c.IntN(2)))
	case 1:
		c.addClaim(name, request)
		c.add(name+"-0", 1, inQueue(queue), using(name))
		c.add(name+"-1", 1, inQueue(c.pick(queue, "a", "c")), using(name))
	case 2:
		c.addClaim(name, request)
		c.add(name+"-0", 1, inQueue(queue), using(name), gang)
		c.add(name+"-1", 1, inQueue(queue), using(name), gang)
	case 3:
		c.addClaiming(name+"-0", queue, request, gang)
		c.addClaiming(name+"-1", queue, request, gang)
	default:
		c.addClaiming(name, queue, request)
	}
}

// given returns the GPUs that each queue's bound pods use, those that only they use, and the total of all queues. It
// fails if a device is given beyond its capacity.
func (c *churn) given() (byQueue, alone map[string]float64, total float64) {
	byQueue, alone = map[string]float64{}, map[string]float64{}
	byDevice := map[string]float64{}
	for _, claim := range c.claims() {
		if claim.Status.Allocation == nil {
			continue
		}
		queues := map[string]bool{}
		for _, user := range claim.Status.ReservedFor {
			if pod := c.Cluster.Pod("ns/" + user.Name); pod != nil && pod.Spec.NodeName != "" {
				queues[pod.Labels[keys.QueueLabel]] = true
				if pool := claim.Status.Allocation.Devices.Results[0].Pool; pool != pod.Spec.NodeName {
					c.t.Fatalf("%s is on %s, and its devices on %s", pod.Name, pod.Spec.NodeName, pool)
				}
			}
		}
		for _, result := range claim.Status.Allocation.Devices.Results {
			part, device := 1.0, result.Pool+"/"+result.Device
			if memory, isShare := result.ConsumedCapacity["memory"]; isShare {
				part = memory.AsApproximateFloat64() / 4
			}
			for queue := range queues {
				byQueue[queue] += part
				if len(queues) == 1 {
					alone[queue] += part
				}
			}
			if len(queues) > 0 {
				total += part
			}
			byDevice[device] += part
			if byDevice[device] > 1 {
				c.t.Fatalf("%s is given %v times", device, byDevice[device])
			}
		}
	}
	return byQueue, alone, total
}

func (c *churn) checkMaximums() {
	byQueue, _, _ := c.given()
	for queue, given := range byQueue {
		if given > churnMaximums[queue] {
			c.t.Fatalf("%s has %v GPUs", queue, given)
		}
	}
}

func (c *churn) checkCharges() {
	c.t.Helper()
	byQueue, alone, total := c.given()
	hasPlan := slices.ContainsFunc(c.pods(), func(pod *v1.Pod) bool { return translate.StatusOf(pod).IsNominated() })
	charged := 0.0
	for queue := range churnMaximums {
		used := c.used(queue)
		charged += used
		if used < alone[queue] || used > byQueue[queue] && !hasPlan {
			c.t.Fatalf("%s has %v GPUs, %v of them alone, and is charged %v", queue, byQueue[queue], alone[queue], used)
		}
	}
	if charged < total || charged > total && !hasPlan {
		c.t.Fatalf("%v GPUs are given, and %v are charged", total, charged)
	}
}

// end removes some of the terminating pods, and of the jobs that run.
func (c *churn) end(ofTerminating, ofRunning float64) {
	for _, pod := range c.pods() {
		if pod.DeletionTimestamp != nil && c.Float64() < ofTerminating {
			c.remove(pod.Name)
		}
	}
	ends := map[string]bool{}
	for _, pod := range c.pods() {
		if pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && c.Float64() < ofRunning {
			ends[pod.Labels[keys.JobLabel]] = true
			c.remove(pod.Name)
		}
	}
	for _, pod := range c.pods() {
		if job := pod.Labels[keys.JobLabel]; job != "" && ends[job] {
			c.remove(pod.Name)
		}
	}
}

func TestRandomClaimsStayWithinQuotasAndAllRun(t *testing.T) {
	victims := 0
	// These seeds have a user of a claim that could overtake its payer's plan, and a plan that could start too early in
	// a queue that uses another's claim.
	seeds := []int{734, 1185}
	for seed := range *churnSeeds {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			withDevices(t, churnPolicy, func(cluster *deviceCluster) {
				c := &churn{deviceCluster: cluster, Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
				c.addClass("any", "")
				c.addNode("n0", "new", "old", "new", "shared")
				c.addNode("n1", "old", "new", "new")
				c.addNode("n2", c.pick("old", "shared"), "old", "new")
				c.afterTurn = c.checkMaximums
				for round := range 40 {
					c.submit()
					c.end(0.5, 0.05)
					if c.IntN(2) == 0 {
						c.freeClaims()
					}
					if c.IntN(15) == 0 {
						c.restart()
					}
					c.run(20 * time.Millisecond)
					c.checkCharges()
					if c.cancelled > 0 {
						t.Fatalf("a plan is cancelled in round %d", round)
					}
				}
				for range 60 {
					c.end(1, 1)
					c.freeClaims()
					c.run(20 * time.Millisecond)
				}
				c.want("")
				victims += len(c.victims)
			})
		})
	}
	if victims < *churnSeeds {
		t.Errorf("%d victims prove little", victims)
	}
}
