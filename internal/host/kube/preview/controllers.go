package preview

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

// replacementSuffix ends the name of a pod that a forecast makes in place of a lost pod. No real name can have it.
const replacementSuffix = "+new"

// isYuniKornPlaceholder reports whether YuniKorn has made a pod to keep resources for a gang.
func isYuniKornPlaceholder(pod *v1.Pod) bool {
	return translate.FirstOf(pod, keys.YuniKornPrefix+"placeholder") == "true"
}

// noteEviction takes a victim as it was before. If it was being deleted already, its owner has answered that.
func (f *forecast) noteEviction(before *v1.Pod) {
	f.awaitDeletion(f.offline.Cluster.Pod(translate.Key(before)), before.DeletionTimestamp == nil)
}

// awaitDeletion has a terminating pod take all the time that it is given.
func (f *forecast) awaitDeletion(pod *v1.Pod, isLoss bool) {
	f.lastUntil(pod.DeletionTimestamp.Time)
	f.offline.At(pod.DeletionTimestamp.Time, func() {
		ownClaims := f.ownClaimsOf(pod)
		if current := f.offline.Cluster.Pod(translate.Key(pod)); current != nil && current.UID == pod.UID {
			f.offline.Cluster.Delete(watch.PodKind, pod)
			if f.devices != nil {
				f.devices.Vacate(current)
			}
		}
		if !isLoss {
			return
		}
		isReplaced := f.answerLoss(pod)
		if isReplaced {
			f.replace(*pod, ownClaims)
		}
	})
}

// answerLoss does what the owner of a victim would do at its end, but for the new pod.
func (f *forecast) answerLoss(pod *v1.Pod) (isReplaced bool) {
	cluster := f.offline.Cluster
	job := translate.JobOf(cluster, pod)
	if job == nil {
		return !translate.IsIrreplaceable(cluster, pod) && !f.hasLostDriver(pod) && !isYuniKornPlaceholder(pod)
	}
	key := translate.Key(job)
	if slices.Contains(f.failedJobs, key) {
		return false
	}
	f.losses[key]++
	retries, counts := translate.RetriesOf(job)
	failsAtOnce := translate.ActionOnDisruption(job) == batchv1.PodFailurePolicyActionFailJob
	if !failsAtOnce && (!counts || f.losses[key] <= retries) {
		return true
	}
	f.failedJobs = append(f.failedJobs, key)
	rest := cluster.OwnedPods(job.UID)
	slices.SortFunc(rest, func(a, b *v1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for _, other := range rest {
		if other.DeletionTimestamp == nil {
			deleted := *other
			deleted.DeletionTimestamp = new(metav1.NewTime(f.offline.Now.Add(translate.GraceOf(other))))
			cluster.Put(watch.PodKind, &deleted)
			f.awaitDeletion(&deleted, false)
		}
	}
	return false
}

func (f *forecast) hasLostDriver(pod *v1.Pod) bool {
	owner := translate.OwnerOf(pod)
	if owner == nil || owner.Kind != watch.PodKind.Kind {
		return false
	}
	driver := f.offline.Cluster.Pod(pod.Namespace + "/" + owner.Name)
	return driver == nil || driver.DeletionTimestamp != nil
}

func (f *forecast) replace(pod v1.Pod, ownClaims map[string]*resourcev1.ResourceClaim) {
	pod.Name = strings.TrimSuffix(pod.Name, replacementSuffix) + replacementSuffix
	pod.UID += replacementSuffix
	pod.CreationTimestamp = metav1.NewTime(f.offline.Now)
	pod.DeletionTimestamp = nil
	pod.Spec.NodeName = ""
	pod.Status = v1.PodStatus{}
	f.copyClaims(&pod, ownClaims)
	f.offline.Cluster.Put(watch.PodKind, &pod)
}
