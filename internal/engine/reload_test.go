package engine_test

import (
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

func TestReloadKeepsTheRoundOfAPacedReclaim(t *testing.T) {
	p := reclaiming(leaf("a"), leaf("b", guaranteeCPU(10)))
	p.Preemption.Reclaim, p.Preemption.Round, p.Preemption.Pace = policy.ReclaimCapacity, time.Minute, 0.2
	c := newCluster(t, p, amounts(10, 0, 0))
	c.run("n0", "a", "a", 10, asks(1, 0, 0))
	c.submit("b", "b", 10, asks(1, 0, 0))
	want(t, c.after(0), started{"a": 2})
	c.SetPolicy(p)
	want(t, c.after(time.Second), started{})
}

func TestReloadKeepsHowLongDemandHasGoneUnanswered(t *testing.T) {
	p := tree(leaf("a", maximumCPU(2)))
	c := newCluster(t, p)
	c.submit("a", "first", 1, asks(2, 9, 0))
	c.submit("a", "second", 1, asks(2, 1, 0))
	for range 3 {
		c.after(0)
		c.UpdateDemand()
		c.now = c.now.Add(model.ScaleUpTimeout / 3)
		c.SetPolicy(p)
	}
	c.after(0)
	if waits := c.UpdateDemand(); waits[0].Reason.NeedsNode() || !waits[1].Reason.NeedsNode() {
		t.Errorf("the first has not yielded its quota: %+v", waits)
	}
}

func TestReloadKeepsAReservationAndItsAge(t *testing.T) {
	p := tree(leaf("a"))
	c := newCluster(t, p, amounts(4, 0, 0))
	c.run("n0", "a", "service", 1, asks(1, 0, 0))
	c.submit("a", "large", 1, asks(4, 0, 0))
	c.submit("a", "small", 1, asks(1, 0, 0))
	want(t, c.settleByJob(), started{})

	c.now = c.now.Add(model.ReservationTimeout / 2)
	c.SetPolicy(tree(leaf("a"), leaf("new")))
	want(t, c.settleByJob(), started{})
	c.now = c.now.Add(model.ReservationTimeout / 2)
	want(t, c.settleByJob(), started{"small": 1})
}
