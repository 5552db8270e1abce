package kube

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

const (
	eventWriters = 2
	// mostEvents is how many events of each line may wait to be written. Beyond that they are dropped.
	mostEvents = 10_000
)

// recorder writes events in the background.
type recorder struct {
	client kubernetes.Interface
	log    *slog.Logger
	rush   *rush
	// Each kind has its own line, so that none is lost in a flood of another.
	routine, preemption chan *v1.Event
	scheduled           chan *scheduled
}

// scheduled is all that the event of a binding needs. A whole backlog's may wait at once.
type scheduled struct {
	namespace, name, node, queue string
	uid                          types.UID
	at                           metav1.Time
}

func (s *scheduled) event() *v1.Event {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: s.name, UID: s.uid}}
	e := newEvent(pod, v1.EventTypeNormal, "Scheduled", fmt.Sprintf("Assigned %s/%s to %s in queue %s", s.namespace, s.name, s.node, s.queue))
	e.FirstTimestamp, e.LastTimestamp = s.at, s.at
	return e
}

func newRecorder(client kubernetes.Interface, log *slog.Logger) *recorder {
	return &recorder{client, log, &rush{}, make(chan *v1.Event, mostEvents), make(chan *v1.Event, mostEvents), make(chan *scheduled, mostEvents)}
}

func (r *recorder) start(ctx context.Context, background *sync.WaitGroup) {
	for range eventWriters {
		background.Go(func() { drain(ctx, r.preemption, func(e *v1.Event) { r.write(ctx, e) }) })
		background.Go(func() { drain(ctx, r.routine, func(e *v1.Event) { r.rush.yield(ctx); r.write(ctx, e) }) })
		background.Go(func() { drain(ctx, r.scheduled, func(s *scheduled) { r.rush.yield(ctx); r.write(ctx, s.event()) }) })
	}
}

func drain[T any](ctx context.Context, line <-chan T, handle func(T)) {
	for {
		select {
		case item := <-line:
			handle(item)
		case <-ctx.Done():
			return
		}
	}
}

// post never waits. It drops nil.
func post[T any](line chan<- *T, event *T) {
	if event == nil {
		return
	}
	select {
	case line <- event:
	default:
	}
}

func (r *recorder) write(ctx context.Context, event *v1.Event) {
	err := withTimeout(ctx, func(ctx context.Context) error {
		_, err := r.client.CoreV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
		return err
	})
	if err != nil && ctx.Err() == nil && !apierrors.IsNotFound(err) && !apierrors.HasStatusCause(err, v1.NamespaceTerminatingCause) {
		r.log.Warn("cannot write an event", "pod", event.Namespace+"/"+event.InvolvedObject.Name, "error", err)
	}
}

// newEvent returns nil for a stand-in, whose gang's real pods have the same events.
func newEvent(pod *v1.Pod, kind, reason, message string) *v1.Event {
	if gangspec.IsPlaceholder(pod) {
		return nil
	}
	now := metav1.Now()
	return &v1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, GenerateName: pod.Name + "-"},
		InvolvedObject: referenceTo(pod),
		Type:           kind, Reason: reason, Message: message,
		Source:         v1.EventSource{Component: keys.Component},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}

func referenceTo(pod *v1.Pod) v1.ObjectReference {
	return v1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}
