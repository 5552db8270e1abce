package watch

import (
	"cmp"
	"maps"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// changed notes the key of an object that has changed, and the keys of the pods that this concerns.
func (w *Watch) changed(kind schema.GroupKind, key string, before, after metav1.Object) {
	switch kind {
	case PodKind:
		w.podChanged(key, before, after)
	case succeededKind:
		w.groups.notify(GroupKeyOf(cmp.Or(after, before)))
		if before == nil {
			w.noteSuccess()
		}
		if before == nil && w.OnSuccess != nil {
			w.OnSuccess(after)
		}
	case NodeKind:
		w.dirty.add(&w.dirty.Nodes, key)
	case NamespaceKind:
		if before == nil || after == nil || !sameMetadata(before, after) {
			w.dirty.add(&w.dirty.Namespaces, key)
			w.RequeueNamespace(key)
		}
	case BudgetKind:
		w.dirty.add(&w.dirty.Budgets, key)
		if !sameSpec(before, after) {
			namespace, _, _ := strings.Cut(key, "/")
			w.RequeueNamespace(namespace)
		}
	case ClassKind:
		w.priorityClassChanged(key, before, after)
	case JobKind:
		w.jobChanged(key, before, after)
	default:
		w.ownerChanged(before, after)
	}
}

func sameMetadata(a, b metav1.Object) bool {
	return maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations())
}

// sameSpec reports whether two versions, which may be nil, are of one object and have one spec.
func sameSpec(a, b metav1.Object) bool {
	return a != nil && b != nil && a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration()
}

func (w *Watch) noteSuccess() { w.dirty.change(func() { w.dirty.AnySuccess = true }) }

// RequeueNamespace has all pods of a namespace read again.
func (w *Watch) RequeueNamespace(name string) {
	w.dirty.addPods(w.packedPods(cache.NamespaceIndex, name))
}

func (w *Watch) podChanged(key string, before, after metav1.Object) {
	was, _ := before.(*v1.Pod)
	is, _ := after.(*v1.Pod)
	if w.BeforePodChange != nil {
		w.BeforePodChange(was, is)
	}
	if is != nil {
		w.tellFollowers(key, is)
	}
	w.RequeuePod(key)
	w.groups.notify(GroupKeyOf(cmp.Or(after, before)))
	w.ownerChanged(before, after)
	if before == nil && kueueGroupJob(after) != "" {
		w.dirty.add(&w.dirty.PodGroups, kueueGroupJob(after))
	}
	if after == nil || before != nil && translate.OwnerOf(before) != nil {
		return
	}
	// A pod that comes to own another pod may be a driver.
	if owner := translate.OwnerOf(after); owner != nil && owner.Kind == PodKind.Kind {
		w.RequeuePod(after.GetNamespace() + "/" + owner.Name)
	}
}

func (w *Watch) ownerChanged(before, after metav1.Object) {
	if after == nil {
		return
	}
	if before == nil || before.GetUID() != after.GetUID() || translate.NamedBy(before) != translate.NamedBy(after) ||
		gangspec.SettingsOf(before) != gangspec.SettingsOf(after) ||
		translate.SteeringOf(before) != translate.SteeringOf(after) {
		w.dirty.addPods(w.dependentPods(after.GetUID(), translate.MaxOwners))
	}
}

// dependentPods returns the pods that are at most some levels below an owner.
func (w *Watch) dependentPods(owner types.UID, depth int) []*PackedPod {
	owned := w.packedPods(ownerIndex, string(owner))
	if depth == 1 {
		return owned
	}
	var below []*PackedPod
	for _, pod := range owned {
		below = append(below, w.dependentPods(pod.UID, depth-1)...)
	}
	for _, informer := range w.ownerInformers() {
		for _, dependent := range indexed[metav1.Object](informer, ownerIndex, string(owner)) {
			below = append(below, w.dependentPods(dependent.GetUID(), depth-1)...)
		}
	}
	return append(owned, below...)
}

func (w *Watch) jobChanged(key string, before, after metav1.Object) {
	w.ownerChanged(before, after)
	was, _ := before.(*batchv1.Job)
	is, _ := after.(*batchv1.Job)
	if !sameSpec(before, after) || was.Status.Failed != is.Status.Failed {
		w.dirty.add(&w.dirty.Jobs, key)
	}
	// A gang may have been waiting for the pods of a Job that has gone.
	if is == nil || was != nil && (was.Status.Succeeded != is.Status.Succeeded || was.Generation != is.Generation) {
		w.noteSuccess()
	}
}

func (w *Watch) priorityClassChanged(name string, before, after metav1.Object) {
	if before == nil && after != nil && translate.AllowsPreemption(after) == "" {
		return
	}
	var concerned []*PackedPod
	for packed, pod := range w.allPods {
		if pod.Spec.PriorityClassName == name {
			concerned = append(concerned, packed)
		}
	}
	w.dirty.addPods(concerned)
}
