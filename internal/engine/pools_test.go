package engine_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// pooled has four GPUs in each of the pools old and new, and four in none.
func pooled(t *testing.T, p *policy.Policy, access policy.Access, separate bool) *cluster {
	for _, name := range []string{"old", "new"} {
		p.Pools = append(p.Pools, policy.Pool{
			Name: name, Selector: map[string]string{"model": name}, Access: access, Separate: separate,
		})
	}
	c := newCluster(t, p)
	for _, model := range []string{"old", "new", "other"} {
		c.addNode(model, amounts(0, 0, 4), "model", model)
	}
	return c
}

func gpusIn(pool string, amount int64) policy.Size {
	return policy.Size{resource.InPool(resource.GPUName, pool): {Amount: amount}}
}

func onModel(model string) *model.Spec { return confined(asks(0, 0, 1), "model", model) }

func (c *cluster) settleByNode() started {
	counts := started{}
	for _, node := range nodesOf(c.settle()) {
		counts[node]++
	}
	return counts
}

func TestMaximumInAPoolBindsWhateverLandsThere(t *testing.T) {
	c := pooled(t, tree(leaf("a", func(q *policy.Queue) { q.Maximum = gpusIn("new", 1) })), policy.Open, false)
	c.submit("a", "any", 20, asks(0, 0, 1))
	want(t, c.settleByNode(), started{"old": 4, "new": 1, "other": 4})

	// A node that is relabelled takes its tasks' charges along.
	c.addNode("new", amounts(0, 0, 4), "model", "old")
	want(t, c.settleByNode(), started{"new": 3})
}

func TestDemandKnowsPools(t *testing.T) {
	limits := gpusIn("new", 6)
	limits[resource.InPool(resource.GPUName, "old")] = policy.Portion{Amount: 5}
	c := pooled(t, tree(leaf("a", func(q *policy.Queue) { q.Maximum = limits })), policy.Open, false)
	c.RemoveNode("other")
	c.submit("a", "new", 9, onModel("new"))
	c.submit("a", "any", 9, asks(0, 0, 1))
	want(t, c.settleByJob(), started{"new": 4, "any": 4})
	want(t, c.reasons(), waiting{model.NoNode: 3, quotaCommitted: 7})
}

func TestEachPoolIsSharedAndReclaimedByItself(t *testing.T) {
	c := pooled(t, tree(leaf("a"), leaf("b")), policy.Exclusive, true)
	c.run("old", "a", "old", 4, onModel("old"))
	c.submit("a", "a", 9, onModel("new"))
	c.submit("b", "b", 9, onModel("new"))
	want(t, c.settleByJob(), started{"a": 2, "b": 2})

	c = pooled(t, reclaiming(leaf("a"), leaf("b", func(q *policy.Queue) {
		q.Guarantee = gpusIn("new", 3)
	})), policy.Open, false)
	c.run("old", "a", "old", 4, asks(0, 0, 1))
	c.run("new", "a", "new", 4, asks(0, 0, 1))
	c.run("other", "a", "other", 4, asks(0, 0, 1))
	c.submit("b", "b", 9, asks(0, 0, 1))
	want(t, c.after(0), started{"new": 3})
}

func TestAccessToPools(t *testing.T) {
	c := pooled(t, tree(leaf("a", func(q *policy.Queue) {
		q.Pools = []string{"old"}
	}), leaf("b", func(q *policy.Queue) { q.DefaultPool = "new" })), policy.Exclusive, true)
	c.submit("a", "any", 5, asks(0, 0, 1))
	c.submit("a", "closed", 1, onModel("new"))
	want(t, c.settleByNode(), started{"other": 4})
	want(t, c.reasons(), waiting{model.NoNode: 1, model.NoPool: 1})
	c.submit("b", "default", 9, asks(0, 0, 1))
	want(t, c.settleByNode(), started{"new": 4})
}

func TestBorrowersComeLastAndGoFirst(t *testing.T) {
	c := pooled(t, reclaiming(leaf("a"), leaf("b", func(q *policy.Queue) {
		q.Guarantee = gpusIn("new", 3)
	})), policy.Lent, true)
	c.RemoveNode("old")
	c.submitGang("a", "borrower", 6, asks(0, 0, 1)) // whose members share a pool
	for range 9 {
		c.submitGang("a", "borrower", 1, asks(0, 0, 1), func(task *model.Task) { task.Priority = 9 })
	}
	c.submit("a", "owner", 2, onModel("new"))
	want(t, c.settleByJob(), started{"borrower": 6, "owner": 2})
	c.submit("b", "b", 9, onModel("new"))
	want(t, c.after(time.Second), started{"borrower": 2, "owner": 1})
}

func TestBorrowersTakeTurns(t *testing.T) {
	byShare := func(q *policy.Queue) { q.Order = []policy.OrderKey{policy.ByShare} }
	c := pooled(t, tree(leaf("a"), leaf("b", byShare)), policy.Lent, true)
	c.RemoveNode("other")
	c.submit("a", "alone", 9, asks(0, 0, 1))
	c.submit("b", "first", 9, asks(0, 0, 1))
	c.submit("b", "second", 9, asks(0, 0, 1))
	want(t, c.settleByJob(), started{"alone": 4, "first": 2, "second": 2})
}

func TestGangOfUnlikeMembersSpansPools(t *testing.T) {
	c := pooled(t, tree(leaf("a")), policy.Open, false)
	c.addNode("other", amounts(1, 0, 0))
	c.must(c.Submit(append(c.tasks("a", "ray", 1, asks(1, 0, 0)), c.tasks("a", "ray", 4, asks(0, 0, 1))...)...))
	want(t, c.settleByNode(), started{"other": 1, "old": 4})
}

func TestGangOfAlikeMembersIsSplitOverPoolsAsALastResort(t *testing.T) {
	c := pooled(t, tree(leaf("a", func(q *policy.Queue) { q.Maximum = gpusIn("old", 1) })), policy.Open, false)
	c.run("other", "a", "running", 2, asks(0, 0, 1))
	c.submitGang("a", "whole", 3, asks(0, 0, 1))
	want(t, c.settleByNode(), started{"new": 3})
	c.submitGang("a", "split", 4, asks(0, 0, 1))
	want(t, c.settleByNode(), started{"other": 2, "old": 1, "new": 1})
}

func TestGangThatIsLargerThanAnyPoolReservesAndPreempts(t *testing.T) {
	for _, queue := range []string{"a", "guaranteed"} {
		c := pooled(t, reclaiming(leaf("a"), leaf("guaranteed", func(q *policy.Queue) {
			q.Guarantee = policy.Size{resource.GPUName: {Amount: 12}}
		})), policy.Open, false)
		c.RemoveNode("new")
		c.run("old", "a", "running", 1, asks(0, 0, 1))
		c.submitGang(queue, "gang", 12, asks(0, 0, 1))
		c.settle()
		c.addNode("new", amounts(0, 0, 4), "model", "new")
		c.submit("a", "small", 9, asks(0, 0, 1))
		want(t, c.settleByJob(), started{})
		c.after(time.Second)
		if (len(c.Reservations()) == 1 && c.Reservations()[0].Planned) != (queue == "guaranteed") {
			t.Errorf("in %s it has %+v", queue, c.Reservations())
		}
		c.Remove("running-1")
		want(t, c.settleByJob(), started{"gang": 12})
	}
}

func TestReservationIsInThePoolThatWillBeFreeFirst(t *testing.T) {
	c := pooled(t, tree(leaf("a")), policy.Open, false)
	c.run("other", "a", "long", 3, asks(0, 0, 1), lasting(time.Hour))
	c.run("old", "a", "soon", 4, asks(0, 0, 1), lasting(10*time.Minute))
	c.run("new", "a", "later", 1, asks(0, 0, 4), lasting(20*time.Minute))
	c.submit("a", "large", 1, asks(0, 0, 4))
	c.submit("a", "small", 1, asks(0, 0, 1))
	want(t, c.settleByNode(), started{"other": 1})
	if fmt.Sprint(c.reservedNodes()) != "[old]" {
		t.Errorf("it reserves %v", c.reservedNodes())
	}
}

func TestGuaranteeInAPoolComesBeforePlainOnes(t *testing.T) {
	for _, reclaim := range []policy.Reclaim{policy.ReclaimGuarantee, policy.ReclaimFairShare, policy.ReclaimCapacity} {
		p := reclaiming(leaf("a", func(q *policy.Queue) {
			q.Guarantee = policy.Size{resource.GPUName: {Amount: 4}}
		}), leaf("b", func(q *policy.Queue) { q.Guarantee = gpusIn("new", 3) }))
		for _, q := range p.Queues() {
			q.Preemption.FairShareDelay = policy.Never
		}
		p.Preemption.Reclaim = reclaim
		c := pooled(t, p, policy.Open, false)
		c.addNode("new", amounts(9, 0, 4), "model", "new")
		c.run("new", "a", "a", 4, asks(1, 0, 1))
		c.submit("b", "b", 9, confined(asks(1, 0, 1), "model", "new"))
		want(t, c.after(time.Second), started{"a": 3})
	}
}

func TestPoolWithoutNodesIsDemandIfItIsMeantForTheTask(t *testing.T) {
	for most, demand := range map[int64]int{0: 0, 2: 2} {
		limits := gpusIn("old", 4)
		if most > 0 {
			maps.Copy(limits, gpusIn("new", most))
		}
		c := pooled(t, tree(leaf("a", func(q *policy.Queue) { q.Maximum = limits })), policy.Open, false)
		c.RemoveNode("other")
		c.RemoveNode("new")
		c.submit("a", "any", 9, asks(0, 0, 1))
		c.settle()
		if c.reasons()[model.NoNode] != demand {
			t.Errorf("with a maximum of %d: %v", most, c.reasons())
		}
	}
}

func TestFirstDriverOfEachPoolIsAdmitted(t *testing.T) {
	c := pooled(t, tree(leaf("a", func(q *policy.Queue) {
		q.Drivers = &policy.DriverLimit{Share: 0.1, Of: policy.OfCapacity}
	})), policy.Exclusive, true)
	for _, model := range []string{"old", "old", "new", "new"} {
		driver := confined(asks(0, 0, 2), "model", model)
		driver.Driver = true
		c.submit("a", fmt.Sprint("job", c.nextID), 1, driver)
	}
	want(t, c.settleByNode(), started{"old": 1, "new": 1})
}
