package watch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

// groupKeyOf takes nil for a deleted pod whose last state is not known.
func groupKeyOf(pod metav1.Object) GroupKey {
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
		found := w.discover(ctx, api)
		if found {
			continue
		}
		go func() {
			for client.Sleep(ctx, discoveryInterval) {
				found := w.discover(ctx, api)
				if found {
					return
				}
			}
		}()
	}
}

func (w *Watch) discover(ctx context.Context, api gangspec.API) (found bool) {
	err := client.WithTimeout(ctx, func(ctx context.Context) error {
		_, err := w.clients.Dynamic.Resource(api.Resource()).List(ctx, metav1.ListOptions{Limit: 1})
		return err
	})
	var informer cache.SharedIndexInformer
	if err == nil {
		all := dynamicinformer.NewFilteredDynamicInformer(w.clients.Dynamic, api.Resource(), "", 0, nil, nil)
		informer = all.Informer()
		run(ctx, informer, func(key string, before, after metav1.Object) {
			w.groupChanged(parseGroupKey(api, key), before, after)
		})
		if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			return false
		}
		w.log.Info("found pod groups", "api", api)
	}
	isForbidden := apierrors.IsForbidden(err)
	w.groups.mu.Lock()
	isNews := err == nil || w.groups.forbidden[api] != isForbidden
	w.groups.informers[api] = informer
	w.groups.forbidden[api] = isForbidden
	w.groups.mu.Unlock()
	if !isNews {
		return false
	}
	if isForbidden {
		w.log.Info("allot may not list a kind of pod group, so pods that name such a group wait", "api", api)
	}
	// What was delivered until now could not be looked up yet.
	groups := groupKeysIn(api, informer)
	for _, pod := range w.pods.GetStore().List() {
		if key := groupKeyOf(pod.(*v1.Pod)); key.API == api {
			groups = append(groups, key)
		}
	}
	slices.SortFunc(groups, func(a, b GroupKey) int { return cmp.Compare(a.index(), b.index()) })
	for _, key := range slices.Compact(groups) {
		w.groupChanged(key, nil, nil)
	}
	return informer != nil
}

func (w *Watch) groupChanged(key GroupKey, before, after metav1.Object) {
	w.groups.notify(key)
	if !sameSpec(before, after) || !sameMetadata(before, after) {
		w.dirty.addPods(indexed[*v1.Pod](w.pods, groupIndex, key.index()))
		w.dirty.add(&w.dirty.PodGroups, translate.JobKey(key.Namespace, translate.PodGroupKind, key.Name))
	}
}

// GroupPods returns the unfinished pods of a group, and counts the pods that have succeeded.
func (w *Watch) GroupPods(key GroupKey) (live []*v1.Pod, succeeded int) {
	succeeded = len(indexed[metav1.Object](w.informers[succeededKind], groupIndex, key.index()))
	return indexed[*v1.Pod](w.pods, groupIndex, key.index()), succeeded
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
		return nil, fmt.Sprintf("it names %s, and allot may not list and watch those", name)
	case informer == nil:
		return nil, fmt.Sprintf("it names %s, and the cluster does not have that API", name)
	}
	return nil, fmt.Sprintf("it waits for %s to be made", name)
}
