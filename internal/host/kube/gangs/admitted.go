package gangs

import (
	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// Admission adds to each pod, such as the toleration for its GPUs or its namespace's node selector and requests. A
// role's shape lacks that. So a placeholder is placed as the API server would store its pod.

// admission is what the API server has made of a role's placeholder.
type admission struct {
	isAnswered bool
	// pod is nil if the placeholder is refused.
	pod *v1.Pod
}

// awaitsAdmission asks about each role of a gang that has a shape, and reports whether some answer has yet to come.
func (h host) awaitsAdmission(first *gang.Member, owner *pods.Record, spec *gangspec.Declaration) (awaits bool) {
	state := h.stateOf(first.Job)
	for _, role := range spec.Roles {
		if role.Shape == nil || role.Minimum == 0 {
			continue
		}
		a := state.admissions[role.Shape]
		if a == nil {
			a = h.askAbout(role.Placeholder(first.Job, owner.Pod()), first.Job, owner)
			state.admissions[role.Shape] = a
		}
		awaits = awaits || !a.isAnswered
	}
	return awaits
}

// askAbout starts a dry run of a role's placeholder. A gang that an earlier leader has served goes on at once instead,
// or it would lose its victims or its timeout.
func (h host) askAbout(template *v1.Pod, job string, owner *pods.Record) *admission {
	isUnderWay := owner.Resumes || h.stateOf(job).timeout.isInherited || h.existingPod(template) != nil
	if h.isInheriting && isUnderWay {
		return &admission{true, h.existingPod(template)}
	}
	a := &admission{}
	h.Writer.TryPlaceholder(template, func(admitted *v1.Pod) {
		*a = admission{true, admitted}
		h.Touch(job)
	})
	return a
}

// existingPod returns the pod of a role's first placeholder, or nil.
func (h host) existingPod(template *v1.Pod) *v1.Pod {
	if pod := h.Watch.Pod(template.Namespace + "/" + template.Name + "0"); h.Schedulers.OwnsPlaceholder(pod) {
		return pod
	}
	return nil
}

// expected returns the pod that a role's placeholders stand for. After a restart, their own pods may tell.
func (h host) expected(job string, role gangspec.Role, owner, template *v1.Pod) *v1.Pod {
	expected := role.Shape.Expected(owner)
	if a := h.stateOf(job).admissions[role.Shape]; a != nil && a.pod != nil {
		return gangspec.AsAdmitted(expected, a.pod)
	}
	if existing := h.existingPod(template); existing != nil {
		return gangspec.AsAdmitted(expected, existing)
	}
	return expected
}
