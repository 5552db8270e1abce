package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// nativeGroups is a test's view of Kubernetes's own PodGroups, in the version that the API server has.
type nativeGroups struct {
	*history
	resource schema.GroupVersionResource
	// scheduled is the type of the condition, and whole is the disruption mode of a group that goes as a whole.
	scheduled, whole string
}

func withNativeGroups(h *history) nativeGroups {
	for _, resource := range gangspec.Native.Resources() {
		_, err := shared.Client.Discovery().ServerResourcesForGroupVersion(resource.GroupVersion().String())
		if err == nil && resource.Version == "v1alpha2" {
			return nativeGroups{h, resource, "PodGroupScheduled", "PodGroup"}
		} else if err == nil {
			return nativeGroups{h, resource, "PodGroupInitiallyScheduled", "{all: {}}"}
		}
	}
	if *programs == "" {
		h.t.Fatal("the API server has no PodGroups")
	}
	h.t.Skip("this release has no PodGroups")
	return nativeGroups{}
}

func newHistory(t *testing.T) *history { return newFixture(t).record() }

func (g nativeGroups) add(name, spec string) {
	g.t.Helper()
	const manifest = "{kind: PodGroup, apiVersion: %s, metadata: {name: %s}, spec: {%s}}"
	g.apply(fmt.Sprintf(manifest, g.resource.GroupVersion(), name, spec))
}

func minCount(count int) string {
	return fmt.Sprintf("schedulingPolicy: {gang: {minCount: %d}}", count)
}

func inNativeGroup(name string) podChange {
	return func(p *v1.Pod) { p.Spec.SchedulingGroup = &v1.PodSchedulingGroup{PodGroupName: &name} }
}

// condition returns the status, the reason and the message, or "" if the group has no such condition.
func (g nativeGroups) condition(name, kind string) string {
	group, err := g.objects(g.resource).Get(g.t.Context(), name, metav1.GetOptions{})
	must(g.t, err)
	conditions, _, _ := unstructured.NestedSlice(group.Object, "status", "conditions")
	for _, listed := range conditions {
		if c := listed.(map[string]any); c["type"] == kind {
			return fmt.Sprint(c["status"], " ", c["reason"], " ", c["message"])
		}
	}
	return ""
}

func (g nativeGroups) awaitCondition(name, kind, prefix string) {
	g.t.Helper()
	eventually(g.t, func() string {
		got := g.condition(name, kind)
		return unless(strings.HasPrefix(got, prefix), "%s has %s %q, not %q", name, kind, got, prefix)
	})
}

func (f *fixture) addRack(rack string, cpuOfEach ...string) {
	for i, cpu := range cpuOfEach {
		name := fmt.Sprint(rack, i)
		f.addNode(name, cpu)
		f.patchNode(name, fmt.Sprintf(`{"metadata": {"labels": {"example.com/rack": %q}}}`, rack))
	}
}

func TestNativeGangStartsWholeInOneRackAndSaysSo(t *testing.T) {
	g := withNativeGroups(newHistory(t))
	member := inNativeGroup("train")
	g.addRack("a", "1")
	g.addRack("b", "1")
	stop := g.schedule()
	g.addPod("theirs", "9", inNativeGroup("theirs"), forScheduler("another"))
	g.patchPod("theirs", `{"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Any"}]}}`,
		"status")
	g.add("theirs", minCount(1))
	g.addPod("pod-0", "1", member)
	g.await("pod-0", `^AwaitingGang: .*waits for the PodGroup "train" of scheduling.k8s.io`)
	g.add("train", minCount(2)+", schedulingConstraints: {topology: [{key: example.com/rack}]}")
	g.awaitCondition("train", g.scheduled, "False Unschedulable AwaitingGang: its gang needs 2 pods")
	g.addPod("pod-1", "1", member)
	g.await("pod-1", "^AwaitingScaleUp: .*gang of 2 within one example.com/rack")
	g.awaitCondition("train", g.scheduled, "False Unschedulable AwaitingScaleUp")
	g.addRack("c", "1", "1")
	g.await("pod-0", "on c")
	g.await("pod-1", "on c")
	g.awaitCondition("train", g.scheduled, "True Scheduled")
	stop()
	g.schedule()
	g.addPod("extra", "1", member)
	g.await("extra", "^AwaitingScaleUp: .*within one example.com/rack")
	g.deletePod("pod-0", 0)
	g.await("extra", "on c")
	g.deletePod("pod-1", 0)
	g.deletePod("extra", 0)
	g.addPod("late", "1", member)
	g.await("late", "^AwaitingGang")
	g.awaitCondition("train", g.scheduled, "True Scheduled")
	if got := g.condition("theirs", g.scheduled); got != "" {
		t.Errorf("another scheduler's group has the condition %q", got)
	}
}

func TestNativeGangFollowsItsMinCount(t *testing.T) {
	g := withNativeGroups(newHistory(t))
	if g.resource.Version == "v1alpha2" {
		t.Skip("this release's minCount is fixed")
	}
	g.addNode("a", "2")
	g.schedule()
	g.add("train", minCount(3))
	g.addPods("pod", 3, "1", inNativeGroup("train"))
	g.awaitStandings(tally{"Unschedulable": 3})
	patch := []byte(`{"spec": {"schedulingPolicy": {"gang": {"minCount": 2}}}}`)
	_, err := g.objects(g.resource).Patch(t.Context(), "train", types.MergePatchType, patch, metav1.PatchOptions{})
	must(t, err)
	g.awaitStandings(tally{"running": 2, "Unschedulable": 1})
}

func TestNativeGroupIsPreemptedAsItsModeSays(t *testing.T) {
	t.Run("single", func(t *testing.T) {
		g := withNativeGroups(reclaiming(t))
		g.addNode("a", "3")
		g.schedule()
		g.add("train", minCount(3))
		g.run("train", 3, "1", inQueue("batch"), inNativeGroup("train"))
		g.addPod("preemptor", "1", inQueue("prod"))
		standings := tally{"preemptor running": 1, "train running": 2, "train Unschedulable": 1}
		g.wantQuiet("prod", standings, tally{"train": 1})
		if got := g.condition("train", "DisruptionTarget"); got != "" {
			t.Errorf("the group has the condition %q", got)
		}
	})
	t.Run("all", func(t *testing.T) {
		g := withNativeGroups(reclaiming(t))
		g.addNode("a", "3")
		stop := g.schedule()
		g.add("train", minCount(1)+", disruptionMode: "+g.whole)
		g.run("train", 3, "1", inQueue("batch"), inNativeGroup("train"))
		stop()
		g.schedule()
		g.addPod("preemptor", "1", inQueue("prod"))
		standings := tally{"preemptor running": 1, "train running": 2, "train Unschedulable": 1}
		g.wantQuiet("prod", standings, tally{"train": 3})
		g.awaitCondition("train", "DisruptionTarget", "False Scheduled")
	})
}

func TestPreemptedNativeGroupSaysSoAndAPreviewForeseesIt(t *testing.T) {
	g := withNativeGroups(newHistory(t))
	const eager = "eviction: {guaranteeDelay: 0s}\npreemption: {reclaim: guarantee}\n" +
		"queues: {a: {}, b: {guarantee: {cpu: 1}}}"
	g.writePolicy("queues: {a: {}, b: {}}")
	g.addNode("a", "2")
	g.schedule()
	class := g.pod("", "0", g.inNewClass(schedulingv1.PriorityClass{Value: 5})).Spec.PriorityClassName
	g.add("train", minCount(2)+", priorityClassName: "+class+", disruptionMode: "+g.whole)
	g.run("train", 2, "1", inQueue("a"), inNativeGroup("train"))
	g.awaitEvent("train", "NoEffect", "no effect: priorityClassName")
	g.addPod("preemptor", "1", inQueue("b"))
	g.await("preemptor", "^Unschedulable")
	forecast := g.preview(eager, "--kubeconfig", g.readOnly(), "--server", g.log.await(t, `http=(\S+)`))
	if len(forecast.Evictions) != 2 {
		t.Errorf("the preview is %+v", forecast)
	}
	g.writePolicy(eager)
	g.awaitCondition("train", "DisruptionTarget", "True PreemptionByScheduler")
}

func TestPodsSayThatAllotMayNotReadTheirNativeGroup(t *testing.T) {
	g := withNativeGroups(newHistory(t))
	g.grantRole(func(role *rbacv1.ClusterRole) {
		role.Rules = slices.DeleteFunc(role.Rules, func(r rbacv1.PolicyRule) bool {
			return r.Resources[0] == "podgroups"
		})
	})
	g.add("train", minCount(1))
	g.schedule()
	g.addPod("pod", "1", inNativeGroup("train"))
	g.await("pod", "^AwaitingGang: .*may not list and watch")
}

func TestClusterWithoutNativeGroupsHearsNothingOfThem(t *testing.T) {
	var flags []string
	if *programs == "" {
		flags = []string{
			"--feature-gates=GenericWorkload=false,TopologyAwareWorkloadScheduling=false",
			"--runtime-config=scheduling.k8s.io/v1beta1=false",
		}
	} else if len(nativeGroupFlags()) > 0 {
		t.Skip("this release is started with its PodGroups")
	}
	useOwnCluster(t, flags...)
	h := newHistory(t)
	h.grantRole(func(role *rbacv1.ClusterRole) {
		role.Rules = slices.DeleteFunc(role.Rules, func(r rbacv1.PolicyRule) bool {
			return r.APIGroups[0] == "scheduling.k8s.io" && r.Resources[0] != "priorityclasses"
		})
	})
	h.addNode("a", "1")
	h.schedule()
	h.runPod("pod", "1", inNativeGroup("train"))
	if log := h.log.String(); strings.Contains(log, "pod group") {
		t.Errorf("the log speaks of pod groups:\n%s", log)
	}
}

func TestExampleOfANativeGroupRuns(t *testing.T) {
	g := withNativeGroups(newHistory(t))
	if g.resource.Version != "v1beta1" {
		t.Skip("the example is for a later release")
	}
	g.schedulerNames = []string{"allot"}
	manifest, err := os.ReadFile("../../../examples/gangs/podgroup.yaml")
	must(t, err)
	g.addNode("a", "2")
	g.patchNode("a", `{"status": {"allocatable": {"memory": "2Gi"}}}`, "status")
	g.schedule()
	g.apply(string(manifest))
	g.awaitCondition("mesh", g.scheduled, "True Scheduled")
	// The sandbox has the controller that lets a group go.
	must(t, shared.Client.BatchV1().Jobs(g.namespace).Delete(t.Context(), "mesh", metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}))
	must(t, g.objects(g.resource).Delete(t.Context(), "mesh", metav1.DeleteOptions{}))
	eventually(t, func() string {
		groups, err := g.objects(g.resource).List(t.Context(), metav1.ListOptions{})
		must(t, err)
		return unless(len(groups.Items) == 0, "the group is still there")
	})
}
