package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/internal/engine"
)

const (
	// stopPatience is how long a stopping scheduler waits for the bindings in flight.
	stopPatience = 5 * time.Second

	bindRetryDelay = time.Second
	// mostBindTries is how often a binding may time out, while the API server answers reads, before it counts as refused.
	mostBindTries = 3
)

// attempt is the binding that carries out a start.
type attempt struct {
	engine.Start
	record      *podRecord
	pod         *v1.Pod
	slow, ended bool
}

// outcome is news of an attempt: that it is taking long, or else how it has ended.
type outcome struct {
	*attempt
	lingers bool
	refusal error
}

// step makes as many decisions as there is room for, and sends the bindings that may go.
func (s *Scheduler) step(ctx context.Context, now time.Time) (more bool) {
	if room := s.lanes.room(); room > 0 {
		// An alarm changes a pod's reason, even if nothing starts.
		if due, set := s.engine.NextDeadline(); set && !due.After(now) {
			s.review.stale = true
		}
		var starts []engine.Start
		starts, more = s.engine.Step(now, room)
		for _, start := range starts {
			record := s.pods[start.Task]
			record.state, record.node, s.review.stale = binding, start.Node, true
			s.reporter.forget(start.Task)
			s.lanes.park(&attempt{Start: start, record: record, pod: record.pod})
		}
	}
	for _, a := range s.lanes.release() {
		go s.send(ctx, a, a.record.facts.origin.Requested)
	}
	return more
}

func (s *Scheduler) send(ctx context.Context, a *attempt, requestedQueue string) {
	tell := func(o outcome) {
		select {
		case s.outcomes <- o:
		case <-ctx.Done():
		}
	}
	defer time.AfterFunc(slowBinding, func() { tell(outcome{attempt: a, lingers: true}) }).Stop()
	binding := &v1.Binding{
		// The UID keeps a new pod of the same name from being bound in its place.
		ObjectMeta: metav1.ObjectMeta{Namespace: a.pod.Namespace, Name: a.pod.Name, UID: a.pod.UID},
		Target:     v1.ObjectReference{Kind: "Node", Name: a.Node},
	}
	if requestedQueue != "" {
		binding.Annotations = map[string]string{boundQueueAnnotation: requestedQueue}
	}
	tell(outcome{attempt: a, refusal: bind(ctx, s.client, binding)})
}

func (s *Scheduler) settle(o outcome) {
	if o.lingers {
		s.lanes.markSlow(o.attempt)
		return
	}
	s.lanes.end(o.attempt)
	if o.refusal == nil {
		s.log.Debug("bound", "pod", o.Task, "node", o.Node, "queue", o.Queue)
		s.reporter.announce(o.pod, fmt.Sprintf("Assigned %s to %s in queue %s", o.Task, o.Node, o.Queue))
		return
	}
	// The watch may have seen the pod bound or gone already.
	if s.pods[o.Task] != o.record || o.record.state != binding {
		return
	}
	s.log.Warn("a binding was refused", "pod", o.Task, "node", o.Node, "error", o.refusal)
	s.engine.Refuse(o.Task, time.Now())
	o.record.state, o.record.node, o.record.told = waiting, "", s.review.number
	s.reporter.show(o.Task, o.record.pod, notice{reasonBindingRefused, "allot will try again, since its binding was refused: " + o.refusal.Error()})
	s.mailbox.putPod(o.Task) // changes to it were put off during the binding
}

func (s *Scheduler) awaitBindings() {
	for timeout := time.After(stopPatience); s.lanes.inFlight > 0; {
		select {
		case o := <-s.outcomes:
			s.settle(o)
		case <-timeout:
			s.log.Warn("stopping with bindings unanswered", "bindings", s.lanes.inFlight)
			return
		}
	}
}

// bind returns nil once the pod is on the node, or else why it is not.
//
// A call that fails may still have taken effect, and giving the room away then would overcommit the node. So it goes on
// until the API server says one or the other.
func bind(ctx context.Context, client kubernetes.Interface, binding *v1.Binding) error {
	pods := client.CoreV1().Pods(binding.Namespace)
	for tries := 1; ; tries++ {
		err := withTimeout(ctx, func(ctx context.Context) error { return pods.Bind(ctx, binding, metav1.CreateOptions{}) })
		code := statusCode(err)
		// A conflict may be with an earlier try of this same call, which client-go repeats by itself.
		if err == nil || tries == 1 && code/100 == 4 && code != http.StatusConflict {
			return err
		}
		var current *v1.Pod
		readErr := withTimeout(ctx, func(ctx context.Context) (err error) {
			current, err = pods.Get(ctx, binding.Name, metav1.GetOptions{})
			return err
		})
		switch answered := code != 0 && code != http.StatusGatewayTimeout; {
		case readErr == nil && current.UID == binding.UID && current.Spec.NodeName == binding.Target.Name:
			return nil
		case readErr == nil && (answered || tries >= mostBindTries), apierrors.IsNotFound(readErr), apierrors.IsForbidden(readErr):
			return err
		}
		select {
		case <-time.After(bindRetryDelay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// statusCode returns the HTTP status of the API server's answer, or 0 if there was none.
func statusCode(err error) int32 {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return status.Status().Code
	}
	return 0
}

func withTimeout(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return call(ctx)
}
