package engine_test

import (
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

func TestPlansOfOneStepSpareWhatALaterOneMakesNeedless(t *testing.T) {
	for smallOn, cpus := range map[string][2]int64{"n0": {8, 0}, "n1": {6, 2}} {
		c := newCluster(t, reclaiming(leaf("a"), leaf("b", guaranteeCPU(4))), amounts(cpus[0], 0, 0),
			amounts(cpus[1], 0, 0))
		c.run("n0", "a", "large", 1, asks(6, 0, 0))
		c.run(smallOn, "a", "small", 2, asks(1, 0, 0))
		c.submit("b", "b", 4, asks(1, 0, 0))
		want(t, c.after(0), started{"large": 1})
		want(t, c.reasons(), waiting{model.AwaitingVictims: 4})
	}
}

func TestGuaranteeHoldsInTheResourceThatIsScarce(t *testing.T) {
	guarantee := func(cpu, gpu int64) func(*policy.Queue) {
		return func(q *policy.Queue) {
			q.Guarantee = policy.Size{resource.CPUName: {Amount: cpu}, resource.GPUName: {Amount: gpu}}
		}
	}
	c := newCluster(t, reclaiming(leaf("none"), leaf("over", guarantee(1, 4)), leaf("b", guarantee(8, 8))),
		amounts(99, 0, 7))
	c.run("n0", "none", "none", 3, asks(9, 0, 1))
	c.run("n0", "over", "over", 4, asks(2, 0, 1))
	c.submit("b", "b", 7, asks(1, 0, 1))
	want(t, c.after(0), started{"none": 3})
}

func TestGangIsJudgedInTheResourcesThatItsLauncherDoesNotUse(t *testing.T) {
	for _, test := range []struct {
		name      string
		guarantee resource.Amounts
		victims   started
	}{
		{"within its GPUs", resource.Amounts{resource.GPUName: 8}, started{}},
		{"within its GPUs and above its CPU", resource.Amounts{resource.CPUName: 1, resource.GPUName: 8}, started{}},
		{"above its GPUs", resource.Amounts{resource.GPUName: 7}, started{"old": 3}},
		{"above its GPUs and within its CPU", resource.Amounts{resource.CPUName: 9, resource.GPUName: 7},
			started{"old": 3}},
	} {
		t.Run(test.name, func(t *testing.T) {
			guaranteed := func(size resource.Amounts) func(*policy.Queue) {
				return func(q *policy.Queue) { q.Guarantee = policy.FixedSize(size) }
			}
			owed := leaf("b", guaranteed(resource.Amounts{resource.GPUName: 8}))
			p := reclaiming(leaf("a", guaranteed(test.guarantee)), owed)
			c := newCluster(t, p, amounts(99, 0, 8), amounts(0, 0, 4), amounts(0, 0, 4))
			c.run("n0", "a", "old", 1, asks(1, 0, 0), inGang)
			c.run("n0", "a", "old", 2, asks(1, 0, 4), inGang)
			c.submit("b", "new", 1, asks(1, 0, 8))
			want(t, c.after(time.Minute), test.victims)
		})
	}
}

func TestQueueThatHasReclaimedGetsItsResourcesBackWithoutEvicting(t *testing.T) {
	p := reclaiming(leaf("a"), leaf("b", guaranteeCPU(4)))
	p.Root.ShareBy = policy.ShareByGuarantee // by which half of the cluster is less than three quarters of a guarantee
	c := newCluster(t, p, amounts(8, 0, 0))
	c.run("n0", "a", "a", 8, asks(1, 0, 0))
	first := c.submit("b", "b", 9, asks(1, 0, 0))[0]
	want(t, c.after(0), started{"a": 4})
	c.victimsGo()
	c.submit("a", "a", 4, asks(1, 0, 0))
	c.after(time.Minute)
	c.Remove(first.ID)
	want(t, c.settleByJob(), started{"b": 1})
}

func TestDriverPreemptsAndReservesThoughItsShareIsOfFreeResources(t *testing.T) {
	for _, queue := range []string{"guaranteed", "other"} {
		p := reclaiming(leaf("a"), leaf("other"), leaf("guaranteed", guaranteeCPU(2)))
		for _, q := range p.Queues() {
			q.ShareOn = []string{resource.MemoryName}
			q.Drivers = &policy.DriverLimit{Share: 0.5, Of: policy.OfFairShare}
		}
		c := newCluster(t, p, amounts(4, 99, 0))
		c.run("n0", "a", "old", 4, asks(1, 1, 0))
		driver := asks(2, 1, 0)
		driver.Driver = true
		c.submit(queue, "driver", 1, driver)
		c.submit("a", "small", 9, asks(1, 1, 0))
		if victims := c.after(0); queue == "guaranteed" {
			want(t, victims, started{"old": 2})
		}
		c.Remove("old-4")
		want(t, c.settleByJob(), started{})
		c.Remove("old-3")
		want(t, c.settleByJob(), started{"driver": 1})
	}
}

func TestIdealAllocationReclaimsAGuaranteeOfOneResource(t *testing.T) {
	gpus := func(q *policy.Queue) { q.Guarantee = policy.Size{resource.GPUName: {Amount: 2}} }
	p := reclaiming(leaf("a", gpus), leaf("b", gpus))
	p.Preemption.Reclaim = policy.ReclaimCapacity
	c := newCluster(t, p, amounts(9, 0, 4))
	c.run("n0", "a", "a", 4, asks(1, 0, 1))
	c.submit("b", "b", 9, asks(1, 0, 1))
	want(t, c.after(time.Second), started{"a": 2})
}

func TestPlanIsResumedBeforeItsVictimsAreReplaced(t *testing.T) {
	for stillRunning := range 2 {
		p := reclaiming(leaf("a"), leaf("b", guaranteeCPU(3)))
		p.Root.Children[1].Preemption.GuaranteeDelay = time.Minute
		c := newCluster(t, p, amounts(3, 0, 0))
		c.run("n0", "a", "terminating", 1, asks(1, 0, 0))
		c.run("n0", "a", "missed", stillRunning, asks(1, 0, 0))
		c.submitGang("b", "preemptor", 1, asks(3, 0, 0), func(task *model.Task) { task.Resumes = true })
		c.submitGang("a", "replacement", 1, asks(1, 0, 0), func(task *model.Task) { task.Priority = 9 })
		c.SetTerminating("terminating-1", c.now.Add(5*time.Minute))
		c.now = c.now.Add(time.Minute)
		want(t, c.settleByJob(), started{})
		if len(c.plans) != 1 || len(c.plans[0].Victims) != stillRunning {
			t.Errorf("the plans are %+v", c.plans)
		}
	}
}
