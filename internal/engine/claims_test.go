package engine_test

import (
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// device is one of those that each node has a count of.
type device struct {
	free map[string]int
	on   string
}

func (*device) Key() string { return "device" }

func (d *device) Refuses(node string, _ model.Gone) string {
	if d.free[node] > 0 {
		return ""
	}
	return "out of devices"
}

func (*device) Holders(string) []string { return nil }

func (d *device) Take(node string, _ model.Gone) {
	d.on = node
	d.free[node]--
}

func (d *device) Release() { d.free[d.on]++ }

func needing(free map[string]int) func(*model.Task) {
	return func(task *model.Task) { task.Claims = &device{free: free} }
}

// The auditor knows nothing of claims, so these tests drive the engine alone.
func (c *cluster) unaudited() *cluster {
	c.Engine = c.engine
	return c
}

func TestGangTakesClaimsAllOrNone(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(9, 0, 0), amounts(9, 0, 0)).unaudited()
	free := map[string]int{"n0": 2, "n1": 1}
	c.submitGang("a", "gang", 4, asks(1, 0, 0), needing(free))
	want(t, c.settleByNode(), started{})
	if free["n0"] != 2 || free["n1"] != 1 {
		t.Errorf("it has left %v", free)
	}
	free["n0"]++
	c.engine.ClaimsChanged()
	want(t, c.settleByNode(), started{"n0": 3, "n1": 1})
}

func TestNobodyIsEvictedForClaimsThatNoVictimHolds(t *testing.T) {
	c := newCluster(t, reclaiming(leaf("a"), leaf("b", guaranteeCPU(2))), amounts(3, 0, 0)).unaudited()
	free := map[string]int{}
	c.run("n0", "a", "old", 1, asks(2, 0, 0))
	c.submitGang("b", "preemptor", 1, asks(2, 0, 0), needing(free))
	want(t, c.after(time.Second), started{})
	if c.UpdateDemand()[0].Failure != model.NoVictimsForClaims {
		t.Errorf("got %+v", c.UpdateDemand()[0])
	}
	free["n0"] = 1
	c.engine.ClaimsChanged()
	want(t, c.after(time.Second), started{"old": 1})
	if free["n0"] != 0 {
		t.Errorf("the plan has left %v", free)
	}
	c.victimsGo()
	want(t, c.settleByJob(), started{"preemptor": 1})
}

// slowDevice is on every node, unless the search for it is under way.
type slowDevice struct {
	device
	isSearching bool
}

func (d *slowDevice) Refuses(string, model.Gone) string {
	if d.isSearching {
		return model.NotKnown
	}
	return ""
}

func TestReservationStaysOnItsNodeWhileItsClaimsAreNotKnown(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(4, 0, 0), amounts(4, 0, 0)).unaudited()
	near, far := c.tasks("a", "near", 2, asks(2, 0, 0)), c.tasks("a", "far", 4, asks(1, 0, 0))
	for node, tasks := range map[string][]model.Task{"n0": near, "n1": far} {
		for _, task := range tasks {
			c.must(c.Adopt(task, node))
		}
	}
	slow := &slowDevice{device: device{free: map[string]int{}}}
	c.submitGang("a", "large", 1, asks(4, 0, 0), func(task *model.Task) { task.Claims = slow })
	c.submit("a", "small", 9, asks(1, 0, 0))
	c.Remove(near[0].ID)
	want(t, c.settleByNode(), started{})

	slow.isSearching = true
	for _, task := range far[:3] {
		c.Remove(task.ID)
	}
	want(t, c.settleByNode(), started{"n1": 3})
	c.Remove(near[1].ID)
	want(t, c.settleByNode(), started{})

	slow.isSearching = false
	c.engine.ClaimsChanged()
	want(t, c.settleByJob(), started{"large": 1})
}
