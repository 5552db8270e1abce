package kube

import (
	"cmp"
	"fmt"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/policy"
)

// The keys that name a queue or a job, best first.
var (
	queueKeys = []string{keys.QueueLabel, keys.YuniKornPrefix + "queue", "queue"}
	jobKeys   = []string{keys.JobLabel, keys.YuniKornPrefix + "app-id", "applicationId", "spark-app-selector"}
)

// mostOwners bounds a chain of owners, which may be a circle.
const mostOwners = 4

// naming is the queue and the job that an object names. Either may be empty.
type naming struct{ queue, job string }

// identity is whose a pod is, and where it asks to go.
type identity struct {
	jobKey string // unique in the cluster
	origin policy.Origin
	marks  gangspec.Settings
	ties   ties
	// workload is the topmost owner short of a CronJob, if the pod has an owner.
	workload types.UID
	// submitted is when the pod or its topmost owner short of a CronJob was made.
	submitted time.Time
}

func jobKey(namespace, kind, name string) string { return namespace + "/" + kind + "/" + name }

// identify finds a pod's queue and job on the pod or else on its nearest owner that has them, and last on its pod group. A pod
// whose job is named nowhere belongs to the job of its topmost owner, and those of a pod group are one job whatever they say.
// Complete is false if an owner is unseen that may name the queue or declare a gang.
func (w *watch) identify(pod metav1.Object) (id identity, complete bool) {
	object, marked, throughPod := pod, []metav1.Object{}, false
	var named naming
	var ownersGroup gangspec.GroupName
	kind, name, unseen := "Pod", pod.GetName(), false
	for owners, ofCronJob := 0, false; object != nil && owners <= mostOwners; owners++ {
		here := namedBy(object)
		named = naming{cmp.Or(named.queue, here.queue), cmp.Or(named.job, here.job)}
		// A driver's role and run time are its own.
		if !throughPod {
			marked = append(marked, object)
		}
		if owner, isPod := object.(*v1.Pod); isPod {
			ownersGroup = cmp.Or(ownersGroup, gangspec.GroupOf(owner))
		}
		if !ofCronJob {
			id.submitted = object.GetCreationTimestamp().Time
		}
		reference := ownerOf(object)
		if reference == nil {
			break
		}
		// Each run of a CronJob is a job of its own.
		if ofCronJob = reference.Kind == "CronJob"; !ofCronJob {
			kind, name, id.workload = reference.Kind, reference.Name, reference.UID
		}
		var watched bool
		object, watched = w.owner(pod.GetNamespace(), reference)
		unseen, throughPod = watched && object == nil, throughPod || reference.Kind == "Pod"
	}
	complete = !unseen || throughPod && named.queue != ""
	if named.job != "" {
		kind, name = "", named.job
	}
	// Spark may put the driver alone into its group.
	groupName := gangspec.GroupOf(pod)
	if ownersGroup.Name != "" && !gangspec.SettingsOf(marked...).InGang() {
		groupName = ownersGroup
	}
	if groupName.Name != "" {
		kind, name = podGroupKind, groupName.Name
		if group, _ := w.podGroup(pod.GetNamespace(), groupName); group != nil {
			named.queue, marked = cmp.Or(named.queue, namedBy(group).queue, group.Queue()), append(marked, group)
		}
	}
	id.jobKey, id.marks = jobKey(pod.GetNamespace(), kind, name), gangspec.SettingsOf(marked...)
	id.marks.Group = groupName
	id.origin = policy.Origin{Requested: named.queue, Job: name, Namespace: pod.GetNamespace()}
	return id, complete
}

// userOf returns a pod's user and groups. Those of its service account cannot be forged, as the annotation can.
func userOf(pod *v1.Pod, trustAnnotation bool) (user string, groups []string, err error) {
	if text := pod.Annotations[keys.UserAnnotation]; trustAnnotation && text != "" {
		if info, valid := keys.ParseSubmitter(text); valid {
			if len(info.Groups) == 0 {
				info.Groups = []string{info.User}
			}
			return info.User, info.Groups, nil
		}
		err = fmt.Errorf(`its annotation %s is not JSON such as {"user": "ann", "groups": ["red"]}`, keys.UserAnnotation)
	}
	const accounts = "system:serviceaccounts"
	return serviceAccountOf(pod), []string{accounts + ":" + pod.Namespace, accounts}, err
}

const serviceAccountPrefix = "system:serviceaccount:"

func serviceAccountOf(pod *v1.Pod) string {
	return serviceAccountPrefix + pod.Namespace + ":" + cmp.Or(pod.Spec.ServiceAccountName, "default")
}

func namedBy(object metav1.Object) naming {
	return naming{firstOf(object, queueKeys), firstOf(object, jobKeys)}
}

// firstOf returns the value of the first of some keys that an object has as a label or an annotation.
func firstOf(object metav1.Object, names []string) string {
	for _, key := range names {
		if value := cmp.Or(object.GetLabels()[key], object.GetAnnotations()[key]); value != "" {
			return value
		}
	}
	return ""
}

// ownerOf returns an object's controller or, lacking one, its first owner. It returns nil if there is none.
func ownerOf(object metav1.Object) *metav1.OwnerReference {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil || len(object.GetOwnerReferences()) == 0 {
		return controller
	}
	return &object.GetOwnerReferences()[0]
}
