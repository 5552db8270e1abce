package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

type waiting = map[model.ReasonKind]int

func TestLimitsHold(t *testing.T) {
	parent := with(policy.NewParent("p", leaf("a", maximumCPU(2)), leaf("b")), maximumCPU(5))
	c := newCluster(t, tree(parent, leaf("c")), amounts(10, 0, 0))
	c.must(c.Occupy("another scheduler's", asks(1, 0, 0), "n0"))
	c.submit("p.a", "a", 10, asks(1, 0, 0))
	c.submit("p.b", "b", 10, asks(1, 0, 0))
	c.submit("p.a", "huge", 1, asks(3, 0, 0))
	want(t, c.settleByJob(), started{"a": 2, "b": 3})
	c.submit("c", "c", 10, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"c": 4})
	want(t, c.reasons(), waiting{model.QueueFull: 15, model.TooLarge: 1, model.NoNode: 6})
}

func TestNothingIdles(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(4, 0, 0))
	c.submit("a", "large", 2, asks(3, 0, 0))
	c.submit("a", "small", 2, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"large": 1, "small": 1})
	c.addNode("n0", amounts(5, 0, 0))
	want(t, c.settleByJob(), started{"small": 1})
	c.addNode("n1", amounts(3, 0, 0))
	want(t, c.settleByJob(), started{"large": 1})
}

func TestDemandIsExact(t *testing.T) {
	parent := with(policy.NewParent("p", leaf("a", maximumCPU(3)), leaf("b")), maximumCPU(10))
	c := newCluster(t, tree(parent), amounts(2, 0, 0))
	c.submit("p.a", "a", 8, asks(1, 0, 0))
	c.submit("p.b", "b", 8, asks(1, 0, 0))
	c.settle()
	want(t, c.reasons(), waiting{model.NoNode: 8, quotaCommitted: 6})

	// A more urgent task does not take the scale-up request from a task that a node may already be on its way for.
	urgent := c.tasks("p.b", "urgent", 1, asks(1, 0, 0))[0]
	urgent.Priority = 9
	c.must(c.Submit(urgent))
	c.settle()
	if first := c.UpdateDemand()[0]; first.Task != urgent.ID || first.Reason.NeedsNode() {
		t.Errorf("the first to wait is %+v", first)
	}
}

func TestDemandUnderACapOnJobsHasAllOfTheJobThatItAdmits(t *testing.T) {
	c := newCluster(t, tree(leaf("a", func(q *policy.Queue) { q.MaxJobs = new(1) })))
	first := c.tasks("a", "first", 2, asks(1, 0, 0))
	c.must(c.Submit(first[0]))
	c.submit("a", "second", 1, asks(1, 0, 0))
	first[1].Created = c.now
	c.must(c.Submit(first[1]))
	c.settle()
	want(t, c.reasons(), waiting{model.NoNode: 2, quotaCommitted: 1})
}

func TestGangsStartWhole(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(4, 0, 0), amounts(4, 0, 0))
	c.must(c.Submit(c.tasks("a", "gang", 3, asks(3, 0, 0))...))
	c.submit("a", "small", 1, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"small": 1})
	want(t, c.reasons(), waiting{model.NoNodesForGang: 3})
	c.addNode("n2", amounts(4, 0, 0))
	want(t, c.settleByJob(), started{"gang": 3})
}

func TestGangMemberMayFollowItsPartner(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(9, 0, 0), amounts(9, 0, 0))
	head, worker := asks(1, 0, 0), asks(4, 0, 0)
	head.Traits = traits("app", "head")
	worker.Rules = []affinity.Rule{{Kind: affinity.Affinity, Selector: app("head")}}
	c.must(c.Submit(append(c.tasks("a", "gang", 2, worker), c.tasks("a", "gang", 1, head)...)...))
	if got := nodesOf(c.settle()); !slices.Equal(got, []string{"n0", "n0", "n0"}) {
		t.Errorf("chose %v", got)
	}
}

func TestTerminatingTaskKeepsItsResources(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(1, 0, 0))
	first := c.submit("a", "a", 2, asks(1, 0, 0))[0]
	c.settle()
	c.SetTerminating(first.ID, c.now)
	want(t, c.settleByJob(), started{})
	c.Remove(first.ID)
	want(t, c.settleByJob(), started{"a": 1})
}

func TestFailedStartBacksOffWithoutBlockingOthers(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(1, 0, 0))
	refused := c.submit("a", "refused", 1, asks(1, 0, 0))[0]
	other := c.submit("a", "other", 1, asks(1, 0, 0))[0]
	c.settle()
	c.StartFailed(refused.ID, c.now)
	want(t, c.settleByJob(), started{"other": 1})
	c.Remove(other.ID)

	var backoffs []time.Duration
	for range 7 {
		want(t, c.settleByJob(), started{})
		due, _ := c.engine.NextDeadline()
		backoffs, c.now = append(backoffs, due.Sub(c.now)), due
		want(t, c.settleByJob(), started{"refused": 1})
		c.StartFailed(refused.ID, c.now)
	}
	if got := fmt.Sprint(backoffs); got != "[1s 2s 4s 8s 16s 32s 32s]" {
		t.Errorf("it rested for %s", got)
	}
}

func TestNewPolicyRecountsRunningTasksAndAdmitsWaitingOnes(t *testing.T) {
	capped := func(children ...*policy.Queue) *policy.Policy {
		return tree(with(policy.NewParent("p", children...), maximumCPU(5)))
	}
	c := newCluster(t, capped(leaf("old")), amounts(10, 0, 0))
	c.submit("p.old", "old", 3, asks(1, 0, 0))
	c.submit("p.new", "new", 3, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"old": 3})
	want(t, c.reasons(), waiting{model.NoQueue: 3})
	c.SetPolicy(capped(leaf("new")))
	want(t, c.settleByJob(), started{"new": 2})
}

func TestEventsRequeueOnlyTheTasksThatTheyCanHelp(t *testing.T) {
	c := newCluster(t, tree(leaf("a"), leaf("full", maximumCPU(0))), amounts(4, 0, 0))
	running := c.submit("a", "running", 4, asks(1, 0, 0))
	c.settle()
	for size := range int64(4) {
		c.submit("a", "cpu", 50, asks(1+size, 0, 0))
		c.submit("a", "gpu", 50, asks(0, 0, 1+size))
		c.submit("full", "full", 50, asks(1+size, 0, 0))
	}
	c.settle()
	c.Remove(running[0].ID)
	if tried := c.engine.Tried(); tried != 1 {
		t.Errorf("one free CPU has %d classes tried", tried)
	}
}

func TestObstaclesCountNodesByReason(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(9, 0, 0), amounts(9, 0, 0))
	c.addNode("small", amounts(1, 0, 0), "disk", "ssd")
	spec := asks(2, 0, 0)
	spec.Filter = labelled("disk", "ssd")
	task := c.submit("a", "a", 1, spec)[0]
	c.settle()
	wanted := []model.Obstacle{
		{Reason: model.Reason{Kind: model.Filtered, Detail: "not disk=ssd"}, Nodes: 2, Lasting: true},
		{Reason: model.Reason{Kind: model.Insufficient, Resource: resource.CPU}, Nodes: 1, Lasting: true},
	}
	if got, _ := c.engine.Inquire(task.ID); !slices.Equal(got.Obstacles, wanted) {
		t.Errorf("got %+v", got.Obstacles)
	}
}

func TestTotalsCannotOverflow(t *testing.T) {
	c := newCluster(t, tree(leaf("a")))
	for i := range resource.MaxTotal / resource.MaxAmount {
		c.addNode(fmt.Sprint(i), amounts(0, resource.MaxAmount, 0))
	}
	if err := c.SetNode(model.Node{Name: "one more", Capacity: amounts(0, 1, 0)}); !errors.Is(err, model.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
