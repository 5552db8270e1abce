package kube

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// Each of these leaves in the mailbox the key of an object that has changed, and those of the pods that this concerns.

func (w *watch) podChanged(key string, before, after metav1.Object) {
	podBefore, _ := before.(*v1.Pod)
	podAfter, _ := after.(*v1.Pod)
	w.beforePodMail(podBefore, podAfter)
	w.mailbox.putPod(key)
	w.ownerChanged(key, before, after)
	if after == nil {
		return
	}
	// A pod that comes to own another may be a driver.
	if owner := ownerOf(after); owner != nil && owner.Kind == "Pod" && (before == nil || ownerOf(before) == nil) {
		w.mailbox.putPod(after.GetNamespace() + "/" + owner.Name)
	}
}

func (w *watch) namespaceChanged(name string, before, after metav1.Object) {
	if before == nil || !maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
		w.mailbox.putNamespace(name)
		w.putPods(indexed[*v1.Pod](w.pods, cache.NamespaceIndex, name))
	}
}

func (w *watch) ownerChanged(_ string, before, after metav1.Object) {
	if after != nil && (before == nil || before.GetUID() != after.GetUID() || namedBy(before) != namedBy(after) || gangspec.SettingsOf(before) != gangspec.SettingsOf(after)) {
		w.putDependents(after.GetUID(), mostOwners)
	}
}

func (w *watch) putDependents(owner types.UID, depth int) {
	w.putPods(indexed[*v1.Pod](w.pods, ownerIndex, string(owner)))
	if depth == 1 {
		return
	}
	for _, informer := range w.owners {
		for _, dependent := range indexed[metav1.Object](informer, ownerIndex, string(owner)) {
			w.putDependents(dependent.GetUID(), depth-1)
		}
	}
}

func (w *watch) budgetChanged(key string, before, after metav1.Object) {
	w.mailbox.putBudget(key)
	if before == nil || before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() {
		name, _ := cache.ParseObjectName(key) // the key is an informer's
		w.putPods(indexed[*v1.Pod](w.pods, cache.NamespaceIndex, name.Namespace))
	}
}

func (w *watch) priorityClassChanged(name string, before, after metav1.Object) {
	if after != nil && before == nil && firstOf(after, optOutKeys) == "" {
		return
	}
	for _, object := range w.pods.GetStore().List() {
		if pod := object.(*v1.Pod); pod.Spec.PriorityClassName == name {
			w.putPods([]*v1.Pod{pod})
		}
	}
}

func (w *watch) putPods(pods []*v1.Pod) {
	for _, pod := range pods {
		w.mailbox.putPod(cache.MetaObjectToName(pod).String())
	}
}
