package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

func averse(cpu int64) *model.Spec {
	spec := asks(cpu, 0, 0)
	spec.Filter = anyNode
	return spec
}

func TestAvoidedNodeIsUsedLast(t *testing.T) {
	pooled := tree(leaf("a"))
	for _, name := range []string{"avoided", "other"} {
		pooled.Pools = append(pooled.Pools, policy.Pool{
			Name: name, Selector: map[string]string{"zone": name}, Access: policy.Open,
		})
	}
	for name, p := range map[string]*policy.Policy{"without pools": tree(leaf("a")), "with pools": pooled} {
		for _, together := range []string{"", "zone"} {
			t.Run(fmt.Sprint(name, " ", together), func(t *testing.T) {
				c := newCluster(t, p)
				c.addNode("avoided", amounts(4, 0, 0), "zone", "avoided", "avoid", "!")
				c.addNode("other", amounts(4, 0, 0), "zone", "other")
				c.run("avoided", "a", "earlier", 1, asks(1, 0, 0))
				spec := averse(1)
				spec.Prefer = []model.Preference{{Filter: labelled("zone", "avoided"), Weight: 100}}
				c.submitGang("a", "gang", 2, spec, func(task *model.Task) {
					if together != "" {
						task.Topology = model.Topology{{Required: together}}
					}
				})
				want(t, c.settleByNode(), started{"other": 2})
				c.submit("a", "single", 3, spec)
				want(t, c.settleByNode(), started{"other": 2, "avoided": 1})
			})
		}
	}
}

func TestReplicasAreKeptApartOnTheNodesInUse(t *testing.T) {
	replica := asks(1, 0, 0)
	replica.Service = "web"
	for name, tc := range map[string]struct {
		other *model.Spec
		want  started
	}{
		"another is in use":      {asks(1, 0, 0), started{"n0": 2, "n1": 2}},
		"it has only a daemon":   {daemon(1), started{"n0": 4}},
		"it is in use, but full": {asks(9, 0, 0), started{"n0": 4}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, tree(leaf("a")), amounts(9, 0, 0), amounts(9, 0, 0), amounts(9, 0, 0))
			c.run("n0", "a", "earlier", 2, asks(1, 0, 0))
			c.must(c.Occupy("foreign", tc.other, "n1"))
			c.submit("a", "web", 4, replica)
			want(t, c.settleByNode(), tc.want)
		})
	}
}

func TestReplicasAreKeptApartAcrossPools(t *testing.T) {
	p, replica := tree(leaf("a")), asks(1, 0, 0)
	p.Pools = []policy.Pool{{Name: "p", Selector: map[string]string{"zone": "p"}, Access: policy.Open}}
	replica.Service = "web"
	c := newCluster(t, p, amounts(9, 0, 0))
	c.addNode("pooled", amounts(9, 0, 0), "zone", "p")
	c.run("n0", "a", "one", 1, asks(1, 0, 0))
	c.run("pooled", "a", "other", 1, asks(1, 0, 0))
	c.submit("a", "web", 4, replica)
	want(t, c.settleByNode(), started{"n0": 2, "pooled": 2})
}

func TestTasksWithoutGPUsStayOffGPUNodesWhileOthersHaveRoom(t *testing.T) {
	pooled := tree(leaf("a"))
	for _, zone := range []string{"gpu", "cpu"} {
		pool := policy.Pool{Name: zone, Selector: map[string]string{"zone": zone}, Access: policy.Open}
		pooled.Pools = append(pooled.Pools, pool)
	}
	for name, p := range map[string]*policy.Policy{"without pools": tree(leaf("a")), "with pools": pooled} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, p)
			c.addNode("gpu", amounts(4, 0, 2), "zone", "gpu")
			c.addNode("cpu", amounts(5, 0, 0), "zone", "cpu")
			c.run("gpu", "a", "trains", 1, asks(1, 0, 1))
			c.submitGang("a", "gang", 2, asks(1, 0, 0), together(false))
			want(t, c.settleByNode(), started{"cpu": 2})
			replica := asks(1, 0, 0)
			replica.Service = "web"
			c.submit("a", "web", 4, replica)
			want(t, c.settleByNode(), started{"cpu": 3, "gpu": 1})
		})
	}
}

func TestPlansAndReservationsBreakTiesAsAStartWould(t *testing.T) {
	for _, queue := range []string{"owed", "a"} {
		c := newCluster(t, reclaiming(leaf("a"), leaf("owed", guaranteeCPU(4))), amounts(4, 0, 2), amounts(4, 0, 0))
		startedAtOnce := func(task *model.Task) { task.Started = time.Unix(0, 0) }
		c.run("n0", "a", "old", 1, asks(3, 0, 0), startedAtOnce)
		c.run("n1", "a", "old", 1, asks(3, 0, 0), startedAtOnce)
		c.submit(queue, "large", 1, asks(4, 0, 0))
		c.submit("a", "small", 2, asks(1, 0, 0))
		c.settle()
		if got := c.Reservations(); len(got) != 1 || got[0].Assignments[0].Node != "n1" {
			t.Errorf("in queue %s the reservations are %+v", queue, got)
		}
	}
}
