package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

func preempting(change func(*policy.Preemption), children ...*policy.Queue) *policy.Policy {
	p := reclaiming(children...)
	change(&p.Preemption)
	return p
}

// A small job comes each minute and runs for five, so some are always running. They may all preempt by the policy.
func TestPreemptorsDoNotOvertakeAReservationForEver(t *testing.T) {
	byFairShare := func(p *policy.Preemption) { p.Reclaim = policy.ReclaimFairShare }
	byJob := func(p *policy.Preemption) { p.Reclaim, p.PerJob = policy.ReclaimFairShare, true }
	byCapacity := func(p *policy.Preemption) { p.Reclaim = policy.ReclaimCapacity }
	byPriority := func(p *policy.Preemption) { p.Within = policy.PriorityFirst }
	limitUsers := func(q *policy.Queue) {
		q.Limits = []policy.Limit{{Users: []string{"ann"}, Maximum: resource.Amounts{resource.CPUName: 8}}}
	}
	family := with(policy.NewParent("p", leaf("a"), leaf("b")), guaranteeCPU(8))
	for name, test := range map[string]struct {
		policy       *policy.Policy
		large, small string // the queues
		nodeSize     int64
		hasBorrowers bool // on a second node
	}{
		"a guarantee":           {reclaiming(leaf("a", guaranteeCPU(8))), "a", "a", 8, false},
		"a guarantee of more":   {reclaiming(leaf("a", guaranteeCPU(99))), "a", "a", 8, false},
		"a guarantee of less":   {reclaiming(leaf("a", guaranteeCPU(6))), "a", "a", 8, false},
		"a guarantee, and loan": {reclaiming(leaf("a", guaranteeCPU(8)), leaf("z")), "a", "a", 8, true},
		"a parent's guarantee":  {reclaiming(family), "p.a", "p.b", 8, false},
		"a maximum":             {reclaiming(leaf("a", guaranteeCPU(8), maximumCPU(8))), "a", "a", 99, false},
		"a user's maximum":      {reclaiming(leaf("a", guaranteeCPU(99), limitUsers)), "a", "a", 99, false},
		"a fair share":          {preempting(byFairShare, leaf("a")), "a", "a", 8, false},
		"a job's fair share":    {preempting(byJob, leaf("a")), "a", "a", 8, false},
		"a capacity":            {preempting(byCapacity, leaf("a", guaranteeCPU(8))), "a", "a", 8, false},
		"priorities":            {preempting(byPriority, leaf("a")), "a", "a", 8, false},
		"another's priorities":  {preempting(byPriority, leaf("a"), leaf("b")), "a", "b", 8, false},
	} {
		for _, isDeleted := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", deleted ", isDeleted), func(t *testing.T) {
				for _, q := range test.policy.Queues() {
					q.Preemption.FairShareDelay, q.Preemption.WithinDelay = 0, 0
				}
				c := newCluster(t, test.policy, amounts(test.nodeSize, 0, 0)).as("ann")
				if test.hasBorrowers {
					c.addNode("lent", amounts(4, 0, 0))
					c.run("lent", "z", "borrower", 4, asks(1, 0, 0))
				}
				if !c.startsAmongSmallJobs(test.large, test.small, isDeleted) {
					t.Errorf(`"Nothing starves" is broken, by the plans %+v`, c.plans[0])
				}
				if slices.ContainsFunc(c.plans, func(p model.Plan) bool { return len(p.Victims) > 0 }) {
					t.Errorf("some plan has victims: %+v", c.plans)
				}
			})
		}
	}
}

// startsAmongSmallJobs reports whether a task of 8 CPUs starts within half an hour. A task that is deleted terminates
// for its last minute.
func (c *cluster) startsAmongSmallJobs(largeQueue, smallQueue string, areDeleted bool) bool {
	ends := map[string]int{}
	for minute := range 30 {
		for _, id := range slices.Sorted(maps.Keys(ends)) {
			if ends[id] == minute {
				c.Remove(id)
			} else if ends[id] == minute+1 && areDeleted {
				c.SetTerminating(id, c.now.Add(time.Minute))
			}
		}
		if minute == 3 {
			c.submit(largeQueue, "large", 1, asks(8, 0, 0))
		}
		c.submit(smallQueue, fmt.Sprint("small", minute), 1, asks(1, 0, 0))
		for range 6 {
			for _, start := range c.settle() {
				if c.jobOf[start.Task] == "large" {
					return true
				}
				ends[start.Task] = minute + 5
			}
			c.now = c.now.Add(10 * time.Second)
		}
	}
	return false
}

// withReservation has a large task of the queue a, which may not evict, gather 2 of the 4 CPUs of a node.
func withReservation(t *testing.T, guarantee int64, settings ...func(*policy.Queue)) *cluster {
	a := with(leaf("a", guaranteeCPU(guarantee)), settings...)
	c := newCluster(t, reclaiming(a, leaf("b", guaranteeCPU(1)), leaf("z")), amounts(4, 0, 0), amounts(2, 0, 0))
	c.run("n0", "a", "old", 2, asks(1, 0, 0))
	c.run("n1", "z", "borrower", 2, asks(1, 0, 0))
	large := asks(4, 0, 0)
	large.NeverEvicts = true
	c.submit("a", "large", 1, large)
	return c
}

func TestWhatAQueueHasReservedCountsTowardItsGuarantee(t *testing.T) {
	c := withReservation(t, 5)
	small := c.submit("a", "small", 2, asks(1, 0, 0))
	want(t, c.after(time.Second), started{"borrower": 1})
	c.victimsGo()
	want(t, c.settleByNode(), started{"n1": 1})
	want(t, c.after(time.Minute), started{})
	inquiry, _ := c.engine.Inquire(small[1].ID)
	if why := inquiry.Ineligibility; why.Kind != model.AtEntitlement || why.Has != 3 || why.Reserved != 2 {
		t.Errorf("the other small task does not preempt for %+v", why)
	}
}

func TestReservationYieldsToAnotherQueuesReclaimAndToAHigherTask(t *testing.T) {
	for queue, priority := range map[string]int32{"b": 0, "a": 1} {
		c := withReservation(t, 4, order(policy.ByArrival)) // so that the higher task is not ahead
		c.submit("a", "small", 1, asks(1, 0, 0))
		want(t, c.after(time.Second), started{})
		c.submitGang(queue, "urgent", 1, asks(1, 0, 0), withPriority(priority))
		c.now = c.now.Add(time.Second)
		want(t, c.settleByNode(), started{"n0": 1})
	}
}

// Only the first of a job's alike tasks is tried as a preemptor, and here the second has the reservation.
func TestReservationYieldsToAnAlikePreemptor(t *testing.T) {
	p := reclaiming(leaf("a", guaranteeCPU(4)), leaf("z"))
	p.Root.Children[0].Preemption.GuaranteeDelay = time.Minute
	c, large := newCluster(t, p, amounts(4, 0, 0)), asks(4, 0, 0)
	c.run("n0", "z", "borrower", 2, asks(1, 0, 0))
	c.submit("a", "large", 1, large)
	c.submit("z", "small", 1, asks(1, 0, 0))
	want(t, c.settleByJob(), started{})
	c.submitGang("a", "large", 1, large, func(task *model.Task) { task.Created = c.now.Add(-time.Second) })
	c.settle()
	want(t, c.after(time.Minute), started{"borrower": 2})
}

func TestReservationInOnePoolDoesNotHinderItsOwnTaskInAnother(t *testing.T) {
	p := reclaiming(leaf("a", guaranteeCPU(4)), leaf("b", func(q *policy.Queue) { q.Preemption.Protected = true }),
		leaf("z"))
	p.Root.Children[0].Preemption.GuaranteeDelay = time.Minute
	p.Pools = []policy.Pool{{Name: "near", Selector: map[string]string{"zone": "near"}, Access: policy.Open}}
	c := newCluster(t, p, amounts(4, 0, 0))
	c.addNode("near", amounts(4, 0, 0), "zone", "near")
	c.run("near", "b", "protected", 1, asks(1, 0, 0))
	c.run("n0", "z", "borrower", 4, asks(1, 0, 0))
	c.submit("a", "large", 1, asks(4, 0, 0))
	c.submit("z", "small", 1, asks(1, 0, 0))
	want(t, c.settleByJob(), started{})
	want(t, c.after(time.Minute), started{"borrower": 4})
}

func TestReclaimLeavesAReservationItsPlaceUnderACapOnJobs(t *testing.T) {
	c := withReservation(t, 99, func(q *policy.Queue) { q.MaxJobs = new(2) })
	c.submit("a", "small", 1, asks(1, 0, 0))
	want(t, c.after(time.Second), started{})
	c.Remove("old-1")
	c.Remove("old-2")
	want(t, c.settleByJob(), started{"large": 1})
}

func TestReclaimLeavesAReservationItsPartOfTheDriversShare(t *testing.T) {
	queue := leaf("a", guaranteeCPU(40), order(policy.ByArrival))
	queue.Drivers = &policy.DriverLimit{Share: 0.1, Of: policy.OfCapacity}
	c := newCluster(t, reclaiming(queue), amounts(40, 0, 0))
	old := c.submit("a", "old", 4, driver(1))
	c.settle()
	c.submit("a", "large", 1, driver(3))
	c.submit("a", "small", 9, driver(1))
	c.now = c.now.Add(10 * time.Minute)
	for _, task := range old[:2] {
		c.Remove(task.ID)
		c.now = c.now.Add(time.Second)
		want(t, c.settleByJob(), started{})
	}
	c.Remove(old[2].ID)
	want(t, c.settleByJob(), started{"large": 1})
}

func TestDelayRunsForEveryJobBehindAFirmReservation(t *testing.T) {
	c := withReservation(t, 4)
	p := reclaiming(leaf("a", guaranteeCPU(4)), leaf("z"))
	p.Root.Children[0].Preemption.GuaranteeDelay = time.Minute
	c.SetPolicy(p)
	c.submit("a", "first", 1, asks(1, 0, 0))
	c.submit("a", "second", 1, asks(1, 0, 0))
	want(t, c.after(0), started{})
	want(t, c.after(2*time.Minute), started{})

	c.Remove(c.Reservations()[0].Tasks[0])
	c.must(c.Occupy("foreign", asks(2, 0, 0), "n0"))
	want(t, c.after(time.Second), started{"borrower": 2})
}
