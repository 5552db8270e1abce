package kube

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

const defaultBackoffLimit = 6

// oneShotKinds are the controllers that by default fail their work when one of its pods is deleted.
var oneShotKinds = []schema.GroupKind{{Group: "argoproj.io", Kind: "Workflow"}, {Group: "tekton.dev", Kind: "TaskRun"}}

// isIrreplaceable reports whether no controller would create a pod again after its eviction.
func (w *watch) isIrreplaceable(pod *v1.Pod) bool {
	if job := w.jobOf(pod); job != nil {
		return survivesNoLoss(job)
	}
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		return slices.Contains(oneShotKinds, groupKindOf(controller))
	}
	// A driver replaces its workers. In Spark's client mode it runs outside the cluster, and does not own them.
	owner := ownerOf(pod)
	return (owner == nil || groupKindOf(owner) != podKind) && pod.Labels["spark-role"] != "executor"
}

func groupKindOf(owner *metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
}

// survivesNoLoss reports whether any eviction fails a Job, or one of its indexes, whatever its backoffLimit.
func survivesNoLoss(job *batchv1.Job) bool {
	if action := actionOnDisruption(job); action != batchv1.PodFailurePolicyActionCount {
		return action != batchv1.PodFailurePolicyActionIgnore
	}
	return ptr.Equal(job.Spec.BackoffLimitPerIndex, new(int32(0)))
}

// retriesOf returns how many more evictions a Job survives. It returns false for nil, and for a Job that does not count them.
func retriesOf(job *batchv1.Job) (retries int, counts bool) {
	if job == nil || job.Spec.BackoffLimitPerIndex != nil || actionOnDisruption(job) != batchv1.PodFailurePolicyActionCount {
		return 0, false
	}
	return int(max(ptr.Deref(job.Spec.BackoffLimit, defaultBackoffLimit)-job.Status.Failed, 0)), true
}

// retriesName returns the name under which the engine has a Job's retries as a budget. No disruption budget's key is like it.
func retriesName(jobKey string) string { return "retries/" + jobKey }

// actionOnDisruption passes over the rules on exit codes, which nobody knows beforehand.
func actionOnDisruption(job *batchv1.Job) batchv1.PodFailurePolicyAction {
	isDisruption := func(c batchv1.PodFailurePolicyOnPodConditionsPattern) bool { return c.Type == v1.DisruptionTarget }
	for _, rule := range ptr.Deref(job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		if slices.ContainsFunc(rule.OnPodConditions, isDisruption) {
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}
