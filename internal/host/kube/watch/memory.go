package watch

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// Memory is a watch without a cluster. Its owner plays the informers, and never starts it.
type Memory struct {
	*Watch
	packer *packer
}

// NewMemory returns an empty cluster that has every kind. It calls wake whenever there are changes to take.
func NewMemory(wake func()) Memory {
	w := newWatch(wake)
	w.informers[succeededKind] = emptyInformer(succeededKind)
	for kind := range Resources {
		w.informers[kind] = emptyInformer(kind)
	}
	for _, api := range gangspec.APIs {
		w.groups.informers[api] = w.informers[PodGroupKind(api)]
	}
	w.pods = w.informers[PodKind]
	return Memory{w, &packer{store: w.pods.GetStore()}}
}

func emptyInformer(kind schema.GroupKind) cache.SharedIndexInformer {
	return cache.NewSharedIndexInformer(nil, &unstructured.Unstructured{}, 0, indexersOf(kind))
}

// Put adds an object of any watched kind, or replaces it. The object has been trimmed, and has the type of [Blank].
func (m Memory) Put(kind schema.GroupKind, object metav1.Object) {
	if pod, isPod := object.(*v1.Pod); isPod && podutil.IsPodTerminal(pod) {
		m.Delete(PodKind, pod)
		if pod.Status.Phase == v1.PodFailed {
			return
		}
		kind = succeededKind
	}
	if IsOperatorKind(kind) && m.informers[kind] == nil {
		m.informers[kind] = emptyInformer(kind)
		m.operators.kinds[kind] = &operatorKind{state: Watched, informer: m.informers[kind]}
	}
	key := cache.MetaObjectToName(object).String()
	before := find[metav1.Object](m.informers[kind], key)
	m.PutUnnoticed(kind, object)
	m.notify(kind, key, before, object)
}

// PutUnnoticed fills the store alone, as an informer does before it calls its handlers.
func (m Memory) PutUnnoticed(kind schema.GroupKind, object metav1.Object) {
	var stored any = object
	if kind == PodKind {
		stored = m.packer.pack(object.(*v1.Pod))
	}
	_ = m.informers[kind].GetStore().Update(stored) // it fails only for what is no API object
}

// Delete removes an object, if it is there.
func (m Memory) Delete(kind schema.GroupKind, object metav1.Object) {
	key := cache.MetaObjectToName(object).String()
	if before := find[metav1.Object](m.informers[kind], key); before != nil {
		_ = m.informers[kind].GetStore().Delete(object) // it fails only for what is no API object
		m.notify(kind, key, before, nil)
	}
}

func (m Memory) notify(kind schema.GroupKind, key string, before, after metav1.Object) {
	if kind.Kind == translate.PodGroupKind && !IsOperatorKind(kind) {
		m.groupChanged(parseGroupKey(gangspec.API(kind.Group), key), before, after)
	} else {
		m.changed(kind, key, before, after)
	}
}
