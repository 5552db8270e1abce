package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

func (c *cluster) reservedNodes() (nodes []string) {
	for _, h := range c.Reservations() {
		for _, spot := range h.Assignments {
			nodes = append(nodes, spot.Node)
		}
	}
	return nodes
}

// A large task or gang is first in the queue, and each task that ends at random is followed by another small one.
func TestNothingStarves(t *testing.T) {
	for seed := range 5 * *seeds {
		w := newWorld(seed)
		queue, nodes := leaf("a"), 1+w.IntN(4)
		large, members := asks(3+w.Int64N(4), 1+w.Int64N(6), 0), 1+w.IntN(nodes)
		if w.oneIn(2) {
			maximumCPU(int64(6*members) + w.Int64N(4))(queue)
		}
		if w.oneIn(3) {
			queue.MaxJobs = new(2 + w.IntN(8))
		}
		if w.oneIn(3) {
			ruled(large, "large", affinity.Rule{
				Kind: affinity.AntiAffinity, Selector: app("small"), Key: pick(w, "", "zone"),
			})
		}
		c := newCluster(t, tree(queue, leaf("b", weight(0))))
		for i := range nodes {
			c.addNode(fmt.Sprint("n", i), amounts(6+w.Int64N(4), 6+w.Int64N(4), 0), "zone", fmt.Sprint(i%2))
		}
		var running []string
		var largeStarted bool
		for round := 0; !largeStarted; round++ {
			if round == 300 {
				t.Fatalf("seed %d: it still waits, with the reservations %+v", seed, c.Reservations())
			}
			if round == 30 {
				gang := c.tasks("a", "large", members, large)
				for i := range gang {
					gang[i].Priority = 1
				}
				c.must(c.Submit(gang...))
			}
			for range 2 {
				c.submit(pick(w, "a", "b"), fmt.Sprint("small", c.nextID), 1,
					ruled(asks(1+w.Int64N(2), 1+w.Int64N(2), 0), "small"))
			}
			for _, start := range c.settle() {
				running, largeStarted = append(running, start.Task), largeStarted || c.jobOf[start.Task] == "large"
			}
			if len(running) > 0 {
				i := w.IntN(len(running))
				c.Remove(running[i])
				running = slices.Delete(running, i, i+1)
			}
		}
	}
}

func TestReservationTakesTheNearestNodeAndMovesToANearer(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(4, 0, 0), amounts(4, 0, 0), amounts(3, 0, 0))
	c.run("n0", "a", "first", 4, asks(1, 0, 0))
	c.run("n1", "a", "second", 3, asks(1, 0, 0))
	c.submit("a", "large", 1, asks(4, 0, 0))
	c.submit("a", "small", 9, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"small": 3})
	if !slices.Equal(c.reservedNodes(), []string{"n1"}) {
		t.Errorf("it reserves %v", c.reservedNodes())
	}
	c.Remove("first-1")
	c.Remove("first-2")
	want(t, c.settleByJob(), started{"small": 1})
	if !slices.Equal(c.reservedNodes(), []string{"n0"}) {
		t.Errorf("it reserves %v", c.reservedNodes())
	}
	want(t, c.reasons(), waiting{model.NoNode: 6})

	// With another scheduler's task on each node, no end of allot's own would be enough.
	c.must(c.Occupy("foreign-0", asks(1, 0, 0), "n0"))
	c.must(c.Occupy("foreign-1", asks(1, 0, 0), "n1"))
	want(t, c.settleByJob(), started{"small": 1})
	if len(c.Reservations()) > 0 {
		t.Errorf("it reserves %v", c.reservedNodes())
	}
}

func TestReservationAndTheTasksThatItWaitsOutCountAsTheLarger(t *testing.T) {
	c := newCluster(t, tree(leaf("a", maximumCPU(6))), amounts(4, 0, 0))
	c.run("n0", "a", "old", 2, asks(1, 0, 0))
	c.submit("a", "large", 1, asks(4, 0, 0))
	c.submit("a", "small", 9, asks(1, 0, 0))
	want(t, c.settleByJob(), started{})
	c.addNode("n1", amounts(3, 0, 0))
	want(t, c.settleByJob(), started{"small": 2})
	c.Remove("old-1")
	c.Remove("old-2")
	want(t, c.settleByJob(), started{"large": 1})
}

func TestReservationUnderALimitIdlesNoNode(t *testing.T) {
	c := newCluster(t, tree(leaf("a", maximumCPU(4)), leaf("b")), amounts(9, 0, 0))
	c.run("n0", "a", "old", 2, asks(1, 0, 0))
	c.submit("a", "large", 1, asks(3, 0, 0))
	c.submit("a", "small", 1, asks(1, 0, 0))
	c.submit("b", "b", 7, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"b": 7})
	if w := c.UpdateDemand()[1]; !w.Reason.Reserved || w.Reason.Kind != model.QueueFull {
		t.Errorf("got %+v", w)
	}
}

func TestReservationYieldsToPriorityAndToPlans(t *testing.T) {
	for queue, priority := range map[string]int32{"a": 1, "guaranteed": 0} {
		c := newCluster(t, reclaiming(leaf("a"), leaf("guaranteed", guaranteeCPU(1))), amounts(4, 0, 0))
		c.run("n0", "a", "old", 2, asks(1, 0, 0))
		c.submit("a", "large", 1, asks(4, 0, 0))
		c.submit("a", "small", 1, asks(1, 0, 0))
		want(t, c.settleByJob(), started{})
		urgent := c.tasks(queue, "urgent", 1, asks(1, 0, 0))[0]
		urgent.Priority = priority
		c.must(c.Submit(urgent))
		want(t, c.settleByJob(), started{"urgent": 1})
	}
}

func TestReservationsAreLimitedInNumber(t *testing.T) {
	for allowed := range 3 {
		p := tree(leaf("a"))
		p.Reservations = allowed
		c := newCluster(t, p, amounts(9, 0, 0), amounts(9, 0, 0), amounts(9, 0, 0))
		for i := range int64(3) {
			c.run(fmt.Sprint("n", i), "a", "old", 8, asks(1, 0, 0))
			c.submit("a", "large", 1, asks(2+i, 0, 0))
		}
		c.submit("a", "small", 3, asks(1, 0, 0))
		want(t, c.settleByJob(), started{"small": 3 - allowed})
	}
}

func TestStartWithdrawsTheScaleUpRequestWhoseQuotaItTakes(t *testing.T) {
	c := newCluster(t, tree(leaf("a", maximumCPU(4))), amounts(1, 0, 0))
	c.submit("a", "large", 2, asks(2, 0, 0))
	c.settle()
	want(t, c.reasons(), waiting{model.NoNode: 2})
	c.submit("a", "small", 1, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"small": 1})
	if len(c.withdrawn) != 1 || c.withdrawn[0].Task != "large-2" {
		t.Errorf("withdrew %v", c.withdrawn)
	}
}

func TestNodeThatWasBoughtForDemandIsNotHeldBackByALimit(t *testing.T) {
	c := newCluster(t, tree(leaf("a", maximumCPU(4))), amounts(2, 0, 0))
	c.run("n0", "a", "old", 2, asks(1, 0, 0))
	c.submit("a", "large", 1, asks(3, 0, 0))
	c.submit("a", "small", 2, asks(1, 0, 0))
	c.settle()
	want(t, c.reasons(), waiting{model.QueueFull: 1, model.NoNode: 2})
	c.addNode("bought", amounts(2, 0, 0))
	want(t, c.settleByJob(), started{"small": 2})
}

func TestUnansweredScaleUpRequestsYieldToEachOtherShapeInTurn(t *testing.T) {
	c := newCluster(t, tree(with(policy.NewParent("p", leaf("a"), leaf("b")), maximumCPU(1))))
	for gpus, job := range []string{"first", "second", "third"} {
		c.submit("p.a", job, 1, asks(1, 0, int64(gpus)))
		c.submit("p.b", "alike", 1, asks(1, 0, int64(gpus)))
	}
	var turns []string
	for range 4 {
		c.settle()
		waits := c.UpdateDemand()
		turns = append(turns, c.jobOf[waits[slices.IndexFunc(waits, func(w model.Wait) bool {
			return w.Reason.NeedsNode()
		})].Task])
		due, _ := c.NextDeadline()
		c.after(model.ScaleUpTimeout - time.Second)
		if !due.Equal(c.now.Add(time.Second)) || !slices.Equal(waits, c.UpdateDemand()) {
			t.Fatalf("the scale-up requests change early, or are due at %v", due)
		}
		c.now = due
	}
	if got := fmt.Sprint(turns); got != "[first second third first]" {
		t.Errorf("got %s", got)
	}
}

func TestReservationLeavesANodeThatMakesNoProgress(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(4, 0, 0), amounts(4, 0, 0))
	c.run("n0", "a", "service", 1, asks(1, 0, 0))
	c.run("n1", "a", "small", 2, asks(2, 0, 0))
	c.submitGang("a", "large", 1, asks(4, 0, 0), func(task *model.Task) { task.Priority = 1 })
	c.submit("a", "small", 99, asks(2, 0, 0))
	running := []string{"small-2", "small-3"}
	for range 9 {
		for _, start := range c.settle() {
			running = append(running, start.Task)
			if c.jobOf[start.Task] == "large" {
				return
			}
		}
		c.Remove(running[0])
		running, c.now = running[1:], c.now.Add(time.Minute)
	}
	t.Errorf("it still reserves %v", c.reservedNodes())
}

func TestReservationThatTimesOutPausesForEverLonger(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(4, 0, 0))
	c.run("n0", "a", "service", 2, asks(1, 0, 0))
	c.submit("a", "large", 1, asks(4, 0, 0))
	for _, timeout := range []time.Duration{model.ReservationTimeout, 2 * model.ReservationTimeout} {
		small := c.submit("a", "small", 1, asks(1, 0, 0))[0]
		want(t, c.settleByJob(), started{})
		c.now = c.now.Add(timeout - time.Second)
		want(t, c.settleByJob(), started{})
		c.now = c.now.Add(time.Second)
		want(t, c.settleByJob(), started{"small": 1})
		c.Remove(small.ID)
		c.now = c.now.Add(9*timeout - time.Second)
		small = c.submit("a", "small", 1, asks(1, 0, 0))[0]
		want(t, c.settleByJob(), started{"small": 1})
		c.Remove(small.ID)
		c.now = c.now.Add(time.Second)
	}
}

func TestNodeIsReservedAgainOnceTheTaskThatOutlastedAReservationEnds(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(4, 0, 0))
	c.run("n0", "a", "long", 1, asks(2, 0, 0))
	c.submit("a", "large", 1, asks(4, 0, 0))
	c.submit("a", "small", 9, asks(1, 0, 0))
	c.settle()
	c.now = c.now.Add(model.ReservationTimeout)
	want(t, c.settleByJob(), started{"small": 2})
	c.Remove("long-1")
	want(t, c.settleByJob(), started{})
}

func TestNoQuotaIsReservedForATaskThatNoNodeCouldTake(t *testing.T) {
	c := newCluster(t, tree(leaf("a", maximumCPU(10))), amounts(4, 0, 0), amounts(4, 0, 0))
	c.run("n0", "a", "old", 2, asks(1, 0, 0))
	c.submit("a", "huge", 1, asks(9, 0, 0))
	c.submit("a", "small", 3, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"small": 3})
}
