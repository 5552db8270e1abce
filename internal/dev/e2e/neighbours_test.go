package e2e

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestKubeSchedulerGetsTheResourcesThatItPreemptsFor(t *testing.T) {
	h := newFixture(t).record()
	h.schedulerNames = []string{h.namespace + "-allot"} // the namespace's name is kube-scheduler's
	forAllot := func(p *v1.Pod) { p.Spec.SchedulerName = h.schedulerNames[0] }
	h.addNode("a", "2")
	h.schedule()
	h.runPod("quick", "1", forAllot)
	h.runPod("slow", "1", forAllot, stopsIn("never"))
	h.addPod("backlog", "1", forAllot)
	h.await("backlog", "^Unschedulable")

	h.startKubeScheduler()
	h.addPod("critical", "2", h.inNewClass(schedulingv1.PriorityClass{Value: 1000}))
	h.awaitStandings(tally{"quick running": 0, "quick terminating": 0, "slow terminating": 1})
	// allot has seen the quick victim go once it serves a later pod.
	h.runPod("sentinel", "0", forAllot)
	if standings := h.standings(); standings["backlog Unschedulable"] != 1 {
		t.Fatalf("allot has refilled the node: %v", standings)
	}
	h.deletePod("slow", 0)
	h.await("critical", "^on a")
	h.wantVictims(tally{"quick": 1, "slow": 1})
	h.deletePod("critical", 0)
	h.await("backlog", "^on a")
}

func TestPodWaitsForANodeThatDeclaresItsFeature(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "2")
	f.schedule()
	f.addPod("plain", "1")
	f.await("plain", "^on a")
	restartsAll := func(p *v1.Pod) {
		p.Spec.Containers[0].RestartPolicy = new(v1.ContainerRestartPolicyNever)
		p.Spec.Containers[0].RestartPolicyRules = []v1.ContainerRestartRule{{
			Action: v1.ContainerRestartRuleActionRestartAllContainers,
			ExitCodes: &v1.ContainerRestartRuleOnExitCodes{
				Operator: v1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{42},
			},
		}}
	}
	stored, err := f.pods.Create(t.Context(), f.pod("trial", "1", restartsAll), dryRun)
	isDropped := err == nil && stored.Spec.Containers[0].RestartPolicyRules == nil
	if *programs != "" && (isDropped || apierrors.IsInvalid(err)) {
		return // an older API server, which admits no pod that needs a feature
	}
	f.addPod("modern", "1", restartsAll)
	f.await("modern", "^Unschedulable: .*without the feature RestartAllContainersOnContainerExits")
	f.patchNode("a", `{"status": {"declaredFeatures": ["RestartAllContainersOnContainerExits"]}}`, "status")
	f.await("modern", "^on a")
}
