package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAFaultyEditOfANamespaceLiftsNoLimit(t *testing.T) {
	f := newFixture(t)
	f.grantRole(func(*rbacv1.ClusterRole) {})
	f.schedulerNames = []string{"allot", f.namespace}
	states := core().ConfigMaps(metav1.NamespaceSystem)
	t.Cleanup(func() { _ = states.Delete(context.Background(), "allot-state", metav1.DeleteOptions{}) })
	annotate := func(quota string) {
		annotations := map[string]string{"yunikorn.apache.org/namespace.quota": quota}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": annotations}})
		must(t, err)
		mergePatch(t, core().Namespaces(), f.namespace, string(patch))
	}
	addPod := func(number int, wanted string) {
		name := fmt.Sprint("pod-", number)
		f.addPod(name, "1")
		f.await(name, wanted)
	}
	annotate(`{"cpu": "1"}`)
	f.addNode("a", "16")
	stop := f.schedule()
	addPod(1, "on a")
	addPod(2, "QueueFull")
	awaitSavedState(t, metav1.NamespaceSystem, "")

	annotate(`{"cpu": "two"}`)
	f.awaitEvent(f.namespace, "InvalidAnnotation", `counts as cpu=1 until it is mended: cpu "two" is not a quantity`)
	addPod(3, "QueueFull")

	stop()
	f.schedule()
	addPod(4, "QueueFull")
	annotate(`{"cpu": "2"}`)
	f.awaitCounts(map[string]int{"on": 2, "QueueFull": 2})
}
