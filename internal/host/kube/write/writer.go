// Package write makes all of a scheduler's writes: bindings, evictions, conditions, events, placeholder pods, marks on
// nodes, the status of pod groups, and granted sizes.
//
// The scheduler knows only the [Writer] interface. [Live] writes to an API server in the background, and [Memory]
// changes a cluster in memory at once, for previews and tests.
package write

import (
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// Writer takes writes from the goroutine that owns the engine. No method waits, and none answers a question, so no
// decision can depend on what a writer remembers. Each callback is run later, by that same goroutine.
type Writer interface {
	Bind(binding Binding)
	Evict(eviction Eviction)
	// Fail ends a pod whose gang has passed its hard timeout. It calls refused if the pod stays.
	Fail(pod *v1.Pod, message string, refused func())

	// SetStatus has a pod that is not bound say why. Only the latest status of a pod is written. The writer must not
	// keep the pod.
	SetStatus(key string, pod *v1.Pod, status translate.Status)
	// ForgetStatus cancels the status of a pod that no longer waits.
	ForgetStatus(key string)
	// ClearNomination is for a bound pod, which keeps a slow preemptor's condition and, before Kubernetes 1.35, its
	// nominated node.
	ClearNomination(key string)
	// SetGangTimeout has a pod show its gang's timeout. The zero value removes the condition.
	SetGangTimeout(pod *v1.Pod, timeout translate.GangTimeout)

	// SetPlaceholders says which placeholder pods a job is to have. If the API server will not have them, it calls
	// refused and makes no more, until the job has had none.
	SetPlaceholders(job string, blueprints []*v1.Pod, refused func(refusal error))
	// TryPlaceholder calls done with a placeholder as the API server would store it, or with nil if it would not.
	TryPlaceholder(blueprint *v1.Pod, done func(admitted *v1.Pod))
	// SetMarks says which nodes are to have which marks. It keeps the map.
	SetMarks(marks map[string]model.Mark)

	// RecordSize notes on a pod the size that is granted to it, and RestoreSize resizes a pod back to that. Each is for
	// one version of the pod. If the pod has changed since, the scheduler hears of that and decides anew.
	RecordSize(pod *v1.Pod, granted string)
	RestoreSize(pod *v1.Pod, granted translate.Size)
	// RecordQueue notes on a bound pod the queue that its job has moved to.
	RecordQueue(pod *v1.Pod, requested string)

	// Event records an event, unless it is nil.
	Event(event *v1.Event)
	// Go runs a write that one of Kubernetes's own plugins makes.
	Go(write func())
}

// Binding puts a pod on a node.
type Binding struct {
	Pod         *v1.Pod
	Node, Queue string
	Annotations map[string]string
	// Undo, if set, is called from any goroutine after a refusal, before Done.
	Undo func()
	// Slow is called if the binding takes [SlowBinding], possibly after Done.
	Slow func()
	// Done gets nil once the pod is on the node, or else why it is not.
	Done func(refusal error)
}

// SlowBinding is how long a binding takes before it counts as slow.
const SlowBinding = time.Second

// Eviction deletes a pod.
type Eviction struct {
	Pod   *v1.Pod
	Grace time.Duration
	// Event is recorded once the pod has been deleted. Its message also goes into the pod's DisruptionTarget.
	Event *v1.Event
	// Done gets nil if the pod has been deleted, or else the refusal. It is not called for a pod that had gone.
	Done func(refusal error)
}

// PodEvent returns an event about a pod. It returns nil for a placeholder, whose gang's real pods have the same events.
func PodEvent(pod *v1.Pod, kind, reason, message string) *v1.Event {
	if gangspec.IsPlaceholder(pod) {
		return nil
	}
	return NewEvent(ReferenceTo(pod), kind, reason, message)
}

// ReferenceTo names a pod in an event.
func ReferenceTo(pod *v1.Pod) v1.ObjectReference {
	return v1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}

// NewEvent returns an event that is kept in its object's namespace.
func NewEvent(about v1.ObjectReference, kind, reason, message string) *v1.Event {
	now := metav1.Now()
	return &v1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: about.Namespace, GenerateName: about.Name + "-"},
		InvolvedObject: about,
		Type:           kind, Reason: reason, Message: message,
		Source:         v1.EventSource{Component: keys.Component},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}
