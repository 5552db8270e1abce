package engine_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// successor returns a new engine with one node of ten CPUs. It has no auditor, since that sees no earlier policy.
func successor(t *testing.T, p *policy.Policy, holdovers model.Holdovers) *engine.Engine {
	e := engine.New(resource.NewNames(), p)
	if err := e.SetNode(model.Node{Name: "n0", Capacity: amounts(10, 0, 0)}); err != nil {
		t.Fatal(err)
	}
	e.RestoreHoldovers(holdovers)
	return e
}

func startsOf(e *engine.Engine, now time.Time) (queues []string) {
	for more := true; more; {
		var decided model.Decisions
		decided, more = e.Step(now, math.MaxInt)
		for _, start := range decided.Starts {
			queues = append(queues, start.Queue)
		}
	}
	return queues
}

func TestHoldoversKeepTheirQueuesAndLimitsUnderANewEngine(t *testing.T) {
	withDefault := tree(leaf("default"))
	for name, c := range map[string]struct {
		before, after *policy.Policy
		queue, leaf   string
	}{
		"a dropped leaf": {tree(leaf("a", maximumCPU(2))), tree(leaf("b")), "a", "root.a"},
		"a dropped parent": {
			tree(func() *policy.Queue {
				p := policy.NewParent("p", leaf("a"))
				maximumCPU(2)(p)
				return p
			}()), tree(leaf("b")), "p.a", "root.p.a",
		},
		"a leaf that has become a parent": {
			tree(leaf("a", maximumCPU(2))), tree(policy.NewParent("a", leaf("child"))), "a", "root.a.@recovery@",
		},
		"a queue that no rule leads to any more": {
			tree(leaf("a", maximumCPU(2))),
			&policy.Policy{
				Root:      tree(leaf("a", maximumCPU(2)), leaf("default")).Root,
				Placement: []policy.Rule{{Queue: "root.default"}},
				Nodes:     withDefault.Nodes, Preemption: withDefault.Preemption,
			}, "a", "root.a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			old := newCluster(t, c.before, amounts(10, 0, 0))
			tasks := old.submit(c.queue, "old", 3, asks(1, 0, 0))
			old.settle()
			old.SetPolicy(c.after)
			old.settle()
			holdovers := old.engine.Holdovers()

			e := successor(t, c.after, holdovers)
			old.must(e.Adopt(tasks[0], "n0"))
			old.must(e.Adopt(tasks[1], "n0"))
			old.must(e.Submit(tasks[2]))
			if started := startsOf(e, old.now); len(started) > 0 {
				t.Fatalf("a task has started above the maximum, in %s", started)
			}
			if again := e.Holdovers(); !reflect.DeepEqual(again, holdovers) {
				t.Errorf("the holdovers were %+v, and are %+v", holdovers, again)
			}
			e.Remove(tasks[0].ID)
			if started := startsOf(e, old.now); !slices.Equal(started, []string{c.leaf}) {
				t.Errorf("tasks have started in %q", started)
			}
			e.Remove(tasks[1].ID)
			e.Remove(tasks[2].ID)
			if left := e.HoldoversLeft(holdovers); len(left.Jobs)+len(left.Draining) > 0 {
				t.Errorf("%+v is left", left)
			}
		})
	}
}

func TestDrainingQueueTakesBackOnlyItsOwnJobsAndOnlyAtTheStart(t *testing.T) {
	old, after := newCluster(t, tree(leaf("a"))), tree(leaf("b"))
	waiting, ended := old.submit("a", "waiting", 1, asks(1, 0, 0)), old.submit("a", "ended", 1, asks(1, 0, 0))
	old.submit("b", "placed", 1, asks(1, 0, 0))
	old.SetPolicy(after)
	late := old.submit("a", "late", 1, asks(1, 0, 0))
	old.settle()
	holdovers := old.engine.Holdovers()
	if len(holdovers.Jobs) != 2 {
		t.Fatalf("the holdovers are %+v", holdovers.Jobs)
	}

	e := successor(t, after, holdovers)
	old.must(e.Submit(waiting...))
	old.must(e.Submit(late...))
	if started := startsOf(e, old.now); !slices.Equal(started, []string{"root.a"}) {
		t.Errorf("tasks have started in %q", started)
	}
	old.must(e.Submit(ended...))
	if started := startsOf(e, old.now); len(started) > 0 {
		t.Errorf("a new job of an old name has started in %q", started)
	}
}

func TestTimeoutGoesOnUnderANewEngine(t *testing.T) {
	withTimeout := func(task *model.Task) { task.Timeout = time.Minute }
	old := newCluster(t, tree(leaf("a")), amounts(10, 0, 0))
	gang := old.submitGang("a", "gang", 11, asks(1, 0, 0), withTimeout)
	if at := old.engine.TimesOutAt(gang[0].ID); !at.IsZero() {
		t.Fatalf("before any step it times out at %s", at)
	}
	old.after(0)
	at := old.now.Add(time.Minute)
	old.after(40 * time.Second)

	e := successor(t, tree(leaf("a")), model.Holdovers{})
	old.must(e.Submit(gang...))
	e.RestoreTimeout(gang[0].ID, old.engine.TimesOutAt(gang[3].ID))
	startsOf(e, old.now)
	if early, _ := e.Step(at.Add(-time.Second), math.MaxInt); len(early.TimedOut) > 0 {
		t.Error("it has timed out early")
	}
	if due, _ := e.Step(at, math.MaxInt); len(due.TimedOut) != len(gang) {
		t.Errorf("%v have timed out", due.TimedOut)
	}
}

func TestHoldoverStaysShutOutOfAQueueThatIsClosedToItsNamespace(t *testing.T) {
	closed := tree(leaf("a", func(q *policy.Queue) { q.OpenToNamesakes = true }), leaf("default"))
	closed.Root.Submit, closed.Root.OpenToNamesakes = policy.ACL{}, true
	closed.Root.Children[1].Submit = policy.Everyone()
	withDetour := *closed
	withDetour.Placement = []policy.Rule{{Queue: "root.default"}}
	for want, p := range map[string]*policy.Policy{"": closed, "root.default": &withDetour} {
		c := newCluster(t, p)
		tasks := c.tasks("a", "job", 2, asks(1, 0, 0))
		tasks[0].Origin.Namespace, tasks[1].Origin.Namespace = "stranger", "stranger"
		e := successor(t, p, model.Holdovers{Jobs: []model.Holdover{{Job: "job", Requested: "a", Queue: "root.a"}}})
		c.must(e.Adopt(tasks[0], "n0"))
		c.must(e.Submit(tasks[1]))
		if job, _ := e.JobOf(tasks[0].ID); job.Queue != "root.a" {
			t.Errorf("the running task is in %q", job.Queue)
		}
		if started := strings.Join(startsOf(e, c.now), ","); started != want {
			t.Errorf("the next task has started in %q, not %q", started, want)
		}
	}
}
