package engine_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// These are the twins of the indexes and shortcuts that the small random clusters do not reach, or do not judge.

func TestIndexesOfTheStateMatchAPlainScan(t *testing.T) {
	t.Parallel()
	for seed := range *seeds / 4 {
		w := newWorld(seed)
		e := engine.New(w.names, w.policy())
		_, err := w.run(e, func() {
			s := e.State()
			compareDomains(t, s, s.Nodes.Divide(nil, []string{"zone", "rack"}))
			compareRoom(t, s, amounts(1+int64(seed%3), 1, 0))
			for q := range s.Queues.Root.Subtree {
				if q.IsLeaf() {
					comparePriorities(t, q)
					compareActivity(t, s, q)
				}
			}
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func compareDomains(t *testing.T, s *state.State, b *state.Branch) {
	var free resource.Vector
	for _, n := range b.Nodes {
		free = free.Add(n.Free)
	}
	if kept := s.Nodes.FreeIn(b); !kept.Equal(free) {
		t.Fatalf("a domain has %v free, not %v", kept, free)
	}
	for _, child := range b.Children {
		compareDomains(t, s, child)
	}
}

func compareRoom(t *testing.T, s *state.State, request resource.Vector) {
	found := slices.Collect(s.Nodes.WithRoom(func(free *resource.Vector) bool { return free.Covers(request) }))
	for n := range s.Nodes.Present {
		if hasRoom := n.Free.Max(n.FreeProjected).Covers(request); hasRoom != slices.Contains(found, n) {
			t.Fatalf("the index is wrong on %s, which has room: %t", n.Name, hasRoom)
		}
	}
}

func comparePriorities(t *testing.T, leaf *state.Queue) {
	tasks := leaf.PlacedTasks()
	if kept := leaf.PlacedByPriority().Tasks(); kept != len(tasks) {
		t.Fatalf("%s counts %d of %d tasks", leaf.Path, kept, len(tasks))
	}
	for _, kept := range leaf.PlacedByPriority() {
		var remaining resource.Vector
		for _, task := range tasks {
			if task.Priority == kept.Priority && !task.IsTerminating() {
				remaining = remaining.Add(*task.Charge)
			}
		}
		if !kept.Remaining.Equal(remaining) {
			t.Fatalf("%s has %+v, not %v", leaf.Path, kept, remaining)
		}
	}
}

func compareActivity(t *testing.T, s *state.State, leaf *state.Queue) {
	if leaf.Settings.UserLimit == nil {
		return
	}
	hasWorkers := map[*state.Account]bool{}
	for _, path := range leaf.AccountPaths {
		for i, queued := range []state.QueuedUnits{path.Queued, path.QueuedInNewJobs} {
			if queued.All > 0 && (i == 0 || path.MayAdmitJob()) {
				hasWorkers[path.UserAccount] = hasWorkers[path.UserAccount] || queued.WithWorkers > 0
			}
		}
	}
	var used, terminating resource.Vector
	for user, counts := range hasWorkers {
		if counts {
			used, terminating = used.Add(user.Used), terminating.Add(user.Terminating.Used)
		}
	}
	kept := s.ActivityOf(leaf)
	if kept.Users != len(hasWorkers) || !kept.Used.Equal(used) || !kept.Terminating.Equal(terminating) {
		t.Fatalf("%s has the activity %+v, not %d users with %v", leaf.Path, kept, len(hasWorkers), used)
	}
}

func TestListingPreferredNodesChangesNoDecision(t *testing.T) {
	t.Parallel()
	for seed := range *seeds / 2 {
		run := func(lists bool) []string {
			w := newWorld(seed)
			for _, spec := range w.specs {
				for i := 0; i < len(spec.Prefer) && lists; i++ {
					l := spec.Prefer[i].Filter.(label)
					spec.Prefer[i].Only = &model.NodeList{Label: l.key, Values: []string{l.value}}
				}
			}
			h, err := w.run(engine.New(w.names, w.policy()), func() {})
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			return h.decisions
		}
		if !slices.Equal(run(true), run(false)) {
			t.Fatalf("seed %d: the decisions differ", seed)
		}
	}
}

// fullRacks returns 20 racks of 3 nodes, nearly full of the tasks of queue a, and the work that each task has done.
func fullRacks(t *testing.T, w *world) (c *cluster, workOf map[string]float64) {
	p := reclaiming(leaf("a"), leaf("b"), leaf("owed", guaranteeGPUs(1000)))
	c, workOf = newCluster(t, p).unaudited(), map[string]float64{}
	c.now = c.now.Add(time.Hour)
	for i := range 60 {
		node := fmt.Sprint(i/3, "/", i%3)
		c.addNode(node, amounts(0, 0, 4), "rack", fmt.Sprint(i/3))
		for left := 4 - w.Int64N(2)*w.Int64N(3); left > 0; {
			size, age := 1+w.Int64N(left), time.Duration(w.IntN(3000))*time.Second
			c.run(node, "a", fmt.Sprint(node, "/", left), 1, asks(0, 0, size), func(task *model.Task) {
				task.Started = time.Unix(0, 0).Add(time.Hour - age)
				workOf[task.ID] = float64(size) * (age.Seconds() + 2)
			})
			left -= size
		}
	}
	c.now = time.Unix(1, 0).Add(time.Hour)
	return c, workOf
}

// The twin of a choice among many racks is one cluster for each rack, in which the gang may use no other.
func inEachRack(t *testing.T, queue string, costOf func(c *cluster, workOf map[string]float64) float64) {
	t.Parallel()
	for seed := range uint64(8) {
		costIn := func(filter model.Filter) float64 {
			w := newWorld(seed)
			c, workOf := fullRacks(t, w)
			spec := asks(0, 0, 4)
			spec.Filter = filter
			c.submitGang(queue, "gang", 2+w.IntN(2), spec, grouped(model.Group{Required: "rack"}, 0))
			return costOf(c, workOf)
		}
		least := math.Inf(1)
		for rack := range 20 {
			least = min(least, costIn(labelled("rack", fmt.Sprint(rack))))
		}
		if got := costIn(nil); math.IsInf(got, 1) || math.Abs(got-least) > 1e-6 {
			t.Fatalf("seed %d: the gang's rack costs %v, and the best %v", seed, got, least)
		}
	}
}

func TestGangPreemptsInTheCheapestOfManyRacks(t *testing.T) {
	inEachRack(t, "owed", func(c *cluster, workOf map[string]float64) (lost float64) {
		if len(c.settle())+len(c.plans) == 0 {
			return math.Inf(1)
		}
		for _, plan := range c.plans {
			for _, v := range plan.Victims {
				lost += workOf[v.Task]
			}
		}
		return lost
	})
}

func TestGangReservesInTheNearestOfManyRacks(t *testing.T) {
	inEachRack(t, "b", func(c *cluster, _ map[string]float64) (mustEnd float64) {
		// The gang reserves when a later task is about to start in its rack.
		before := maps.Collect(c.engine.NodeUse())
		c.submit("a", "small", 200, asks(0, 0, 1))
		if c.settleByJob()["gang"] > 0 {
			return 0
		}
		if len(c.Reservations()) == 0 {
			return math.Inf(1)
		}
		for _, a := range c.Reservations()[0].Assignments {
			mustEnd += float64(before[a.Node].Get(resource.GPU))
		}
		return mustEnd
	})
}

// A rule between tasks that can stop no task keeps a search from taking the quick look, and changes nothing else.
func TestQuickLookMissesNoPlan(t *testing.T) {
	t.Parallel()
	planned := 0
	for seed := range uint64(40) {
		victimsOf := func(change func(*model.Spec)) (victims []string) {
			w := newWorld(seed)
			p := reclaiming(leaf("a", guaranteeCPU(w.Int64N(150))), leaf("b", guaranteeCPU(1000)),
				leaf("owed", guaranteeCPU(1000)))
			p.Preemption.Overshoot, p.Preemption.Within = w.oneIn(2), policy.PriorityFirst
			c := newCluster(t, p).unaudited()
			for i := range 40 {
				node := fmt.Sprint("n", i)
				c.addNode(node, amounts(4, 0, 0))
				for k := range 4 {
					c.run(node, pick(w, "a", "b", "b"), fmt.Sprint(node, k), 1, asks(1, 0, 0), func(task *model.Task) {
						task.Priority, task.Gang = pick[int32](w, 0, 0, 0, 1), w.oneIn(10)
					})
				}
			}
			spec := asks(2+w.Int64N(3), 0, 0)
			change(spec)
			c.submitGang(pick(w, "owed", "owed", "a"), "new", 1+w.IntN(2), spec, func(task *model.Task) {
				task.Priority = int32(seed % 2)
			})
			c.after(time.Hour)
			for _, plan := range c.plans {
				for _, v := range plan.Victims {
					victims = append(victims, v.Task)
				}
			}
			return victims
		}
		quick := victimsOf(func(*model.Spec) {})
		plain := victimsOf(func(spec *model.Spec) {
			spec.Rules = []affinity.Rule{{Kind: affinity.AntiAffinity, Selector: app("nobody")}}
		})
		if len(quick) != len(plain) {
			t.Fatalf("seed %d: the victims are %v, and without the quick look %v", seed, quick, plain)
		}
		planned += min(len(quick), 1)
	}
	if planned < 5 || planned > 35 {
		t.Errorf("%d searches have found victims, so one of the two answers is hardly tested", planned)
	}
}

// A 32nd node, which no task can use, turns on the witnesses and the quick look, and changes nothing else.
func TestWitnessesChangeNoTakeover(t *testing.T) {
	t.Parallel()
	takeovers := 0
	for seed := range uint64(12) {
		decide := func(useless ...resource.Vector) string {
			w := newWorld(seed)
			var leaves []*policy.Queue
			for i := range 24 {
				leaves = append(leaves, leaf(fmt.Sprint("q", i), guaranteeCPU(w.Int64N(6))))
			}
			p := reclaiming(leaves...)
			p.Preemption.Reclaim, p.Preemption.Overshoot = policy.ReclaimFairShare, true
			for _, q := range p.Queues() {
				q.ShareBy, q.Preemption.FairShareDelay = policy.ShareByWeight, 0
			}
			nodes := append(slices.Repeat([]resource.Vector{amounts(4, 0, 0)}, 31), useless...)
			c := newCluster(t, p, nodes...).unaudited()
			for i := range 60 {
				spec := asks(1+w.Int64N(2), 0, 0)
				c.submit(fmt.Sprint("q", w.IntN(1+min(i/2, 23))), fmt.Sprint("j", i), 1+w.IntN(8), spec)
				c.now = c.now.Add(time.Second)
				c.settle()
				if w.oneIn(4) {
					c.victimsGo()
				}
			}
			takeovers += len(c.cancelled)
			return fmt.Sprint(c.plans, c.cancelled)
		}
		if decide(amounts(0, 0, 0)) != decide() {
			t.Fatalf("seed %d: the decisions differ", seed)
		}
	}
	if takeovers == 0 {
		t.Error("no plan has been taken over")
	}
}

func TestSearchGoesOnPastManyNodesOfProtectedTasks(t *testing.T) {
	c := newCluster(t, reclaiming(leaf("a"), leaf("b", guaranteeCPU(100)), leaf("owed", guaranteeCPU(2))))
	c.addNode("last", amounts(2, 0, 0))
	c.run("last", "a", "old", 2, asks(1, 0, 0))
	c.now = c.now.Add(time.Hour)
	for i := range 50 {
		node := fmt.Sprint("n", i)
		c.addNode(node, amounts(2, 0, 0))
		c.run(node, "b", node, 2, asks(1, 0, 0))
	}
	c.submit("owed", "new", 1, asks(2, 0, 0))
	want(t, c.after(0), started{"old": 2})
}
