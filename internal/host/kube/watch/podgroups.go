package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// discoveryInterval is how often allot looks for a kind of PodGroup that it has not found yet.
const discoveryInterval = 3 * time.Second

// GroupKey names a pod group in the cluster.
type GroupKey struct {
	Namespace string
	gangspec.GroupName
}

// GroupKeyOf returns the group that a pod names. It takes nil for a deleted pod whose last state is not known.
func GroupKeyOf(pod metav1.Object) GroupKey {
	if pod == nil {
		return GroupKey{}
	}
	return GroupKey{pod.GetNamespace(), gangspec.GroupOf(pod)}
}

// index is empty for no group.
func (k GroupKey) index() string {
	if k.Name == "" {
		return ""
	}
	return k.Namespace + "/" + string(k.API) + "/" + k.Name
}

// podGroups is each kind of PodGroup, which is watched from when it is installed.
type podGroups struct {
	mu        sync.Mutex
	informers map[gangspec.API]cache.SharedIndexInformer // only those that have read all their groups
	forbidden map[gangspec.API]bool
	follower  func(GroupKey)
}

func (g *podGroups) notify(key GroupKey) {
	if key.Name == "" {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.follower != nil {
		g.follower(key)
	}
}

// FollowGroups has a function called for each pod group that there is, and again whenever a group or one of its pods
// changes. The function must not block, or call the watch. A watch has only one such function.
func (w *Watch) FollowGroups(changed func(GroupKey)) {
	w.groups.mu.Lock()
	defer w.groups.mu.Unlock()
	w.groups.follower = changed
	for api, informer := range w.groups.informers {
		for _, key := range groupKeysIn(api, informer) {
			changed(key)
		}
	}
}

// groupKeysIn takes nil for an API that is not watched.
func groupKeysIn(api gangspec.API, informer cache.SharedIndexInformer) (groups []GroupKey) {
	if informer != nil {
		for _, key := range informer.GetStore().ListKeys() {
			groups = append(groups, parseGroupKey(api, key))
		}
	}
	return groups
}

func parseGroupKey(api gangspec.API, key string) GroupKey {
	namespace, name, _ := strings.Cut(key, "/")
	return GroupKey{namespace, gangspec.GroupName{API: api, Name: name}}
}

// discoverGroups returns once the kinds that are installed have been read, and goes on looking for the other kinds.
func (w *Watch) discoverGroups(ctx context.Context) {
	for _, api := range gangspec.APIs {
		withdrawn := w.discover(ctx, api)
		go func() {
			for {
				if withdrawn != nil {
					<-withdrawn
				}
				if !client.Sleep(ctx, discoveryInterval) {
					return
				}
				withdrawn = w.discover(ctx, api)
			}
		}()
	}
}

// locate returns where an API's groups can be listed.
func (w *Watch) locate(ctx context.Context, api gangspec.API) (served schema.GroupVersionResource, err error) {
	candidates := api.Resources()
	// Discovery needs no rights, so a cluster without Kubernetes's own groups never seems to forbid them.
	if api == gangspec.Native {
		var group metav1.APIGroup
		request := w.clients.Typed.Discovery().RESTClient().Get().AbsPath("/apis", string(api))
		if err := request.Do(ctx).Into(&group); err != nil {
			return served, err
		}
		candidates = slices.DeleteFunc(candidates, func(r schema.GroupVersionResource) bool {
			return !slices.ContainsFunc(group.Versions, func(v metav1.GroupVersionForDiscovery) bool {
				return v.Version == r.Version
			})
		})
	}
	for _, served = range candidates {
		_, err = w.clients.Dynamic.Resource(served).List(ctx, metav1.ListOptions{Limit: 1})
		if !apierrors.IsNotFound(err) {
			return served, err
		}
	}
	return served, errNotServed
}

var errNotServed = errors.New("the cluster does not have the API")

// followGroups starts an informer. It stops when its version is withdrawn, as at an upgrade of Kubernetes, and closes
// the channel then.
func (w *Watch) followGroups(
	ctx context.Context, served schema.GroupVersionResource,
) (informer cache.SharedIndexInformer, withdrawn <-chan struct{}) {
	ctx, stop := context.WithCancel(ctx)
	informer = dynamicinformer.NewFilteredDynamicInformer(w.clients.Dynamic, served, "", 0, nil, nil).Informer()
	stopIfWithdrawn(informer, stop)
	run(ctx, trimming(informer), func(key string, before, after metav1.Object) {
		w.groupChanged(parseGroupKey(gangspec.API(served.Group), key), before, after)
	})
	return informer, ctx.Done()
}

// stopIfWithdrawn is for an informer that has not been started.
func stopIfWithdrawn(informer cache.SharedIndexInformer, stop func()) {
	_ = informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		if apierrors.IsNotFound(err) {
			stop()
		} else {
			cache.DefaultWatchErrorHandler(ctx, r, err)
		}
	})
}

// discover returns nil if it has not found an API, and else a channel that is closed once the API has gone.
func (w *Watch) discover(ctx context.Context, api gangspec.API) (withdrawn <-chan struct{}) {
	var served schema.GroupVersionResource
	err := client.WithTimeout(ctx, func(ctx context.Context) (err error) {
		served, err = w.locate(ctx, api)
		return err
	})
	var informer cache.SharedIndexInformer
	if err == nil {
		informer, withdrawn = w.followGroups(ctx, served)
		if !cache.WaitForCacheSync(withdrawn, informer.HasSynced) {
			return nil
		}
		w.log.Info("found pod groups", "api", api, "version", served.Version)
	}
	isForbidden := apierrors.IsForbidden(err)
	w.groups.mu.Lock()
	isNews := err == nil || w.groups.informers[api] != nil || w.groups.forbidden[api] != isForbidden
	w.groups.informers[api] = informer
	w.groups.forbidden[api] = isForbidden
	w.groups.mu.Unlock()
	if !isNews {
		return nil
	}
	if isForbidden {
		w.log.Info("allot may not list a kind of pod group, so pods that name such a group wait", "api", api)
	}
	// What was delivered until now could not be looked up yet.
	groups := groupKeysIn(api, informer)
	for _, pod := range w.allPods {
		if key := GroupKeyOf(pod); key.API == api {
			groups = append(groups, key)
		}
	}
	slices.SortFunc(groups, func(a, b GroupKey) int { return cmp.Compare(a.index(), b.index()) })
	for _, key := range slices.Compact(groups) {
		w.groupChanged(key, nil, nil)
	}
	return withdrawn
}

func (w *Watch) groupChanged(key GroupKey, before, after metav1.Object) {
	w.groups.notify(key)
	if !sameGroupSpec(before, after) || !sameMetadata(before, after) {
		w.dirty.addPods(w.packedPods(groupIndex, key.index()))
		w.dirty.add(&w.dirty.PodGroups, translate.JobKey(key.Namespace, translate.PodGroupKind, key.Name))
	}
}

// sameGroupSpec compares the specs themselves, since Kubernetes's own groups have no generation.
func sameGroupSpec(a, b metav1.Object) bool {
	specOf := func(group metav1.Object) any { return group.(*unstructured.Unstructured).Object["spec"] }
	return sameSpec(a, b) && reflect.DeepEqual(specOf(a), specOf(b))
}

// GroupPods returns the unfinished pods of a group, and counts the pods that have succeeded.
func (w *Watch) GroupPods(key GroupKey) (live []*v1.Pod, succeeded int) {
	succeeded = len(indexed[metav1.Object](w.informers[succeededKind], groupIndex, key.index()))
	return w.indexedPods(groupIndex, key.index()), succeeded
}

// PodGroup implements [translate.Cluster].
func (w *Watch) PodGroup(namespace string, name gangspec.GroupName) (group *gangspec.PodGroup, absence string) {
	if name.Name == "" {
		return nil, ""
	}
	w.groups.mu.Lock()
	informer, forbidden := w.groups.informers[name.API], w.groups.forbidden[name.API]
	w.groups.mu.Unlock()
	object := find[*unstructured.Unstructured](informer, namespace+"/"+name.Name)
	switch {
	case object != nil:
		return &gangspec.PodGroup{API: name.API, Unstructured: object}, ""
	case forbidden:
		return nil, fmt.Sprintf("it names %s, and allot may not list and watch that API", name)
	case informer == nil:
		return nil, fmt.Sprintf("it names %s, and the cluster does not have that API", name)
	}
	return nil, fmt.Sprintf("it waits for %s to be made", name)
}
