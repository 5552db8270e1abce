package kube

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	allotPrefix    = "allot.dev/"
	yuniKornPrefix = "yunikorn.apache.org/"

	// QueueLabel names a pod's queue. It may also be an annotation, and may be on one of the pod's owners.
	QueueLabel = allotPrefix + "queue"
	// JobLabel names a pod's job within its namespace, in the same ways.
	JobLabel = allotPrefix + "job"
)

// The keys that name a queue or a job, best first.
var (
	queueKeys = []string{QueueLabel, yuniKornPrefix + "queue", "queue"}
	jobKeys   = []string{JobLabel, yuniKornPrefix + "app-id", "applicationId", "spark-app-selector"}
)

// mostOwners bounds a chain of owners, which may be a circle.
const mostOwners = 4

// identity is the queue that a pod asks for, if any, and its job.
type identity struct{ queue, job string }

// identify finds a pod's identity on the pod or else on its nearest owner that has one. A pod whose job is named
// nowhere belongs to the job of its topmost owner. Complete is false if an owner that may name the queue is unseen.
func (w *watch) identify(pod *v1.Pod) (id identity, complete bool) {
	var object metav1.Object = pod
	topmost, unseen := "Pod/"+pod.Name, false
	for owners := 0; object != nil && owners <= mostOwners; owners++ {
		named := namedBy(object)
		id = identity{cmp.Or(id.queue, named.queue), cmp.Or(id.job, named.job)}
		reference := ownerOf(object)
		if reference == nil {
			break
		}
		// Each run of a CronJob is a job of its own.
		if reference.Kind != "CronJob" {
			topmost = reference.Kind + "/" + reference.Name
		}
		var watched bool
		object, watched = w.owner(pod.Namespace, reference)
		unseen = watched && object == nil
	}
	id.job = pod.Namespace + "/" + cmp.Or(id.job, topmost)
	return id, id.queue != "" || !unseen
}

func namedBy(object metav1.Object) identity {
	first := func(keys []string) string {
		for _, key := range keys {
			if value := cmp.Or(object.GetLabels()[key], object.GetAnnotations()[key]); value != "" {
				return value
			}
		}
		return ""
	}
	return identity{first(queueKeys), first(jobKeys)}
}

// ownerOf returns an object's controller or, lacking one, its first owner. It returns nil if there is none.
func ownerOf(object metav1.Object) *metav1.OwnerReference {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil || len(object.GetOwnerReferences()) == 0 {
		return controller
	}
	return &object.GetOwnerReferences()[0]
}
