package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

func (r *release) testGuards(t *testing.T) {
	ctx, pods := t.Context(), r.as("ann", "red").CoreV1().Pods(r.namespace)
	asDaemon := func(p *v1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "fake", UID: "fake", Controller: new(true)}}
	}
	for want, change := range map[string]func(*v1.Pod){
		"only allot makes placeholders": withLabel("allot.dev/stand-in", "fake"),
		"names its node":                r.onNode("a"),
		"only the DaemonSet controller": asDaemon,
		"only a PriorityClass":          withLabel("allot.dev/allow-preemption", "False"),
	} {
		_, err := pods.Create(ctx, r.pod("greedy", "1", change), dryRun)
		wantRefusal(t, err, want)
	}
	_, err := r.as(controller(t, "daemon-set")).CoreV1().Pods(r.namespace).Create(ctx, r.pod("daemon", "1", asDaemon), dryRun)
	must(t, err)

	_, err = pods.Create(ctx, r.pod("bound", "1", inQueue("red")), metav1.CreateOptions{})
	must(t, err)
	r.await("bound", "on a")
	for metadata, want := range map[string]string{
		`{"annotations": {"allot.dev/requested-queue": "another"}}`:                                         "only a pod's binding",
		`{"annotations": {"allot.dev/requested-queue": null}}`:                                              "only a pod's binding",
		`{"annotations": {"allot.dev/gang-member": "another"}}`:                                             "only a pod's binding",
		`{"annotations": {"allot.dev/granted-size": "{}"}}`:                                                 "only allot writes",
		`{"annotations": {"allot.dev/bound-job": "{}"}}`:                                                    "only a pod's binding",
		`{"annotations": {"` + keys.UserAnnotation + `": null}}`:                                            "cannot be changed",
		`{"annotations": {"yunikorn.apache.org/allow-preemption": "false"}}`:                                "only a PriorityClass",
		`{"labels": {"spark-role": "driver"}}`:                                                              "make a pod a driver",
		`{"ownerReferences": [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "a", "uid": "fake"}]}`: "only the DaemonSet controller",
	} {
		for _, subresource := range [][]string{nil, {"status"}} {
			if subresource != nil && want == "only the DaemonSet controller" {
				continue // a status keeps its pod's owners
			}
			_, err := pods.Patch(ctx, "bound", types.MergePatchType, []byte(`{"metadata": `+metadata+`}`), metav1.PatchOptions{DryRun: dryRun.DryRun}, subresource...)
			wantRefusal(t, err, want)
		}
	}
}

func (r *release) testPlaceholders(t *testing.T) {
	groups := withAnnotation("yunikorn.apache.org/task-groups", `[{"name": "workers", "minMember": 2, "minResource": {"cpu": "1"}}]`)
	_, err := r.as("ann", "red").CoreV1().Pods(r.namespace).Create(t.Context(), r.pod("driver", "1", groups), metav1.CreateOptions{})
	must(t, err)
	eventually(t, func() string {
		held := slices.DeleteFunc(r.listPods(), func(pod v1.Pod) bool { return !strings.HasPrefix(r.state(&pod), "RoomHeld") })
		return unless(len(held) == 2, "%d placeholders have a reservation", len(held))
	})
	r.deletePod("driver", 0)
}

// testLateRouting has a later webhook name allot, as the Spark operator's does, after the record has been passed over.
func (r *release) testLateRouting(t *testing.T) {
	ctx, configurations := t.Context(), shared.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	ours, err := configurations.Get(ctx, releaseName+"."+r.home.namespace, metav1.GetOptions{})
	must(t, err)
	route := ours.Webhooks[0]
	route.NamespaceSelector, route.ObjectSelector = nil, selecting("late")
	theirs, err := configurations.Create(ctx, &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "later-"}, Webhooks: []admissionv1.MutatingWebhook{route},
	}, metav1.CreateOptions{})
	must(t, err)
	defer func() { must(t, configurations.Delete(ctx, theirs.Name, metav1.DeleteOptions{})) }()
	create := func(changes ...func(*v1.Pod)) (*v1.Pod, error) {
		return r.as("bob").CoreV1().Pods(r.namespace).Create(ctx, r.pod("late", "1", append(changes, withLabel(appLabel, "late"), forScheduler(""))...), dryRun)
	}
	eventually(t, func() string {
		pod, err := create()
		return unless(err == nil && pod.Spec.SchedulerName == r.namespace, "the pod is not routed: %v", err)
	})
	_, err = create(submittedBy("ann"))
	wantRefusal(t, err, "may not claim")
}

func objectOf(t *testing.T, manifest string) *unstructured.Unstructured {
	var object unstructured.Unstructured
	must(t, yaml.Unmarshal([]byte(manifest), &object))
	return &object
}

func (r *release) testOperator(t *testing.T) {
	ctx := t.Context()
	definitions := dynamic.NewForConfigOrDie(shared.Config).Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	definition, err := definitions.Create(ctx, objectOf(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: trainings.test.allot.dev},
		spec: {group: test.allot.dev, scope: Namespaced, names: {plural: trainings, kind: Training},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`), metav1.CreateOptions{})
	must(t, err)
	defer func() {
		must(t, definitions.Delete(context.Background(), definition.GetName(), metav1.DeleteOptions{}))
	}()
	trainings := dynamic.NewForConfigOrDie(asUser("ann")).Resource(schema.GroupVersionResource{Group: "test.allot.dev", Version: "v1", Resource: "trainings"})
	create := func(spec string) (*unstructured.Unstructured, error) {
		return trainings.Namespace(r.namespace).Create(ctx, objectOf(t, "{apiVersion: test.allot.dev/v1, kind: Training, metadata: {name: a}, spec: "+spec+"}"), dryRun)
	}
	var training *unstructured.Unstructured
	eventually(t, func() string {
		training, err = create("{roles: {a/b: [{spec: {containers: []}}]}}")
		return unless(err == nil, "%v", err)
	})
	templates, _, _ := unstructured.NestedSlice(training.Object, "spec", "roles", "a/b")
	template := &unstructured.Unstructured{Object: templates[0].(map[string]any)}
	pod, err := r.as("trainer", "operators").CoreV1().Pods(r.namespace).Create(ctx, r.pod("worker", "1", func(p *v1.Pod) { p.Annotations = template.GetAnnotations() }), dryRun)
	if must(t, err); submitterOf(pod) != "ann" {
		t.Errorf("the pod has %v from %v", pod.Annotations, training)
	}
	forgery := fmt.Sprintf(`{%q: '{"user": "bob"}'}`, keys.UserAnnotation)
	training, err = create("{template: {metadata: {annotations: " + forgery + "}, spec: {containers: []}}}")
	must(t, err)
	template.Object, _, _ = unstructured.NestedMap(training.Object, "spec", "template")
	if submitterOf(template) != "ann" {
		t.Errorf("a forged submitter is left in %v", training)
	}
	_, err = create("{driver: {annotations: " + forgery + "}}")
	wantRefusal(t, err, "at /spec/driver/annotations, outside a pod template")
}
