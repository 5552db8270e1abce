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
