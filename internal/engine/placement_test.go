package engine_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

func (c *cluster) wantQueues(paths ...string) {
	c.t.Helper()
	var got []string
	for q := range c.Queues() {
		got = append(got, q.Path)
	}
	if !slices.Equal(got[1:], paths) {
		c.t.Errorf("the queues are %v, not %v", got[1:], paths)
	}
}

func TestDroppedQueueDrainsUnderItsOldMaximum(t *testing.T) {
	c := newCluster(t, tree(policy.NewParent("p", leaf("old", maximumCPU(2)))), amounts(10, 0, 0))
	old := c.submit("p.old", "old", 3, asks(1, 0, 0))
	c.settle()
	c.SetPolicy(tree(leaf("new")))
	late := c.submit("p.old", "late", 1, asks(1, 0, 0))[0]
	want(t, c.settleByJob(), started{})
	want(t, c.reasons(), waiting{model.QueueFull: 1, model.NoQueue: 1})
	c.Remove(old[0].ID)
	want(t, c.settleByJob(), started{"old": 1})
	c.wantQueues("root.new", "root.p", "root.p.old")
	for _, task := range append(old, late) {
		c.Remove(task.ID)
	}
	c.wantQueues("root.new")
}

func TestRunningWorkAlwaysHasAQueue(t *testing.T) {
	c := newCluster(t, tree(leaf("a"), policy.NewParent("p"), leaf("shut", func(q *policy.Queue) {
		q.Stopped = true
	})), amounts(10, 0, 0))
	for _, queue := range []string{"a", "p.gone", "shut"} {
		c.must(c.Adopt(c.tasks(queue, queue, 1, asks(1, 0, 0))[0], "n0"))
	}
	c.wantQueues("root.a", "root.p", "root.p.@recovery@", "root.shut")
	c.SetPolicy(tree(policy.NewParent("a"), policy.NewParent("p", leaf("gone")), leaf("shut")))
	c.wantQueues("root.a", "root.a.@recovery@", "root.p", "root.p.gone", "root.shut")
	c.settle()
}

func TestLaterTasksFollowTheirJob(t *testing.T) {
	for follow, wanted := range map[bool][]string{
		false: {"root.a", "root.a", "root.b"}, true: {"root.a", "root.a", "root.a"},
	} {
		p := tree(leaf("a"), leaf("b"), leaf("default"))
		p.FirstTaskPlacesJob = follow
		c := newCluster(t, p)
		for i, queue := range []string{"a", "", "b"} {
			if job, _ := c.JobOf(c.submit(queue, "job", 1, asks(1, 0, 0))[0].ID); job.Queue != wanted[i] {
				t.Errorf("with %t, the task that names %q is in %s", follow, queue, job.Queue)
			}
		}
	}
}

func TestCreatedQueuesTakeTheirTemplateOrTheirNamespacesQuota(t *testing.T) {
	p := policy.PerNamespace()
	p.Root.Template.Maximum = policy.FixedSize(cpus(2))
	c := newCluster(t, p, amounts(100, 0, 0))
	submit := func(namespace string, quota *policy.NamespaceQuota) []model.Task {
		tasks := c.tasks("", namespace, 10, asks(1, 0, 0))
		for _, task := range tasks {
			task.Origin = policy.Origin{Namespace: namespace, Quota: quota}
			c.must(c.Submit(task))
		}
		return tasks
	}
	plain := submit("plain", nil)
	submit("wishful", &policy.NamespaceQuota{Maximum: cpus(5)})
	want(t, c.settleByJob(), started{"plain": 2, "wishful": 5})
	submit("wishful", &policy.NamespaceQuota{Maximum: cpus(6)})
	want(t, c.settleByJob(), started{"wishful": 1})
	for _, task := range plain {
		c.Remove(task.ID)
	}
	c.wantQueues("root.wishful")
}

func TestTaskWaitsForItsNodeAndThenItsRack(t *testing.T) {
	p := tree(leaf("a"))
	p.Nodes.NodeDelay, p.Nodes.RackDelay = 10*time.Second, 5*time.Second
	c := newCluster(t, p, amounts(9, 0, 0))
	c.addNode("wanted", amounts(1, 0, 0), "name", "wanted", "rack", "r1")
	c.addNode("near", amounts(1, 0, 0), "rack", "r1")
	spec := asks(1, 0, 0)
	spec.Prefer = []model.Preference{
		{Filter: labelled("name", "wanted"), Weight: 2}, {Filter: labelled("rack", "r1"), Weight: 1, Rack: true},
	}
	c.submit("a", "a", 3, spec)
	for i, node := range []string{"wanted", "near", "n0"} {
		if got := nodesOf(c.settle()); !slices.Equal(got, []string{node}) || c.now.Unix() != []int64{0, 10, 15}[i] {
			t.Fatalf("at %d s it chose %v", c.now.Unix(), got)
		}
		if waits := c.reasons(); waits[model.AwaitingLocality] != 2-i {
			t.Errorf("the reasons are %v", waits)
		}
		c.now, _ = c.engine.NextDeadline()
	}
}

func TestSoftRulesChooseTheNodeAndRefuseNone(t *testing.T) {
	for name, test := range map[string]struct {
		rule     affinity.Rule
		strategy policy.Strategy
		want     []string
	}{
		"affinity": {
			affinity.Rule{Kind: affinity.Attraction, Weight: 1}, policy.Spread, []string{"n0", "n0", "n0", "n1"},
		},
		"anti-affinity": {
			affinity.Rule{Kind: affinity.Attraction, Weight: -1}, policy.BinPack, []string{"n0", "n1", "n0", "n1"},
		},
		"spread": {affinity.Rule{Kind: affinity.Spread}, policy.BinPack, []string{"n0", "n1", "n0", "n1"}},
	} {
		p := tree(leaf("a"))
		p.Nodes.Strategy, test.rule.Selector = test.strategy, app("x")
		c := newCluster(t, p, amounts(3, 0, 0), amounts(3, 0, 0))
		c.submit("a", "a", 4, &model.Spec{
			Request: amounts(1, 0, 0), Traits: traits("app", "x"), Rules: []affinity.Rule{test.rule},
		})
		if got := nodesOf(c.settle()); !slices.Equal(got, test.want) {
			t.Errorf("%s chose %v", name, got)
		}
	}
}

func TestDroppedQueueDrainsOrIsCreatedAnewAsThePolicySays(t *testing.T) {
	for drain, wanted := range map[bool]started{true: {}, false: {"old": 3, "late": 1}} {
		c := newCluster(t, tree(leaf("a", maximumCPU(2))), amounts(10, 0, 0))
		old := c.submit("a", "old", 5, asks(1, 0, 0))
		c.settle()
		p := tree()
		p.Placement, p.DrainDropped = []policy.Rule{{Queue: policy.RequestedVariable, Create: true}}, drain
		c.SetPolicy(p)
		c.submit("a", "late", 1, asks(1, 0, 0))
		want(t, c.settleByJob(), wanted)
		for _, task := range old {
			c.Remove(task.ID)
		}
		want(t, c.settleByJob(), map[bool]started{true: {"late": 1}, false: {}}[drain])
	}
}

func TestDrainingQueueKeepsItsUserCapAndLeavesItsSiblingsTheirs(t *testing.T) {
	capacity := func(queues ...*policy.Queue) *policy.Policy {
		p := tree(queues...)
		p.Root.ShareBy = policy.ShareByCapacity
		for _, q := range queues {
			q.Guarantee = policy.Size{"cpu": {Kind: policy.Weighted, Value: q.Weight}}
			q.UserLimit = &policy.UserLimit{MinimumPercent: 100, Factor: 1}
		}
		return p
	}
	c := newCluster(t, capacity(leaf("a"), leaf("b", weight(4)), leaf("c", weight(5))), amounts(100, 0, 0))
	c.submit("a", "a", 100, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"a": 10})
	c.SetPolicy(capacity(leaf("b"), leaf("c")))
	c.submit("b", "b", 100, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"b": 50})
}

func TestLeafThatBecomesAParentKeepsItsJobsUnderItsOldMaximum(t *testing.T) {
	c := newCluster(t, tree(leaf("a", maximumCPU(2))), amounts(10, 0, 0))
	c.submit("a", "old", 5, asks(1, 0, 0))
	c.settle()
	c.SetPolicy(tree(policy.NewParent("a", leaf("child"))))
	want(t, c.settleByJob(), started{})
}

func TestNamespaceDoesNotUndoAnothersQuota(t *testing.T) {
	p := tree()
	p.Placement = []policy.Rule{{Queue: "shared", Create: true}}
	c := newCluster(t, p, amounts(100, 0, 0))
	for i, quota := range []*policy.NamespaceQuota{{Maximum: cpus(3)}, {MaxJobs: new(5)}, nil} {
		for _, task := range c.tasks("", "job", 5, asks(1, 0, 0)) {
			task.Origin.Namespace, task.Origin.Quota = strconv.Itoa(i), quota
			c.must(c.Submit(task))
		}
	}
	want(t, c.settleByJob(), started{"job": 3})
}
