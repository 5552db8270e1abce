package kube

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An eviction is two writes: the condition DisruptionTarget, and then the deletion. A stop, a crash or a failing API
// server can come between them. The pod then goes on running, and its Job would take a real failure for a preemption.

// targetCheckDelay lets a new leader choose its victims again before it withdraws a condition. It also gives a later
// eviction's condition a new time, so that the write changes the pod's version and a withdrawal cannot undo it.
const targetCheckDelay = time.Second

// withdrawStaleTargets sets allot's DisruptionTarget back to false on each pod that is not being evicted, until ctx
// ends.
func (s *Scheduler) withdrawStaleTargets(ctx context.Context, background *sync.WaitGroup) error {
	line := newLine[string]()
	serveLine(ctx, background, line, 1, func(key string) error {
		var pod *v1.Pod
		isVictim := false
		err := s.lend(ctx, func() {
			record := s.pods[key]
			pod, isVictim = s.watch.pod(key), record != nil && !record.evictedBy.IsZero()
		})
		switch {
		case err != nil || !s.isTarget(pod):
			return err
		case isVictim: // its eviction may yet fail
			line.AddAfter(key, targetCheckDelay)
			return nil
		}
		return s.withdrawTarget(ctx, pod)
	})
	// An informer tells a new handler of all the pods that it has.
	_, err := notifyOf(s.watch.pods, func(key string, _, after metav1.Object) {
		if pod, _ := after.(*v1.Pod); s.isTarget(pod) {
			line.AddAfter(key, targetCheckDelay)
		}
	})
	return err
}

// isTarget reports whether allot has said that it evicts a pod, which may be nil, and the pod is not being deleted.
func (s *Scheduler) isTarget(pod *v1.Pod) bool {
	if pod == nil || pod.DeletionTimestamp != nil || !s.owns(pod) {
		return false
	}
	c := conditionOf(pod, v1.DisruptionTarget)
	return c.Status == v1.ConditionTrue && c.Reason == v1.PodReasonPreemptionByScheduler &&
		strings.HasPrefix(c.Message, keys.Component+": ")
}

func (s *Scheduler) withdrawTarget(ctx context.Context, pod *v1.Pod) error {
	condition := v1.PodCondition{
		Type: v1.DisruptionTarget, Status: v1.ConditionFalse, Reason: v1.PodReasonPreemptionByScheduler,
		Message:            keys.Component + ": its eviction was not carried out",
		ObservedGeneration: pod.Generation, LastTransitionTime: metav1.Now(),
	}
	err := withTimeout(ctx, func(ctx context.Context) error {
		// The version keeps this write from undoing a condition that anyone has set meanwhile.
		unchanged := map[string]any{"resourceVersion": pod.ResourceVersion}
		_, err := patchStatus(ctx, s.client, pod, unchanged, map[string]any{"conditions": []v1.PodCondition{condition}})
		return err
	})
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
		s.log.Warn("cannot set DisruptionTarget back", "pod", pod.Namespace+"/"+pod.Name, "error", err)
	}
	return err
}

// conditionOf returns the zero value if a pod has no condition of that type.
func conditionOf(pod *v1.Pod, kind v1.PodConditionType) v1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return v1.PodCondition{}
}
