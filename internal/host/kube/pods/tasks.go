package pods

import (
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
)

// WaitingSpec returns the spec by which the pod would be placed. It has the pod's plain request.
func (r *Record) WaitingSpec(broker *claims.Broker) (*model.Spec, error) {
	spec, err := constraint.Waiting(r.Pod(), r.Facts.Request, r.Facts.NamespaceLabels)
	if err != nil {
		return nil, err
	}
	broker.Confine(r.Facts.Role.ApplyTo(spec))
	return spec, nil
}

// Task describes the pod to the engine, which must be told of it next. The spec has the pod's plain request.
func (r *Record) Task(spec *model.Spec, broker *claims.Broker) model.Task {
	pod := r.Described()
	task := model.Task{
		ID:        r.Key,
		Job:       r.Facts.Job(),
		Origin:    r.Facts.Origin,
		Priority:  ptr.Deref(pod.Spec.Priority, 0),
		Created:   pod.CreationTimestamp.Time,
		Spec:      spec,
		Gang:      pod.Spec.NodeName != "" && pod.Annotations[keys.GangMemberAnnotation] != "",
		Resumes:   r.Resumes,
		RunTime:   r.Facts.RunTime,
		Submitted: r.Facts.Submitted,
		Lifetime:  r.Facts.Lifetime,
		Started:   translate.BoundAt(pod),
		NeedsNode: translate.StatusOf(r.Pod()).HasRequest(),
		Successor: func() *model.Successor { return r.successor(broker) },
	}
	if r.Placeholder == nil {
		task.Grace = translate.GraceOf(pod)
	}
	// The engine knows of this scheduler's own evictions, and which of them are preemptions.
	if r.EvictedBy.IsZero() && r.Pod().DeletionTimestamp != nil {
		_, task.IsPreempted = translate.IsPreempted(r.Pod())
	}
	if r.Claims != nil {
		r.Claims.Describe(&task)
	} else {
		task.Spec = r.Facts.Devices.Apply(spec)
	}
	r.Resumes = false
	return task
}

// successor describes the pod that a controller would make in place of this one. It returns nil if that cannot be told,
// or if the new pod could not go to another node.
func (r *Record) successor(broker *claims.Broker) *model.Successor {
	// A pod that allot has not bound may have its node from its template.
	isPinned := r.Pod().Spec.NodeName != "" && r.Pod().Annotations[keys.BoundJobAnnotation] == ""
	if isPinned || r.Placeholder != nil {
		return nil
	}
	spec, err := r.WaitingSpec(broker)
	if err != nil {
		return nil
	}
	successor := broker.Successor(r.Key, r.Pod())
	if successor != nil {
		successor.Spec = r.Facts.Devices.Apply(spec)
	}
	return successor
}
