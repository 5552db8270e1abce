package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// gpu is one device, of a kind that is a letter.
type gpu struct {
	kind    rune
	holders []string // a plan's task is there beside its victims
}

// gpuCluster is a cluster whose GPUs are claimed by kind, which the auditor knows nothing of.
type gpuCluster struct {
	*cluster
	gpus map[string][]*gpu // by node
}

// newGPUCluster has a node for each word, with a GPU for each letter.
func newGPUCluster(t *testing.T, p *policy.Policy, layout string) gpuCluster {
	c := gpuCluster{newCluster(t, p).unaudited(), map[string][]*gpu{}}
	for i, kinds := range strings.Fields(layout) {
		node := fmt.Sprint("n", i)
		c.addNode(node, amounts(99, 0, int64(len(kinds))))
		for _, kind := range kinds {
			c.gpus[node] = append(c.gpus[node], &gpu{kind: kind})
		}
	}
	return c
}

// gpuClaim asks for a number of GPUs of one kind.
type gpuClaim struct {
	gpuCluster
	task  string
	kind  rune
	count int
}

func (c gpuClaim) Key() string { return fmt.Sprint(c.kind, c.count) }

func (c gpuClaim) free(node string, gone model.Gone) (free []*gpu) {
	stays := func(task string) bool { return gone == nil || !gone(task) }
	for _, d := range c.gpus[node] {
		if d.kind == c.kind && !slices.ContainsFunc(d.holders, stays) {
			free = append(free, d)
		}
	}
	return free
}

func (c gpuClaim) Refuses(node string, gone model.Gone) string {
	if len(c.free(node, gone)) < c.count {
		return "out of devices"
	}
	return ""
}

func (c gpuClaim) Holders(node string) (tasks []string) {
	for _, d := range c.gpus[node] {
		if d.kind == c.kind {
			tasks = append(tasks, d.holders...)
		}
	}
	return tasks
}

func (c gpuClaim) Take(node string, gone model.Gone) {
	free := c.free(node, gone)
	if len(free) < c.count {
		c.t.Fatalf("%s takes GPUs that %s does not have", c.task, node)
	}
	for _, d := range free[:c.count] {
		d.holders = append(d.holders, c.task)
	}
}

func (c gpuClaim) Release() { c.release(c.task) }

func (c gpuCluster) release(task string) {
	for _, d := range slices.Concat(slices.Collect(maps.Values(c.gpus))...) {
		d.holders = slices.DeleteFunc(d.holders, func(holder string) bool { return holder == task })
	}
}

// claim submits a task with an option for each word, which has a letter for each GPU.
func (c gpuCluster) claim(queue, job, options string) string {
	task := c.tasks(queue, job, 1, nil)[0]
	for kinds := range strings.FieldsSeq(options) {
		claims := gpuClaim{c, task.ID, rune(kinds[0]), len(kinds)}
		task.Fallbacks = append(task.Fallbacks, model.Option{Spec: asks(1, 0, int64(len(kinds))), Claims: claims})
	}
	task.Spec, task.Claims, task.Fallbacks = task.Fallbacks[0].Spec, task.Fallbacks[0].Claims, task.Fallbacks[1:]
	c.must(c.Submit(task))
	return task.ID
}

func maximumGPUs(amount int64) func(*policy.Queue) {
	return func(q *policy.Queue) {
		guaranteeGPUs(amount)(q)
		q.Maximum, q.Guarantee = q.Guarantee, nil
	}
}

func TestVictimsHaveTheDevicesThatSatisfyTheClaim(t *testing.T) {
	c := newGPUCluster(t, reclaiming(leaf("a"), leaf("b", guaranteeGPUs(2))), "AATT")
	for _, kind := range []string{"A", "A", "T", "T"} {
		c.claim("a", kind, kind)
		c.after(time.Minute)
	}
	c.claim("b", "b", "AA")
	want(t, c.after(0), started{"A": 2})
	c.claim("a", "intruder", "A")
	c.Remove(c.plans[0].Victims[0].Task)
	want(t, c.settleByJob(), started{})
	c.victimsGo()
	want(t, c.settleByJob(), started{"b": 1})
}

func TestReservationKeepsTheDevicesThatSatisfyTheClaim(t *testing.T) {
	c := newGPUCluster(t, tree(leaf("a")), "AATT")
	first, second := c.claim("a", "old", "A"), c.claim("a", "old", "A")
	c.settle()
	c.claim("a", "large", "AA")
	c.claim("a", "small", "A")
	c.Remove(first)
	want(t, c.settleByJob(), started{})
	c.Remove(second)
	want(t, c.settleByJob(), started{"large": 1})
}

func TestTaskGetsItsFirstOptionThatNodesAndQuotaAdmit(t *testing.T) {
	c := newGPUCluster(t, tree(leaf("a", maximumGPUs(3))), "TTT AAAA")
	c.claim("a", "first", "AA T")
	want(t, c.settleByNode(), started{"n1": 1})
	c.claim("a", "second", "AA T")
	want(t, c.settleByNode(), started{"n0": 1})
	c.claim("a", "third", "AA T")
	want(t, c.settleByNode(), started{})
	want(t, c.reasons(), waiting{model.QueueFull: 1})
}

func TestTaskIsNotTooLargeIfOneOptionIsNot(t *testing.T) {
	c := newGPUCluster(t, tree(leaf("a", maximumGPUs(3))), "TTTTAAAA")
	c.claim("a", "first", "TTTT AA")
	c.claim("a", "second", "TTTT AA")
	want(t, c.settleByJob(), started{"first": 1})
	want(t, c.reasons(), waiting{model.QueueFull: 1})
}

func sharing(isCharged bool) *model.Spec {
	spec, device := asks(1, 0, 0), amounts(0, 0, 1)
	spec.SharedClaims = []model.SharedClaim{{Name: "shared", Request: device, IsCharged: isCharged, IsLocal: true}}
	if isCharged {
		spec.Request = spec.Request.Add(device)
	}
	return spec
}

func TestSharedClaimIsFreedOnlyWithAllItsUsers(t *testing.T) {
	for otherQueue, victims := range map[string]started{"a": {"charged": 1, "other": 1}, "owed": {}} {
		p := reclaiming(leaf("a"), leaf("b", guaranteeGPUs(1)), leaf("owed", guaranteeGPUs(1)))
		c := newCluster(t, p, amounts(9, 0, 1)).unaudited()
		c.run("n0", "a", "charged", 1, sharing(true))
		c.run("n0", otherQueue, "other", 1, sharing(false))
		c.submit("b", "b", 1, asks(1, 0, 1))
		want(t, c.after(0), victims)
	}
}

func TestGangPaysOnceForASharedClaimAndFindsOneNode(t *testing.T) {
	c := newCluster(t, tree(leaf("a", maximumGPUs(1))), amounts(2, 0, 1), amounts(3, 0, 1)).unaudited()
	c.submitGang("a", "gang", 3, sharing(true))
	want(t, c.settleByNode(), started{"n1": 3})
}

func TestSurchargeCountsInQuotaAndNotOnTheNode(t *testing.T) {
	c := newCluster(t, tree(leaf("a", maximumGPUs(2))), amounts(9, 0, 0)).unaudited()
	c.must(c.engine.SetSharedCapacity(amounts(0, 0, 4)))
	spec := asks(1, 0, 0)
	spec.Surcharge = amounts(0, 0, 1)
	c.submit("a", "a", 3, spec)
	want(t, c.settleByJob(), started{"a": 2})
	if capacity, used := c.engine.Capacity(); !capacity.Equal(amounts(9, 0, 4)) || !used.Equal(amounts(2, 0, 2)) {
		t.Errorf("the cluster has %v, and uses %v", capacity, used)
	}
}

// On random nodes, a claim preempts if some node has its devices, and each victim holds some of them.
func TestRandomClaimsPreemptExactly(t *testing.T) {
	for seed := range 5 * *seeds {
		w := newWorld(seed)
		kind := func() string { return pick(w, "A", "B", "C") }
		var layout strings.Builder
		for range 1 + w.IntN(3) {
			layout.WriteString(" " + strings.Repeat(kind(), 1+w.IntN(4)) + strings.Repeat(kind(), w.IntN(4)))
		}
		c := newGPUCluster(t, reclaiming(leaf("a"), leaf("b", guaranteeGPUs(9))), layout.String())
		sizes := map[string]int{}
		for range 12 {
			kinds := strings.Repeat(kind(), 1+w.IntN(2))
			id := c.claim("a", kinds[:1], kinds)
			if sizes[id] = len(kinds); len(c.settle()) == 0 {
				c.Remove(id)
			}
			c.now = c.now.Add(time.Minute)
		}
		kinds := strings.Repeat(kind(), 1+w.IntN(3))
		claim := gpuClaim{c, "", rune(kinds[0]), len(kinds)}
		free := map[string]int{}
		canStart := false
		for node := range c.gpus {
			free[node] = len(claim.free(node, nil))
			canStart = canStart || claim.Refuses(node, func(string) bool { return true }) == ""
		}
		c.claim("b", "b", kinds)
		hasStarted := len(c.settle()) > 0
		for _, plan := range c.plans {
			spare := free[plan.Assignments[0].Node] - len(kinds)
			for _, v := range plan.Victims {
				spare += sizes[v.Task]
			}
			for _, v := range plan.Victims {
				if c.jobOf[v.Task] != kinds[:1] || sizes[v.Task] <= spare {
					t.Fatalf("seed %d: %s is evicted needlessly", seed, v.Task)
				}
			}
		}
		c.victimsGo()
		if hasStarted = hasStarted || len(c.settle()) > 0; hasStarted != canStart {
			t.Fatalf("seed %d: has started: %t", seed, hasStarted)
		}
	}
}
