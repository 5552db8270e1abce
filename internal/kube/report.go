package kube

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
)

// component is allot's name as a client and as a source of events.
const component = "allot"

// Each write costs the API server about as much as a binding, so there are few writers beside the many bindings.
const (
	conditionWriters = 4 // for each of the two lines
	eventWriters     = 2
	// mostAnnouncements is how many Scheduled events may wait to be written. Beyond that they are dropped.
	mostAnnouncements = 10_000
)

// notice is what a pod's PodScheduled condition says while it is false.
type notice struct{ reason, message string }

// reporter writes conditions and events in the background. It writes only the latest notice for a pod, and only if the
// pod does not show it yet.
type reporter struct {
	client kubernetes.Interface
	watch  *watch
	log    *slog.Logger

	// Changes of demand have their own line, so that an autoscaler never waits behind a large backlog's explanations.
	demand, others workqueue.TypedRateLimitingInterface[string]
	announcements  chan *v1.Event

	mu      sync.Mutex
	notices map[string]podNotice // by key
}

type podNotice struct {
	uid types.UID
	notice
	announced []notice // a reason that comes back gets no second event
}

func newReporter(client kubernetes.Interface, w *watch, log *slog.Logger) *reporter {
	return &reporter{client: client, watch: w, log: log, announcements: make(chan *v1.Event, mostAnnouncements), notices: map[string]podNotice{}}
}

func (r *reporter) start(ctx context.Context, background *sync.WaitGroup) {
	newLine := func() workqueue.TypedRateLimitingInterface[string] {
		line := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, time.Minute))
		context.AfterFunc(ctx, line.ShutDown)
		for range conditionWriters {
			background.Go(func() { r.writeConditions(ctx, line) })
		}
		return line
	}
	r.demand, r.others = newLine(), newLine()
	for range eventWriters {
		background.Go(func() { r.writeAnnouncements(ctx) })
	}
}

// show has a pod that is not bound say why.
func (r *reporter) show(key string, pod *v1.Pod, n notice) {
	r.mu.Lock()
	before := r.notices[key]
	r.notices[key] = podNotice{pod.UID, n, before.announced}
	r.mu.Unlock()
	line, shown := r.others, shownOn(pod)
	if (n.reason == reasonNeedsNode) != (shown.reason == reasonNeedsNode) {
		line = r.demand
	}
	// A write that has failed keeps to its own pace of retries.
	if shown != n && (before.notice != n || line.NumRequeues(key) == 0) {
		line.Add(key)
	}
}

// forget cancels the notice for a pod that no longer waits.
func (r *reporter) forget(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.notices, key)
}

// announce records that a pod was bound.
func (r *reporter) announce(pod *v1.Pod, message string) {
	select {
	case r.announcements <- newEvent(pod, v1.EventTypeNormal, "Scheduled", message):
	default:
	}
}

func (r *reporter) writeConditions(ctx context.Context, line workqueue.TypedRateLimitingInterface[string]) {
	for key, stopped := line.Get(); !stopped && ctx.Err() == nil; key, stopped = line.Get() {
		err := withTimeout(ctx, func(ctx context.Context) error { return r.writeCondition(ctx, key) })
		switch {
		case err == nil, apierrors.IsNotFound(err), ctx.Err() != nil:
			line.Forget(key)
		default:
			if !apierrors.IsConflict(err) {
				r.log.Warn("cannot write a pod's condition", "pod", key, "error", err)
			}
			line.AddRateLimited(key)
		}
		line.Done(key)
	}
}

func (r *reporter) writeCondition(ctx context.Context, key string) error {
	r.mu.Lock()
	wanted := r.notices[key]
	r.mu.Unlock()
	pod := r.watch.pod(key)
	if pod == nil || pod.UID != wanted.uid || pod.Spec.NodeName != "" || shownOn(pod) == wanted.notice {
		return nil
	}
	condition := v1.PodCondition{
		Type: v1.PodScheduled, Status: v1.ConditionFalse, Reason: wanted.reason, Message: wanted.message,
		ObservedGeneration: pod.Generation, LastTransitionTime: metav1.Now(),
	}
	if before := unscheduledCondition(pod); before != nil {
		condition.LastTransitionTime = before.LastTransitionTime
	}
	// The resource version keeps this write from undoing the condition that a binding has set meanwhile.
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": pod.ResourceVersion},
		"status":   v1.PodStatus{Conditions: []v1.PodCondition{condition}},
	})
	if err != nil {
		return err
	}
	if _, err = r.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status"); err == nil && r.isNews(key, wanted.notice) {
		r.writeEvent(ctx, newEvent(pod, v1.EventTypeWarning, "FailedScheduling", wanted.message))
	}
	return err
}

// mostRemembered bounds the notices that are remembered for one pod.
const mostRemembered = 8

func (r *reporter) isNews(key string, n notice) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	current, waits := r.notices[key]
	if slices.Contains(current.announced, n) {
		return false
	} else if waits {
		current.announced = append(current.announced[max(len(current.announced)+1-mostRemembered, 0):], n)
		r.notices[key] = current
	}
	return true
}

func (r *reporter) writeAnnouncements(ctx context.Context) {
	for {
		select {
		case event := <-r.announcements:
			r.writeEvent(ctx, event)
		case <-ctx.Done():
			return
		}
	}
}

func (r *reporter) writeEvent(ctx context.Context, event *v1.Event) {
	err := withTimeout(ctx, func(ctx context.Context) error {
		_, err := r.client.CoreV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
		return err
	})
	if err != nil && ctx.Err() == nil && !apierrors.IsNotFound(err) && !apierrors.HasStatusCause(err, v1.NamespaceTerminatingCause) {
		r.log.Warn("cannot write an event", "pod", event.Namespace+"/"+event.InvolvedObject.Name, "error", err)
	}
}

func newEvent(pod *v1.Pod, kind, reason, message string) *v1.Event {
	now := metav1.Now()
	return &v1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, GenerateName: pod.Name + "-"},
		InvolvedObject: v1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           kind, Reason: reason, Message: message,
		Source:         v1.EventSource{Component: component},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}

func unscheduledCondition(pod *v1.Pod) *v1.PodCondition {
	for i, c := range pod.Status.Conditions {
		if c.Type == v1.PodScheduled && c.Status == v1.ConditionFalse {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

func shownOn(pod *v1.Pod) notice {
	if c := unscheduledCondition(pod); c != nil {
		return notice{c.Reason, c.Message}
	}
	return notice{}
}
