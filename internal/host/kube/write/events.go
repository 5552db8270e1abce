package write

import (
	"context"
	"fmt"
	"sync"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

const (
	eventWorkers = 2
	// maxEvents is how many events of each kind may wait to be written. Beyond that they are dropped.
	maxEvents = 10_000
)

// events records events. Each kind has its own queue, so that no kind is lost in a flood of another kind.
type events struct {
	config              *Config
	routine, preemption chan *v1.Event
	scheduled           chan *scheduled
}

// scheduled is all that the event of a binding needs. The events of a whole backlog may wait at once.
type scheduled struct {
	pod         v1.ObjectReference
	node, queue string
	at          metav1.Time
}

func (s *scheduled) event() *v1.Event {
	message := fmt.Sprintf("Assigned %s/%s to %s in queue %s", s.pod.Namespace, s.pod.Name, s.node, s.queue)
	event := NewEvent(s.pod, v1.EventTypeNormal, keys.EventScheduled, message)
	event.FirstTimestamp, event.LastTimestamp = s.at, s.at
	return event
}

func newEvents(config *Config) *events {
	return &events{
		config:     config,
		routine:    make(chan *v1.Event, maxEvents),
		preemption: make(chan *v1.Event, maxEvents),
		scheduled:  make(chan *scheduled, maxEvents),
	}
}

func (w *events) start(ctx context.Context, background *sync.WaitGroup) {
	create := func(event *v1.Event) { w.create(ctx, event) }
	createInTime := func(event *v1.Event) {
		w.config.Backpressure.yield(ctx)
		create(event)
	}
	for range eventWorkers {
		background.Go(func() { drain(ctx, w.preemption, create) })
		background.Go(func() { drain(ctx, w.routine, createInTime) })
		background.Go(func() { drain(ctx, w.scheduled, func(s *scheduled) { createInTime(s.event()) }) })
	}
}

func drain[T any](ctx context.Context, queue <-chan T, handle func(T)) {
	for {
		select {
		case item := <-queue:
			handle(item)
		case <-ctx.Done():
			return
		}
	}
}

// offer never waits.
func offer[T any](queue chan<- T, item T) {
	select {
	case queue <- item:
	default:
	}
}

// Event implements [Writer]. Any goroutine may call it.
func (w *events) Event(event *v1.Event) {
	if event == nil {
		return
	}
	switch event.Reason {
	case keys.EventPreempting, keys.EventPreemptionDryRun, keys.EventPreemptionCancelled:
		offer(w.preemption, event)
	default:
		offer(w.routine, event)
	}
}

func (w *events) noteScheduled(b Binding) {
	offer(w.scheduled, &scheduled{ReferenceTo(b.Pod), b.Node, b.Queue, metav1.Now()})
}

func (w *events) create(ctx context.Context, event *v1.Event) {
	err := client.WithTimeout(ctx, func(ctx context.Context) error {
		_, err := w.config.Clients.Typed.CoreV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
		return err
	})
	isNamespaceGone := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, v1.NamespaceTerminatingCause)
	if err != nil && ctx.Err() == nil && !isNamespaceGone {
		about := event.InvolvedObject
		w.config.Log.Warn("cannot write an event",
			"kind", about.Kind, "object", event.Namespace+"/"+about.Name, "error", err)
	}
}
