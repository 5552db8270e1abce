package kube

import (
	"cmp"
	"maps"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// load fills the stores of a watch that is never started.
func (w *watch) load(s *Snapshot) (err error) {
	informers := map[schema.GroupKind]cache.SharedIndexInformer{nodeKind: w.nodes, namespaceKind: w.namespaces, budgetKind: w.budgets, classKind: w.priorityClasses}
	maps.Copy(informers, w.owners)
	delete(informers, podKind)
	for _, api := range gangspec.APIs {
		w.groups.informers[api] = cache.NewSharedIndexInformer(nil, &unstructured.Unstructured{}, 0, nil)
		informers[schema.GroupKind{Group: string(api), Kind: podGroupKind}] = w.groups.informers[api]
	}
	post := map[schema.GroupKind]func(string){
		nodeKind: w.mailbox.putNode, namespaceKind: w.mailbox.putNamespace, budgetKind: w.mailbox.putBudget, jobKind: w.mailbox.putJob,
	}
	for kind, informer := range informers {
		for _, object := range all[metav1.Object](s, kind) {
			if err = cmp.Or(err, informer.GetStore().Add(object)); post[kind] != nil {
				post[kind](cache.MetaObjectToName(object).String())
			}
		}
	}
	for _, pod := range s.Pods() {
		switch {
		case pod.Status.Phase == v1.PodSucceeded:
			err = cmp.Or(err, w.succeeded.GetStore().Add(pod))
		case pod.Status.Phase != v1.PodFailed && shownOn(pod).reason != keys.ReasonClaimsNotReady:
			detached := *pod
			detached.Spec.Volumes, detached.Spec.ResourceClaims = nil, nil
			w.put(&detached)
		}
	}
	return err
}

// put and drop stand for the pod informer.
func (w *watch) put(pod *v1.Pod) {
	_ = w.pods.GetStore().Update(pod) // it fails only for what is no API object
	w.mailbox.putPod(cache.MetaObjectToName(pod).String())
}

func (w *watch) drop(pod *v1.Pod) {
	_ = w.pods.GetStore().Delete(pod) // likewise
	w.mailbox.putPod(cache.MetaObjectToName(pod).String())
}
