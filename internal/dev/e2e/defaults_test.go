package e2e

import (
	"fmt"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

func TestBorrowerHasTenMinutesToLeave(t *testing.T) {
	const year = 365 * 24 * 3600
	for name, deletesItself := range map[string]bool{"evicted": false, "deleted by its own tenant first": true} {
		t.Run(name, func(t *testing.T) {
			h := reclaiming(t)
			h.addNode("a", "1")
			h.schedule()
			h.runPod("slow", "1", inQueue("batch"), stopsIn("1h"), withGrace(year))
			if deletesItself {
				h.deletePod("slow", year)
				h.awaitStandings(tally{"slow terminating": 1})
			}
			h.addPod("owed", "1", inQueue("prod"))
			eventually(t, func() string {
				grace := ptr.Deref(h.getPod("slow").DeletionGracePeriodSeconds, 0)
				return unless(grace == 600, "it has %d s to leave", grace)
			})
		})
	}
}

func TestPodThatNothingWouldCreateAgainIsSpared(t *testing.T) {
	for name, start := range map[string]func(*history){
		"a bare pod": func(h *history) { h.runPod("once", "2", inQueue("batch")) },
		"two of a Job with one retry": func(h *history) {
			template := h.pod("", "1", inQueue("batch"), withLabel(appLabel, "once"), runsFor("1h"))
			template.Spec.RestartPolicy = v1.RestartPolicyNever
			create(h.t, shared.Client.BatchV1().Jobs(h.namespace), &batchv1.Job{
				ObjectMeta: named("once"),
				Spec: batchv1.JobSpec{
					Parallelism: new(int32(2)), BackoffLimit: new(int32(1)), Template: templateOf(template),
				},
			})
			h.awaitStandings(tally{"once running": 2})
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := reclaiming(t)
			h.addNode("a", "2")
			h.schedule()
			for i := range 2 {
				h.runPod(fmt.Sprint("executor-", i), "1", inQueue("batch"), withLabel("spark-role", "executor"))
			}
			h.addNode("b", "2")
			start(h) // last, so that it has the least work to lose
			h.runPod("owed", "2", inQueue("prod"))
			h.wantVictims(tally{"executor-0": 1, "executor-1": 1})
		})
	}
}

func TestBudgetStaysUsedUpWhileAReplacementIsNotReady(t *testing.T) {
	h := reclaiming(t)
	h.addNode("a", "4")
	h.schedule()
	// The unguarded pod is taken only for the budget's sake, since it has opted out.
	h.run("plain", 1, "1", inQueue("batch"), withLabel("allot.dev/allow-preemption", "false"))
	h.run("web", 3, "1", inQueue("batch"), stopsIn("1h"))
	budgets := shared.Client.PolicyV1().PodDisruptionBudgets(h.namespace)
	create(t, budgets, &policyv1.PodDisruptionBudget{
		ObjectMeta: named("web"),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: selecting("web"), MaxUnavailable: new(intstr.FromInt32(1)),
		},
	})
	awaitAllowed := func(allowed int32) {
		eventually(t, func() string {
			budget, err := budgets.Get(t.Context(), "web", metav1.GetOptions{})
			must(t, err)
			return unless(budget.Status.DisruptionsAllowed == allowed, "the budget has %+v", budget.Status)
		})
	}
	awaitAllowed(1)
	onA := h.onlyOn("a")
	h.outlastDelays("batch")
	h.addPod("first", "1", inQueue("prod"), onA)
	h.awaitStandings(tally{"web terminating": 1})
	h.addNode("b", "1")
	h.awaitStandings(tally{"web running": 3})
	awaitAllowed(1)

	// The replacement is not ready, and the budget's status says so before the victim is gone.
	_, pods := h.read()
	replacement := pods[slices.IndexFunc(pods, func(p *v1.Pod) bool {
		return appOf(p) == "web" && p.Spec.NodeName == h.nodeName("b")
	})]
	victim := pods[slices.IndexFunc(pods, func(p *v1.Pod) bool { return p.DeletionTimestamp != nil })]
	unready := `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`
	h.patchPod(replacement.Name, unready, "status")
	awaitAllowed(0)
	h.outlastDelays("batch")
	h.deletePod(victim.Name, 0)
	h.await("first", "on a")

	h.addPod("second", "1", inQueue("prod"), onA)
	h.awaitStandings(tally{"second running": 1})
	h.wantVictims(tally{"web": 1, "plain": 1})
}

func TestNodesArePackedButForSoftTaintsAndReplicas(t *testing.T) {
	h := newFixture(t).record()
	for _, name := range []string{"unneeded", "b", "c", "d"} {
		h.addNode(name, "8")
	}
	h.patchNode("unneeded",
		`{"spec": {"taints": [{"key": "DeletionCandidateOfClusterAutoscaler", "effect": "PreferNoSchedule"}]}}`)
	h.runPod("on-unneeded", "3", h.onNode("unneeded"))
	h.runPod("on-b", "2", h.onNode("b"))
	h.runPod("on-d", "1", h.onNode("d"))
	h.schedule()
	h.addPod("single", "1")
	h.await("single", "on b")

	h.run("web", 4, "1")
	var nodes []string
	_, pods := h.read()
	for _, pod := range pods {
		if appOf(pod) == "web" {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	slices.Sort(nodes)
	if b, d := h.nodeName("b"), h.nodeName("d"); !slices.Equal(nodes, []string{b, b, d, d}) {
		t.Errorf("the replicas are on %v", nodes)
	}
}
