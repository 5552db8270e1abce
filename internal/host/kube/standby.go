package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

const (
	pruneInterval = time.Minute
	// catchUpPatience bounds how long a leader whose watch is stuck keeps the others from leading.
	catchUpPatience = time.Minute
	catchUpPoll     = 10 * time.Millisecond
	catchUpPage     = 5000
)

// standBy waits for this copy's turn. The engine hears of no pod until then, so a takeover decides as a restart would.
func (s *Scheduler) standBy(ctx context.Context) error {
	if s.config.AwaitTurn == nil {
		return nil
	}
	s.standing.Store(true)
	turn := make(chan error)
	go func() {
		err := s.config.AwaitTurn(ctx)
		if err == nil {
			err = s.catchUp(ctx)
		}
		turn <- err
	}()
	for prune := time.Tick(pruneInterval); ; {
		select {
		case call := <-s.calls:
			call()
		case <-prune:
			s.watch.pruneMail()
			s.broker.CatchUp() // which knows no pod yet
			s.watch.groups.pruneChanged()
		case err := <-turn:
			return err
		}
	}
}

// pruneMail drops the keys of the objects that have gone, which would pile up in a mailbox that nobody reads. It drops
// the keys of all gangs, since a new leader finds every gang by its pods.
func (w *watch) pruneMail() {
	m := w.mailbox
	m.mu.Lock()
	defer m.mu.Unlock()
	for set, informer := range map[*keySet]cache.SharedIndexInformer{
		&m.pods: w.pods, &m.nodes: w.nodes, &m.namespaces: w.namespaces, &m.budgets: w.budgets, &m.jobs: w.owners[jobKind],
	} {
		set.keep(func(key string) bool { return find[metav1.Object](informer, key) != nil })
	}
	m.gangs = keySet{}
}

// pruneChanged does the same for the pod groups whose status is to be written.
func (g *podGroups) pruneChanged() {
	for range g.changed.Len() {
		key, _ := g.changed.Get()
		g.changed.Done(key)
		if group, _ := g.watch.podGroup(key.namespace, key.GroupName); group != nil {
			g.changed.Add(key)
		}
	}
}

// catchUp waits until the mailbox has all that the last leader did to pods. A watch may lag by any time, and a binding
// that it has yet to show would have its room given away again.
func (s *Scheduler) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpPatience)
	defer cancel()
	present, err := s.takeCensus(ctx)
	for err != nil && ctx.Err() == nil {
		s.log.Warn("cannot list the pods before the first decision", "error", err)
		select {
		case <-time.After(retryDelay):
			present, err = s.takeCensus(ctx)
		case <-ctx.Done():
		}
	}
	store := s.watch.pods.GetStore()
	if err == nil {
		err = wait.PollUntilContextCancel(ctx, catchUpPoll, true, func(context.Context) (bool, error) { return present.isSeenIn(store), nil })
	}
	if err != nil {
		return fmt.Errorf("cannot catch up with the cluster's pods: %w", err)
	}
	// An informer fills its store before it calls its handlers.
	for _, key := range store.ListKeys() {
		s.mailbox.putPod(key)
	}
	return nil
}

// census is the unfinished pods at one version of the cluster.
type census struct {
	version string
	newest  string // the version of the pod that changed last
	pods    map[types.UID]bool
}

func (s *Scheduler) takeCensus(ctx context.Context) (*census, error) {
	c := &census{pods: map[types.UID]bool{}}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := s.metadata.Resource(podResource).List(ctx, options)
		if err == nil {
			c.version = page.ResourceVersion
		}
		return page, err
	})
	pages.PageSize, pages.PageBufferSize = catchUpPage, 1
	unfinished := metav1.ListOptions{FieldSelector: fmt.Sprintf("status.phase!=%s,status.phase!=%s", v1.PodSucceeded, v1.PodFailed)}
	return c, pages.EachListItem(ctx, unfinished, func(object runtime.Object) error {
		pod := object.(metav1.Object)
		if c.pods[pod.GetUID()] = true; compareVersions(pod.GetResourceVersion(), c.newest) > 0 {
			c.newest = pod.GetResourceVersion()
		}
		return nil
	})
}

// isSeenIn cannot wait for the census's own version, which the watch of a quiet cluster takes a minute to reach. It waits
// for the last change that the census shows, and for the end of each pod that it lacks.
func (c *census) isSeenIn(store cache.Store) bool {
	return compareVersions(store.LastStoreSyncResourceVersion(), c.newest) >= 0 && !slices.ContainsFunc(store.List(), func(object any) bool {
		pod := object.(*v1.Pod)
		return !c.pods[pod.UID] && compareVersions(pod.ResourceVersion, c.version) <= 0
	})
}

// writesHaveEnded reports whether every binding and eviction has had its answer.
func (s *Scheduler) writesHaveEnded() bool {
	return s.lanes.inFlight == 0 && s.evictionSlots.TryAcquire(mostEvictionsInFlight)
}
