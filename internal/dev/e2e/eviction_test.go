package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// reclaiming returns a fixture in which the queue prod may take 8 CPUs back from batch. The caller starts allot.
func reclaiming(t *testing.T, moreSettings ...string) *history {
	h := newFixture(t).record()
	h.writePolicy("preemption: {" + strings.Join(append(moreSettings, "reclaim: guarantee"), ", ") + "}\n" +
		"eviction: {guaranteeDelay: 100ms}\nqueues: {batch: {}, prod: {guarantee: {cpu: 8}}}")
	return h
}

func isTarget(pod *v1.Pod) bool {
	_, c := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget)
	return c != nil && c.Status == v1.ConditionTrue && c.Reason == v1.PodReasonPreemptionByScheduler
}

func (f *fixture) getPod(name string) *v1.Pod {
	f.t.Helper()
	pod, err := f.pods.Get(f.t.Context(), name, metav1.GetOptions{})
	must(f.t, err)
	return pod
}

// awaitNomination waits until the pod "preemptor" is nominated for a node, or with "" for none.
func (f *fixture) awaitNomination(node string) {
	f.t.Helper()
	eventually(f.t, func() string {
		got := strings.TrimPrefix(f.getPod("preemptor").Status.NominatedNodeName, f.namespace+"-")
		return unless(got == node, "the preemptor is nominated for %q, not %q", got, node)
	})
}

func TestEvictionFollowsTheEtiquetteWithTheDocumentedRights(t *testing.T) {
	h := reclaiming(t)
	h.grantRole(func(*rbacv1.ClusterRole) {})
	h.addNode("a", "1")
	h.schedule()
	h.runPod("victim", "1", inQueue("batch"), stopsIn("1h"), withGrace(77))
	h.addPod("preemptor", "1", inQueue("prod"))
	h.awaitStandings(tally{"victim terminating": 1, "preemptor AwaitingVictims": 1})
	h.awaitNomination("a")
	const ground = ": queue root.prod is below its guarantee (rule guarantee)"
	h.awaitEvent("victim", "Preempted", "for "+h.namespace+"/preemptor"+ground)
	h.awaitEvent("preemptor", "Preempting", h.namespace+"/victim to start on "+h.nodeName("a")+ground)

	versions := h.versionsOf("victim")
	deleted := slices.IndexFunc(versions, func(p *v1.Pod) bool { return p.DeletionTimestamp != nil })
	if !isTarget(versions[deleted-1]) {
		t.Errorf("just before its deletion the victim had %v", versions[deleted-1].Status.Conditions)
	}
	if grace := *versions[deleted].DeletionGracePeriodSeconds; grace != 77 {
		t.Errorf("its grace period is %d s", grace)
	}

	h.deletePod("victim", 0)
	h.await("preemptor", "on a")
	h.awaitNomination("")
	h.log.wantNoWarning(t)
}

func TestPreemptorBehindASlowVictimAsksForANodeAcrossARestart(t *testing.T) {
	h := reclaiming(t)
	h.grantRole(func(*rbacv1.ClusterRole) {})
	h.addNode("a", "1")
	stop := h.schedule()
	h.runPod("victim", "1", inQueue("batch"), stopsIn("1h"), withGrace(600))
	h.addPod("preemptor", "1", inQueue("prod"))
	h.await("preemptor", "^Unschedulable.*take long to terminate")
	h.awaitSlowness(true)
	stop()
	h.schedule()
	h.wantQuiet("batch", tally{"victim terminating": 1, "preemptor Unschedulable": 1}, tally{"victim": 1})
	h.addNode("b", "1")
	h.await("preemptor", "on b")
	h.awaitSlowness(false)
	isNominated := func(p *v1.Pod) bool { return p.Status.NominatedNodeName != "" }
	if slices.ContainsFunc(h.versionsOf("preemptor"), isNominated) {
		t.Error("the preemptor was nominated, which hides it from autoscalers")
	}
	h.log.wantNoWarning(t)
}

func TestCancelledSlowPreemptionLeavesNoCondition(t *testing.T) {
	h := reclaiming(t)
	h.addNode("a", "1")
	h.schedule()
	h.runPod("victim", "1", inQueue("batch"), stopsIn("1h"), withGrace(600))
	h.addPod("preemptor", "1", inQueue("prod"))
	h.awaitSlowness(true)
	must(t, core().Nodes().Delete(t.Context(), h.nodeName("a"), metav1.DeleteOptions{}))
	h.awaitSlowness(false)
	h.await("preemptor", "^Unschedulable")
}

// awaitSlowness waits until the pod "preemptor" has the condition of a slow preemption, or until it lacks it.
func (f *fixture) awaitSlowness(want bool) {
	f.t.Helper()
	eventually(f.t, func() string {
		status := f.getPod("preemptor").Status
		_, condition := podutil.GetPodCondition(&status, "allot.dev/Preempting")
		return unless((condition != nil) == want, "the preemptor has the conditions %v", status.Conditions)
	})
}

func TestEvictionDoesNotCatchANewPodOfTheSameName(t *testing.T) {
	for _, method := range []string{http.MethodPatch, http.MethodDelete} {
		t.Run(method, func(t *testing.T) {
			h := reclaiming(t)
			var sent atomic.Bool
			replaced := make(chan struct{})
			h.beforeRequests(func(request *http.Request) {
				if request.Method == method && strings.Contains(request.URL.Path, "/pods/victim") {
					sent.Store(true)
					<-replaced
				}
			})
			h.addNode("a", "1")
			h.runPod("victim", "1", inQueue("batch"), h.onNode("a"))
			stop := h.schedule()
			release := sync.OnceFunc(func() { close(replaced) })
			defer release()
			h.addPod("preemptor", "1", inQueue("prod"))
			eventually(t, func() string { return unless(sent.Load(), "no eviction has begun") })
			h.deletePod("victim", 0)
			h.addPod("victim", "0", inQueue("batch"), h.onNode("a"))
			release()
			h.await("preemptor", "on a")
			stop() // which waits for the eviction
			if pod := h.getPod("victim"); pod.DeletionTimestamp != nil || isTarget(pod) {
				t.Errorf("the new pod was evicted: %v", pod.Status.Conditions)
			}
			h.log.wantNoWarning(t)
		})
	}
}

func TestNominationIsClearedWhenTheNodeGoes(t *testing.T) {
	h := reclaiming(t)
	h.addNode("a", "1")
	h.schedule()
	h.runPod("victim", "1", inQueue("batch"), stopsIn("1h"))
	h.addPod("preemptor", "1", inQueue("prod"))
	h.awaitNomination("a")
	must(t, core().Nodes().Delete(t.Context(), h.nodeName("a"), metav1.DeleteOptions{}))
	h.awaitNomination("")
	h.await("preemptor", "^Unschedulable")
	h.awaitEvent("preemptor", "PreemptionSpoiled", h.nodeName("a"))
}

func TestRestartTakesUpAPlanWithoutNewVictims(t *testing.T) {
	h := reclaiming(t)
	h.addNode("a", "2")
	stop := h.schedule()
	h.runPod("other", "1", inQueue("batch"))
	h.runPod("victim", "1", inQueue("batch"), stopsIn("1h"))
	h.addPod("preemptor", "1", inQueue("prod"))
	planned := tally{"victim terminating": 1, "preemptor AwaitingVictims": 1}
	h.awaitStandings(planned)
	stop()
	// A new search would choose the other now.
	h.patchPod("victim", `{"metadata": {"labels": {"allot.dev/allow-preemption": "false"}}}`)
	h.schedule()
	h.wantQuiet("batch", planned, tally{"victim": 1})
	h.deletePod("victim", 0)
	h.await("preemptor", "on a")
}

func TestFreedResourcesAreNotTakenByTheRecreatedVictimEvenAfterARestart(t *testing.T) {
	h := newFixture(t).record()
	h.writePolicy(`holds: 0
preemption: {reclaim: guarantee}
eviction: {guaranteeDelay: 100ms}
queues: {batch: {}, prod: {guarantee: {cpu: 8}}}`)
	h.addNode("a", "2")
	stop := h.schedule()
	h.run("quick", 1, "1", inQueue("batch"))
	h.runPod("slow", "1", inQueue("batch"), stopsIn("1h"))
	h.addPod("preemptor", "2", inQueue("prod"))
	// Half of the node is free now, and would fit the new pod.
	h.awaitStandings(tally{
		"quick terminating": 0, "quick Unschedulable": 1, "slow terminating": 1, "preemptor AwaitingVictims": 1,
	})
	stop()
	h.schedule()
	h.addPod("sentinel", "9", inQueue("batch"))
	h.await("sentinel", "^Unschedulable")
	h.deletePod("sentinel", 0)
	h.deletePod("slow", 0)
	h.awaitStandings(tally{"quick Unschedulable": 1, "preemptor running": 1})
	h.wantVictims(tally{"quick": 1, "slow": 1})
}

func TestRefusedEvictionCancelsThePreemption(t *testing.T) {
	h := reclaiming(t)
	h.grantRole(func(role *rbacv1.ClusterRole) {
		for i, rule := range role.Rules {
			role.Rules[i].Verbs = slices.DeleteFunc(rule.Verbs, func(verb string) bool { return verb == "delete" })
		}
	})
	var deletes atomic.Int32
	h.beforeRequests(func(request *http.Request) {
		if request.Method == http.MethodDelete {
			deletes.Add(1)
		}
	})
	h.addNode("a", "8")
	h.schedule()
	h.run("batch", 8, "1", inQueue("batch"))
	h.addPod("preemptor", "1", inQueue("prod"))
	h.awaitEvent("preemptor", "PreemptionSpoiled", "cannot delete resource")
	h.await("preemptor", "^Unschedulable.*its last preemption was cancelled")
	h.awaitNomination("")
	h.wantQuiet("batch", tally{"batch running": 8, "preemptor Unschedulable": 1}, tally{})
	if deletes.Load() > 3 { // one for each preemption that a pod may have cancelled
		t.Errorf("%d deletions were tried", deletes.Load())
	}
	eventually(t, func() string {
		_, current := h.read()
		return unless(!slices.ContainsFunc(current, isTarget), "a pod that stays is still a disruption target")
	})
}

func TestDryRunWritesEventsAndEvictsNothing(t *testing.T) {
	h := reclaiming(t, "dryRun: true")
	h.addNode("a", "1")
	h.schedule()
	h.runPod("victim", "1", inQueue("batch"))
	h.addPod("preemptor", "1", inQueue("prod"))
	h.awaitEvent("victim", "PreemptionDryRun", "Would be preempted for "+h.namespace+"/preemptor")
	h.awaitEvent("preemptor", "PreemptionDryRun", "Would preempt "+h.namespace+"/victim")
	h.await("preemptor", "^Unschedulable.*it would preempt, but .*dryRun")
	h.wantQuiet("batch", tally{"victim running": 1, "preemptor Unschedulable": 1}, tally{})
	versions, _ := h.read()
	isInvolved := func(p *v1.Pod) bool { return isTarget(p) || p.Status.NominatedNodeName != "" }
	if slices.ContainsFunc(versions, isInvolved) {
		t.Error("a pod was nominated, or was a disruption target")
	}
	if reports := strings.Count(h.log.String(), "msg=preempting"); reports != 1 {
		t.Errorf("the plan was reported %d times", reports)
	}
}
