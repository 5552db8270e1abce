package watch

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
)

const (
	// catchUpTimeout bounds how long a leader whose watch is stuck keeps the other replicas from leading.
	catchUpTimeout = time.Minute
	catchUpPoll    = 10 * time.Millisecond
	catchUpPage    = 5000
)

// CatchUp waits until the changes have all that the last leader did to pods. A watch may lag by any time, and a binding
// that it has yet to show would have its resources given away again.
func (w *Watch) CatchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	var present *podList
	warn := func(err error) (retries bool) {
		if ctx.Err() != nil {
			return false // allot is stopping, or has run out of time, which is no news about the list
		}
		w.log.Warn("cannot list the pods before the first decision", "error", err)
		return true
	}
	err := client.Retry(ctx, math.MaxInt, warn, func(ctx context.Context) (err error) {
		present, err = w.listPods(ctx)
		return err
	})
	store := w.pods.GetStore()
	if err == nil {
		err = wait.PollUntilContextCancel(ctx, catchUpPoll, true, func(context.Context) (bool, error) {
			return present.isSeenIn(store), nil
		})
	}
	if err != nil {
		return fmt.Errorf("cannot catch up with the cluster's pods: %w", err)
	}
	// An informer fills its store before it calls its handlers.
	for _, key := range store.ListKeys() {
		w.RequeuePod(key)
	}
	return nil
}

// podList is the unfinished pods at one version of the cluster.
type podList struct {
	version string
	newest  string // the version of the pod that changed last
	pods    map[types.UID]bool
}

func (w *Watch) listPods(ctx context.Context) (*podList, error) {
	list := &podList{pods: map[types.UID]bool{}}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := w.clients.Metadata.Resource(Resources[PodKind]).List(ctx, options)
		if err == nil {
			list.version = page.ResourceVersion
		}
		return page, err
	})
	pages.PageSize, pages.PageBufferSize = catchUpPage, 1
	err := pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: unfinishedPods}, func(item runtime.Object) error {
		pod := item.(metav1.Object)
		list.pods[pod.GetUID()] = true
		if client.CompareVersions(pod.GetResourceVersion(), list.newest) > 0 {
			list.newest = pod.GetResourceVersion()
		}
		return nil
	})
	return list, err
}

// isSeenIn cannot wait for the list's own version, which the watch of a quiet cluster takes a minute to reach. It waits
// for the last change that the list shows, and for the end of each pod that the list lacks.
func (l *podList) isSeenIn(store cache.Store) bool {
	hasEnded := func(object any) bool {
		pod := object.(*PackedPod)
		return !l.pods[pod.UID] && client.CompareVersions(pod.ResourceVersion, l.version) <= 0
	}
	return client.CompareVersions(store.LastStoreSyncResourceVersion(), l.newest) >= 0 &&
		!slices.ContainsFunc(store.List(), hasEnded)
}
