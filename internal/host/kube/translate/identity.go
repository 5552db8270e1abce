package translate

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
)

const (
	// PodGroupKind is the kind in the key of a job that is a pod group.
	PodGroupKind = "PodGroup"

	serviceAccountPrefix = "system:serviceaccount:"
)

// The keys that name a queue or a job, best first.
var (
	queueKeys = []string{keys.QueueLabel, keys.YuniKornPrefix + "queue", "queue"}
	jobKeys   = []string{keys.JobLabel, keys.YuniKornPrefix + "app-id", "applicationId", "spark-app-selector"}
)

// Naming is the queue and the job that an object names. Either may be empty.
type Naming struct{ Queue, Job string }

// NamedBy reads an object's own labels and annotations.
func NamedBy(object metav1.Object) Naming {
	queue := cmp.Or(FirstOf(object, queueKeys...), gangspec.VolcanoQueueOf(object))
	return Naming{queue, FirstOf(object, jobKeys...)}
}

// KinOf is the same for the pods that are likely to be alike. It serves to save memory, and decides nothing.
func KinOf(pod metav1.Object) string {
	if owner := OwnerOf(pod); owner != nil {
		return string(owner.UID)
	}
	return cmp.Or(FirstOf(pod, jobKeys...), pod.GetNamespace())
}

// Identity is whose a pod is, and where it asks to go.
type Identity struct {
	// JobKey is the job's name in the cluster. Several users may each have a job of that name: see [Identity.Job].
	JobKey   string
	Origin   policy.Origin
	Settings gangspec.Settings
	Ties     Ties
	Steering Steering
	// Overruled is the queue that the topmost owner names, if the pod or a nearer owner names another.
	Overruled string
	// Submitted is when the pod or its topmost owner short of a CronJob or an operator's was made.
	Submitted time.Time
	// Owners has the nearest first. It is left out if none is an operator's and the job is named after the topmost.
	Owners []view.Owner
	// workload is the owner whose pods are one job, if the pod has an owner.
	workload types.UID
	// hasFixedJob is set if the pod's spec decides its job, by naming one of Kubernetes's own groups.
	hasFixedJob bool
	// formerJob is the key under which an earlier release has bound such a pod, if that differs.
	formerJob string
}

// JobKey joins the parts of a job's name.
func JobKey(namespace, kind, name string) string { return namespace + "/" + kind + "/" + name }

// SplitJobKey is the inverse of [JobKey]. It also takes the result of [Identity.Job].
func SplitJobKey(key string) (namespace, kind, name string) {
	namespace, key, _ = strings.Cut(key, "/")
	namespace, _, _ = strings.Cut(namespace, "@")
	kind, name, _ = strings.Cut(key, "/")
	return namespace, kind, name
}

// Identify finds a pod's queue and job on the pod, or else on its nearest owner that has them, and last on its pod
// group. A pod whose job is named nowhere belongs to the job of its workload, and the pods of a pod group are one job
// whatever they say, unless the group asks nothing of them. Complete is false if an owner is unseen that may name the
// queue or declare a gang.
func Identify(c Cluster, pod metav1.Object) (id Identity, complete bool) {
	ch := readChain(c, pod)
	named, declarers := ch.named, ch.declarers
	id.Submitted = ch.submitted.GetCreationTimestamp().Time
	complete = !ch.isAwaited || ch.throughPod && named.Queue != "" && !ch.hasOperator
	kind, name := id.nameJob(pod, &ch)
	// Spark may put the driver alone into its group.
	groupName := gangspec.GroupOf(pod)
	if ch.group.Name != "" && !gangspec.SettingsOf(declarers...).NamesGang() {
		groupName = ch.group
	}
	group, _ := c.PodGroup(pod.GetNamespace(), groupName)
	if group != nil {
		named.Queue = cmp.Or(named.Queue, NamedBy(group).Queue, group.Queue())
		declarers = append(declarers, group)
		ch.steering = ch.steering.under(SteeringOf(group))
	}
	if group.AsksNothing() {
		groupName = gangspec.GroupName{}
	}
	id.Settings = gangspec.SettingsOf(declarers...)
	id.Settings.SetGroup(groupName, pod)
	kueueGroup := gangspec.KueueGroupOf(pod)
	switch {
	case groupName.Name != "" && !isBasicGroupOfJob(group, kind, id.workload):
		kind, name = PodGroupKind, groupName.Name
		id.hasFixedJob = group != nil && group.API == gangspec.Native
	case kueueGroup != "" && id.Settings.Layout.IsKueues() && !id.Settings.Declares() && named.Job == "":
		kind, name = PodGroupKind, kueueGroup
	}
	id.JobKey = JobKey(pod.GetNamespace(), kind, name)
	id.Steering = ch.steering
	if ch.steering.MoveTo == "" && !strings.EqualFold(ch.topmostQueue, named.Queue) {
		id.Overruled = ch.topmostQueue
	}
	named.Queue = cmp.Or(ch.steering.MoveTo, named.Queue)
	id.Origin = policy.Origin{Requested: named.Queue, Job: name, Namespace: pod.GetNamespace()}
	if n := len(ch.owners); n > 0 && (ch.hasOperator || ch.owners[n-1] != view.Owner{Kind: kind, Name: name}) {
		id.Owners = ch.owners
	}
	return id, complete
}

// nameJob returns the job of a pod that is in no pod group.
func (id *Identity) nameJob(pod metav1.Object, ch *chain) (kind, name string) {
	kind, name = PodKind.Kind, pod.GetName()
	if ch.workload.OwnerReference != nil {
		kind, name, id.workload = ch.workload.Kind.Kind, ch.workload.Name, ch.workload.UID
	}
	switch set, group := gangspec.LeaderGroupOf(pod); {
	case ch.named.Job != "":
		return "", ch.named.Job
	// Each group serves by itself, and so has a gang of its own.
	case group != "":
		id.formerJob = JobKey(pod.GetNamespace(), gangspec.LeaderWorkerSetKind.Kind, set)
		return gangspec.LeaderWorkerSetKind.Kind, group
	case ch.formerWorkload.OwnerReference != nil:
		id.formerJob = JobKey(pod.GetNamespace(), ch.formerWorkload.Kind.Kind, ch.formerWorkload.Name)
	}
	return kind, name
}

// isBasicGroupOfJob reports whether a group, which may be nil, is no gang and has been made for the Job that is its
// pods' job already. The pods of any other group must become one job, since the engine keeps only those together.
func isBasicGroupOfJob(group *gangspec.PodGroup, kind string, workload types.UID) bool {
	if !group.IsBasic() || kind != "Job" {
		return false
	}
	owner := OwnerOf(group)
	return owner != nil && owner.UID == workload
}

// SetUser gives an identity a pod's user and groups. A service account cannot be forged, as the annotation can.
// With an error the user is the service account.
func (id *Identity) SetUser(pod *v1.Pod, trustAnnotation bool) error {
	const accounts = "system:serviceaccounts"
	id.Origin.User, id.Origin.Groups = serviceAccountOf(pod), []string{accounts + ":" + pod.Namespace, accounts}
	text := pod.Annotations[keys.UserAnnotation]
	if !trustAnnotation || text == "" {
		return nil
	}
	submitter, valid := keys.ParseSubmitter(text)
	if !valid {
		const example = `{"user": "ann", "groups": ["red"]}`
		return fmt.Errorf("its annotation %s is not JSON such as %s", keys.UserAnnotation, example)
	}
	id.Origin.User, id.Origin.Groups = submitter.User, submitter.Groups
	if len(submitter.Groups) == 0 {
		id.Origin.Groups = []string{submitter.User}
	}
	return nil
}

func serviceAccountOf(pod *v1.Pod) string {
	return serviceAccountPrefix + pod.Namespace + ":" + cmp.Or(pod.Spec.ServiceAccountName, "default")
}
