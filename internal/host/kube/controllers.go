package kube

import (
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// What a forecast takes the owners of its victims to do.

// Replacement ends the name of a pod that a forecast makes in place of one that has gone. No real name can have it.
const Replacement = "+new"

// IsPlaceholder reports whether YuniKorn has made a pod to keep room for a gang.
func IsPlaceholder(pod *v1.Pod) bool {
	return firstOf(pod, []string{keys.YuniKornPrefix + "placeholder"}) == "true"
}

// terminate has a pod take all the time that it is given.
func (f *forecast) terminate(pod v1.Pod, goneBy time.Time, then func(*v1.Pod)) {
	pod.DeletionTimestamp = new(metav1.NewTime(goneBy))
	f.watch.put(&pod)
	f.awaitDeletion(&pod, then)
}

func (f *forecast) awaitDeletion(pod *v1.Pod, then func(*v1.Pod)) {
	f.lastUntil(pod.DeletionTimestamp.Time)
	f.at(pod.DeletionTimestamp.Time, func() {
		if f.watch.drop(pod); then != nil {
			then(pod)
		}
	})
}

// answerLoss follows the end of a victim.
func (f *forecast) answerLoss(pod *v1.Pod) {
	job := f.watch.jobOf(pod)
	if job == nil {
		if !f.watch.isIrreplaceable(pod) && !f.hasLostDriver(pod) && !IsPlaceholder(pod) {
			f.watch.put(replacementOf(*pod, f.time))
		}
		return
	}
	key := cache.MetaObjectToName(job).String()
	if slices.Contains(f.failedJobs, key) {
		return
	}
	f.losses[key]++
	retries, counts := retriesOf(job)
	if actionOnDisruption(job) != batchv1.PodFailurePolicyActionFailJob && (!counts || f.losses[key] <= retries) {
		f.watch.put(replacementOf(*pod, f.time))
		return
	}
	f.failedJobs = append(f.failedJobs, key)
	rest := indexed[*v1.Pod](f.watch.pods, ownerIndex, string(job.UID))
	slices.SortFunc(rest, func(a, b *v1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for _, other := range rest {
		if other.DeletionTimestamp == nil {
			f.terminate(*other, f.time.Add(graceOf(other)), nil)
		}
	}
}

func (f *forecast) hasLostDriver(pod *v1.Pod) bool {
	owner := ownerOf(pod)
	if owner == nil || owner.Kind != podKind.Kind {
		return false
	}
	driver := f.watch.pod(pod.Namespace + "/" + owner.Name)
	return driver == nil || driver.DeletionTimestamp != nil
}

func replacementOf(pod v1.Pod, now time.Time) *v1.Pod {
	pod.Name, pod.UID = strings.TrimSuffix(pod.Name, Replacement)+Replacement, pod.UID+Replacement
	pod.CreationTimestamp, pod.DeletionTimestamp, pod.Spec.NodeName, pod.Status = metav1.NewTime(now), nil, "", v1.PodStatus{}
	return &pod
}
