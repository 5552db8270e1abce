package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
)

func (f *fixture) resize(name, cpu string) {
	f.t.Helper()
	const patch = `{"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": %q}}}]}}`
	f.patchPod(name, fmt.Sprintf(patch, cpu), "resize")
}

// awaitSize waits until a pod's spec and its status agree on some CPUs.
func (f *fixture) awaitSize(name, cpu string) {
	f.t.Helper()
	want := resource.MustParse(cpu)
	eventually(f.t, func() string {
		pod, err := f.pods.Get(f.t.Context(), name, metav1.GetOptions{})
		must(f.t, err)
		asked := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
		counted := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})
		return unless(pod.Status.Phase == v1.PodRunning && asked.Cpu().Equal(want) && counted.Cpu().Equal(want),
			"%s asks for %s CPUs and counts as %s, not %s", name, asked.Cpu(), counted.Cpu(), cpu)
	})
}

// awaitGranted waits until allot has recorded a pod's size.
func (f *fixture) awaitGranted(name string, milliCPU int) {
	f.t.Helper()
	eventually(f.t, func() string {
		pod, err := f.pods.Get(f.t.Context(), name, metav1.GetOptions{})
		must(f.t, err)
		granted := pod.Annotations["allot.dev/granted-size"]
		want := fmt.Sprintf(`"milliCPU":%d,`, milliCPU)
		return unless(strings.Contains(granted, want), "%s is granted %q", name, granted)
	})
}

func TestGrowthPastAMaximumIsUndone(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {default: {maximum: {cpu: 4}}}")
	f.addNode("a", "64")
	f.patchNode("a", `{"status": {"allocatable": {"memory": "1Gi"}}}`, "status")
	stop := f.schedule()
	f.addPod("first", "1")
	f.addPod("second", "1")
	f.addPod("idle", "0", func(p *v1.Pod) {
		p.Spec.Containers[0].Resources.Requests = v1.ResourceList{v1.ResourceMemory: resource.MustParse("1Mi")}
	})
	f.awaitCounts(map[string]int{"on": 3})

	f.resize("first", "15")
	f.awaitSize("first", "1")
	f.awaitEvent("first", "ResizeRefused", "the maximum of 4 cpu on queue root.default")
	f.resize("idle", "15")
	f.awaitSize("idle", "0")

	// Growth within the maximum stays, and is what a later growth goes back to.
	f.resize("first", "2")
	f.awaitGranted("first", 2000)
	stop()
	f.resize("first", "15")
	f.resize("second", "2")
	f.awaitSize("first", "15")
	f.schedule()
	f.awaitSize("first", "2")
	f.awaitGranted("second", 2000)

	// What a pod has given up is not its own any more.
	f.resize("first", "1")
	f.addPod("third", "1")
	f.await("third", "on a")
	f.resize("first", "2")
	f.awaitSize("first", "1")
	f.awaitSize("second", "2")
}

func TestGrowthOfPodLevelResourcesIsUndone(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {default: {maximum: {cpu: 4}}}")
	f.addNode("a", "64")
	f.patchNode("a", `{"status": {"declaredFeatures": ["InPlacePodLevelResourcesVerticalScaling"]}}`, "status")
	f.schedule()
	f.addPod("whole", "1", func(p *v1.Pod) { p.Spec.Resources = &v1.ResourceRequirements{Requests: cpus("2")} })
	f.awaitSize("whole", "2")
	patch := []byte(`{"spec": {"resources": {"requests": {"cpu": "15"}}}}`)
	_, err := f.pods.Patch(t.Context(), "whole", types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "resize")
	if apierrors.IsInvalid(err) {
		t.Skip("this release of Kubernetes cannot resize pod-level resources: ", err)
	}
	must(t, err)
	f.awaitSize("whole", "2")
}

func (f *fixture) awaitOutgrown(name string) {
	f.t.Helper()
	f.awaitEvent(name, "Outgrown", "the maximum of 4 cpu")
	eventually(f.t, func() string {
		_, err := f.pods.Get(f.t.Context(), name, metav1.GetOptions{})
		return unless(apierrors.IsNotFound(err), "%s is still there: %v", name, err)
	})
}

func TestPodIsEvictedIfItsGrowthCannotBeUndone(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {default: {maximum: {cpu: 4}}}")
	f.addNode("a", "64")
	f.grantRole(func(role *rbacv1.ClusterRole) {
		role.Rules = slices.DeleteFunc(role.Rules, func(r rbacv1.PolicyRule) bool {
			return slices.Contains(r.Resources, "pods/resize")
		})
	})
	f.schedule()
	f.addPod("stubborn", "1")
	f.addPod("repentant", "1")
	f.addPod("stuck", "1")
	f.awaitCounts(map[string]int{"on": 3})
	// Its spec is back, but its kubelet cannot follow, as when the memory is in use.
	f.awaitSize("stuck", "1")
	f.patchPod("stuck", `{"status": {"conditions": [{"type": "PodResizeInProgress", "status": "True"}],
		"containerStatuses": [{"name": "main", "allocatedResources": {"cpu": "1"},
		"resources": {"requests": {"cpu": "15"}}}]}}`, "status")
	f.resize("repentant", "15")
	f.awaitEvent("repentant", "ResizeRefused", "evicted")
	f.resize("stubborn", "15")
	f.resize("repentant", "1")
	f.awaitOutgrown("stubborn")
	f.awaitOutgrown("stuck")
	f.awaitSize("repentant", "1")
}

func TestPodIsEvictedIfItsGrowthIsRepeated(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {default: {maximum: {cpu: 4}}}")
	f.addNode("a", "64")
	f.schedule()
	f.addPod("insistent", "1")
	for range 11 {
		f.awaitSize("insistent", "1")
		f.awaitGranted("insistent", 1000)
		// A round of scheduling shows that allot has seen the pod back at its size.
		f.addPod("probe", "3")
		f.await("probe", "on a")
		f.deletePod("probe", 0)
		f.resize("insistent", "15")
	}
	f.awaitOutgrown("insistent")
}
