package e2e

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Of equal pods the youngest is the victim, so these tests start last the pods that are to be spared.

func TestPodThatNeverPreemptsEvictsNobody(t *testing.T) {
	h := reclaiming(t)
	h.addNode("a", "2")
	h.schedule()
	h.run("batch", 2, "1", inQueue("batch"))
	neverPreempts := h.inNewClass(schedulingv1.PriorityClass{PreemptionPolicy: new(v1.PreemptNever)})
	h.addPod("polite", "2", inQueue("prod"), neverPreempts)
	h.await("polite", "^Unschedulable")
	h.addPod("later", "1", inQueue("prod"))
	h.awaitStandings(tally{"later running": 1, "polite Unschedulable": 1, "batch running": 1, "batch Unschedulable": 1})
	h.wantVictims(tally{"batch": 1})
}

func TestDisruptionBudgetSteersSeveralPlansAndIsBrokenLast(t *testing.T) {
	h := reclaiming(t)
	h.addNode("a", "5")
	stop := h.schedule()
	h.run("plain", 2, "1", inQueue("batch"))
	h.run("guarded", 3, "1", inQueue("batch"))
	budgets := shared.Client.PolicyV1().PodDisruptionBudgets(h.namespace)
	create(t, budgets, &policyv1.PodDisruptionBudget{
		ObjectMeta: named("guarded"),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: selecting("guarded"), MinAvailable: new(intstr.FromInt32(2)),
		},
	})
	eventually(t, func() string {
		budget, err := budgets.Get(t.Context(), "guarded", metav1.GetOptions{})
		must(t, err)
		return unless(budget.Status.DisruptionsAllowed == 1, "the budget has %+v", budget.Status)
	})
	// The first two plans are made in one step, before the budget's status can follow.
	stop()
	h.replicate("pair", 2, "1", inQueue("prod"))
	h.awaitStandings(tally{"pair nothing": 2})
	h.schedule()
	h.awaitStandings(tally{"pair running": 2})
	h.wantVictims(tally{"guarded": 1, "plain": 1})
	h.runPod("third", "1", inQueue("prod"))
	h.wantVictims(tally{"guarded": 1, "plain": 2})
	h.runPod("fourth", "1", inQueue("prod"))
	h.wantVictims(tally{"guarded": 2, "plain": 2})
}

func TestVictimsAreTakenInOrderOfCostAndNeverFromOtherSchedulers(t *testing.T) {
	h := reclaiming(t)
	optedOutClass := h.inNewClass(schedulingv1.PriorityClass{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"yunikorn.apache.org/allow-preemption": "false"}},
	})
	h.addNode("a", "6")
	h.schedule()
	h.runPod("plain", "1", inQueue("batch"))
	driver := h.runPod("driver", "1", inQueue("batch"))
	h.runPod("worker", "0", controlledByPod(driver))
	h.runPod("labelled", "1", inQueue("batch"), withLabel("allot.dev/allow-preemption", "false"))
	h.runPod("annotated", "1", inQueue("batch"), withAnnotation("yunikorn.apache.org/allow-preemption", "false"))
	h.runPod("classed", "1", inQueue("batch"), optedOutClass)
	h.runPod("foreign", "1", inQueue("batch"), forScheduler("another"), h.onNode("a"))

	h.runPod("first", "1", inQueue("prod"))
	h.wantVictims(tally{"plain": 1})
	h.runPod("second", "1", inQueue("prod"))
	h.awaitEvent("worker", "Preempted", "with "+h.namespace+"/driver")
	h.awaitStandings(tally{"worker running": 0})
	h.wantVictims(tally{"plain": 1, "driver": 1, "worker": 1})
	h.runPod("third", "3", inQueue("prod"))
	h.addPod("fourth", "1", inQueue("prod"))
	h.await("fourth", "it cannot preempt: the pods in its way are in queue root.prod too")
	h.wantVictims(tally{"plain": 1, "driver": 1, "worker": 1, "labelled": 1, "annotated": 1, "classed": 1})
}

func TestDaemonSetPodGetsItsNodeAndIsNeverDemand(t *testing.T) {
	h := reclaiming(t)
	template := h.pod("", "1", inQueue("batch"), withLabel(appLabel, "daemon"))
	h.addNode("a", "1")
	h.addNode("b", "1")
	h.runPod("victim", "1", inQueue("batch"), h.onNode("a"))
	h.runPod("foreign", "1", forScheduler("another"), h.onNode("b"))
	h.addNode("empty", "8")
	h.schedule()
	create(t, shared.Client.AppsV1().DaemonSets(h.namespace), &appsv1.DaemonSet{
		ObjectMeta: named("daemon"),
		Spec:       appsv1.DaemonSetSpec{Selector: selecting("daemon"), Template: templateOf(template)},
	})
	h.awaitStandings(tally{"daemon running": 2, "daemon OwnNodeBusy": 1})
	h.awaitEvent("victim", "Preempted", "(rule daemon)")
	h.wantVictims(tally{"victim": 1})
	isDemand := func(p *v1.Pod) bool { return h.standing(p) == v1.PodReasonUnschedulable }
	if slices.ContainsFunc(h.versionsOf("daemon"), isDemand) {
		t.Error("a daemon asked for a new node")
	}
}

func TestHolderOfAHostPortIsTheVictim(t *testing.T) {
	h := reclaiming(t)
	withPort := func(p *v1.Pod) { p.Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: 80, HostPort: 8080}} }
	h.addNode("a", "8")
	h.schedule()
	h.run("holder", 1, "1", inQueue("batch"), withPort)
	h.run("bystander", 1, "1", inQueue("batch"))
	h.addPod("preemptor", "1", inQueue("prod"), withPort)
	h.awaitStandings(tally{"preemptor running": 1, "bystander running": 1, "holder Unschedulable": 1})
	h.wantVictims(tally{"holder": 1})
}

func TestLoweredMaximumEvictsTheExcess(t *testing.T) {
	h := newFixture(t).record()
	const policy = `preemption: {loweredMaximum: true}
eviction: {maximumDelay: 100ms}
queues: {other: {}, batch: {maximum: {cpu: %d}}}`
	h.writePolicy(fmt.Sprintf(policy, 5))
	h.addNode("a", "8")
	h.schedule()
	h.run("batch", 5, "1", inQueue("batch"))
	h.writePolicy(fmt.Sprintf(policy, 3))
	h.wantQuiet("other", tally{"batch running": 3, "batch QueueFull": 2}, tally{"batch": 2})
	versions := h.versionsOf("batch")
	victim := versions[slices.IndexFunc(versions, isTarget)].Name
	h.awaitEvent(victim, "Preempted", "queue root.batch is above its maximum")
}
