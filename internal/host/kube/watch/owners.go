package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// Any operator may own pods. So each kind that is not Kubernetes's own is watched from when a pod of allot's is first
// found to have such an owner.

const (
	// kindRetryInterval is how long a kind that could not be watched is left alone.
	kindRetryInterval = 30 * time.Second
	// kindTimeout bounds the first reading of a kind, for which its pods wait.
	kindTimeout = 30 * time.Second
)

// KindState is how far the watch is with a kind of owner.
type KindState uint8

// The states.
const (
	Unserved KindState = iota // the cluster has no such kind, or has not answered
	Forbidden
	Loading
	Watched
)

// operatorKinds is the kinds of owner that have been asked for.
type operatorKinds struct {
	// ctx is that of the watch. It is nil until the start, and for a cluster in memory.
	ctx context.Context

	mu    sync.RWMutex
	kinds map[schema.GroupKind]*operatorKind
	kept  int // by the last pruning
}

type operatorKind struct {
	state    KindState
	informer cache.SharedIndexInformer // while it is watched
	retryAt  time.Time
	// awaited has the owners that have been asked for while it loads.
	awaited map[types.UID]bool
}

// IsOperatorKind reports whether a kind is watched only once it is found to own pods.
func IsOperatorKind(kind schema.GroupKind) bool {
	_, isFixed := Resources[kind]
	return !isFixed && translate.IsOperatorGroup(kind.Group)
}

// StateOf returns Unserved for a kind that has not been asked for.
func (w *Watch) StateOf(kind schema.GroupKind) KindState {
	w.operators.mu.RLock()
	defer w.operators.mu.RUnlock()
	if k := w.operators.kinds[kind]; k != nil {
		return k.state
	}
	return Unserved
}

// operatorInformer returns the informer of an owner's kind. If there is none, it reports whether one is on its way.
func (w *Watch) operatorInformer(reference *metav1.OwnerReference) (_ cache.SharedIndexInformer, isLoading bool) {
	o, kind := &w.operators, translate.KindOf(reference)
	o.mu.Lock()
	defer o.mu.Unlock()
	k := o.kinds[kind]
	if o.ctx != nil && (k == nil || k.isDue()) {
		o.prune()
		k = &operatorKind{state: Loading, awaited: map[types.UID]bool{}}
		o.kinds[kind] = k
		go w.load(o.ctx, kind, k)
	}
	switch {
	case k == nil:
		return nil, false
	case k.state == Loading:
		k.awaited[reference.UID] = true
	}
	return k.informer, k.state == Loading
}

// prune forgets the kinds that could not be watched, each time the number of kinds has doubled. A pod can name any
// kind, so they would pile up otherwise.
func (o *operatorKinds) prune() {
	if len(o.kinds) > 2*o.kept {
		maps.DeleteFunc(o.kinds, func(_ schema.GroupKind, k *operatorKind) bool { return k.isDue() })
		o.kept = len(o.kinds)
	}
}

func (k *operatorKind) isDue() bool { return k.state < Loading && time.Now().After(k.retryAt) }

func (w *Watch) load(ctx context.Context, kind schema.GroupKind, k *operatorKind) {
	informer, err := w.followOwners(ctx, kind, k)
	state := Unserved
	switch {
	case err == nil:
		state = Watched
		w.log.Info("watching a kind of owner", "kind", kind)
	case apierrors.IsForbidden(err):
		state = Forbidden
	}
	w.operators.mu.Lock()
	awaited := k.awaited
	*k = operatorKind{state: state, informer: informer, retryAt: time.Now().Add(kindRetryInterval)}
	w.operators.mu.Unlock()
	var waiting []*PackedPod
	for owner := range awaited {
		waiting = append(waiting, w.dependentPods(owner, translate.MaxOwners)...)
	}
	w.dirty.addPods(waiting)
}

// followOwners returns once it has read all objects of a kind. The informer stops if its version is withdrawn.
func (w *Watch) followOwners(
	ctx context.Context, kind schema.GroupKind, k *operatorKind,
) (cache.SharedIndexInformer, error) {
	reading, endReading := context.WithTimeout(ctx, kindTimeout)
	defer endReading()
	served, err := LocateKind(reading, w.clients, kind)
	if err == nil {
		_, err = w.clients.Metadata.Resource(served).List(reading, metav1.ListOptions{Limit: 1})
	}
	if err != nil {
		return nil, err
	}
	informer := metadatainformer.NewFilteredMetadataInformer(w.clients.Metadata, served, "", 0, indexersOf(kind), nil)
	if gangspec.ReadsSpecOf(kind) {
		informer = dynamicinformer.NewFilteredDynamicInformer(w.clients.Dynamic, served, "", 0, indexersOf(kind), nil)
	}
	ctx, stop := context.WithCancel(ctx)
	stopIfWithdrawn(informer.Informer(), stop)
	run(ctx, trimming(informer.Informer()), func(_ string, before, after metav1.Object) {
		w.ownerChanged(before, after)
	})
	if !cache.WaitForCacheSync(reading.Done(), informer.Informer().HasSynced) {
		stop()
		return nil, reading.Err()
	}
	context.AfterFunc(ctx, func() {
		w.operators.mu.Lock()
		defer w.operators.mu.Unlock()
		if k.state == Watched {
			*k = operatorKind{}
		}
	})
	return informer.Informer(), nil
}

// LocateKind returns where the objects of a kind can be listed, in the version that the cluster prefers.
func LocateKind(
	ctx context.Context, clients client.Clients, kind schema.GroupKind,
) (served schema.GroupVersionResource, err error) {
	get := func(into runtime.Object, path string) error {
		return clients.Typed.Discovery().RESTClient().Get().Prefix("apis", kind.Group, path).Do(ctx).Into(into)
	}
	if len(validation.IsDNS1123Subdomain(kind.Group)) > 0 {
		return served, errNotServed
	}
	var group metav1.APIGroup
	if err := get(&group, ""); err != nil {
		return served, err
	}
	for _, version := range slices.Insert(group.Versions, 0, group.PreferredVersion) {
		var list metav1.APIResourceList
		err = errors.Join(err, get(&list, version.Version))
		for _, r := range list.APIResources {
			if r.Kind == kind.Kind && !strings.Contains(r.Name, "/") {
				return schema.GroupVersionResource{Group: kind.Group, Version: version.Version, Resource: r.Name}, nil
			}
		}
	}
	return served, errors.Join(err, errNotServed)
}

// LoadOwners returns once the watch has the owners of some schedulers' pods, as far as it may watch them.
func (w *Watch) LoadOwners(ctx context.Context, schedulers translate.SchedulerNames) {
	for range translate.MaxOwners {
		loading := map[schema.GroupKind]bool{}
		for _, pod := range w.allPods {
			if schedulers.Owns(pod) {
				if kind := translate.UnseenOwnerKind(w, pod); w.StateOf(kind) == Loading {
					loading[kind] = true
				}
			}
		}
		for kind := range loading {
			cache.WaitForCacheSync(ctx.Done(), func() bool { return w.StateOf(kind) != Loading })
		}
		if len(loading) == 0 {
			return
		}
	}
}

// ownerInformers returns the informers of all kinds of owner but pods.
func (w *Watch) ownerInformers() (informers []cache.SharedIndexInformer) {
	for kind := range ownerResources {
		if informer := w.informers[kind]; informer != nil {
			informers = append(informers, informer)
		}
	}
	w.operators.mu.RLock()
	defer w.operators.mu.RUnlock()
	for _, k := range w.operators.kinds {
		if k.informer != nil {
			informers = append(informers, k.informer)
		}
	}
	return informers
}
