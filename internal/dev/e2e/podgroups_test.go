package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/dev/sandbox/demo"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

func (f *fixture) objects(resource schema.GroupVersionResource) dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(shared.Config).Resource(resource).Namespace(f.namespace)
}

// apply creates the objects of a manifest.
func (f *fixture) apply(manifest string) {
	f.t.Helper()
	for documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifest))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		var object unstructured.Unstructured
		must(f.t, errors.Join(err, yaml.Unmarshal(document, &object.Object)))
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		strict := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
		_, err = f.objects(resource).Create(f.t.Context(), &object, strict)
		must(f.t, err)
	}
}

func (f *fixture) addGroup(api gangspec.API, name, spec string) {
	f.t.Helper()
	const manifest = "{kind: PodGroup, apiVersion: %s, metadata: {name: %s}, spec: %s}"
	f.apply(fmt.Sprintf(manifest, api.Resource().GroupVersion(), name, spec))
}

func inGroup(api gangspec.API, name string) podChange {
	if api == gangspec.Volcano {
		return withAnnotation(gangspec.VolcanoGroupKey, name)
	}
	return withLabel(gangspec.PluginsGroupKey, name)
}

func (f *fixture) awaitPhase(api gangspec.API, name, want string) {
	f.t.Helper()
	eventually(f.t, func() string {
		group, err := f.objects(api.Resource()).Get(f.t.Context(), name, metav1.GetOptions{})
		must(f.t, err)
		phase, _, _ := unstructured.NestedString(group.Object, "status", "phase")
		return unless(phase == want, "%s has the phase %q, not %q", name, phase, want)
	})
}

func withPodGroups(t *testing.T) *history {
	for _, api := range gangspec.CustomAPIs {
		must(t, shared.InstallPodGroups(t.Context(), api.Resource()))
	}
	return newFixture(t).record()
}

func TestPodsWaitForTheirGroupAndForItsAPI(t *testing.T) {
	eventually(t, func() string {
		name := gangspec.Plugins.Resource().GroupResource().String()
		err := definitions().Delete(t.Context(), name, metav1.DeleteOptions{})
		return unless(apierrors.IsNotFound(err), "deleting the definition gives %v", err)
	})
	h := newFixture(t).record()
	h.grantRole(func(*rbacv1.ClusterRole) {})
	h.addNode("a", "2")
	h.schedule()
	h.addPods("pod", 2, "1", inGroup(gangspec.Plugins, "train"))
	h.await("pod-0", "^AwaitingGang: .*does not have that API")
	must(t, shared.InstallPodGroups(t.Context(), gangspec.Plugins.Resource()))
	h.await("pod-0", `^AwaitingGang: .*waits for the PodGroup "train"`)
	h.addGroup(gangspec.Plugins, "train", "{minMember: 4, scheduleTimeoutSeconds: 60}")
	h.await("pod-0", "^AwaitingGang: .*needs 4 pods")
	patch := []byte(`{"spec": {"minMember": 3}}`)
	groups := h.objects(gangspec.Plugins.Resource())
	_, err := groups.Patch(t.Context(), "train", types.MergePatchType, patch, metav1.PatchOptions{})
	must(t, err)
	h.await("pod-0", "^AwaitingGang: .*needs 3 pods")
	h.awaitPhase(gangspec.Plugins, "train", "Pending")
	h.awaitEvent("train", "NoEffect", "scheduleTimeoutSeconds")
	h.addPod("pod-2", "1", inGroup(gangspec.Plugins, "train"))
	h.awaitStandings(tally{"Unschedulable": 3})
	h.awaitPhase(gangspec.Plugins, "train", "Scheduling")
	h.addNode("b", "1")
	h.awaitStandings(tally{"running": 3})
	h.awaitPhase(gangspec.Plugins, "train", "Running")
	h.finish(3)
	h.awaitPhase(gangspec.Plugins, "train", "Finished")
}

func TestVolcanosGroupLeavesPendingWithoutPodsAndNamesQueueAndRoles(t *testing.T) {
	h := withPodGroups(t)
	h.writePolicy("queues: {research: {maximum: {cpu: 3}}}")
	h.addNode("a", "4")
	h.addGroup(gangspec.Volcano, "train", "{minMember: 3, minTaskMember: {master: 1}, queue: research}")
	h.schedule()
	h.awaitPhase(gangspec.Volcano, "train", "Inqueue")
	h.addPods("worker", 3, "1", inGroup(gangspec.Volcano, "train"), withAnnotation(gangspec.VolcanoRoleKey, "worker"))
	h.await("worker-2", `^AwaitingGang: .*1 pod in the role "master"`)
	h.addPod("master", "1", inGroup(gangspec.Volcano, "train"), withAnnotation(gangspec.VolcanoRoleKey, "master"))
	h.await("master", "on a")
	h.await("worker-2", "^QueueFull: .*root.research")
	h.awaitPhase(gangspec.Volcano, "train", "Running")
}

func TestGroupOfAnotherSchedulersPodsIsLeftAlone(t *testing.T) {
	h := withPodGroups(t)
	h.addPod("pod", "1", inGroup(gangspec.Volcano, "theirs"), forScheduler("another"))
	h.addGroup(gangspec.Volcano, "theirs", "{minMember: 1}")
	h.addNode("a", "1")
	h.schedule()
	h.runPod("sentinel", "0")
	h.addGroup(gangspec.Volcano, "later", "{minMember: 1}")
	h.awaitPhase(gangspec.Volcano, "later", "Inqueue")
	h.awaitPhase(gangspec.Volcano, "theirs", "")
}

func TestGroupWithoutPodsIsLeftToVolcanoWhereThatIsInstalled(t *testing.T) {
	h := withPodGroups(t)
	routed := newFixture(t)
	awaitQueues := func(want bool) {
		eventually(t, func() string {
			served, err := shared.Client.Discovery().ServerResourcesForGroupVersion("scheduling.volcano.sh/v1beta1")
			must(t, err)
			got := slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool {
				return r.Name == "queues"
			})
			return unless(got == want, "the API has %v", served.APIResources)
		})
	}
	t.Cleanup(func() { awaitQueues(false) })
	define(t, "scheduling.volcano.sh", "v1beta1", "Queue")
	awaitQueues(true)
	routed.labelNamespace("allot.dev/scheduler", h.namespace)
	h.addNode("a", "1")
	h.addGroup(gangspec.Volcano, "theirs", "{minMember: 1}")
	h.schedule()
	h.runPod("sentinel", "0")
	routed.addGroup(gangspec.Volcano, "ours", "{minMember: 1}")
	routed.awaitPhase(gangspec.Volcano, "ours", "Inqueue")
	h.awaitPhase(gangspec.Volcano, "theirs", "")
}

func TestPodsSayThatAllotMayNotReadTheirGroup(t *testing.T) {
	h := withPodGroups(t)
	h.grantRole(func(role *rbacv1.ClusterRole) {
		role.Rules = slices.DeleteFunc(role.Rules, func(r rbacv1.PolicyRule) bool {
			return r.Resources[0] == "podgroups"
		})
	})
	h.schedule()
	h.addPod("pod", "1", inGroup(gangspec.Volcano, "train"))
	h.await("pod", "^AwaitingGang: .*may not list and watch")
}

func TestGroupsTotalIsReservedForTheExecutorsOfItsOnlyMember(t *testing.T) {
	h := withPodGroups(t)
	member := inGroup(gangspec.Volcano, "spark-pi-pg")
	h.addNode("a", "6")
	stop := h.schedule()
	h.addGroup(gangspec.Volcano, "spark-pi-pg", `{minMember: 1, minResources: {cpu: "7"}, queue: default}`)
	h.addPod("driver", "1", member, withLabel("spark-role", "driver"))
	h.awaitPlaceholders(6, "Unschedulable")
	h.wantNeverBound("driver")
	h.addNode("b", "1")
	h.awaitPlaceholders(6, "RoomHeld")
	h.addPod("rival", "1")
	h.await("rival", "^Unschedulable")
	h.addPod("executor-0", "2", member)
	h.await("executor-0", "on ")
	h.awaitPlaceholders(4, "RoomHeld")
	stop()
	h.schedule()
	h.addPod("executor-1", "2", controlledByPod(h.getPod("driver")))
	h.awaitPlaceholders(2, "RoomHeld")
	h.awaitStandings(tally{"running": 3, "rival Unschedulable": 1})
}

func TestExamplesOfGangsRunInTheSandbox(t *testing.T) {
	h := withPodGroups(t)
	h.policyPath = "../sandbox/demo/queues.yaml"
	h.schedulerNames = demo.SchedulerNames
	must(t, shared.AddNodes(t.Context(), cluster.Nodes(4, 2)...))
	h.schedule()
	running := 0
	examples := []struct {
		file               string
		pods, placeholders int
	}{
		{"job.yaml", 4, 0}, {"parts.yaml", 4, 0}, {"trainer-coscheduling.yaml", 2, 0}, {"trainer-volcano.yaml", 2, 0},
		{"spark-driver.yaml", 1, 3}, {"spark-executors.yaml", 3, 0}, {"ray.yaml", 3, 1},
	}
	for _, example := range examples {
		manifest, err := os.ReadFile("../../../examples/gangs/" + example.file)
		must(t, err)
		h.apply(string(manifest))
		running += example.pods
		h.awaitStandings(tally{"running": running, "RoomHeld": example.placeholders})
	}
	for _, pod := range h.listPods() {
		if pod.Spec.NodeName != "" && pod.Annotations["allot.dev/gang-member"] == "" {
			t.Errorf("%s is in no gang", pod.Name)
		}
	}
	// The example of Kubernetes's own PodGroup has a test of its own.
	if files, _ := os.ReadDir("../../../examples/gangs"); len(files) != len(examples)+1 {
		t.Errorf("there are %d examples, and %d are tested", len(files), len(examples))
	}
}
