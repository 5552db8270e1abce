package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	batchinformers "k8s.io/client-go/informers/batch/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	policyinformers "k8s.io/client-go/informers/policy/v1"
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

var (
	podResource       = v1.SchemeGroupVersion.WithResource("pods")
	namespaceResource = v1.SchemeGroupVersion.WithResource("namespaces")
	budgetResource    = policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
	classResource     = schedulingv1.SchemeGroupVersion.WithResource("priorityclasses")
)

const ownerIndex = "owner"

// watch mirrors the cluster, and leaves in a mailbox the key of each node and pod that a change concerns.
// Its methods are safe for concurrent use, and what they return must not be changed.
type watch struct {
	mailbox                  *mailbox
	pods, nodes, namespaces  cache.SharedIndexInformer
	budgets, priorityClasses cache.SharedIndexInformer // nil if allot may not watch them
	succeeded                cache.SharedIndexInformer // the metadata of those pods
	groups                   *podGroups
	owners                   map[schema.GroupKind]cache.SharedIndexInformer // pods among them
	// beforePodMail sees each change of a pod before the owner is told. Either version may be nil.
	beforePodMail func(before, after *v1.Pod)

	informers []cache.SharedIndexInformer
	delivered []cache.InformerSynced
}

func newWatch(c clients, mayWatch watchRight, m *mailbox, log *slog.Logger) (*watch, error) {
	client := c.client
	metadataInformer := func(resource schema.GroupVersionResource, indexers cache.Indexers) cache.SharedIndexInformer {
		return metadatainformer.NewFilteredMetadataInformer(c.metadata, resource, "", 0, indexers, nil).Informer()
	}
	unfinished := func(options *metav1.ListOptions) {
		options.FieldSelector = fmt.Sprintf("status.phase!=%s,status.phase!=%s", v1.PodSucceeded, v1.PodFailed)
		// At any version, the API server would send all pods in one answer, which is held three times over while it is read.
		if options.ResourceVersion == "0" {
			options.ResourceVersion = ""
		}
	}
	succeeded := func(options *metav1.ListOptions) { options.FieldSelector = "status.phase=" + string(v1.PodSucceeded) }
	w := &watch{
		mailbox:    m,
		pods:       coreinformers.NewFilteredPodInformer(client, "", 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc, ownerIndex: ownerUID, groupIndex: groupIndexer, standInIndex: standInIndexer}, unfinished),
		succeeded:  metadatainformer.NewFilteredMetadataInformer(c.metadata, podResource, "", 0, cache.Indexers{ownerIndex: ownerUID, groupIndex: groupIndexer}, succeeded).Informer(),
		nodes:      coreinformers.NewNodeInformer(client, 0, nil),
		namespaces: metadataInformer(namespaceResource, nil),
	}
	w.owners = map[schema.GroupKind]cache.SharedIndexInformer{podKind: w.pods}
	w.groups = newPodGroups(c.dynamic, w, log)
	err := errors.Join(
		w.groups.followPods(w.pods),
		w.groups.followPods(w.succeeded),
		w.follow(w.succeeded, w.successChanged),
		w.follow(w.pods, w.podChanged),
		w.follow(w.nodes, func(key string, _, _ metav1.Object) { m.putNode(key) }),
		w.follow(w.namespaces, w.namespaceChanged),
	)
	if mayWatch(budgetResource, "it preempts without regard to disruption budgets") {
		w.budgets = policyinformers.NewPodDisruptionBudgetInformer(client, "", 0, nil)
		err = errors.Join(err, w.follow(w.budgets, w.budgetChanged))
	}
	if mayWatch(classResource, "a priority class cannot opt out of preemption") {
		w.priorityClasses = metadataInformer(classResource, nil)
		err = errors.Join(err, w.follow(w.priorityClasses, w.priorityClassChanged))
	}
	for kind, resource := range ownerKinds {
		if !mayWatch(resource, "a queue, job or gang that is named on such an owner has no effect") {
			continue
		}
		informer, changed := metadataInformer(resource, cache.Indexers{ownerIndex: ownerUID}), w.ownerChanged
		if kind == "Job" { // a gang needs its counts
			informer, changed = batchinformers.NewJobInformer(client, "", 0, cache.Indexers{ownerIndex: ownerUID}), w.jobChanged
		}
		w.owners[schema.GroupKind{Group: resource.Group, Kind: kind}] = informer
		err = errors.Join(err, w.follow(informer, changed))
	}
	return w, err
}

// follow has an informer started with the others, and changed called as [notifyOf] says.
func (w *watch) follow(informer cache.SharedIndexInformer, changed func(key string, before, after metav1.Object)) error {
	registration, err := notifyOf(informer, changed)
	if err != nil {
		return err
	}
	w.informers, w.delivered = append(w.informers, informer), append(w.delivered, registration.HasSynced)
	return informer.SetTransform(trim)
}

// notifyOf has changed called for every change. Before is nil for a new object, and both are for a deleted one.
func notifyOf(informer cache.SharedIndexInformer, changed func(key string, before, after metav1.Object)) (cache.ResourceEventHandlerRegistration, error) {
	notify := func(object, before, after any) {
		key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(object) // fails only for what is no API object
		b, _ := before.(metav1.Object)
		a, _ := after.(metav1.Object)
		changed(key, b, a)
	}
	return informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { notify(object, nil, object) },
		UpdateFunc: func(before, after any) { notify(after, before, after) },
		DeleteFunc: func(object any) { notify(object, nil, nil) },
	})
}

// start reports whether the whole cluster was in the mailbox before ctx ended. Nothing waits for the informers to stop,
// since one that is backing off from a lost server does not notice for up to a minute.
func (w *watch) start(ctx context.Context) bool {
	for _, informer := range w.informers {
		go informer.RunWithContext(ctx)
	}
	w.groups.start(ctx)
	return cache.WaitForCacheSync(ctx.Done(), w.delivered...)
}

func ownerUID(object any) ([]string, error) {
	if owner := ownerOf(object.(metav1.Object)); owner != nil {
		return []string{string(owner.UID)}, nil
	}
	return nil, nil
}

// find returns an object of an informer, which may be nil, or the zero value if there is none.
func find[T metav1.Object](informer cache.SharedIndexInformer, key string) (found T) {
	if informer != nil {
		object, _, _ := informer.GetStore().GetByKey(key) // an informer's store returns no errors
		found, _ = object.(T)
	}
	return found
}

func indexed[T metav1.Object](informer cache.SharedIndexInformer, index, value string) (found []T) {
	objects, _ := informer.GetIndexer().ByIndex(index, value) // fails only for an unknown index
	for _, object := range objects {
		found = append(found, object.(T))
	}
	return found
}

func (w *watch) pod(key string) *v1.Pod { return find[*v1.Pod](w.pods, key) }

// sortByAge restores the order that a first listing loses. Creation times are whole seconds, so within one the resource
// version stands in.
func (w *watch) sortByAge(keys []string) {
	pods, gone := make(map[string]*v1.Pod, len(keys)), &v1.Pod{}
	for _, key := range keys {
		pods[key] = cmp.Or(w.pod(key), gone)
	}
	slices.SortStableFunc(keys, func(x, y string) int {
		a, b := pods[x], pods[y]
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), compareVersions(a.ResourceVersion, b.ResourceVersion))
	})
}

func (w *watch) node(name string) *v1.Node { return find[*v1.Node](w.nodes, name) }

func (w *watch) budget(key string) *policyv1.PodDisruptionBudget {
	return find[*policyv1.PodDisruptionBudget](w.budgets, key)
}

func (w *watch) namespace(name string) metav1.Object { return findOrEmpty(w.namespaces, name) }

func (w *watch) priorityClass(name string) metav1.Object { return findOrEmpty(w.priorityClasses, name) }

func findOrEmpty(informer cache.SharedIndexInformer, name string) metav1.Object {
	if found := find[metav1.Object](informer, name); found != nil {
		return found
	}
	return &metav1.ObjectMeta{}
}

// owner returns the object that a reference names. It is nil if its kind is not watched, or it has not been seen.
func (w *watch) owner(namespace string, reference *metav1.OwnerReference) (owner metav1.Object, watched bool) {
	informer := w.owners[groupKindOf(reference)]
	if informer == nil {
		return nil, false
	}
	if owner = find[metav1.Object](informer, namespace+"/"+reference.Name); owner == nil || owner.GetUID() != reference.UID {
		return nil, true
	}
	return owner, true
}
