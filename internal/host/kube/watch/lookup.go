package watch

import (
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

const (
	ownerIndex       = "owner"
	groupIndex       = "podGroup"
	kueueGroupIndex  = "kueueGroup"
	placeholderIndex = "placeholder"
	nominatedIndex   = "nominated"
)

func indexersOf(kind schema.GroupKind) cache.Indexers {
	if kind == PodKind {
		return podIndexers()
	}
	indexers := cache.Indexers{}
	add := func(index string, value func(metav1.Object) string) {
		indexers[index] = func(object any) ([]string, error) { return indexEntry(value(object.(metav1.Object))), nil }
	}
	if _, isOwner := ownerResources[kind]; isOwner || IsOperatorKind(kind) {
		add(ownerIndex, ownerUID)
	}
	if kind == succeededKind {
		add(ownerIndex, ownerUID)
		add(groupIndex, func(pod metav1.Object) string { return GroupKeyOf(pod).index() })
	}
	return indexers
}

// podIndexValues is worked out when a pod is packed, so that no index has to unpack it.
type podIndexValues struct{ owner, group, kueueGroup, placeholder, nominated string }

func indexValuesOf(pod *v1.Pod) podIndexValues {
	return podIndexValues{
		owner: ownerUID(pod), group: GroupKeyOf(pod).index(), kueueGroup: kueueGroupJob(pod),
		placeholder: gangspec.PlaceholderJob(pod), nominated: nominatedNode(pod),
	}
}

func podIndexers() cache.Indexers {
	by := func(value func(podIndexValues) string) cache.IndexFunc {
		return func(object any) ([]string, error) { return indexEntry(value(object.(*PackedPod).indexed.Get())), nil }
	}
	return cache.Indexers{
		cache.NamespaceIndex: cache.MetaNamespaceIndexFunc,

		ownerIndex:       by(func(v podIndexValues) string { return v.owner }),
		groupIndex:       by(func(v podIndexValues) string { return v.group }),
		kueueGroupIndex:  by(func(v podIndexValues) string { return v.kueueGroup }),
		placeholderIndex: by(func(v podIndexValues) string { return v.placeholder }),
		nominatedIndex:   by(func(v podIndexValues) string { return v.nominated }),
	}
}

// indexEntry leaves an object whose value is "" out of the index.
func indexEntry(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

func ownerUID(object metav1.Object) string {
	if owner := translate.OwnerOf(object); owner != nil {
		return string(owner.UID)
	}
	return ""
}

// kueueGroupJob returns the key of the job that a pod's group of Kueue's would be, or "".
func kueueGroupJob(pod metav1.Object) string {
	if name := gangspec.KueueGroupOf(pod); name != "" {
		return translate.JobKey(pod.GetNamespace(), translate.PodGroupKind, name)
	}
	return ""
}

func nominatedNode(pod *v1.Pod) string {
	if pod.Spec.NodeName == "" {
		return pod.Status.NominatedNodeName
	}
	return ""
}

// find returns an object of an informer, which may be nil, or the zero value if there is no such object.
func find[T metav1.Object](informer cache.SharedIndexInformer, key string) (found T) {
	if informer != nil {
		object, _, _ := informer.GetStore().GetByKey(key) // an informer's store returns no errors
		found, _ = unpacked(object).(T)
	}
	return found
}

// has takes an informer that may be nil.
func has(informer cache.SharedIndexInformer, key string) (exists bool) {
	if informer != nil {
		_, exists, _ = informer.GetStore().GetByKey(key) // an informer's store returns no errors
	}
	return exists
}

func findOrEmpty(informer cache.SharedIndexInformer, name string) metav1.Object {
	if found := find[metav1.Object](informer, name); found != nil {
		return found
	}
	return &metav1.ObjectMeta{}
}

func indexed[T any](informer cache.SharedIndexInformer, index, value string) (found []T) {
	objects, _ := informer.GetIndexer().ByIndex(index, value) // fails only for an unknown index
	for _, object := range objects {
		found = append(found, object.(T))
	}
	return found
}

// Pod returns an unfinished pod, or nil.
func (w *Watch) Pod(key string) *v1.Pod { return w.PackedPod(key).Unpack() }

// PackedPod is [Watch.Pod] for a caller that keeps many pods.
func (w *Watch) PackedPod(key string) *PackedPod { return packedIn(w.pods.GetStore(), key) }

func packedIn(store cache.Store, key string) *PackedPod {
	object, _, _ := store.GetByKey(key) // an informer's store returns no errors
	packed, _ := object.(*PackedPod)
	return packed
}

// Node returns a node, or nil.
func (w *Watch) Node(name string) *v1.Node { return find[*v1.Node](w.informers[NodeKind], name) }

// Job returns a Job, or nil.
func (w *Watch) Job(key string) *batchv1.Job { return find[*batchv1.Job](w.informers[JobKind], key) }

// Budget returns a disruption budget, or nil.
func (w *Watch) Budget(key string) *policyv1.PodDisruptionBudget {
	return find[*policyv1.PodDisruptionBudget](w.informers[BudgetKind], key)
}

// Namespace returns an empty object for a namespace that it does not know.
func (w *Watch) Namespace(name string) metav1.Object {
	return findOrEmpty(w.informers[NamespaceKind], name)
}

// Namespaces returns the names of all namespaces.
func (w *Watch) Namespaces() []string { return w.informers[NamespaceKind].GetStore().ListKeys() }

// PriorityClass implements [translate.Cluster].
func (w *Watch) PriorityClass(name string) metav1.Object {
	return findOrEmpty(w.informers[ClassKind], name)
}

// Owner implements [translate.Cluster].
func (w *Watch) Owner(namespace string, reference *metav1.OwnerReference) (owner metav1.Object, watched bool) {
	kind := translate.KindOf(reference)
	informer := w.informers[kind]
	if _, isOwner := ownerResources[kind]; IsOperatorKind(kind) {
		informer, watched = w.operatorInformer(reference)
	} else if !isOwner && kind != PodKind {
		return nil, false
	}
	if informer == nil {
		return nil, watched
	}
	owner = find[metav1.Object](informer, namespace+"/"+reference.Name)
	if owner == nil && IsOperatorKind(kind) {
		owner = find[metav1.Object](informer, reference.Name) // its kind may have no namespaces
	}
	if owner == nil || owner.GetUID() != reference.UID {
		return nil, true
	}
	return owner, true
}

// OwnedPods implements [translate.Cluster].
func (w *Watch) OwnedPods(owner types.UID) []*v1.Pod {
	return w.indexedPods(ownerIndex, string(owner))
}

// OwnedJobs returns the Jobs of an owner.
func (w *Watch) OwnedJobs(owner types.UID) []*batchv1.Job {
	return indexed[*batchv1.Job](w.informers[JobKind], ownerIndex, string(owner))
}

// SucceededPods returns the metadata of an owner's pods that have succeeded.
func (w *Watch) SucceededPods(owner types.UID) []metav1.Object {
	return indexed[metav1.Object](w.informers[succeededKind], ownerIndex, string(owner))
}

// KueueGroupPods returns the unfinished pods of a pod group of Kueue's.
func (w *Watch) KueueGroupPods(namespace, name string) []*v1.Pod {
	return w.indexedPods(kueueGroupIndex, translate.JobKey(namespace, translate.PodGroupKind, name))
}

// PlaceholderPods returns the placeholder pods of a job.
func (w *Watch) PlaceholderPods(job string) []*v1.Pod {
	return w.indexedPods(placeholderIndex, job)
}

// NominatedPods returns the unbound pods that are nominated to a node.
func (w *Watch) NominatedPods(node string) []*v1.Pod {
	return w.indexedPods(nominatedIndex, node)
}
