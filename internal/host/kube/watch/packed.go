package watch

import (
	"reflect"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
)

// PackedPod is one version of a pod, as the watch keeps it. Even an empty v1.Pod takes over a kilobyte, so a packed pod
// has only the fields in which the pods of a workload differ, and shares the rest. It must not be changed.
type PackedPod struct {
	Name, ResourceVersion string
	UID                   types.UID
	Created               metav1.Time
	Labels, Annotations   map[string]string
	NodeName, Hostname    string
	Conditions            []v1.PodCondition

	// rest is the pod without the fields above.
	rest    *v1.Pod
	indexed alike.Value[podIndexValues]
}

// Unpack returns the pod, or nil for nil. What the pod points to must not be changed.
func (p *PackedPod) Unpack() *v1.Pod {
	if p == nil {
		return nil
	}
	pod := &v1.Pod{}
	p.UnpackInto(pod)
	return pod
}

// UnpackInto spares an allocation where many pods are looked at in turn.
func (p *PackedPod) UnpackInto(pod *v1.Pod) {
	*pod = *p.rest
	p.setOwnFields(pod)
}

func (p *PackedPod) setOwnFields(pod *v1.Pod) {
	pod.Name, pod.ResourceVersion, pod.UID, pod.CreationTimestamp = p.Name, p.ResourceVersion, p.UID, p.Created
	pod.Labels, pod.Annotations = p.Labels, p.Annotations
	pod.Spec.NodeName, pod.Spec.Hostname = p.NodeName, p.Hostname
	pod.Status.Conditions = p.Conditions
}

// Key is [translate.Key] of the pod.
func (p *PackedPod) Key() string { return p.rest.Namespace + "/" + p.Name }

// Likeness is equal only for pods that have the same request and size, though not for all such pods.
type Likeness struct {
	rest *v1.Pod
	// pendingResize is a condition's reason, which says whether the spec or the status counts.
	pendingResize string
}

// Likeness lets what is worked out for one pod serve for others.
func (p *PackedPod) Likeness() Likeness {
	_, pending := podutil.GetPodConditionFromList(p.Conditions, v1.PodResizePending)
	if pending == nil {
		return Likeness{rest: p.rest}
	}
	return Likeness{p.rest, pending.Reason}
}

// GetObjectMeta returns as much as an informer reads.
func (p *PackedPod) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: p.rest.Namespace, Name: p.Name, UID: p.UID, ResourceVersion: p.ResourceVersion}
}

// GetObjectKind implements [runtime.Object].
func (*PackedPod) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements [runtime.Object]. What is never changed needs no copy.
func (p *PackedPod) DeepCopyObject() runtime.Object { return p }

// packer packs the pods of one store. It is safe for concurrent use.
type packer struct {
	store cache.Store

	mu    sync.Mutex
	rests alike.Latest[v1.Pod]
	pods  alike.Latest[PackedPod]
}

// pack leaves the pod as it is.
func (pr *packer) pack(pod *v1.Pod) *PackedPod {
	// These parts often differ in one entry, such as an index or a time, so their strings are shared singly.
	packed := &PackedPod{
		Name: pod.Name, ResourceVersion: pod.ResourceVersion, UID: pod.UID, Created: pod.CreationTimestamp,
		Labels: alike.Strings(pod.Labels), Annotations: alike.Strings(pod.Annotations),
		NodeName: alike.String(pod.Spec.NodeName), Hostname: pod.Spec.Hostname,
		Conditions: withSharedStrings(pod.Status.Conditions),
		rest:       new(*pod), indexed: alike.Of(indexValuesOf(pod)),
	}
	(&PackedPod{}).setOwnFields(packed.rest)
	// The scheduler keeps parts of a pod's earlier versions, such as its labels.
	earlier := packedIn(pr.store, packed.Key())
	if earlier != nil {
		alike.ShareParts(packed, earlier)
	}
	kin := translate.KinOf(pod) + string(pod.Status.Phase)
	pr.mu.Lock()
	defer pr.mu.Unlock()
	if earlier != nil && reflect.DeepEqual(packed.rest, earlier.rest) {
		packed.rest = earlier.rest
	} else {
		packed.rest = pr.rests.Share(kin, packed.rest)
	}
	return pr.pods.Share(kin, packed)
}

func withSharedStrings(conditions []v1.PodCondition) []v1.PodCondition {
	shared := slices.Clone(conditions)
	for i := range shared {
		c := &shared[i]
		c.Type, c.Status = alike.String(c.Type), alike.String(c.Status)
		c.Reason, c.Message = alike.String(c.Reason), alike.String(c.Message)
	}
	return shared
}
