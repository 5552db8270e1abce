package write

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
)

const (
	maxEvictionsInFlight = 32
	maxEvictionTries     = 3
	// targetCheckDelay lets a new leader choose its victims again before it withdraws a DisruptionTarget. It also gives
	// a later eviction's condition a new time, so that the write changes the pod's version and a withdrawal cannot
	// undo it.
	targetCheckDelay = time.Second
)

// evictions ends pods.
type evictions struct {
	config *Config
	events *events
	ctx    context.Context
	slots  *semaphore.Weighted
	// underWay counts the calls that have not returned, and victims has the latest *Eviction of each pod, by its UID.
	underWay atomic.Int64
	victims  sync.Map
}

func newEvictions(config *Config, recorder *events) *evictions {
	return &evictions{config: config, events: recorder, slots: semaphore.NewWeighted(maxEvictionsInFlight)}
}

// Go implements [Writer].
func (w *evictions) Go(write func()) {
	w.underWay.Add(1)
	go func() {
		write()
		w.config.Post(func() { w.underWay.Add(-1) })
	}()
}

// IsEvicting reports whether any call of Evict, Fail or Go is still being carried out.
func (w *evictions) IsEvicting() bool { return w.underWay.Load() > 0 }

// StopEvicting reports whether no eviction is in flight. If so, none will be made.
func (w *evictions) StopEvicting() bool { return w.slots.TryAcquire(maxEvictionsInFlight) }

// inSlot makes a call once few enough other calls are in flight.
func (w *evictions) inSlot(call func() error) error {
	if err := w.slots.Acquire(w.ctx, 1); err != nil {
		return err
	}
	defer w.slots.Release(1)
	return call()
}

// persist repeats a call that is safe to repeat.
func (w *evictions) persist(call func(context.Context) error) error {
	return client.Retry(w.ctx, maxEvictionTries, client.MayPass, call)
}

func (w *evictions) isRefusal(err error) bool {
	return err != nil && !client.IsGone(err) && w.ctx.Err() == nil
}

// Evict implements [Writer].
func (w *evictions) Evict(e Eviction) {
	w.victims.Store(e.Pod.UID, &e)
	w.Go(func() {
		err := w.inSlot(func() error { return w.evict(e) })
		w.victims.CompareAndDelete(e.Pod.UID, &e)
		if err == nil {
			w.config.Post(func() { e.Done(nil) })
			w.events.create(w.ctx, e.Event)
		} else if w.isRefusal(err) {
			w.config.Log.Warn("an eviction was refused", "pod", translate.Key(e.Pod), "error", err)
			w.config.Post(func() { e.Done(err) })
		}
	})
}

// evict does as kube-scheduler does, on which controllers rely. The condition comes first, so that a Job can keep the
// loss out of its count of failures.
func (w *evictions) evict(e Eviction) error {
	setTarget := func(status v1.ConditionStatus, message string) error {
		patch := disruptionTarget(e.Pod, status, message)
		return w.persist(func(ctx context.Context) error { return w.config.patchStatus(ctx, e.Pod, patch) })
	}
	if err := setTarget(v1.ConditionTrue, e.Event.Message); err != nil {
		return err
	}
	// A grace period is named only if the pod would otherwise have a longer period. With 0 the pod would be forgotten
	// while its containers still run.
	var graceSeconds *int64
	if e.Grace < translate.GraceOf(e.Pod) || e.Pod.DeletionTimestamp != nil {
		graceSeconds = new(max(int64(e.Grace/time.Second), 1))
	}
	err := w.persist(func(ctx context.Context) error { return w.config.deletePod(ctx, e.Pod, graceSeconds) })
	// A pod that stays must not have its own failure taken for a preemption.
	if client.StatusCode(err)/100 == 4 && !client.IsGone(err) {
		_ = setTarget(v1.ConditionFalse, "its deletion was refused") // or else withdrawStaleTargets does it
	}
	return err
}

// disruptionTarget returns the patch of a pod's status that sets the condition.
func disruptionTarget(pod *v1.Pod, status v1.ConditionStatus, message string) object {
	return object{"conditions": []v1.PodCondition{{
		Type: v1.DisruptionTarget, Status: status, Reason: v1.PodReasonPreemptionByScheduler,
		Message:            translate.DisruptionPrefix + message,
		ObservedGeneration: pod.Generation, LastTransitionTime: metav1.Now(),
	}}}
}

// Fail implements [Writer].
func (w *evictions) Fail(pod *v1.Pod, message string, refused func()) {
	status := object{"phase": v1.PodFailed, "reason": keys.ReasonHardTimeout, "message": message}
	w.Go(func() {
		err := w.inSlot(func() error {
			return w.persist(func(ctx context.Context) error { return w.config.patchStatus(ctx, pod, status) })
		})
		if w.isRefusal(err) {
			w.config.Log.Warn("cannot fail a pod whose gang has timed out", "pod", translate.Key(pod), "error", err)
			w.config.Post(refused)
		}
	})
}

// withdrawStaleTargets sets allot's DisruptionTarget back to false on each pod that is not being evicted.
//
// An eviction is two writes, and a stop, a crash or a failing API server can come between them. The pod then goes on
// running, and its Job would take a real failure for a preemption.
func (w *evictions) withdrawStaleTargets(ctx context.Context, background *sync.WaitGroup) {
	queue := client.NewQueue[string]()
	queue.Serve(ctx, background, 1, func(key string) error {
		pod := w.config.Watch.Pod(key)
		if !w.isTarget(pod) {
			return nil
		}
		if _, isVictim := w.victims.Load(pod.UID); isVictim { // its eviction may yet fail
			queue.AddAfter(key, targetCheckDelay)
			return nil
		}
		// The version keeps this write from undoing a deletion's condition, or one that anyone has set meanwhile.
		patch := disruptionTarget(pod, v1.ConditionFalse, "its eviction was not carried out")
		_, err := w.config.patchStatusAt(ctx, pod, pod.ResourceVersion, patch)
		if err != nil && !client.IsGone(err) && ctx.Err() == nil {
			w.config.Log.Warn("cannot set DisruptionTarget back", "pod", key, "error", err)
		}
		return err
	})
	w.config.Watch.FollowPods(func(key string, pod *v1.Pod) {
		if w.isTarget(pod) {
			queue.AddAfter(key, targetCheckDelay)
		}
	})
}

// isTarget reports whether allot has said that it evicts a pod, which may be nil, and the pod is not being deleted.
func (w *evictions) isTarget(pod *v1.Pod) bool {
	_, byAllot := translate.IsPreempted(pod)
	return byAllot && pod.DeletionTimestamp == nil && w.config.Schedulers.Owns(pod)
}
