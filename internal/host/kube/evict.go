package kube

import (
	"context"
	"net/http"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
)

const (
	mostEvictionsInFlight = 32
	mostEvictionTries     = 3
)

func graceOf(pod *v1.Pod) time.Duration {
	const longest = 365 * 24 * 3600 // which keeps the sum with a time from overflowing
	return time.Duration(min(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, v1.DefaultTerminationGracePeriodSeconds), longest)) * time.Second
}

// cappedGraceOf is for the evictions that are no decisions of the engine, which caps those itself.
func (s *Scheduler) cappedGraceOf(pod *v1.Pod) time.Duration {
	return min(graceOf(pod), s.policy.Load().Preemption.MaxGracePeriod)
}

// eviction is the deletion of one victim.
type eviction struct {
	key           string
	record        *podRecord // the owner's
	pod           *v1.Pod
	event         *v1.Event
	rule          string
	beneficiaries []string
	grace         time.Duration
}

// deleteOptions names a grace period only if the pod would otherwise have a longer one. The UID keeps a new pod of the same
// name from going in this one's place.
func (e eviction) deleteOptions() metav1.DeleteOptions {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(e.pod.UID))}
	if e.grace < graceOf(e.pod) || e.pod.DeletionTimestamp != nil {
		// With 0 the pod would be forgotten while its containers still run.
		options.GracePeriodSeconds = new(max(int64(e.grace/time.Second), 1))
	}
	return options
}

// evict runs in the background, and tells the owner only of a refusal. The watch shows the rest.
func (s *Scheduler) evict(ctx context.Context, e eviction) {
	if s.evictionSlots.Acquire(ctx, 1) != nil {
		return
	}
	err := deletePod(ctx, s.client, e.pod, e.deleteOptions(), "allot: "+e.event.Message)
	s.evictionSlots.Release(1)
	if err == nil {
		s.meter.Evicted(e.rule)
		s.events.write(ctx, e.event)
	} else if !isGone(err) && ctx.Err() == nil {
		s.log.Warn("an eviction was refused", "pod", e.key, "error", err)
		_ = s.call(ctx, func() { s.spare(e, err) }) // it fails only if the scheduler is stopping
	}
}

func (s *Scheduler) spare(e eviction, refusal error) {
	// Another's deletion of the pod will do, unless it is the very one that was to be cut short.
	if s.pods[e.key] != e.record || e.record.pod.DeletionTimestamp != nil && e.pod.DeletionTimestamp == nil {
		return
	}
	s.engine.EvictionFailed(e.key, time.Now())
	s.journal.spare(e.key)
	e.record.evictedBy, s.review.stale = time.Time{}, true
	s.touchGangOf(e.record)
	for _, key := range e.beneficiaries {
		if record := s.pods[key]; record != nil {
			record.refusal = refusedEviction(record, e.record, refusal)
		}
	}
}

// deletePod does as kube-scheduler, on which controllers rely. The condition comes first, so that a Job can keep the loss
// out of its count of failures.
func deletePod(ctx context.Context, client kubernetes.Interface, pod *v1.Pod, options metav1.DeleteOptions, message string) error {
	setTarget := func(status v1.ConditionStatus, message string) error {
		condition := v1.PodCondition{
			Type: v1.DisruptionTarget, Status: status, Reason: v1.PodReasonPreemptionByScheduler, Message: message,
			ObservedGeneration: pod.Generation, LastTransitionTime: metav1.Now(),
		}
		return persist(ctx, func(ctx context.Context) error {
			_, err := patchStatus(ctx, client, pod, map[string]any{"uid": pod.UID}, map[string]any{"conditions": []v1.PodCondition{condition}})
			return err
		})
	}
	if err := setTarget(v1.ConditionTrue, message); err != nil {
		return err
	}
	err := persist(ctx, func(ctx context.Context) error {
		return client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
	})
	// A pod that stays must not have its own failure taken for a preemption.
	if statusCode(err)/100 == 4 && !isGone(err) {
		_ = setTarget(v1.ConditionFalse, "allot: its deletion was refused") // or else the disruption controller does, in two minutes
	}
	return err
}

// persist repeats a call that is safe to repeat, while it fails for a reason that may pass.
func persist(ctx context.Context, call func(context.Context) error) error {
	for tries := 1; ; tries++ {
		err := withTimeout(ctx, call)
		if code := statusCode(err); err == nil || tries == mostEvictionTries || code/100 == 4 && code != http.StatusTooManyRequests {
			return err
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// isGone reports whether a call with a UID has failed because that pod no longer exists.
func isGone(err error) bool {
	cause, found := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	return apierrors.IsNotFound(err) || apierrors.IsConflict(err) || found && cause.Field == "metadata.uid"
}
