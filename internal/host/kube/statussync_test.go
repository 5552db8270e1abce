package kube

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

func TestOnlyThePodsThatTheQuotaAdmitsAskForNodes(t *testing.T) {
	c := newClusterUnder(t, readPolicy(t, "queues: {ns: {maximum: {cpu: 8}}}"))
	c.add("a", 4)
	c.add("b", 4)
	c.add("c", 4)
	c.add("d", 9)
	c.want("a:bound b:Unschedulable c:QueueSpokenFor d:TooLargeForQueue")
	c.remove("b")
	c.want("a:bound c:Unschedulable d:TooLargeForQueue")
}

func TestAFullQueueStaysTheReasonUntilItsLimitChanges(t *testing.T) {
	c := newClusterUnder(t, readPolicy(t, "holds: 0\nqueues: {ns: {maximum: {cpu: 4}}}"))
	for _, name := range []string{"a", "b", "c"} {
		c.add(name, 4)
	}
	c.want("a:bound b:QueueFull c:QueueFull")
	c.putNode(1)
	c.remove("a")
	c.want("b:Unschedulable c:QueueFull")
	c = c.restart()
	c.want("b:Unschedulable c:QueueFull")
	c.SetPolicy(readPolicy(t, "holds: 0\nqueues: {ns: {maximum: {cpu: 5}}}"))
	c.want("b:Unschedulable c:QueueSpokenFor")
	c.wantMessage("c", "5 cpu")
}

func TestADynamicLimitStaysTheReasonWhileItsAmountChanges(t *testing.T) {
	c := newClusterUnder(t, readPolicy(t, "holds: 0\nqueues: {ns: {drivers: {share: 0.5}}}"))
	const isDriver, fitsNoNode = "metadata: {labels: {allot.dev/driver: 'true'}}", "spec: {nodeSelector: {host: m}}"
	c.add("a", 1, isDriver)
	c.add("b", 1, isDriver)
	c.want("a:bound b:bound")
	c.add("c", 1, isDriver, fitsNoNode)
	c.add("d", 1, isDriver, fitsNoNode)
	c.want("a:bound b:bound c:TooManyDrivers d:TooManyDrivers")
	c.putNode(5)
	c.remove("a")
	c.want("b:bound c:Unschedulable d:TooManyDrivers")
}

func TestAnOverwrittenConditionIsWrittenAgain(t *testing.T) {
	c := newCluster(t)
	c.add("a", 5)
	c.want("a:Unschedulable")
	c.add("a", 5)
	c.want("a:Unschedulable")
}

func TestAPodThatCannotBeReadSaysWhy(t *testing.T) {
	c := newCluster(t)
	c.add("a", 1, "metadata: {annotations: {allot.dev/run-time: soon}}")
	c.want("a:NotAccepted")
	c.wantMessage("a", "allot.dev/run-time")
	c.add("a", 1)
	c.want("a:bound")
}

func TestANewPodWaitsAMomentForItsOwner(t *testing.T) {
	c := newCluster(t)
	c.scheduler.podSync.ownerTimeout = ownerTimeout
	c.add("a", 1, "metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job, name: late, uid: late}]}")
	c.want("a:")
	c.run(ownerTimeout)
	c.want("a:bound")
}

func TestAPodNeedsTheFeaturesThatItUses(t *testing.T) {
	for feature, use := range map[string]string{
		"RestartAllContainersOnContainerExits": "spec: {initContainers: " +
			"[{restartPolicyRules: [{action: RestartAllContainers}]}]}",
		"UserNamespacesHostNetworkSupport": "spec: {hostNetwork: true, hostUsers: false}",
		"VolumeBindMountOptions": "spec: {containers: " +
			"[{volumeMounts: [{name: a}, {name: b, bindMountOptions: [noexec]}]}]}",
	} {
		t.Run(feature, func(t *testing.T) {
			c := newCluster(t)
			c.putNode(4, "Other")
			c.add("plain", 1)
			c.add("ours", 1, use)
			c.want("ours:Unschedulable plain:bound")
			c.putNode(4, "Other", feature)
			c.want("ours:bound plain:bound")
		})
	}
}

func TestEachOfARowOfPodsIsToldItsOwnCause(t *testing.T) {
	c := newCluster(t)
	c.add("a", 5)
	c.add("b", 1, "spec: {nodeSelector: {host: other}}")
	c.add("c", 5)
	c.want("a:Unschedulable b:Unschedulable c:Unschedulable")
	c.wantMessage("a", "cpu")
	c.wantMessage("b", "node selector")
	c.wantMessage("c", "cpu")
}

func TestAConditionDoesNotNameAPrivateQueueThatIsInTheWay(t *testing.T) {
	c := newClusterUnder(t, readPolicy(t, "placement: [{queue: '{namespace}', create: true}]\n"+
		"eviction: {protected: true}\nqueues: {owed: {guarantee: {cpu: 4}}}"))
	c.add("other", 4)
	c.want("other:bound")
	c.add("ours", 4, ofOwed)
	c.run(time.Minute)
	c.wantMessage("ours", "the pods in its way are in queue root.*, which has eviction.protected set")
	readers := map[string]view.Scope{"queue root.*,": view.Only("owed"), "queue root.ns,": view.Everything}
	for want, scope := range readers {
		if x, _ := c.scheduler.viewer.explain("owed/ours", scope); !strings.Contains(fmt.Sprint(x.Lines), want) {
			t.Errorf("want %q in %v", want, x.Lines)
		}
	}
}

func TestNewDetailsReachABacklogAFewPodsAtATime(t *testing.T) {
	const pods = 3 * rewordingsPerPass
	c := newCluster(t)
	for i := range pods {
		c.add(fmt.Sprint("pod", i), 9)
	}
	c.run(time.Second)
	c.putNode(5)
	reworded := func() int {
		return len(slices.DeleteFunc(c.pods(), func(pod *v1.Pod) bool {
			return !strings.Contains(translate.StatusOf(pod).Message, "no node has more than 5")
		}))
	}
	c.Decide(t.Context())
	c.SyncStatuses(t.Context())
	atOnce := reworded()
	c.run(time.Second)
	if atOnce != rewordingsPerPass || reworded() != pods {
		t.Errorf("%d messages were rewritten at once, and %d in the end", atOnce, reworded())
	}
}
