package watch

import (
	"context"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// outage is when a watch could first not be renewed. An informer may back off for long after its server has returned.
type outage struct{ since atomic.Pointer[time.Time] }

func (o *outage) note(err error) {
	if err == nil {
		o.since.Store(nil)
	} else {
		o.since.CompareAndSwap(nil, new(time.Now()))
	}
}

// CurrentAt returns the time up to which the changes of pods have been heard, as far as the watch can tell.
func (w *Watch) CurrentAt(now time.Time) time.Time { return ptr.Deref(w.podOutage.since.Load(), now) }

// newPodInformer returns an informer whose store has the unfinished pods, each as a [PackedPod].
func newPodInformer(client kubernetes.Interface, broken *outage) cache.SharedIndexInformer {
	pods, pr := client.CoreV1().Pods(metav1.NamespaceAll), &packer{}
	transform := func(object runtime.Object) runtime.Object {
		pod, isFull := object.(*v1.Pod)
		if !isFull {
			return object
		}
		Trim(pod)
		return pr.pack(pod)
	}
	source := &cache.ListWatch{
		// The informer lists only if the API server cannot stream. It then collects all pages before it transforms any.
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = unfinishedPods
			// At any version, the API server would send all pods in one answer.
			if options.ResourceVersion == "0" {
				options.ResourceVersion = ""
			}
			page, err := pods.List(ctx, options)
			if err != nil {
				return nil, err
			}
			packed := &internalversion.List{ListMeta: page.ListMeta}
			for i := range page.Items {
				packed.Items = append(packed.Items, transform(&page.Items[i]))
			}
			return packed, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			options.FieldSelector = unfinishedPods
			changes, err := pods.Watch(ctx, options)
			broken.note(err)
			return changes, err
		},
	}
	informer := cache.NewSharedIndexInformer(
		cache.ToListWatcherWithWatchListSemantics(source, client), &v1.Pod{}, 0, podIndexers())
	pr.store = informer.GetStore()
	// This fails only for an informer that has been started.
	_ = informer.SetTransform(func(object any) (any, error) { return transform(object.(runtime.Object)), nil })
	return informer
}

// allPods yields every unfinished pod. The unpacked pod is overwritten by the next.
func (w *Watch) allPods(yield func(*PackedPod, *v1.Pod) bool) {
	var pod v1.Pod
	for _, object := range w.pods.GetStore().List() {
		packed := object.(*PackedPod)
		packed.UnpackInto(&pod)
		if !yield(packed, &pod) {
			return
		}
	}
}

func (w *Watch) packedPods(index, value string) []*PackedPod {
	return indexed[*PackedPod](w.pods, index, value)
}

func (w *Watch) indexedPods(index, value string) (pods []*v1.Pod) {
	for _, packed := range w.packedPods(index, value) {
		pods = append(pods, packed.Unpack())
	}
	return pods
}
