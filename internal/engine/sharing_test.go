package engine_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

func want[K comparable](t *testing.T, got, wanted map[K]int) {
	t.Helper()
	if !maps.Equal(got, wanted) {
		t.Errorf("got %v, want %v", got, wanted)
	}
}

type started = map[string]int

func TestQueuesShareByWeight(t *testing.T) {
	c := newCluster(t, tree(leaf("a", weight(3)), leaf("b")), amounts(40, 0, 0))
	c.submit("b", "b", 100, asks(1, 0, 0))
	c.submit("a", "a", 100, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"a": 30, "b": 10})
}

func TestQueuesEqualiseDominantShares(t *testing.T) {
	c := newCluster(t, tree(leaf("a"), leaf("b")), amounts(90, 180, 0))
	c.submit("a", "memory", 100, asks(1, 4, 0))
	c.submit("b", "cpu", 100, asks(3, 1, 0))
	want(t, c.settleByJob(), started{"memory": 30, "cpu": 20})
}

func TestSharesAreDividedLevelByLevel(t *testing.T) {
	c := newCluster(t, tree(policy.NewParent("p", leaf("a"), leaf("b"), leaf("idle")), leaf("c")), amounts(40, 0, 0))
	for _, queue := range []string{"p.a", "p.b", "c"} {
		c.submit(queue, queue, 100, asks(1, 0, 0))
	}
	want(t, c.settleByJob(), started{"p.a": 10, "p.b": 10, "c": 20})
}

func TestGPUQueueIsNotStarvedByItsFullCPUSibling(t *testing.T) {
	c := newCluster(t, tree(policy.NewParent("p", leaf("cpu"), leaf("gpu")), leaf("other")), amounts(100, 0, 10))
	c.submit("p.cpu", "cpu", 200, asks(1, 0, 0))
	c.submit("other", "other", 50, asks(0, 0, 1))
	running := c.settle()
	c.submit("p.gpu", "gpu", 50, asks(0, 0, 1))

	// The GPUs come free one at a time, as they do in a busy cluster.
	got := started{}
	for _, start := range running {
		if c.jobOf[start.Task] == "other" {
			c.Remove(start.Task)
			got[c.jobOf[c.settle()[0].Task]]++
		}
	}
	want(t, got, started{"gpu": 5, "other": 5})
}

func TestGuaranteesAreServedFirst(t *testing.T) {
	c := newCluster(t, tree(leaf("heavy", weight(100)), policy.NewParent("p", leaf("promised", guaranteeCPU(7)))),
		amounts(10, 0, 0))
	c.submit("heavy", "heavy", 20, asks(1, 0, 0))
	c.submit("p.promised", "promised", 20, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"promised": 7, "heavy": 3})
}

func TestSurplusFollowsGuaranteesWhereThePolicySaysSo(t *testing.T) {
	p := tree(leaf("a", guaranteeCPU(6)), leaf("b", guaranteeCPU(2)), leaf("none", maximumCPU(8)))
	for basis, wanted := range map[policy.ShareBasis]started{
		policy.ShareByGuarantee: {"a": 3, "b": 1, "none": 4},
		policy.ShareByCapacity:  {"a": 30, "b": 10},
	} {
		p.Root.ShareBy = basis
		c := newCluster(t, p, amounts(int64(wanted["a"]+wanted["b"]+wanted["none"]), 0, 0))
		for _, queue := range []string{"none", "a", "b"} {
			c.submit(queue, queue, 100, asks(1, 0, 0))
		}
		want(t, c.settleByJob(), wanted)
	}
}

func TestOrderInsideAQueue(t *testing.T) {
	for key, wanted := range map[policy.OrderKey]started{
		policy.ByArrival:  {"old": 6},
		policy.ByShare:    {"old": 2, "urgent": 2, "young": 2},
		policy.ByPriority: {"urgent": 6},
	} {
		t.Run(string(key), func(t *testing.T) {
			c := newCluster(t, tree(leaf("a", order(key))), amounts(6, 0, 0))
			c.submit("a", "old", 10, asks(1, 0, 0))
			for _, task := range c.tasks("a", "urgent", 10, asks(1, 0, 0)) {
				task.Priority = 5
				c.must(c.Submit(task))
			}
			c.submit("a", "young", 10, asks(1, 0, 0))
			want(t, c.settleByJob(), wanted)
		})
	}
}

// A new order key fails this test until package pending has a case for it, and a heap's key has room for it.
func TestAllOrderKeysWorkTogetherAndLeaveTiesToTheOldest(t *testing.T) {
	// A policy may have only one of these.
	for _, without := range []policy.OrderKey{policy.ByShare, policy.BySize} {
		isLeftOut := func(key policy.OrderKey) bool { return key == without }
		keys := slices.DeleteFunc(slices.Clone(policy.JobOrderKeys), isLeftOut)
		p := tree(leaf("a", order(keys...)), leaf("b", order(keys...)))
		p.Root.QueueOrder = policy.QueueOrderKeys
		c := newCluster(t, p, amounts(1, 0, 0))
		c.submit("b", "first", 1, asks(1, 0, 0))
		c.submit("b", "second", 1, asks(1, 0, 0))
		c.submit("a", "third", 1, asks(1, 0, 0))
		want(t, c.settleByJob(), started{"first": 1})
	}
}

func TestPriorityOrdersSiblingQueues(t *testing.T) {
	p := tree(leaf("a"), leaf("b"))
	p.Root.QueueOrder = []policy.OrderKey{policy.ByPriority, policy.ByShare}
	c := newCluster(t, p, amounts(6, 0, 0))
	c.submit("a", "a", 10, asks(1, 0, 0))
	for _, task := range c.tasks("b", "urgent", 5, asks(1, 0, 0)) {
		task.Priority = 1
		c.must(c.Submit(task))
	}
	want(t, c.settleByJob(), started{"urgent": 5, "a": 1})
}

func nodesOf(starts []model.Start) []string {
	var nodes []string
	for _, start := range starts {
		nodes = append(nodes, start.Node)
	}
	return nodes
}

func TestNodeChoice(t *testing.T) {
	for strategy, wanted := range map[policy.Strategy][]string{
		policy.Spread:  {"n0", "n1", "n2", "n0"},
		policy.BinPack: {"n0", "n0", "n0", "n1"},
	} {
		p := tree(leaf("a"))
		p.Nodes.Strategy = strategy
		c := newCluster(t, p, amounts(3, 0, 0), amounts(3, 0, 0), amounts(3, 0, 0))
		c.submit("a", "a", 4, asks(1, 0, 0))
		if got := nodesOf(c.settle()); !slices.Equal(got, wanted) {
			t.Errorf("%s chose %v, want %v", strategy, got, wanted)
		}
	}
}

func TestPreferredNodesComeFirstAndThenAny(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(9, 0, 0))
	c.addNode("near", amounts(2, 0, 0), "rack", "r1")
	spec := asks(1, 0, 0)
	spec.Prefer = []model.Preference{{Filter: labelled("rack", "r1"), Weight: 1}}
	c.submit("a", "a", 3, spec)
	if got := nodesOf(c.settle()); !slices.Equal(got, []string{"near", "near", "n0"}) {
		t.Errorf("chose %v", got)
	}
}

func TestOffsetsAddUpAndAFenceHidesWhatIsBelowIt(t *testing.T) {
	offset := func(n int32, fence bool) func(*policy.Queue) {
		return func(q *policy.Queue) {
			q.PriorityOffset = n
			q.PriorityFence = fence
			q.QueueOrder = []policy.OrderKey{policy.ByPriority, policy.ByShare}
		}
	}
	p := tree(
		with(policy.NewParent("fenced", leaf("low", offset(0, false)), leaf("high", offset(1000, false))),
			offset(5, true)),
		with(policy.NewParent("p", leaf("six", offset(3, false))), offset(3, false)),
		leaf("zero"))
	with(p.Root, offset(0, false))
	c := newCluster(t, p, amounts(4, 0, 0))
	for _, queue := range []string{"zero", "fenced.low", "fenced.high", "p.six"} {
		c.submit(queue, queue, 1, asks(1, 0, 0))
	}
	var got []string
	for _, start := range c.settle() {
		got = append(got, c.jobOf[start.Task])
	}
	if !slices.Equal(got, []string{"p.six", "fenced.high", "fenced.low", "zero"}) {
		t.Errorf("the order is %v", got)
	}
}

func TestWaysToShare(t *testing.T) {
	for name, test := range map[string]struct {
		root, a, b func(*policy.Queue)
		want       started
	}{
		"no weight comes last": {a: weight(0), want: started{"b": 50}},
		"memory alone": {root: func(q *policy.Queue) {
			q.ShareOn = []string{resource.MemoryName}
		}, want: started{"a": 10, "b": 40}},
		"guarantee": {a: guaranteeCPU(100), b: guaranteeCPU(100), want: started{"a": 25, "b": 25}},
		"guarantee up to need": {
			root: func(q *policy.Queue) { q.ShareBy = policy.ShareByNeed },
			a:    guaranteeCPU(100), b: guaranteeCPU(100), want: started{"a": 15, "b": 35},
		},
		"priority only among equals in guarantee": {
			root: func(q *policy.Queue) {
				q.QueueOrder = []policy.OrderKey{policy.ByGuarantee, policy.ByPriority, policy.ByShare}
			},
			a: guaranteeCPU(7), b: func(q *policy.Queue) { q.PriorityOffset = 1 }, want: started{"a": 7, "b": 43},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := tree(leaf("a"), leaf("b"))
			for q, set := range map[*policy.Queue]func(*policy.Queue){
				p.Root: test.root, p.Root.Children[0]: test.a, p.Root.Children[1]: test.b,
			} {
				if set != nil {
					set(q)
				}
			}
			c := newCluster(t, p, amounts(50, 10_000, 0))
			c.submit("a", "a", 30, asks(1, 4, 0))
			c.submit("b", "b", 70, asks(1, 1, 0))
			want(t, c.settleByJob(), test.want)
		})
	}
}

func TestLargerJobsWeighMoreWhereThePolicySaysSo(t *testing.T) {
	const mebibyte = 1 << 20
	c := newCluster(t, tree(leaf("a", order(policy.BySize))), amounts(0, 30*mebibyte, 0))
	c.submit("a", "small", 31, asks(0, mebibyte, 0))
	c.submit("a", "large", 1023, asks(0, mebibyte, 0))
	want(t, c.settleByJob(), started{"small": 10, "large": 20})
}

func TestJobsMayShareOnOtherResourcesThanTheirQueue(t *testing.T) {
	c := newCluster(t, tree(leaf("a", order(policy.ByShare), func(q *policy.Queue) {
		q.JobsShareOn = []string{resource.MemoryName}
	})), amounts(100, 100, 0))
	c.submit("a", "wide", 100, asks(4, 1, 0))
	c.submit("a", "narrow", 100, asks(1, 1, 0))
	want(t, c.settleByJob(), started{"wide": 20, "narrow": 20})
}
