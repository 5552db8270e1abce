package e2e

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// awaitMark waits until a node has so many annotations and taints.
func (f *fixture) awaitMark(name string, annotations, taints int) (node *v1.Node) {
	f.t.Helper()
	eventually(f.t, func() string {
		var err error
		node, err = core().Nodes().Get(f.t.Context(), f.nodeName(name), metav1.GetOptions{})
		must(f.t, err)
		return unless(len(node.Annotations) == annotations && len(node.Spec.Taints) == taints,
			"the node has %v and %v", node.Annotations, node.Spec.Taints)
	})
	return node
}

func TestReservedNodeIsMarkedAndALaterLeaderClearsThat(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "4")
	f.patchNode("a", `{"metadata": {"annotations": {"theirs": "x", "karpenter.sh/do-not-disrupt": "true"}},
		"spec": {"taints": [{"key": "theirs", "effect": "PreferNoSchedule"}]}}`)
	stop := f.schedule()
	const groups = `[{"name": "workers", "minMember": 1, "minResource": {"cpu": "1"}}]`
	f.addPod("driver", "1", withAnnotation(gangspec.TaskGroupsKey, groups))
	node := f.awaitMark("a", 4, 2)
	if node.Annotations[keys.ScaleDownDisabledAnnotation] != "true" || node.Spec.Taints[1].Key != keys.ReservedMark {
		t.Errorf("the node has %v and %v", node.Annotations, node.Spec.Taints)
	}
	driver, err := f.pods.Get(t.Context(), "driver", metav1.GetOptions{})
	must(t, err)
	if driver.Annotations[keys.SafeToEvictAnnotation] != "false" {
		t.Errorf("the driver has %v", driver.Annotations)
	}
	stop()
	f.deletePod("driver", 0)
	f.schedule()
	if node := f.awaitMark("a", 2, 1); node.Annotations[keys.DoNotDisruptAnnotation] != "true" {
		t.Errorf("the node is left with %v", node.Annotations)
	}
}

func TestAllotMayWriteOnlyItsMarkOnANode(t *testing.T) {
	needHelm(t)
	f := newFixture(t)
	f.addNode("a", "4")
	nodes := kubernetes.NewForConfigOrDie(f.config).CoreV1().Nodes()
	try := func(patch string) error {
		options := metav1.PatchOptions{DryRun: dryRun.DryRun}
		_, err := nodes.Patch(t.Context(), f.nodeName("a"), types.MergePatchType, []byte(patch), options)
		return err
	}
	const taint = `{"spec": {"taints": [{"key": %q, "effect": %q}]}}`
	must(t, try(fmt.Sprintf(taint, keys.ReservedMark, v1.TaintEffectPreferNoSchedule)))
	for _, patch := range []string{
		fmt.Sprintf(taint, keys.ReservedMark, v1.TaintEffectNoExecute),
		fmt.Sprintf(taint, "other", v1.TaintEffectPreferNoSchedule),
		`{"spec": {"unschedulable": true}}`,
		`{"metadata": {"labels": {"pool": "gold"}}}`,
		`{"metadata": {"labels": null}}`,
		`{"metadata": {"annotations": {"other": "x"}}}`,
		`{"metadata": {"finalizers": ["example.com/stay"]}}`,
	} {
		wantRefusal(t, try(patch), "allot may change only its mark")
	}
}

func TestPlaceholdersAskForAGangsNodesUntilItStarts(t *testing.T) {
	f := newFixture(t)
	f.schedule()
	for _, name := range []string{"first", "second"} {
		f.addPod(name, "3", inGang("g", "2"), inJob("g"), withAnnotation(gangspec.WithinKey, "zone"))
	}
	for _, pod := range f.awaitPlaceholders(2, v1.PodReasonUnschedulable) {
		terms := pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		if len(terms) != 1 || terms[0].TopologyKey != v1.LabelTopologyZone {
			t.Errorf("a placeholder has %v", terms)
		}
	}
	f.await("first", keys.ReasonAwaitingScaleUp)
	f.addNode("a", "4")
	f.addNode("b", "4")
	f.awaitCounts(map[string]int{"on": 2})
}
