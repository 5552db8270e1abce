package kube

import (
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// behindASlowVictim has the pod "ours" preempt two pods that fill the node. The quick pod has gone and is back, and the
// slow pod has 5 minutes to terminate.
func behindASlowVictim(t *testing.T, cpuCount int, changes ...string) *cluster {
	c := newClusterUnder(t, readPolicy(t, "holds: 0\nqueues: {owed: {guarantee: {cpu: 4}}, ns: {}}"))
	c.add("quick", 2)
	c.add("slow", 2, "spec: {terminationGracePeriodSeconds: 300}")
	c.want("quick:bound slow:bound")
	c.add("ours", cpuCount, append(changes, ofOwed)...)
	c.awaitPlan()
	c.remove("quick")
	c.add("quick", 2, "metadata: {uid: again}")
	return c
}

const waitsLong = "ours:Unschedulable quick:Unschedulable slow:deleted"

func (c *cluster) wantNomination(node string, isSlow bool) {
	c.t.Helper()
	if got := translate.StatusOf(c.get("ours")); got.Node != node || got.IsSlow != isSlow {
		c.t.Errorf("the preemptor shows %+v", got)
	}
}

func TestAPreemptorThatWaitsLongAsksForANodeUntilTheLastMinute(t *testing.T) {
	c := behindASlowVictim(t, 4)
	c.run(4*time.Minute - time.Second)
	c.want(waitsLong)
	c.wantNomination("", true)
	c.wantMessage("ours", "on node n, where the pods in its way take long to terminate")
	if x, _ := c.scheduler.viewer.explain("owed/ours", view.ScopeOf(t.Context())); x.Reason != "Unschedulable" {
		t.Errorf("its explanation has the reason %s", x.Reason)
	}
	c.run(time.Second)
	c.want("ours:AwaitingVictims quick:Unschedulable slow:deleted")
	c.wantNomination("n", false)
	c.remove("slow")
	c.want("ours:bound quick:Unschedulable")
}

func TestASlowPreemptorIsNotNominatedEvenForAMoment(t *testing.T) {
	c := newClusterUnder(t, readPolicy(t, "queues: {owed: {guarantee: {cpu: 4}}, ns: {}}"))
	c.add("slow", 4, "spec: {terminationGracePeriodSeconds: 300}")
	c.want("slow:bound")
	c.add("ours", 4, ofOwed)
	c.want("ours:Unschedulable slow:bound")
	c.Now = c.Now.Add(time.Hour)
	plans, _ := c.Decide(t.Context())
	if len(plans) != 1 {
		t.Fatalf("there are %d preemptions", len(plans))
	}
	c.wantNomination("", true)
}

func TestASlowPreemptorStartsOnANewNode(t *testing.T) {
	c := behindASlowVictim(t, 4)
	c.want(waitsLong)
	c.Cluster.Put(watch.NodeKind, newNode("new", 4))
	c.want("ours:bound quick:bound slow:deleted")
	c.wantNomination("", false)
	if node := c.get("ours").Spec.NodeName; node != "new" {
		t.Errorf("the preemptor is on %s", node)
	}
}

func TestASlowPreemptionOutlastsARestart(t *testing.T) {
	c := behindASlowVictim(t, 4)
	c.run(time.Minute)
	c = c.restart()
	c.want(waitsLong)
	c.wantNomination("", true)
	c.run(4 * time.Minute)
	c.remove("slow")
	c.want("ours:bound quick:Unschedulable")
	if len(c.events) > 0 {
		t.Errorf("the new leader has the events %q", c.events)
	}
}

func TestACancelledSlowPreemptionLeavesAPlainRequest(t *testing.T) {
	c := behindASlowVictim(t, 4)
	c.want(waitsLong)
	c.putNode(1)
	c.want(waitsLong)
	c.wantNomination("", false)
	c.wantMessage("ours", "cancelled")
}

func TestAllOfAGangThatWaitsLongAsksForNodes(t *testing.T) {
	c := behindASlowVictim(t, 2, driver)
	const asking = waitsLong + " ~:Unschedulable ~:Unschedulable"
	c.want(asking)
	c = c.restart()
	c.want(asking)
	c.run(4 * time.Minute)
	c.want("ours:AwaitingVictims quick:Unschedulable slow:deleted ~:AwaitingVictims ~:AwaitingVictims")
	c.remove("slow")
	c.want("ours:bound quick:Unschedulable ~:RoomHeld ~:RoomHeld")
}
