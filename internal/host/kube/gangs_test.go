package kube

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

// inGang is the part of a pod's YAML that puts it in the job "g", with some annotations.
func inGang(annotations string) string {
	return "metadata: {labels: {allot.dev/job: g}, annotations: {" + annotations + "}}"
}

var pair = inGang("allot.dev/gang-minimum: '2'")

func TestAGangSaysWhatItWaitsForAndIsBoundInARing(t *testing.T) {
	c := newCluster(t)
	c.add("a", 1, pair)
	c.want("a:")
	c.run(time.Second)
	c.want("a:AwaitingGang")
	c.wantMessage("a", "its gang needs 2 pods")
	c.add("b", 4, pair)
	c.want("a:Unschedulable b:Unschedulable")
	c.wantMessage("a", "in a gang of 2")
	c.putNode(5)
	c.want("a:bound b:bound")
	next := func(name string) string { return c.get(name).Annotations[keys.GangMemberAnnotation] }
	if next("a") != "b" || next("b") != "a" {
		t.Errorf("a names %q, and b names %q", next("a"), next("b"))
	}
}

func TestNothingIsKeptOfAnIncompleteGangThatHasGone(t *testing.T) {
	c := newCluster(t)
	c.add("a", 1, pair)
	c.want("a:")
	manager := c.scheduler.gangs.Manager
	job := manager.Member("ns/a").Job
	c.remove("a")
	c.want("")
	manager.TaskSucceeded()
	_, hasTimer := c.scheduler.loop.Agenda.Next()
	if manager.Gang(job) != nil || manager.IsDue() || hasTimer {
		t.Errorf("the gang is %v, is due: %t, and has a timer: %t", manager.Gang(job), manager.IsDue(), hasTimer)
	}
}

func TestAnInvalidDeclarationHoldsItsPods(t *testing.T) {
	c := newCluster(t)
	c.add("a", 1, inGang("allot.dev/gang-minimum: many"))
	c.run(time.Second)
	c.want("a:InvalidGang")
	c.add("a", 1, inGang("allot.dev/gang-minimum: '1'"))
	c.want("a:bound")
}

func TestAPodWaitsForItsPodGroup(t *testing.T) {
	c := newCluster(t)
	c.add("a", 1, "metadata: {labels: {scheduling.x-k8s.io/pod-group: g}}")
	c.run(time.Second)
	c.wantMessage("a", "to be made")
	spec := map[string]any{"minMember": int64(1), "minResources": map[string]any{"cpu": "3"}}
	group := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	group.SetNamespace("ns")
	group.SetName("g")
	c.Cluster.Put(watch.PodGroupKind(gangspec.Plugins), group)
	c.want("a:bound ~:RoomHeld ~:RoomHeld")
}

var (
	driver = inGang("yunikorn.apache.org/task-group-name: driver, yunikorn.apache.org/task-groups: '" +
		`[{"name": "driver", "minMember": 1}, {"name": "worker", "minMember": 2, "minResource": {"cpu": 1}}]'`)
	worker = inGang("yunikorn.apache.org/task-group-name: worker")
)

func TestPlaceholdersHavePodsUntilTheirMembersComeOrTheirTimeIsUp(t *testing.T) {
	c := newCluster(t)
	c.add("driver", 2, driver)
	c.want("driver:bound ~:RoomHeld ~:RoomHeld")
	c.add("other", 1)
	c.add("a", 1, worker)
	c.want("a:bound driver:bound other:Unschedulable ~:RoomHeld")
	c = c.restart()
	c.want("a:bound driver:bound other:Unschedulable ~:RoomHeld")
	c.run(gang.DefaultTimeout)
	c.want("a:bound driver:bound other:bound")
	c.wantEvent("driver", keys.EventPlaceholdersExpired, "15m")
}

func TestPlaceholdersAskForNodesAndGoWithTheirGang(t *testing.T) {
	c := newCluster(t)
	c.add("driver", 3, driver)
	c.want("driver:Unschedulable ~:Unschedulable ~:Unschedulable")
	c.remove("driver")
	restarted := c.restart()
	c.want("")
	restarted.want("")
}

func TestAPartlyBoundGangIsReleased(t *testing.T) {
	c := newCluster(t)
	c.refused["b"] = true
	c.add("a", 1, pair)
	c.add("b", 1, pair)
	c.want("a:bound b:BindingRefused")
	c.run(30 * time.Second)
	c.want("a:deleted b:AwaitingGang")
	c.wantEvent("a", keys.EventGangReleased, "the binding of b was refused")
	c.wantMessage("b", "backs off")
}

func TestANewLeaderFinishesAPartlyBoundGang(t *testing.T) {
	c := newCluster(t)
	c.refused["b"] = true
	c.add("a", 1, pair)
	c.add("b", 1, pair)
	c.want("a:bound b:BindingRefused")
	c.add("earlier", 3, "metadata: {creationTimestamp: '1970-01-02T00:00:00Z'}")
	c.restart().want("a:bound b:bound earlier:Unschedulable")
}

func TestAGangsTimeoutOutlastsARestart(t *testing.T) {
	for style, end := range map[string]string{"soft": "a:bound b:Unschedulable", "hard": ""} {
		t.Run(style, func(t *testing.T) {
			c := newCluster(t)
			timed := inGang("allot.dev/gang-timeout: 1m, allot.dev/gang-timeout-style: " + style)
			c.add("a", 3, pair, timed)
			c.add("b", 3, pair, timed)
			c.run(40 * time.Second)
			c = c.restart()
			c.run(19 * time.Second)
			c.want("a:Unschedulable b:Unschedulable")
			c.run(time.Second)
			c.want(end)
			c.wantEvent("b", keys.EventGangTimedOut, "within 1m")
		})
	}
}

func TestAPassedTimeoutMovesOffAVictim(t *testing.T) {
	c := newClusterUnder(t, readPolicy(t, "queues: {owed: {guarantee: {cpu: 3}}, ns: {}}"))
	timed := inGang("allot.dev/gang-timeout: 1m, allot.dev/gang-timeout-style: soft")
	c.add("a", 2, pair, timed)
	c.add("b", 3, pair, timed)
	c.run(61 * time.Second)
	c.putNode(5)
	c.want("a:bound b:bound")

	// As on a real cluster, the watch shows the deletion only after the turn that follows the plan.
	var victim *v1.Pod
	c.Writer.OnEvict = func(before *v1.Pod) {
		victim = c.get(before.Name)
		c.put(before)
	}
	c.add("ours", 3, ofOwed)
	c.awaitPlan()
	c.put(victim)
	c.want("a:bound b:deleted ours:AwaitingVictims")
	if translate.GangTimeoutOf(c.get("a")).Reason != keys.ReasonTimeoutPassed {
		t.Error("the pod that stays does not show that the timeout has passed")
	}
}

func TestSucceededPodsCountTowardTheirGang(t *testing.T) {
	c := newCluster(t)
	const owned = "metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Run, name: run, uid: run}]}"
	c.add("a", 1, pair, owned)
	c.run(time.Second)
	c.want("a:AwaitingGang")
	c.add("b", 1, pair, owned, "status: {phase: Succeeded}")
	c.want("a:bound")
}
