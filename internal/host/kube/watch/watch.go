// Package watch mirrors a cluster, and keeps the keys of the objects that each change concerns.
//
// The scheduler takes those keys and reads each object's latest state. So any number of changes cost one reading, and
// a slow scheduler never holds up an informer.
package watch

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	batchinformers "k8s.io/client-go/informers/batch/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	policyinformers "k8s.io/client-go/informers/policy/v1"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// succeededKind stands for the pods that have succeeded, which have an informer of their own.
var succeededKind = schema.GroupKind{Kind: "SucceededPod"}

var unfinishedPods = fmt.Sprintf("status.phase!=%s,status.phase!=%s", v1.PodSucceeded, v1.PodFailed)

// Watch is the mirror. Its methods are safe for concurrent use, and what they return must not be changed.
type Watch struct {
	// BeforePodChange, if it is set before the start, sees each version of a pod before the scheduler hears of it.
	// Either version may be nil.
	BeforePodChange func(before, after *v1.Pod)
	// OnSuccess, if it is set before the start, sees the metadata of each pod that has succeeded.
	OnSuccess func(pod metav1.Object)

	clients   client.Clients
	log       *slog.Logger
	informers map[schema.GroupKind]cache.SharedIndexInformer // without pod groups, and what allot may not watch
	pods      cache.SharedIndexInformer
	podOutage outage
	dirty     dirtySet
	groups    podGroups
	operators operatorKinds

	// One handler serves all followers, since each handler wakes two goroutines at every change.
	followersMu sync.Mutex
	followers   []func(key string, pod *v1.Pod)
}

// New returns a watch of all that allot may watch in a cluster. It calls wake whenever there are changes to take.
func New(ctx context.Context, clients client.Clients, log *slog.Logger, wake func()) *Watch {
	mayWatch := func(kind schema.GroupKind, otherwise string) bool {
		watched := Resources[kind]
		if clients.IsDenied(ctx, "list", watched) || clients.IsDenied(ctx, "watch", watched) {
			log.Warn("allot may not list and watch a resource, so "+otherwise, "resource", watched.Resource)
			return false
		}
		return true
	}
	kinds := []schema.GroupKind{succeededKind, NodeKind, NamespaceKind}
	if mayWatch(BudgetKind, "it preempts without regard to disruption budgets") {
		kinds = append(kinds, BudgetKind)
	}
	if mayWatch(ClassKind, "a priority class cannot opt out of preemption") {
		kinds = append(kinds, ClassKind)
	}
	for kind := range ownerResources {
		if mayWatch(kind, "a queue, job or gang that is named on such an owner has no effect") {
			kinds = append(kinds, kind)
		}
	}
	w := newWatch(wake)
	w.clients, w.log = clients, log
	for _, kind := range kinds {
		w.informers[kind] = trimming(newInformer(clients, kind))
	}
	w.pods = newPodInformer(clients.Typed, &w.podOutage)
	w.informers[PodKind] = w.pods
	return w
}

func newWatch(wake func()) *Watch {
	w := &Watch{informers: map[schema.GroupKind]cache.SharedIndexInformer{}}
	w.dirty.wake = wake
	w.operators.kinds = map[schema.GroupKind]*operatorKind{}
	w.groups.informers = map[gangspec.API]cache.SharedIndexInformer{}
	w.groups.forbidden = map[gangspec.API]bool{}
	return w
}

// newInformer watches only the metadata of the kinds of which the scheduler reads no more.
func newInformer(clients client.Clients, kind schema.GroupKind) cache.SharedIndexInformer {
	indexers := indexersOf(kind)
	metadata := func(kind schema.GroupKind, filter func(*metav1.ListOptions)) cache.SharedIndexInformer {
		all := metadatainformer.NewFilteredMetadataInformer(clients.Metadata, Resources[kind], "", 0, indexers, filter)
		return all.Informer()
	}
	switch kind {
	case succeededKind:
		return metadata(PodKind, func(options *metav1.ListOptions) {
			options.FieldSelector = "status.phase=" + string(v1.PodSucceeded)
		})
	case NodeKind:
		return coreinformers.NewNodeInformer(clients.Typed, 0, indexers)
	case BudgetKind:
		return policyinformers.NewPodDisruptionBudgetInformer(clients.Typed, "", 0, indexers)
	case JobKind:
		return batchinformers.NewJobInformer(clients.Typed, "", 0, indexers)
	}
	return metadata(kind, nil)
}

// Start reports whether the whole cluster was among the changes before ctx ended. Nothing waits for the informers to
// stop, since an informer that is backing off from a lost server does not notice for up to a minute.
func (w *Watch) Start(ctx context.Context) bool {
	w.operators.ctx = ctx
	var delivered []cache.InformerSynced
	for kind, informer := range w.informers {
		delivered = append(delivered, run(ctx, informer, func(key string, before, after metav1.Object) {
			w.changed(kind, key, before, after)
		}))
	}
	w.discoverGroups(ctx)
	return cache.WaitForCacheSync(ctx.Done(), delivered...)
}

// handler is told of a change. Before is nil for a new object, and after is nil for an object that has gone.
type handler func(key string, before, after metav1.Object)

// run starts an informer, and returns whether its handler has been told of all the objects that there were.
func run(ctx context.Context, informer cache.SharedIndexInformer, changed handler) cache.InformerSynced {
	registration, _ := notifyOf(informer, changed) // it fails only for an informer that has stopped
	go informer.RunWithContext(ctx)
	return registration.HasSynced
}

func notifyOf(informer cache.SharedIndexInformer, changed handler) (cache.ResourceEventHandlerRegistration, error) {
	notify := func(object, before, after any) {
		key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(object) // fails only for what is no API object
		if last, missed := before.(cache.DeletedFinalStateUnknown); missed {
			before = last.Obj
		}
		was, _ := unpacked(before).(metav1.Object)
		is, _ := unpacked(after).(metav1.Object)
		changed(key, was, is)
	}
	return informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { notify(object, nil, object) },
		UpdateFunc: func(before, after any) { notify(after, before, after) },
		DeleteFunc: func(object any) { notify(object, object, nil) },
	})
}

// FollowPods has a quick function called with each pod that there is, and with each later version of a pod. Some
// versions may come twice or out of order. The function must not keep the pod.
func (w *Watch) FollowPods(seen func(key string, pod *v1.Pod)) {
	w.followersMu.Lock()
	w.followers = append(w.followers, seen)
	w.followersMu.Unlock()
	for packed, pod := range w.allPods {
		seen(packed.Key(), pod)
	}
}

func (w *Watch) tellFollowers(key string, pod *v1.Pod) {
	w.followersMu.Lock()
	followers := w.followers
	w.followersMu.Unlock()
	for _, seen := range followers {
		seen(key, pod)
	}
}

// FollowNodes has a function called with each node that there is, and with each later version of a node.
// It fails if the watch has stopped.
func (w *Watch) FollowNodes(seen func(*v1.Node)) error {
	_, err := notifyOf(w.informers[NodeKind], func(_ string, _, after metav1.Object) {
		if node, exists := after.(*v1.Node); exists {
			seen(node)
		}
	})
	return err
}

// Informer returns the informer of pods or nodes, for Kubernetes's own plugins.
func (w *Watch) Informer(kind schema.GroupKind) cache.SharedIndexInformer {
	if kind == PodKind {
		return unpackingInformer{w.pods}
	}
	return w.informers[kind]
}
