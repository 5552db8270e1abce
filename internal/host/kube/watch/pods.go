package watch

import (
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
)

// newPodInformer returns an informer of the unfinished pods. It makes each pod compact as soon as it comes.
func newPodInformer(client kubernetes.Interface) cache.SharedIndexInformer {
	pods, c := client.CoreV1().Pods(metav1.NamespaceAll), &compactor{}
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
			for i := range page.Items {
				c.compact(&page.Items[i])
			}
			return page, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			options.FieldSelector = unfinishedPods
			return pods.Watch(ctx, options)
		},
	}
	informer := cache.NewSharedIndexInformer(
		cache.ToListWatcherWithWatchListSemantics(source, client), &v1.Pod{}, 0, indexersOf(PodKind))
	c.store = informer.GetStore()
	_ = informer.SetTransform(c.transform) // it fails only for an informer that has been started
	return informer
}

// compactor trims the pods of one informer, and has them share their equal parts.
type compactor struct {
	store cache.Store

	mu     sync.Mutex
	latest alike.Latest[v1.Pod]
}

func (c *compactor) transform(object any) (any, error) {
	if pod, isPod := object.(*v1.Pod); isPod {
		c.compact(pod)
	}
	return object, nil
}

// An informer transforms the pods of a listing twice, and by then they share memory with pods that others read. So a
// compact pod is marked by an empty list of managed fields, where a decoded pod has nil or some entries.
func isCompact(pod *v1.Pod) bool { return pod.ManagedFields != nil && len(pod.ManagedFields) == 0 }

func (c *compactor) compact(pod *v1.Pod) {
	if isCompact(pod) {
		return
	}
	Trim(pod)
	pod.ManagedFields = []metav1.ManagedFieldsEntry{}
	// These parts often differ in one entry, such as an index or a time, so their strings are shared singly.
	pod.Labels, pod.Annotations = alike.Strings(pod.Labels), alike.Strings(pod.Annotations)
	pod.Spec.NodeName = alike.String(pod.Spec.NodeName)
	for i := range pod.Status.Conditions {
		condition := &pod.Status.Conditions[i]
		condition.Type, condition.Status = alike.String(condition.Type), alike.String(condition.Status)
		condition.Reason, condition.Message = alike.String(condition.Reason), alike.String(condition.Message)
	}
	// The scheduler keeps parts of a pod's earlier versions.
	if earlier, exists, _ := c.store.Get(pod); exists { // it fails only for what is no API object
		alike.ShareParts(pod, earlier.(*v1.Pod))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest.Share(translate.KinOf(pod), pod)
}
