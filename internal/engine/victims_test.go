package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

func inGang(task *model.Task) { task.Gang = true }

// byPriority lets higher tasks evict lower tasks of their own leaf at once.
func byPriority(p *policy.Policy) *policy.Policy {
	p.Preemption.Within = policy.PriorityFirst
	for _, q := range p.Queues() {
		q.Preemption.WithinDelay = 0
	}
	return p
}

func TestGangEndsOneJobWhereOneIsEnough(t *testing.T) {
	for _, smallGangs := range []int{2, 40} {
		for _, place := range []int{0, smallGangs} {
			c := newCluster(t, byPriority(tree(leaf("a"))))
			for i, size := range slices.Insert(slices.Repeat([]int{3}, smallGangs), place, 4) {
				for member := range size {
					node := fmt.Sprint("n", i, "-", member)
					c.addNode(node, amounts(8, 0, 0))
					c.run(node, "a", fmt.Sprint("gang", i), 1, asks(8, 0, 0), inGang)
				}
			}
			c.submitGang("a", "high", 4, asks(8, 0, 0), withPriority(1))
			want(t, c.after(time.Minute), started{fmt.Sprint("gang", place): 4})
		}
	}
}

func TestOnePreemptionTakesALowerTaskAndABorrower(t *testing.T) {
	for _, reclaim := range []policy.Reclaim{policy.ReclaimGuarantee, policy.ReclaimFairShare, policy.NoReclaim} {
		for _, byPriorities := range []bool{true, false} {
			p := tree(leaf("a", guaranteeCPU(4)), leaf("b", guaranteeCPU(4)))
			p.Preemption.Reclaim = reclaim
			if byPriorities {
				byPriority(p)
			}
			c, victims := newCluster(t, p, amounts(8, 0, 0)), started{}
			if byPriorities && reclaim != policy.NoReclaim {
				victims = started{"low": 1, "borrower": 1}
			}
			c.run("n0", "a", "low", 1, asks(2, 0, 0))
			c.run("n0", "b", "borrower", 3, asks(2, 0, 0))
			c.submitGang("a", "urgent", 1, asks(4, 0, 0), withPriority(9))
			c.settle()
			want(t, c.after(time.Minute), victims)
		}
	}
}

func TestOneLargeBorrowerGoesOnlyAsALastResort(t *testing.T) {
	for name, test := range map[string]struct {
		overshoot, isGang bool
		small             int
		victims           started
	}{
		"a task":             {true, false, 0, started{"large": 1}},
		"a gang":             {true, true, 0, started{"large": 4}},
		"smaller tasks":      {true, false, 4, started{"small": 4}},
		"an imported policy": {false, false, 0, started{}},
	} {
		t.Run(name, func(t *testing.T) {
			p := reclaiming(leaf("a", guaranteeCPU(6)), leaf("b", guaranteeCPU(4)))
			p.Preemption.Overshoot = test.overshoot
			c := newCluster(t, p, amounts(8, 0, 0), amounts(int64(test.small), 0, 0))
			c.run("n1", "a", "small", test.small, asks(1, 0, 0))
			c.now = c.now.Add(time.Hour)
			if test.isGang {
				c.run("n0", "a", "large", 4, asks(2, 0, 0), inGang)
			} else {
				c.run("n0", "a", "large", 1, asks(8, 0, 0))
			}
			c.submit("b", "owed", 1, asks(4, 0, 0))
			want(t, c.after(0), test.victims)

			// The borrower is larger than its guarantee, so it has no right to come back.
			c.victimsGo()
			c.submit("a", "again", 1, asks(8, 0, 0))
			c.settle()
			want(t, c.after(time.Hour), started{})
		})
	}
}

func TestOvershootTakesAWorkerAndNotItsWholeJob(t *testing.T) {
	c := newCluster(t, reclaiming(leaf("a", guaranteeGPUs(12)), leaf("b", guaranteeGPUs(12))), amounts(9, 0, 24))
	c.run("n0", "a", "spark", 1, driver(1))
	c.run("n0", "a", "spark", 3, asks(1, 0, 8))
	c.submit("b", "owed", 3, asks(1, 0, 4))
	want(t, c.after(0), started{"spark": 2})
}

func TestJobThatHasLostWorkIsSpared(t *testing.T) {
	for _, reclaim := range []policy.Reclaim{policy.ReclaimGuarantee, policy.ReclaimFairShare, policy.ReclaimCapacity} {
		p := reclaiming(leaf("a", weight(2)), leaf("b", guaranteeCPU(1)))
		p.Preemption.Reclaim = reclaim
		c, jobs := newCluster(t, p, amounts(3, 0, 0)), []string{"x", "y", "z"}
		for _, job := range jobs {
			c.run("n0", "a", job, 1, asks(1, 0, 0))
		}
		losses := started{}
		for range 2 * len(jobs) {
			owed := c.submit("b", "owed", 1, asks(1, 0, 0))[0]
			for job := range c.after(0) {
				losses[job]++
				c.victimsGo()
				c.submit("a", job, 1, asks(1, 0, 0))
			}
			c.settle()
			c.Remove(owed.ID)
			c.after(time.Second)
			c.now = c.now.Add(time.Minute)
		}
		want(t, losses, started{"x": 2, "y": 2, "z": 2})
	}
}

func TestShareThatAQueueCannotUseIsDivided(t *testing.T) {
	for name, third := range map[string]struct {
		change func(*policy.Queue)
		tasks  int
		spec   *model.Spec
		taken  int
	}{
		"no node suits":        {weight(1), 4, confined(asks(1, 0, 0), "model", "absent"), 6},
		"no node is so large":  {weight(1), 4, asks(5, 0, 0), 6},
		"its maximum is lower": {maximumCPU(2), 4, asks(3, 0, 0), 6},
		"it wants little":      {weight(1), 2, asks(1, 0, 0), 7},
		"it wants its share":   {weight(1), 9, asks(1, 0, 0), 8},
	} {
		for _, shareBy := range []policy.ShareBasis{policy.ShareByWeight, policy.ShareByNeed} {
			t.Run(fmt.Sprint(name, " ", shareBy), func(t *testing.T) {
				p := tree(leaf("a"), leaf("b"), leaf("c", third.change))
				p.Preemption.Reclaim, p.Root.ShareBy = policy.ReclaimFairShare, shareBy
				c := newCluster(t, p, amounts(4, 0, 0), amounts(4, 0, 0), amounts(4, 0, 0))
				c.submit("a", "a", 12, asks(1, 0, 0))
				c.settle()
				c.submit("b", "b", 12, asks(1, 0, 0))
				c.submit("c", "c", third.tasks, third.spec)
				c.settle()
				taken := c.after(time.Minute)["a"]
				// The Fair scheduler keeps a share for every queue that has a job.
				if isMaxMin := shareBy == policy.ShareByWeight; isMaxMin && taken != third.taken {
					t.Errorf("%d tasks go, want %d", taken, third.taken)
				} else if !isMaxMin && third.tasks < 9 && taken >= third.taken {
					t.Errorf("%d tasks go, as many as under max-min fairness", taken)
				}
			})
		}
	}
}
