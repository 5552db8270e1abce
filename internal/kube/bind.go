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
	// mostBindingsInFlight keeps an API server busy, and stays within the 100 streams that it allows one connection.
	mostBindingsInFlight = 64
	// stopPatience is how long a stopping scheduler waits for them.
	stopPatience = 5 * time.Second

	bindRetryDelay = time.Second
	// mostBindAttempts is how often a binding may time out, while the API server answers reads, before it counts as refused.
	mostBindAttempts = 3
)

// outcome is what became of a start.
type outcome struct {
	engine.Start
	record  *podRecord
	refusal error
}

// step makes as many decisions as there is room for bindings, so that none is made long before it can be carried out.
func (s *Scheduler) step(ctx context.Context, now time.Time) (more bool) {
	if s.inFlight >= mostBindingsInFlight {
		return false
	}
	starts, more := s.engine.Step(now, mostBindingsInFlight-s.inFlight)
	for _, start := range starts {
		record := s.pods[start.Task]
		record.state, record.node = binding, start.Node
		s.reporter.forget(start.Task)
		s.inFlight++
		s.review.stale = true
		go func(pod *v1.Pod) {
			o := outcome{start, record, bind(ctx, s.client, pod, start.Node)}
			select {
			case s.outcomes <- o:
			case <-ctx.Done():
			}
		}(record.pod)
	}
	return more
}

func (s *Scheduler) settle(o outcome) {
	s.inFlight--
	if o.refusal == nil {
		s.log.Debug("bound", "pod", o.Task, "node", o.Node, "queue", o.Queue)
		s.reporter.announce(o.record.pod, fmt.Sprintf("Assigned %s to %s in queue %s", o.Task, o.Node, o.Queue))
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
	for timeout := time.After(stopPatience); s.inFlight > 0; s.inFlight-- {
		select {
		case <-s.outcomes:
		case <-timeout:
			s.log.Warn("stopping with bindings unanswered", "bindings", s.inFlight)
			return
		}
	}
}

// bind returns nil once the pod is on the node, or else why it is not.
//
// A call that fails may still have taken effect, and giving the room away then would overcommit the node. So it goes on
// until the API server says one or the other.
func bind(ctx context.Context, client kubernetes.Interface, pod *v1.Pod, node string) error {
	pods := client.CoreV1().Pods(pod.Namespace)
	binding := &v1.Binding{
		// The UID keeps a new pod of the same name from being bound in its place.
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
		Target:     v1.ObjectReference{Kind: "Node", Name: node},
	}
	for attempt := 1; ; attempt++ {
		err := withTimeout(ctx, func(ctx context.Context) error { return pods.Bind(ctx, binding, metav1.CreateOptions{}) })
		code := statusCode(err)
		// A conflict may be with an earlier try of this same call, which client-go repeats by itself.
		if err == nil || attempt == 1 && code/100 == 4 && code != http.StatusConflict {
			return err
		}
		var current *v1.Pod
		readErr := withTimeout(ctx, func(ctx context.Context) (err error) {
			current, err = pods.Get(ctx, pod.Name, metav1.GetOptions{})
			return err
		})
		switch answered := code != 0 && code != http.StatusGatewayTimeout; {
		case readErr == nil && current.UID == pod.UID && current.Spec.NodeName == node:
			return nil
		case readErr == nil && (answered || attempt >= mostBindAttempts), apierrors.IsNotFound(readErr), apierrors.IsForbidden(readErr):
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
