package kube

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
)

// A binding writes on its pod how the pod's job was placed. After a restart that stands for the labels and owners, which
// may have changed, and for the job's first pod, which may have gone.

type boundJob struct {
	// Job is the job's key within the pod's namespace, so that no forgery reaches beyond that.
	Job string `json:"job"`
	// Of is set if the job's user is not the pod's own.
	Of *keys.Submitter `json:"of,omitempty"`
}

// receipt returns a binding's annotations. It has the queue even if none was asked for, to replace what the pod says itself.
func (s *Scheduler) receipt(a *attempt) map[string]string {
	bound := boundJob{Job: strings.TrimPrefix(a.record.facts.jobKey, a.pod.Namespace+"/")}
	job, placed := s.engine.JobOf(a.Task)
	if placed && job.User != cmp.Or(a.record.facts.ties.submitter, a.record.facts.origin.User) {
		bound.Of = &keys.Submitter{User: job.User, Groups: job.Groups}
	}
	text, _ := json.Marshal(bound) // strings cannot fail
	annotations := map[string]string{keys.RequestedQueueAnnotation: job.Requested, keys.BoundJobAnnotation: string(text)}
	annotations[keys.GrantedSizeAnnotation] = a.record.granted
	if a.record.next != "" {
		annotations[keys.GangMemberAnnotation] = string(a.record.next)
	}
	return annotations
}

// putReceiptsFirst has each job that runs placed by its receipts, and not by an older pod that waits and has been relabelled.
// A pod that asks for no queue joins any job of its name, so those go first of all.
func (w *watch) putReceiptsFirst(podKeys []string) {
	var unasked, asked, others []string
	for _, key := range podKeys {
		switch pod := w.pod(key); {
		case pod == nil || pod.Spec.NodeName == "" || pod.Annotations[keys.BoundJobAnnotation] == "":
			others = append(others, key)
		case pod.Annotations[keys.RequestedQueueAnnotation] == "":
			unasked = append(unasked, key)
		default:
			asked = append(asked, key)
		}
	}
	copy(podKeys, slices.Concat(unasked, asked, others))
}

// recall returns the identity of a pod that was bound before this scheduler saw it.
func (s *Scheduler) recall(pod *v1.Pod) identity {
	id, _ := s.watch.identify(pod)
	_ = s.setUser(&id, pod) // it runs, if need be as its service account
	var bound boundJob
	if json.Unmarshal([]byte(pod.Annotations[keys.BoundJobAnnotation]), &bound) != nil || !strings.Contains(bound.Job, "/") {
		id.origin.Requested = cmp.Or(pod.Annotations[keys.RequestedQueueAnnotation], id.origin.Requested)
		s.joinJob(&id, pod)
		return id
	}
	_, id.origin.Job, _ = strings.Cut(bound.Job, "/")
	id.jobKey, id.origin.Requested = pod.Namespace+"/"+bound.Job, pod.Annotations[keys.RequestedQueueAnnotation]
	// Only admission control keeps a pod from changing its annotations.
	if !s.config.TrustUserAnnotation {
		return id
	}
	id.ties = tiesOf(pod, id)
	if bound.Of != nil {
		id.ties.user, id.origin.User, id.origin.Groups = bound.Of.User, bound.Of.User, bound.Of.Groups
	}
	return id
}
