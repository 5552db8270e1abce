package e2e

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// addOwner makes an object of a kind that has just been defined, and returns the change that gives it a pod.
func (f *fixture) addOwner(t *testing.T, group, kind, metadata string) podChange {
	version := schema.GroupVersion{Group: group, Version: "v1"}
	owners := dynamic.NewForConfigOrDie(shared.Config).Resource(version.WithResource(strings.ToLower(kind) + "s"))
	owner := objectOf(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: %s}", version, kind, metadata))
	eventually(t, func() string {
		made, err := owners.Namespace(f.namespace).Create(t.Context(), owner, metav1.CreateOptions{})
		if err == nil {
			owner = made
		}
		return unless(err == nil, "%v", err)
	})
	return func(p *v1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, version.WithKind(kind))}
	}
}

func TestAnOperatorsObjectNamesQueueAndGang(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {small: {maximum: {cpu: 2}}}")
	f.addNode("a", "8")
	stop := f.schedule()
	define(t, "ray.io", "v1", "RayCluster")
	owned := f.addOwner(t, "ray.io", "RayCluster",
		"{name: r, labels: {allot.dev/queue: small}, annotations: {allot.dev/gang-minimum: '3'}}")
	f.addPod("first", "1", owned)
	f.addPod("second", "1", owned)
	f.awaitCounts(map[string]int{keys.ReasonAwaitingGang: 2})

	// A new leader has the owners before its first decision.
	stop()
	f.addPod("third", "1", owned)
	f.schedule()
	f.awaitCounts(map[string]int{"TooLargeForQueue": 3})
	f.await("third", "gang of 3.*root.small")
}

func TestAnOwnerThatAllotMayNotReadIsNotPassedOverInSilence(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "8")
	f.schedule()
	define(t, "unread.allot.dev", "v1", "Run")
	f.addPod("pod", "1", f.addOwner(t, "unread.allot.dev", "Run", "{name: r}"))
	f.await("pod", "on a")
	f.awaitEvent("pod", keys.EventNoEffect, "Run.unread.allot.dev")
}

func TestPlaceholdersReserveWhatALimitRangeAdds(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "4")
	create(t, core().LimitRanges(f.namespace), &v1.LimitRange{
		ObjectMeta: named("defaults"),
		Spec: v1.LimitRangeSpec{
			Limits: []v1.LimitRangeItem{{Type: v1.LimitTypeContainer, DefaultRequest: cpus("2")}},
		},
	})
	eventually(t, func() string {
		trial := f.pod("trial", "1", func(p *v1.Pod) { p.Spec.Containers[0].Resources.Requests = nil })
		admitted, err := f.pods.Create(t.Context(), trial, dryRun)
		must(t, err)
		return unless(len(admitted.Spec.Containers[0].Resources.Requests) > 0, "the LimitRange has no effect yet")
	})
	f.schedule()
	f.addPod("driver", "1", withAnnotation(gangspec.TaskGroupsKey, `[{"name": "workers", "minMember": 2}]`))
	f.awaitPlaceholders(2, v1.PodReasonUnschedulable)
	f.addNode("b", "2")
	f.await("driver", "^on ")
}

const sparkOperator = "system:serviceaccount:spark:controller"

func (r *release) testSparkOperator(t *testing.T) {
	ctx, group := t.Context(), gangspec.SparkApplicationKind.Group
	define(t, group, "v1beta2", "SparkApplication")
	resource := schema.GroupVersionResource{Group: group, Version: "v1beta2", Resource: "sparkapplications"}
	as := func(user string) dynamic.ResourceInterface {
		return dynamic.NewForConfigOrDie(asUser(user)).Resource(resource).Namespace(r.namespace)
	}
	const manifest = `{apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: {name: pi},
		spec: {image: spark, driver: {annotations: {%q: '{"user": "bob"}'}}, executor: {}}}`
	var app *unstructured.Unstructured
	eventually(t, func() string {
		var err error
		forged := objectOf(t, fmt.Sprintf(manifest, keys.UserAnnotation))
		app, err = as("ann").Create(ctx, forged, metav1.CreateOptions{})
		return unless(err == nil, "%v", err)
	})
	wantDriverOf := func(user string) {
		t.Helper()
		annotations, _, _ := unstructured.NestedStringMap(app.Object, "spec", "driver", "annotations")
		driver := r.pod("driver", "1", func(p *v1.Pod) { p.Annotations = annotations })
		driver, err := r.podsAs(sparkOperator).Create(ctx, driver, dryRun)
		must(t, err)
		if submitterOf(driver) != user {
			t.Errorf("the driver has %v, and is not %s's", driver.Annotations, user)
		}
	}
	wantDriverOf("ann")
	app.SetAnnotations(map[string]string{"note": "x"})
	app, err := as("bob").Update(ctx, app, metav1.UpdateOptions{})
	must(t, err)
	wantDriverOf("ann")
	must(t, unstructured.SetNestedField(app.Object, "another", "spec", "image"))
	app, err = as("bob").Update(ctx, app, metav1.UpdateOptions{})
	must(t, err)
	wantDriverOf("bob")
}
