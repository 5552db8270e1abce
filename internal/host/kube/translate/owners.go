package translate

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

const (
	defaultBackoffLimit = 6
	retriesPrefix       = "retries/"
)

var (
	// PodKind is the kind of an owner that may be a driver.
	PodKind = schema.GroupKind{Kind: "Pod"}
	// NodeKind is the kind of the owner of a static pod.
	NodeKind = schema.GroupKind{Kind: "Node"}
	// oneShotKinds are the controllers that by default fail their work when one of its pods is deleted.
	oneShotKinds = []schema.GroupKind{{Group: "argoproj.io", Kind: "Workflow"}, {Group: "tekton.dev", Kind: "TaskRun"}}
)

// OwnerOf returns an object's controller or, lacking that, its first owner. It returns nil if there is no owner.
func OwnerOf(object metav1.Object) *metav1.OwnerReference {
	controller := metav1.GetControllerOfNoCopy(object)
	if controller != nil || len(object.GetOwnerReferences()) == 0 {
		return controller
	}
	return &object.GetOwnerReferences()[0]
}

// KindOf returns the kind of an owner.
func KindOf(owner *metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
}

// JobOf returns the Job that owns a pod, or nil.
func JobOf(c Cluster, pod *v1.Pod) (job *batchv1.Job) {
	if reference := OwnerOf(pod); reference != nil {
		owner, _ := c.Owner(pod.Namespace, reference)
		job, _ = owner.(*batchv1.Job)
	}
	return job
}

// IsIrreplaceable reports whether no controller would create a pod again after its eviction.
func IsIrreplaceable(c Cluster, pod *v1.Pod) bool {
	if job := JobOf(c, pod); job != nil {
		return survivesNoLoss(job)
	}
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		return slices.Contains(oneShotKinds, KindOf(controller))
	}
	return !isWorkerOfDriver(pod)
}

// isWorkerOfDriver reports whether a driver makes and replaces a pod. In Spark's client mode the driver runs outside
// the cluster, and does not own its workers.
func isWorkerOfDriver(pod *v1.Pod) bool {
	owner := OwnerOf(pod)
	return owner != nil && KindOf(owner) == PodKind || pod.Labels["spark-role"] == "executor"
}

// survivesNoLoss reports whether any eviction fails a Job, or one of its indexes, whatever its backoffLimit.
func survivesNoLoss(job *batchv1.Job) bool {
	if action := ActionOnDisruption(job); action != batchv1.PodFailurePolicyActionCount {
		return action != batchv1.PodFailurePolicyActionIgnore
	}
	return ptr.Equal(job.Spec.BackoffLimitPerIndex, new(int32(0)))
}

// RetriesOf returns how many more evictions a Job survives. It returns false for nil, and for a Job that does not count
// its evictions.
func RetriesOf(job *batchv1.Job) (retries int, counts bool) {
	if job == nil || job.Spec.BackoffLimitPerIndex != nil {
		return 0, false
	}
	left := ptr.Deref(job.Spec.BackoffLimit, defaultBackoffLimit) - job.Status.Failed
	return int(max(left, 0)), ActionOnDisruption(job) == batchv1.PodFailurePolicyActionCount
}

// RetriesBudget returns the name under which the engine has a Job's retries. No disruption budget's key is like it.
func RetriesBudget(jobKey string) string { return retriesPrefix + jobKey }

// isRetriesBudget counts the slashes too, since a namespace may be called "retries".
func isRetriesBudget(name string) bool {
	return strings.HasPrefix(name, retriesPrefix) && strings.Count(name, "/") > 1
}

// ActionOnDisruption returns what a Job does about an eviction. It passes over the rules on exit codes, which nobody
// knows beforehand.
func ActionOnDisruption(job *batchv1.Job) batchv1.PodFailurePolicyAction {
	for _, rule := range ptr.Deref(job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		for _, condition := range rule.OnPodConditions {
			if condition.Type == v1.DisruptionTarget {
				return rule.Action
			}
		}
	}
	return batchv1.PodFailurePolicyActionCount
}
