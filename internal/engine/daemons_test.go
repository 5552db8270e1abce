package engine_test

import (
	"testing"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

func daemon(cpu int64) *model.Spec {
	spec := asks(cpu, 0, 0)
	spec.Daemon = true
	return spec
}

func atPriority(priority int32) func(*model.Task) {
	return func(task *model.Task) { task.Priority = priority }
}

func TestDaemonPassesAGuaranteeOnlyWithAHigherPriority(t *testing.T) {
	for name, tc := range map[string]struct {
		reclaim        policy.Reclaim
		guarantee, cpu int64
		priority       int32
		queue          string
		victims        int
	}{
		"nothing within a guarantee":         {guarantee: 8, cpu: 1, queue: "b"},
		"unless it has a higher priority":    {guarantee: 8, cpu: 8, priority: 1, queue: "b", victims: 8},
		"what is above the guarantee":        {guarantee: 6, cpu: 2, queue: "b", victims: 2},
		"up to its own fair share":           {cpu: 4, queue: "b", victims: 4},
		"and no more":                        {cpu: 5, queue: "b"},
		"anything of its own queue's":        {guarantee: 8, cpu: 8, queue: "a", victims: 8},
		"nothing that could be claimed back": {reclaim: policy.ReclaimFairShare, cpu: 1, queue: "b"},
	} {
		t.Run(name, func(t *testing.T) {
			p := tree(leaf("a", guaranteeCPU(tc.guarantee)), leaf("b"))
			p.Preemption.Reclaim = tc.reclaim
			c := newCluster(t, p, amounts(8, 0, 0))
			c.run("n0", "a", "work", 8, asks(1, 0, 0))
			task := c.tasks(tc.queue, "daemon", 1, daemon(tc.cpu))[0]
			task.Priority = tc.priority
			c.must(c.Submit(task))
			if got := c.after(0)["work"]; got != tc.victims {
				t.Errorf("got %d victims, want %d", got, tc.victims)
			}
		})
	}
}

func TestDaemonDoesNotTakeAJobThatReachesIntoAGuarantee(t *testing.T) {
	c := newCluster(t, tree(leaf("a", guaranteeCPU(4)), leaf("b")), amounts(8, 0, 0))
	c.run("n0", "a", "gang", 8, asks(1, 0, 0), func(task *model.Task) { task.Gang = true })
	c.submit("b", "daemon", 1, daemon(1))
	want(t, c.after(0), started{})
}

func TestDaemonIsImmuneToReclaimOnlyWithAHigherPriority(t *testing.T) {
	for priority, victims := range []started{{"daemon": 1}, {}} {
		for _, reclaim := range []policy.Reclaim{
			policy.ReclaimGuarantee, policy.ReclaimFairShare, policy.ReclaimCapacity,
		} {
			p := reclaiming(leaf("a", guaranteeCPU(4)), leaf("b"))
			p.Preemption.Reclaim = reclaim
			c := newCluster(t, p, amounts(4, 0, 0))
			c.run("n0", "b", "daemon", 1, daemon(4), atPriority(int32(priority)))
			c.submit("a", "owed", 1, asks(4, 0, 0))
			want(t, c.after(0), victims)
		}
	}
}

func TestDaemonIsAVictimOfLastResort(t *testing.T) {
	c := newCluster(t, reclaiming(leaf("a", guaranteeCPU(1)), leaf("b")), amounts(2, 0, 0))
	c.run("n0", "b", "work", 1, asks(1, 0, 0))
	c.run("n0", "b", "daemon", 1, daemon(1))
	c.submit("a", "owed", 1, asks(1, 0, 0))
	want(t, c.after(0), started{"work": 1})
}

func TestDaemonDoesNotTakeWhatWouldBeReclaimedFromIt(t *testing.T) {
	c := newCluster(t, reclaiming(leaf("a", guaranteeCPU(4)), leaf("b")), amounts(4, 0, 0))
	c.run("n0", "a", "low", 1, asks(4, 0, 0))
	c.submitGang("a", "high", 1, asks(4, 0, 0), atPriority(5))
	c.submitGang("b", "daemon", 1, daemon(4), atPriority(5))
	want(t, c.after(0), started{})
}

func TestDaemonThatLacksCPUTakesNoGuaranteedGPU(t *testing.T) {
	a := leaf("a", guaranteeCPU(4), func(q *policy.Queue) { q.Guarantee[resource.GPUName] = policy.Portion{Amount: 4} })
	c := newCluster(t, tree(a, leaf("b")), amounts(8, 0, 4))
	c.run("n0", "a", "training", 4, asks(2, 0, 1))
	c.submit("b", "daemon", 1, daemon(2))
	want(t, c.after(0), started{})
}
