package translate

import (
	"cmp"
	"encoding/json"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// boundJob is the content of [keys.BoundJobAnnotation]. A binding writes on its pod how the pod's job was placed. After
// a restart that stands for the labels and owners, which may have changed, and for the job's first pod, which may have
// gone.
type boundJob struct {
	// Job is the job's key within the pod's namespace, so that no forgery reaches beyond that.
	Job string `json:"job"`
	// Of is set if the job's user is not the pod's own.
	Of *keys.Submitter `json:"of,omitempty"`
}

// JobAnnotations returns what a binding says of a pod's job. The job is the zero value if the engine has not placed
// it. The queue is written even if none was asked for, to replace what the pod says itself.
func JobAnnotations(pod *v1.Pod, id Identity, job model.JobView) map[string]string {
	bound := boundJob{Job: strings.TrimPrefix(id.JobKey, pod.Namespace+"/")}
	if job.User != "" && job.User != cmp.Or(id.Ties.submitter, id.Origin.User) {
		bound.Of = &keys.Submitter{User: job.User, Groups: job.Groups}
	}
	text, _ := json.Marshal(bound) // strings cannot fail
	return map[string]string{keys.RequestedQueueAnnotation: job.Requested, keys.BoundJobAnnotation: string(text)}
}

// BoundJobKey returns the key of the job that a pod's binding has named, if allot has bound the pod.
func BoundJobKey(pod metav1.Object) (key string, isBound bool) {
	var bound boundJob
	err := json.Unmarshal([]byte(pod.GetAnnotations()[keys.BoundJobAnnotation]), &bound)
	return pod.GetNamespace() + "/" + bound.Job, err == nil && strings.Contains(bound.Job, "/")
}

// Recall corrects the identity of a bound pod by what its binding has written. It reports whether that named the job.
func (id *Identity) Recall(pod *v1.Pod, trustAnnotations bool) bool {
	var bound boundJob
	err := json.Unmarshal([]byte(pod.Annotations[keys.BoundJobAnnotation]), &bound)
	queue := pod.Annotations[keys.RequestedQueueAnnotation]
	_, name, hasKind := strings.Cut(bound.Job, "/")
	if err != nil || !hasKind {
		id.Origin.Requested = cmp.Or(queue, id.Origin.Requested)
		return false
	}
	id.Origin.Requested = queue
	// A release that gave the pod another job may have bound it. The job's later pods must still find it.
	if !id.hasFixedJob && id.formerJob != pod.Namespace+"/"+bound.Job {
		id.JobKey, id.Origin.Job = pod.Namespace+"/"+bound.Job, name
	}
	// Only admission control keeps a pod from changing its annotations.
	if trustAnnotations {
		id.Ties = tiesOf(pod, *id)
		if bound.Of != nil {
			id.joinUser(bound.Of.User, bound.Of.Groups)
		}
	}
	return true
}

// RecallOrder ranks the pods that a new leader finds. Each job that runs must be placed by what its bindings have
// written, and not by an older pod that waits and has been relabelled. A pod that asks for no queue joins any job of
// its name, so such pods go first of all.
func RecallOrder(pod *v1.Pod) int {
	switch {
	case pod.Spec.NodeName == "" || pod.Annotations[keys.BoundJobAnnotation] == "":
		return 2
	case pod.Annotations[keys.RequestedQueueAnnotation] != "":
		return 1
	}
	return 0
}
