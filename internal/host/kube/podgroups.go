package kube

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

const (
	groupIndex   = "podGroup"
	podGroupKind = "PodGroup"
	// discoveryInterval is how often allot looks for a kind of PodGroup that it has not found yet.
	discoveryInterval = 3 * time.Second
)

// groupKey names a pod group in the cluster.
type groupKey struct {
	namespace string
	gangspec.GroupName
}

func (k groupKey) index() string { return k.namespace + "/" + string(k.API) + "/" + k.Name }

// podGroups watches each kind of PodGroup from when it is installed. Its methods are safe for concurrent use.
type podGroups struct {
	client dynamic.Interface
	watch  *watch
	log    *slog.Logger
	// changed has the groups whose status may be out of date.
	changed workqueue.TypedRateLimitingInterface[groupKey]

	mu        sync.Mutex
	informers map[gangspec.API]cache.SharedIndexInformer // those that have read all their groups
	forbidden map[gangspec.API]bool
}

func newPodGroups(client dynamic.Interface, w *watch, log *slog.Logger) *podGroups {
	return &podGroups{
		client: client, watch: w, log: log, changed: newLine[groupKey](),
		informers: map[gangspec.API]cache.SharedIndexInformer{}, forbidden: map[gangspec.API]bool{},
	}
}

// start returns once the kinds that are installed have been read, and goes on looking for the others.
func (g *podGroups) start(ctx context.Context) {
	for _, api := range gangspec.APIs {
		if g.discover(ctx, api) {
			continue
		}
		go func() {
			for found := false; !found && ctx.Err() == nil; found = g.discover(ctx, api) {
				select {
				case <-ctx.Done():
				case <-time.After(discoveryInterval):
				}
			}
		}()
	}
}

func (g *podGroups) discover(ctx context.Context, api gangspec.API) (found bool) {
	err := withTimeout(ctx, func(ctx context.Context) error {
		_, err := g.client.Resource(api.Resource()).List(ctx, metav1.ListOptions{Limit: 1})
		return err
	})
	var informer cache.SharedIndexInformer
	if err == nil {
		informer = dynamicinformer.NewFilteredDynamicInformer(g.client, api.Resource(), "", 0, nil, nil).Informer()
		// These fail only for an informer that has been started.
		_, _ = notifyOf(informer, func(key string, before, after metav1.Object) { g.groupChanged(api, key, before, after) })
		_ = informer.SetTransform(trim)
		go informer.RunWithContext(ctx)
		if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			return false
		}
		g.log.Info("found pod groups", "api", api)
	}
	g.mu.Lock()
	isNews := err == nil || g.forbidden[api] != apierrors.IsForbidden(err)
	g.informers[api], g.forbidden[api] = informer, apierrors.IsForbidden(err)
	g.mu.Unlock()
	if !isNews {
		return false
	} else if apierrors.IsForbidden(err) {
		g.log.Info("allot may not list a kind of pod group, so pods that name one wait", "api", api)
	}
	// What was delivered until now could not be looked up yet.
	keys := map[string]bool{}
	for _, pod := range g.watch.pods.GetStore().List() {
		if pod := pod.(*v1.Pod); gangspec.GroupOf(pod).API == api {
			keys[pod.Namespace+"/"+gangspec.GroupOf(pod).Name] = true
		}
	}
	if informer != nil {
		for _, key := range informer.GetStore().ListKeys() {
			keys[key] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		g.groupChanged(api, key, nil, nil)
	}
	return informer != nil
}

func (g *podGroups) groupChanged(api gangspec.API, key string, before, after metav1.Object) {
	name, _ := cache.ParseObjectName(key) // the key is an informer's
	group := groupKey{name.Namespace, gangspec.GroupName{API: api, Name: name.Name}}
	g.changed.Add(group)
	if before == nil || before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() ||
		!maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
		g.watch.putPods(indexed[*v1.Pod](g.watch.pods, groupIndex, group.index()))
		g.watch.mailbox.putGang(jobKey(name.Namespace, podGroupKind, name.Name))
	}
}

// followPods has a group's status brought up to date whenever one of its pods in an informer changes.
func (g *podGroups) followPods(pods cache.SharedIndexInformer) error {
	changed := func(object any) {
		if last, missed := object.(cache.DeletedFinalStateUnknown); missed {
			object = last.Obj
		}
		if pod, isObject := object.(metav1.Object); isObject && gangspec.GroupOf(pod).Name != "" {
			g.changed.Add(groupKey{pod.GetNamespace(), gangspec.GroupOf(pod)})
		}
	}
	_, err := pods.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, after any) { changed(after) }, DeleteFunc: changed})
	return err
}

func groupIndexer(object any) ([]string, error) {
	pod := object.(metav1.Object)
	if name := gangspec.GroupOf(pod); name.Name != "" {
		return []string{groupKey{pod.GetNamespace(), name}.index()}, nil
	}
	return nil, nil
}

// podGroup returns the group that a pod names, or else why there is none, as a clause. For no name it returns neither.
func (w *watch) podGroup(namespace string, name gangspec.GroupName) (group *gangspec.PodGroup, absence string) {
	if name.Name == "" {
		return nil, ""
	}
	w.groups.mu.Lock()
	informer, forbidden := w.groups.informers[name.API], w.groups.forbidden[name.API]
	w.groups.mu.Unlock()
	switch object := find[*unstructured.Unstructured](informer, namespace+"/"+name.Name); {
	case object != nil:
		return &gangspec.PodGroup{API: name.API, Unstructured: object}, ""
	case forbidden:
		return nil, fmt.Sprintf("it names %s, and allot may not list and watch those", name)
	case informer == nil:
		return nil, fmt.Sprintf("it names %s, and the cluster does not have that API", name)
	}
	return nil, fmt.Sprintf("it waits for %s to be made", name)
}
