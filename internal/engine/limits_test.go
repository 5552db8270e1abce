package engine_test

import (
	"testing"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

func cpus(amount int64) resource.Amounts { return resource.Amounts{resource.CPUName: amount} }

func percentOfCPU(value float64) policy.Size {
	return policy.Size{resource.CPUName: {Kind: policy.OfParent, Value: value}}
}

func driver(cpu int64) *model.Spec { return &model.Spec{Request: amounts(cpu, 0, 0), Driver: true} }

func TestUsersHaveALimitEachAndGroupsShareOne(t *testing.T) {
	p := tree(leaf("a"), leaf("b"))
	p.Root.Limits = []policy.Limit{
		{Users: []string{"ann"}, Maximum: cpus(8)}, {Users: []string{policy.Anyone}, Maximum: cpus(3)},
		{Groups: []string{"red"}, Maximum: cpus(100)}, {Groups: []string{policy.Anyone}, Maximum: cpus(5)},
	}
	c := newCluster(t, p, amounts(100, 0, 0))
	c.as("ann", "red").submit("a", "ann in a", 10, asks(1, 0, 0))
	c.as("ann", "red").submit("b", "ann in b", 10, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"ann in a": 4, "ann in b": 4})
	c.as("bob", "blue").submit("a", "bob", 10, asks(1, 0, 0))
	c.as("cy", "green").submit("a", "cy", 10, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"bob": 3, "cy": 2})
}

func TestJobKeepsItsPlaceUnderACapUntilItHasNoTasks(t *testing.T) {
	c := newCluster(t, tree(leaf("a", order(policy.ByShare), func(q *policy.Queue) {
		q.MaxJobs = new(1)
	})), amounts(1, 0, 0))
	first := c.submit("a", "first", 2, asks(1, 0, 0))
	c.submit("a", "second", 3, asks(1, 0, 0))
	c.submit("a", "third", 1, asks(1, 0, 0))
	for _, task := range first {
		want(t, c.settleByJob(), started{"first": 1})
		if waits := c.reasons(); waits[model.JobsFull] != 4 {
			t.Errorf("the reasons are %v", waits)
		}
		c.Remove(task.ID)
	}
	c.RemoveNode("n0")
	c.settle()
	want(t, c.reasons(), waiting{model.NoNode: 3, quotaCommitted: 1})
}

func TestPercentagesFollowTheCluster(t *testing.T) {
	c := newCluster(t, tree(leaf("a", func(q *policy.Queue) { q.Maximum = percentOfCPU(30) })), amounts(10, 0, 0))
	c.submit("a", "a", 20, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"a": 3})
	c.addNode("more", amounts(20, 0, 0))
	want(t, c.settleByJob(), started{"a": 6})
}

func TestLimitsThatEqualTheClusterDoNotKeepItFromGrowing(t *testing.T) {
	c := newCluster(t, tree(leaf("a", func(q *policy.Queue) {
		q.Guarantee = percentOfCPU(100)
		q.Maximum = percentOfCPU(100)
		q.UserLimit = &policy.UserLimit{MinimumPercent: 25, Factor: 1}
	})), amounts(4, 0, 0))
	c.submit("a", "a", 10, asks(1, 0, 0))
	c.settle()
	want(t, c.reasons(), waiting{model.NoNode: 6})
}

func TestUsersShareALeafDownToTheMinimumPercent(t *testing.T) {
	// A user is stopped only when above the limit, so ends one task past it.
	for users, wanted := range map[string]started{
		"ab":    {"a": 51, "b": 49},
		"abcde": {"a": 26, "b": 26, "c": 26, "d": 22},
	} {
		c := newCluster(t, tree(leaf("q", guaranteeCPU(100), func(q *policy.Queue) {
			q.UserLimit = &policy.UserLimit{MinimumPercent: 25}
		})), amounts(100, 0, 0))
		for _, user := range users {
			c.as(string(user)).submit("q", string(user), 100, asks(1, 0, 0))
		}
		want(t, c.settleByJob(), wanted)
	}
}

func TestDriverStartsThoughItsUserHasMoreThanTheMinimumPercent(t *testing.T) {
	c := newCluster(t, tree(leaf("q", func(q *policy.Queue) {
		q.UserLimit = &policy.UserLimit{MinimumPercent: 10}
	})), amounts(20, 0, 0))
	c.as("ann").submit("q", "first", 10, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"first": 10})
	driver := asks(1, 0, 0)
	driver.Driver = true
	c.as("ann").submit("q", "second", 1, driver)
	want(t, c.settleByJob(), started{"second": 1})
}

func TestUserCapIsNeverOvershot(t *testing.T) {
	c := newCluster(t, tree(leaf("q", guaranteeCPU(10), func(q *policy.Queue) {
		q.UserLimit = &policy.UserLimit{MinimumPercent: 100, Factor: 2, Weights: map[string]float64{"bob": 1.5}}
	})), amounts(100, 0, 0))
	c.as("ann").submit("q", "ann", 20, asks(3, 0, 0))
	c.as("bob").submit("q", "bob", 20, asks(3, 0, 0))
	want(t, c.settleByJob(), started{"ann": 6, "bob": 10})
}

func TestDriversTakeTheirPartOfTheFairShare(t *testing.T) {
	limited := func(q *policy.Queue) { q.Drivers = &policy.DriverLimit{Share: 0.2, Of: policy.OfFairShare} }
	c := newCluster(t, tree(leaf("a", limited), leaf("b")), amounts(40, 0, 0))
	other := c.submit("b", "other", 1, asks(1, 0, 0))[0]
	c.submit("a", "drivers", 20, driver(1))
	c.submit("a", "workers", 5, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"other": 1, "drivers": 4, "workers": 5})
	want(t, c.reasons(), waiting{model.DriversFull: 16})
	c.Remove(other.ID)
	want(t, c.settleByJob(), started{"drivers": 4})
}

func TestFirstDriverIsExemptFromAPartOfCapacity(t *testing.T) {
	c := newCluster(t, tree(leaf("a", func(q *policy.Queue) {
		q.Drivers = &policy.DriverLimit{Share: 0.1, Of: policy.OfCapacity}
	})), amounts(20, 0, 0))
	c.submit("a", "drivers", 2, driver(5))
	want(t, c.settleByJob(), started{"drivers": 1})
}

func TestLargestTaskJudgesEachMemberOfAGang(t *testing.T) {
	c := newCluster(t, tree(leaf("a", func(q *policy.Queue) { q.LargestTask = cpus(2) })), amounts(20, 0, 0))
	c.must(c.Submit(c.tasks("a", "gang", 3, asks(2, 0, 0))...))
	c.submit("a", "large", 1, asks(3, 0, 0))
	want(t, c.settleByJob(), started{"gang": 3})
	want(t, c.reasons(), waiting{model.TaskTooLarge: 1})
}

func TestOldestJobHasThePlaceUnderACapWhereThePolicySaysSo(t *testing.T) {
	for inOrder, wanted := range map[bool]started{true: {}, false: {"small": 1}} {
		p := tree(leaf("a", func(q *policy.Queue) { q.MaxJobs = new(1) }))
		p.AdmitInOrder = inOrder
		c := newCluster(t, p, amounts(1, 0, 0))
		c.submit("a", "large", 1, asks(2, 0, 0))
		c.submit("a", "small", 1, asks(1, 0, 0))
		want(t, c.settleByJob(), wanted)
	}
}

func TestJobThatACapHoldsBackTakesNoFairShare(t *testing.T) {
	limited := func(q *policy.Queue) { q.Drivers = &policy.DriverLimit{Share: 0.1, Of: policy.OfFairShare} }
	c := newCluster(t, tree(leaf("a", limited), leaf("b", weight(9), func(q *policy.Queue) {
		q.MaxJobs = new(0)
	})), amounts(100, 0, 0))
	c.submit("b", "held", 1, asks(1, 0, 0))
	c.submit("a", "drivers", 20, driver(1))
	want(t, c.settleByJob(), started{"drivers": 10})
}

func TestUsersWhoRaiseEachOthersShareAreAllDemand(t *testing.T) {
	c := newCluster(t, tree(leaf("q", func(q *policy.Queue) {
		q.UserLimit = &policy.UserLimit{MinimumPercent: 25}
	})), amounts(20, 0, 0))
	c.as("ann").submit("q", "ann", 50, asks(1, 0, 0))
	c.as("bob").submit("q", "bob", 50, asks(1, 0, 0))
	c.settle()
	want(t, c.reasons(), waiting{model.NoNode: 80})
}

func TestUpdateOfDemandForgetsCommittedQuotaOfEveryTask(t *testing.T) {
	c := newCluster(t, tree(leaf("a", maximumCPU(1))))
	waiting := c.submit("a", "job", 4, asks(1, 0, 0))
	c.settle()
	c.UpdateDemand()
	c.addNode("n0", amounts(1, 0, 0))
	started := c.settle()
	c.UpdateDemand()

	c.Remove(started[0].Task)
	c.RemoveNode("n0")
	c.settle()
	for _, task := range waiting[1:] {
		if in, _ := c.engine.Inquire(task.ID); !in.Reason.NeedsNode() {
			t.Errorf("%s waits for %+v", task.ID, in.Reason)
		}
	}
}
