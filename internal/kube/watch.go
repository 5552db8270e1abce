package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
)

// ownerKinds are the workloads whose labels can name their pods' queue and job.
var ownerKinds = map[string]schema.GroupVersionResource{
	"Job":         batchv1.SchemeGroupVersion.WithResource("jobs"),
	"CronJob":     batchv1.SchemeGroupVersion.WithResource("cronjobs"),
	"ReplicaSet":  appsv1.SchemeGroupVersion.WithResource("replicasets"),
	"Deployment":  appsv1.SchemeGroupVersion.WithResource("deployments"),
	"StatefulSet": appsv1.SchemeGroupVersion.WithResource("statefulsets"),
	"DaemonSet":   appsv1.SchemeGroupVersion.WithResource("daemonsets"),
}

const ownerIndex = "owner"

// watch mirrors the cluster, and leaves in a mailbox the key of each node and pod that a change concerns.
// Its methods are safe for concurrent use, and what they return must not be changed.
type watch struct {
	mailbox                 *mailbox
	pods, nodes, namespaces cache.SharedIndexInformer
	owners                  map[schema.GroupKind]cache.SharedIndexInformer // pods among them

	informers []cache.SharedIndexInformer
	delivered []cache.InformerSynced
}

func newWatch(ctx context.Context, client kubernetes.Interface, metadataClient metadata.Interface, m *mailbox, log *slog.Logger) (*watch, error) {
	metadataInformer := func(resource schema.GroupVersionResource, indexers cache.Indexers) cache.SharedIndexInformer {
		return metadatainformer.NewFilteredMetadataInformer(metadataClient, resource, "", 0, indexers, nil).Informer()
	}
	unfinished := func(options *metav1.ListOptions) {
		options.FieldSelector = fmt.Sprintf("status.phase!=%s,status.phase!=%s", v1.PodSucceeded, v1.PodFailed)
	}
	w := &watch{
		mailbox:    m,
		pods:       coreinformers.NewFilteredPodInformer(client, "", 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc, ownerIndex: ownerUID}, unfinished),
		nodes:      coreinformers.NewNodeInformer(client, 0, nil),
		namespaces: metadataInformer(v1.SchemeGroupVersion.WithResource("namespaces"), nil),
	}
	w.owners = map[schema.GroupKind]cache.SharedIndexInformer{{Kind: "Pod"}: w.pods}
	err := errors.Join(
		w.follow(w.pods, w.podChanged),
		w.follow(w.nodes, func(key string, _, _ metav1.Object) { m.putNode(key) }),
		w.follow(w.namespaces, w.namespaceChanged),
	)
	for kind, resource := range ownerKinds {
		if denied(ctx, client, "list", resource) || denied(ctx, client, "watch", resource) {
			log.Warn("allot may not list and watch this kind of owner, so a queue or job that is named on one has no effect", "kind", kind)
			continue
		}
		informer := metadataInformer(resource, cache.Indexers{ownerIndex: ownerUID})
		w.owners[schema.GroupKind{Group: resource.Group, Kind: kind}] = informer
		err = errors.Join(err, w.follow(informer, w.ownerChanged))
	}
	return w, err
}

// follow has changed called for every change. Before is nil for a new object, and both are for a deleted one.
func (w *watch) follow(informer cache.SharedIndexInformer, changed func(key string, before, after metav1.Object)) error {
	notify := func(object, before, after any) {
		key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(object) // fails only for what is no API object
		b, _ := before.(metav1.Object)
		a, _ := after.(metav1.Object)
		changed(key, b, a)
	}
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { notify(object, nil, object) },
		UpdateFunc: func(before, after any) { notify(after, before, after) },
		DeleteFunc: func(object any) { notify(object, nil, nil) },
	})
	if err != nil {
		return err
	}
	w.informers, w.delivered = append(w.informers, informer), append(w.delivered, registration.HasSynced)
	return informer.SetTransform(trim)
}

// start reports whether the whole cluster was in the mailbox before ctx ended. Nothing waits for the informers to stop,
// since one that is backing off from a lost server does not notice for up to a minute.
func (w *watch) start(ctx context.Context) bool {
	for _, informer := range w.informers {
		go informer.RunWithContext(ctx)
	}
	return cache.WaitForCacheSync(ctx.Done(), w.delivered...)
}

func (w *watch) podChanged(key string, before, after metav1.Object) {
	w.mailbox.putPod(key)
	w.ownerChanged(key, before, after)
}

func (w *watch) namespaceChanged(name string, before, after metav1.Object) {
	if before == nil || !maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
		w.mailbox.putNamespace(name)
		keys, _ := w.pods.GetIndexer().IndexKeys(cache.NamespaceIndex, name) // fails only for an unknown index
		for _, key := range keys {
			w.mailbox.putPod(key)
		}
	}
}

func (w *watch) ownerChanged(_ string, before, after metav1.Object) {
	if after != nil && (before == nil || before.GetUID() != after.GetUID() || namedBy(before) != namedBy(after)) {
		w.putDependents(after.GetUID(), mostOwners)
	}
}

func (w *watch) putDependents(owner types.UID, depth int) {
	for _, informer := range w.owners {
		dependents, _ := informer.GetIndexer().ByIndex(ownerIndex, string(owner)) // fails only for an unknown index
		for _, dependent := range dependents {
			if pod, isPod := dependent.(*v1.Pod); isPod {
				w.mailbox.putPod(cache.MetaObjectToName(pod).String())
			}
			if depth > 1 {
				w.putDependents(dependent.(metav1.Object).GetUID(), depth-1)
			}
		}
	}
}

func ownerUID(object any) ([]string, error) {
	if owner := ownerOf(object.(metav1.Object)); owner != nil {
		return []string{string(owner.UID)}, nil
	}
	return nil, nil
}

// find returns an object of an informer, or the zero value if there is none.
func find[T metav1.Object](informer cache.SharedIndexInformer, key string) T {
	object, _, _ := informer.GetStore().GetByKey(key) // an informer's store returns no errors
	found, _ := object.(T)
	return found
}

func (w *watch) pod(key string) *v1.Pod { return find[*v1.Pod](w.pods, key) }

// sortByAge restores the order that a first listing loses. Creation times are whole seconds, so within one the resource
// version stands in.
func (w *watch) sortByAge(keys []string) {
	pods := make(map[string]*v1.Pod, len(keys))
	for _, key := range keys {
		pods[key] = cmp.Or(w.pod(key), &v1.Pod{})
	}
	slices.SortStableFunc(keys, func(x, y string) int {
		a, b := pods[x], pods[y]
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
			cmp.Compare(len(a.ResourceVersion), len(b.ResourceVersion)), cmp.Compare(a.ResourceVersion, b.ResourceVersion))
	})
}

func (w *watch) node(name string) *v1.Node { return find[*v1.Node](w.nodes, name) }

// namespace returns an empty object for one that has not been seen.
func (w *watch) namespace(name string) metav1.Object {
	if namespace := find[metav1.Object](w.namespaces, name); namespace != nil {
		return namespace
	}
	return &metav1.ObjectMeta{}
}

// owner returns the object that a reference names. It is nil if its kind is not watched, or it has not been seen.
func (w *watch) owner(namespace string, reference *metav1.OwnerReference) (owner metav1.Object, watched bool) {
	informer := w.owners[schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()]
	if informer == nil {
		return nil, false
	}
	if owner = find[metav1.Object](informer, namespace+"/"+reference.Name); owner == nil || owner.GetUID() != reference.UID {
		return nil, true
	}
	return owner, true
}
