package kube

import (
	"cmp"
	"encoding/json"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/constraint"
	"github.com/allot-scheduler/allot/internal/policy"
)

const (
	allotPrefix    = "allot.dev/"
	yuniKornPrefix = constraint.YuniKornPrefix

	// QueueLabel names a pod's queue. It may also be an annotation, and may be on one of the pod's owners.
	QueueLabel = allotPrefix + "queue"
	// JobLabel names a pod's job within its namespace, in the same ways.
	JobLabel = allotPrefix + "job"
	// boundQueueAnnotation is written with a binding. After a restart it stands for labels and owners that have changed.
	boundQueueAnnotation = allotPrefix + "requested-queue"
	// UserAnnotation is YuniKorn's record of who submitted a pod.
	UserAnnotation = yuniKornPrefix + "user.info"
)

// The keys that name a queue or a job, best first.
var (
	queueKeys = []string{QueueLabel, yuniKornPrefix + "queue", "queue"}
	jobKeys   = []string{JobLabel, yuniKornPrefix + "app-id", "applicationId", "spark-app-selector"}
)

// mostOwners bounds a chain of owners, which may be a circle.
const mostOwners = 4

// naming is the queue and the job that an object names. Either may be empty.
type naming struct{ queue, job string }

// identity is whose a pod is, and where it asks to go.
type identity struct {
	jobKey string // unique in the cluster
	origin policy.Origin
}

// identify finds a pod's queue and job on the pod or else on its nearest owner that has them. A pod whose job is named
// nowhere belongs to the job of its topmost owner. Complete is false if an owner that may name the queue is unseen.
func (w *watch) identify(pod *v1.Pod) (id identity, complete bool) {
	var object metav1.Object = pod
	var named naming
	kind, name, unseen := "Pod", pod.Name, false
	for owners := 0; object != nil && owners <= mostOwners; owners++ {
		here := namedBy(object)
		named = naming{cmp.Or(named.queue, here.queue), cmp.Or(named.job, here.job)}
		reference := ownerOf(object)
		if reference == nil {
			break
		}
		// Each run of a CronJob is a job of its own.
		if reference.Kind != "CronJob" {
			kind, name = reference.Kind, reference.Name
		}
		var watched bool
		object, watched = w.owner(pod.Namespace, reference)
		unseen = watched && object == nil
	}
	if named.job != "" {
		kind, name = "", named.job
	}
	return identity{
		jobKey: pod.Namespace + "/" + kind + "/" + name,
		origin: policy.Origin{Requested: named.queue, Job: name, Namespace: pod.Namespace},
	}, named.queue != "" || !unseen
}

// userOf returns a pod's user and groups. Those of its service account cannot be forged, as the annotation can.
func userOf(pod *v1.Pod, trustAnnotation bool) (user string, groups []string, err error) {
	if text := pod.Annotations[UserAnnotation]; trustAnnotation && text != "" {
		var info struct {
			User   string   `json:"user"`
			Groups []string `json:"groups"`
		}
		if json.Unmarshal([]byte(text), &info) == nil && info.User != "" {
			if len(info.Groups) == 0 {
				info.Groups = []string{info.User}
			}
			return info.User, info.Groups, nil
		}
		err = fmt.Errorf(`its annotation %s is not JSON such as {"user": "ann", "groups": ["red"]}`, UserAnnotation)
	}
	const accounts = "system:serviceaccounts"
	user = "system:serviceaccount:" + pod.Namespace + ":" + cmp.Or(pod.Spec.ServiceAccountName, "default")
	return user, []string{accounts + ":" + pod.Namespace, accounts}, err
}

func namedBy(object metav1.Object) naming {
	first := func(keys []string) string {
		for _, key := range keys {
			if value := cmp.Or(object.GetLabels()[key], object.GetAnnotations()[key]); value != "" {
				return value
			}
		}
		return ""
	}
	return naming{first(queueKeys), first(jobKeys)}
}

// ownerOf returns an object's controller or, lacking one, its first owner. It returns nil if there is none.
func ownerOf(object metav1.Object) *metav1.OwnerReference {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil || len(object.GetOwnerReferences()) == 0 {
		return controller
	}
	return &object.GetOwnerReferences()[0]
}
