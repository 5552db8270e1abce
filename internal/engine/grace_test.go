package engine_test

import (
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

const year = 365 * 24 * time.Hour

func withGrace(grace time.Duration) func(*model.Task) {
	return func(task *model.Task) { task.Grace = grace }
}

func TestVictimThatLeavesSoonerIsPreferred(t *testing.T) {
	for grace, victims := range map[time.Duration]started{
		year: {"old": 1}, 5 * time.Minute: {"old": 1}, 30 * time.Second: {"young": 1},
	} {
		for _, node := range []string{"n0", "n1"} {
			c := newCluster(t, reclaiming(leaf("a"), leaf("b", guaranteeCPU(1))), amounts(2, 0, 0), amounts(1, 0, 0))
			c.must(c.Occupy("foreign", asks(1, 0, 0), map[string]string{"n0": "n1", "n1": "n0"}[node]))
			c.run("n0", "a", "old", 1, asks(1, 0, 0))
			c.now = c.now.Add(time.Hour)
			c.run(node, "a", "young", 1, asks(1, 0, 0), withGrace(grace))
			c.submit("b", "b", 1, asks(1, 0, 0))
			want(t, c.after(0), victims)
		}
	}
}

func TestGracePeriodOfAVictimIsCapped(t *testing.T) {
	usual := policy.DefaultPreemption().MaxGracePeriod
	for limit, given := range map[time.Duration]time.Duration{
		usual: 10 * time.Minute, time.Second: time.Second, policy.Never: year,
	} {
		p := reclaiming(leaf("a"), leaf("b", guaranteeCPU(1)))
		p.Preemption.MaxGracePeriod = limit
		c := newCluster(t, p, amounts(1, 0, 0))
		c.run("n0", "a", "slow", 1, asks(1, 0, 0), withGrace(year))
		c.submit("b", "b", 1, asks(1, 0, 0))
		want(t, c.after(0), started{"slow": 1})
		if got := c.plans[0].Victims[0].Grace; got != given {
			t.Errorf("under a cap of %v it is given %v", limit, got)
		}
	}
}

func TestBorrowerCannotKeepItsResourcesByTerminatingSlowly(t *testing.T) {
	c := newCluster(t, reclaiming(leaf("a"), leaf("b", guaranteeCPU(1))), amounts(2, 0, 0))
	c.run("n0", "a", "slow", 1, asks(1, 0, 0))
	c.run("n0", "a", "running", 1, asks(1, 0, 0))
	c.SetTerminating("slow-1", c.now.Add(year))
	c.submit("b", "b", 1, asks(1, 0, 0))
	want(t, c.after(0), started{"slow": 1})
	if got := c.plans[0].Victims[0].Grace; got != 10*time.Minute {
		t.Errorf("it is given %v", got)
	}
}

func TestPlanCountsOnASlowStrangerOnlyNearItsEnd(t *testing.T) {
	c := newCluster(t, reclaiming(leaf("b", guaranteeCPU(1))), amounts(1, 0, 0))
	c.must(c.Occupy("foreign", asks(1, 0, 0), "n0"))
	c.SetTerminating("foreign", c.now.Add(time.Hour))
	c.submit("b", "b", 1, asks(1, 0, 0))
	c.after(49 * time.Minute)
	want(t, c.reasons(), waiting{model.NoNode: 1})
	c.after(time.Minute)
	want(t, c.reasons(), waiting{model.AwaitingVictims: 1})
}

func TestPreemptorThatWaitsLongIsDemandUntilTheLastMinute(t *testing.T) {
	for grace, isSlow := range map[time.Duration]bool{2 * time.Minute: false, 5 * time.Minute: true} {
		c := newCluster(t, reclaiming(leaf("a"), leaf("b", guaranteeCPU(1))), amounts(1, 0, 0))
		c.run("n0", "a", "slow", 1, asks(1, 0, 0), withGrace(grace))
		c.submit("b", "b", 1, asks(1, 0, 0))
		want(t, c.after(0), started{"slow": 1})
		demand := c.engine.QueueStatuses()[0].Demand.Largest()
		if c.plans[0].IsSlow != isSlow || c.UpdateDemand()[0].Reason.NeedsNode() != isSlow || (demand == 1) != isSlow {
			t.Errorf("with %v to terminate, it waits as %+v, and the demand is %d", grace, c.UpdateDemand(), demand)
		}
		c.after(grace - time.Minute)
		if c.UpdateDemand()[0].Reason.NeedsNode() {
			t.Errorf("with %v to terminate, it is demand in the last minute", grace)
		}
	}
}

func TestPreemptorThatWaitsForQuotaIsNoDemand(t *testing.T) {
	parent := with(policy.NewParent("p", leaf("a"), leaf("b", guaranteeCPU(1))), maximumCPU(1))
	c := newCluster(t, reclaiming(parent), amounts(1, 0, 0))
	c.run("n0", "p.a", "slow", 1, asks(1, 0, 0), withGrace(year))
	c.submit("p.b", "b", 1, asks(1, 0, 0))
	want(t, c.after(0), started{"slow": 1})
	if w := c.UpdateDemand()[0]; w.Reason.NeedsNode() {
		t.Errorf("it waits as %+v", w)
	}
}
