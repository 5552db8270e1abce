package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"
)

var (
	dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	atOnce = metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
)

// core is the administrator's client of the core API group.
func core() corev1.CoreV1Interface { return shared.Client.CoreV1() }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func templateOf(pod *v1.Pod) v1.PodTemplateSpec {
	return v1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
}

// collection is the client of one kind of object.
type collection[T any] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

func create[T any](t testing.TB, in collection[T], object T) T {
	t.Helper()
	created, err := in.Create(t.Context(), object, metav1.CreateOptions{})
	must(t, err)
	return created
}

// createTemporary makes an object that is deleted when the test ends, unless it has gone by then.
func createTemporary[T metav1.Object](f *fixture, in collection[T], object T) T {
	f.t.Helper()
	created := create(f.t, in, object)
	f.t.Cleanup(func() { _ = in.Delete(context.Background(), created.GetName(), metav1.DeleteOptions{}) })
	return created
}

func mergePatch[T any](t testing.TB, in collection[T], name, patch string, subresource ...string) {
	t.Helper()
	_, err := in.Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	must(t, err)
}

func objectOf(t *testing.T, manifest string) *unstructured.Unstructured {
	var object unstructured.Unstructured
	must(t, yaml.Unmarshal([]byte(manifest), &object))
	return &object
}

func definitions() dynamic.ResourceInterface {
	version := schema.GroupVersion{Group: "apiextensions.k8s.io", Version: "v1"}
	return dynamic.NewForConfigOrDie(shared.Config).Resource(version.WithResource("customresourcedefinitions"))
}

// define has the cluster serve a kind with any fields, until the test ends.
// A group under k8s.io is refused without the annotation.
func define(t *testing.T, group, version, kind string) {
	const manifest = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: %[1]s.%[2]s, annotations: {api-approved.kubernetes.io: unapproved}},
		spec: {group: %[2]s, scope: Namespaced, names: {plural: %[1]s, kind: %[3]s},
		versions: [{name: %[4]s, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	definition := objectOf(t, fmt.Sprintf(manifest, strings.ToLower(kind)+"s", group, kind, version))
	_, err := definitions().Create(t.Context(), definition, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() {
		must(t, definitions().Delete(context.Background(), definition.GetName(), metav1.DeleteOptions{}))
	})
}
