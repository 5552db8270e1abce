// Package pods is the scheduler's record of each pod that takes resources or is for allot to place. It belongs to the
// goroutine that owns the engine.
package pods

import (
	"maps"
	"reflect"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Record is one pod, or one placeholder. Its larger fields are each an [alike.Value], since most pods have the same.
type Record struct {
	// Key is also the ID of the pod's task.
	Key   string
	State gang.State
	// Node is set from the decision on.
	Node string
	// Facts is shared among alike pods, so it is replaced and never changed.
	Facts *Facts
	// Labels is what the engine was told. It is not among the facts, since many alike pods differ in one label.
	Labels map[string]string
	// Spec is what the pod's gang submits, and Claims is nil without volumes and devices.
	Spec   *model.Spec
	Claims *claims.Set
	// Start is set while the state is [gang.Binding].
	Start *Start
	// Placeholder is nil for a real pod.
	Placeholder *Placeholder

	// Resumes is set if the pod was preempting when this scheduler began, until the engine has been told so.
	Resumes bool
	// InheritsQueue is set if one of the pod's owners has named its queue.
	InheritsQueue bool
	hasStatus     bool
	// OwnerDeadline ends the wait of a new pod for its owner to be seen.
	OwnerDeadline alike.Value[time.Time]
	// JoinedGang is when the pod came into its gang.
	JoinedGang alike.Value[time.Time]
	// EvictedBy is when the pod should be gone, if allot has evicted it.
	EvictedBy time.Time
	// RefusedEviction says which eviction of the pod's plan the API server has refused, if any.
	RefusedEviction string
	// GrantedSize follows the pod until it is started, and then each resize that is admitted.
	GrantedSize string
	// Steering is as it was last read, and Controls is what the pod has added to the controls of its job.
	Steering alike.Value[translate.Steering]
	Controls alike.Value[Controls]
	// Transfer is for a bound pod, and for a waiting pod that asks to move its whole job.
	Transfer alike.Value[Transfer]
	// Explained is what the pod's status says of its wait.
	Explained alike.Value[Explained]

	// pod is set for a placeholder, and during a reading.
	pod    *v1.Pod
	packed *watch.PackedPod

	// shown is the pod as readers were last shown it.
	shown *view.Pod

	size   alike.Value[translate.SizeText]
	status alike.Value[translate.Status]
	// outdatedAt is the table's version from the last [Table.Outdate].
	outdatedAt int
}

var noFacts = &Facts{}

// NewRecord returns the record of a pod that has not been read yet.
func NewRecord(key string, pod *v1.Pod) *Record { return &Record{Key: key, pod: pod, Facts: noFacts} }

// Pod returns the pod as it was last read. A placeholder without a pod has its blueprint. Each call may make a copy.
func (r *Record) Pod() *v1.Pod {
	if r.pod != nil {
		return r.pod
	}
	return r.packed.Unpack()
}

// PodIn is [Record.Pod] for a walk through many records. The result may be the buffer.
func (r *Record) PodIn(buffer *v1.Pod) *v1.Pod {
	if r.pod != nil {
		return r.pod
	}
	r.packed.UnpackInto(buffer)
	return buffer
}

// SetPod is for a placeholder.
func (r *Record) SetPod(pod *v1.Pod) { r.pod, r.packed = pod, nil }

// BeginReading takes a version of the pod in both forms.
func (r *Record) BeginReading(packed *watch.PackedPod, pod *v1.Pod) { r.pod, r.packed = pod, packed }

// EndReading leaves the record with the packed pod alone.
func (r *Record) EndReading() { r.pod = nil }

// EditFacts gives the record facts of its own, and returns them to be changed.
func (r *Record) EditFacts() *Facts {
	r.Facts = new(*r.Facts)
	return r.Facts
}

// Controls is what one pod says of its job. The job is empty if it says nothing.
type Controls struct {
	Job  string
	Nice int32
	// IsNamedByQueue is set if some Queue object has a nice value for the job.
	IsPaused, IsNamedByQueue bool
}

// Transfer is what a pod says of its queue now, which may differ from what placed its job.
type Transfer struct {
	IsRead           bool
	Named, Overruled string
	// Refusal says why its job has not moved to the queue that it names, as a clause in which "it" is the pod.
	Refusal string
}

// SetTransferRefusal leaves the rest of the transfer as it is.
func (r *Record) SetTransferRefusal(refusal string) {
	transfer := r.Transfer.Get()
	transfer.Refusal = refusal
	r.Transfer = alike.Of(transfer)
}

// Start is a decision to run a pod, until the watch or a refusal settles it. The pod counts on its node meanwhile.
type Start struct {
	model.Start
	// IsPreparing is set while the pod or its gang waits for volumes and devices, and IsRefused while its binding
	// waits to be tried again.
	IsPreparing, IsRefused bool
}

// IsStalled reports whether there is a start, and no binding of it is on its way. The start may be nil.
func (s *Start) IsStalled() bool { return s != nil && (s.IsPreparing || s.IsRefused) }

// Placeholder is what the record of a placeholder has beyond the record of a pod.
type Placeholder struct {
	Role gangspec.Role
	// Blueprint is the pod that shows it to autoscalers, and Expected is the pod that it stands for.
	Blueprint, Expected *v1.Pod
}

// Explained is the parts of a wait for whose sake a status is written anew, even if its reason is the same.
type Explained struct {
	Limit    model.Reason
	Failure  model.PreemptionFailure
	Reserves bool
	Expected time.Time
}

// Facts is what the engine was told, of the things that can change in a pod's life.
type Facts struct {
	translate.Identity
	Role    translate.Role
	Request resource.Vector
	// Generation is that of the spec that has this request.
	Generation int64
	// Devices is what DRA devices add to the request. For a pod that waits, it is the option that the pod prefers.
	Devices *claims.Count
	// Counting rises for a waiting pod with devices whenever those count differently, so that it is submitted anew.
	Counting          int
	RunTime, Lifetime time.Duration
	NamespaceLabels   map[string]string
	Tolerations       []v1.Toleration
}

// Equal reports whether the engine would see no difference.
func (f *Facts) Equal(g *Facts) bool {
	return f.JobKey == g.JobKey && f.Ties == g.Ties && f.Origin.Equal(g.Origin) && f.Settings == g.Settings &&
		f.Role.Equal(g.Role) && f.Request.Equal(g.Request) && f.RunTime == g.RunTime &&
		f.Devices.Equal(g.Devices) && f.Counting == g.Counting &&
		maps.Equal(f.NamespaceLabels, g.NamespaceLabels) &&
		reflect.DeepEqual(f.Tolerations, g.Tolerations)
}

// Described returns the pod or, for a placeholder, the pod that it stands for.
func (r *Record) Described() *v1.Pod {
	if r.Placeholder != nil {
		return r.Placeholder.Expected
	}
	return r.Pod()
}

// DescribedIn is [Record.Described] for a walk through many records. The result may be the buffer.
func (r *Record) DescribedIn(buffer *v1.Pod) *v1.Pod {
	if r.Placeholder != nil {
		return r.Placeholder.Expected
	}
	return r.PodIn(buffer)
}

// SetState moves the record to a state other than [gang.Binding]. The node is empty unless the state is [gang.Bound].
func (r *Record) SetState(state gang.State, node string) {
	r.State = state
	r.Node = node
	r.Start = nil
}

// Status returns the status that the pod was last given, or else the status that it shows.
func (r *Record) Status() translate.Status {
	if r.hasStatus {
		return r.status.Get()
	}
	return translate.StatusOf(r.PodIn(&v1.Pod{}))
}

// HasOwnStatus reports whether the pod's status has come from this scheduler.
func (r *Record) HasOwnStatus() bool { return r.hasStatus }

// Size returns the pod's present size, as text.
func (r *Record) Size() string {
	size := r.size.Get()
	text := size.Of(r.Pod(), r.Facts.Request)
	r.size = alike.Of(size)
	return text
}

// GoneBy returns when a bound pod should be gone, or zero if it stays. An eviction may cut a deletion's grace period
// short.
func (r *Record) GoneBy() time.Time {
	deletion := r.PodIn(&v1.Pod{}).DeletionTimestamp
	if deletion == nil || !r.EvictedBy.IsZero() && r.EvictedBy.Before(deletion.Time) {
		return r.EvictedBy
	}
	return deletion.Time
}

// JobName returns the pod's job. A pod that waits for its owner to be seen is a job of its own.
func (r *Record) JobName() view.JobName {
	if r.Facts.JobKey == "" {
		pod := r.Pod()
		return view.JobName{Namespace: pod.Namespace, Kind: translate.PodKind.Kind, Name: pod.Name}
	}
	return JobName(r.Facts.JobKey)
}

// JobName returns the name for readers of a job that the engine knows by a key.
func JobName(key string) (name view.JobName) {
	name.Namespace, name.Kind, name.Name = translate.SplitJobKey(key)
	return name
}
