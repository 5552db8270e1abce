package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

func slowToGo(task *model.Task) { task.Grace = 5 * time.Minute }

func TestHigherWorkTakesOverAPreemption(t *testing.T) {
	for name, test := range map[string]struct {
		isWithin bool
		queue    string
		priority int32
		members  int
		starts   started
	}{
		"a higher task":            {false, "b", 9, 1, started{"late": 1}},
		"a higher gang":            {false, "b", 9, 2, started{"late": 2}},
		"an equal task":            {false, "b", 5, 1, started{"first": 1}},
		"a task that could evict":  {true, "a", 9, 1, started{"late": 1}},
		"a reclaim":                {true, "b", 9, 1, started{"late": 1}},
		"a task without the right": {false, "a", 9, 1, started{"first": 1}},
	} {
		t.Run(name, func(t *testing.T) {
			p, firstQueue := reclaiming(leaf("a"), leaf("b", guaranteeCPU(4))), "b"
			if test.isWithin {
				p, firstQueue = byPriority(p), "a"
			}
			c := newCluster(t, p, amounts(4, 0, 0))
			c.run("n0", "a", "low", 1, asks(4, 0, 0), slowToGo)
			c.submitGang(firstQueue, "first", 1, asks(4, 0, 0), withPriority(5))
			want(t, c.after(0), started{"low": 1})

			c.submitGang(test.queue, "late", test.members, asks(2, 0, 0), withPriority(test.priority))
			want(t, c.after(time.Minute), started{})
			c.Remove("low-1")
			want(t, c.settleByJob(), test.starts)
			want(t, c.after(time.Hour), started{})
			isTakenOver := len(c.cancelled) == 1 && c.cancelled[0].Reason.Kind == model.TakenOver
			if isTakenOver != (test.starts["late"] > 0) {
				t.Errorf("the cancellations are %v", c.cancelled)
			}
		})
	}
}

func TestJobThatKeepsLosingWhatItPreemptsForPauses(t *testing.T) {
	c := newCluster(t, byPriority(reclaiming(leaf("a"), leaf("b", guaranteeCPU(1)))), amounts(1, 0, 0))
	c.run("n0", "a", "borrower", 1, asks(1, 0, 0))
	for range model.MaxReversals {
		c.submit("b", "unlucky", 1, asks(1, 0, 0))
		want(t, c.after(0), started{"borrower": 1})
		c.victimsGo()
		c.settle()
		high := c.submitGang("b", "high", 1, asks(1, 0, 0), withPriority(1))[0]
		want(t, c.after(time.Minute), started{"unlucky": 1})
		c.victimsGo()
		c.settle()
		c.Remove(high.ID)
		c.run("n0", "a", "borrower", 1, asks(1, 0, 0))
		c.now = c.now.Add(time.Minute)
	}
	last := c.submit("b", "unlucky", 1, asks(1, 0, 0))[0]
	want(t, c.after(0), started{})
	if inquiry, _ := c.engine.Inquire(last.ID); inquiry.Ineligibility.Kind != model.Reversed {
		t.Errorf("its ineligibility is %+v", inquiry.Ineligibility)
	}
	due, _ := c.NextDeadline()
	want(t, c.after(due.Sub(c.now)), started{"borrower": 1})
}

// The cluster is too small for alike tasks to have more than one reservation in the usual way.
func TestNoTaskStartsWhereAlikePreemptorsWillEvictIt(t *testing.T) {
	for queue, borrowers := range map[string]int{"a": 0, "guaranteed": 0, "half": 8} {
		p := tree(leaf("a"), leaf("guaranteed", guaranteeCPU(32)), leaf("half", guaranteeCPU(16)))
		p.Preemption.Within = policy.PriorityFirst
		c := newCluster(t, p, slices.Repeat([]resource.Vector{amounts(8, 0, 0)}, 4)...)
		for i := range 4 {
			c.run(fmt.Sprint("n", i), "a", "old", 1, asks(4, 0, 0))
		}
		for range 4 {
			c.submitGang(queue, "top", 1, asks(8, 0, 0), withPriority(9))
		}
		c.submit("a", "low", 16, asks(1, 0, 0))
		if got := c.settleByJob()["low"]; got != borrowers {
			t.Errorf("beside tasks of queue %s, %d start, want %d", queue, got, borrowers)
		}
	}
}
