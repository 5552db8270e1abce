package kube

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

const (
	// stopPatience is how long a stopping scheduler waits for the bindings and evictions in flight.
	stopPatience = 5 * time.Second

	retryDelay = time.Second
	// mostBindTries is how often a binding may time out, while the API server answers reads, before it counts as refused.
	mostBindTries = 3
)

// attempt is the binding that carries out a start.
type attempt struct {
	model.Start
	record      *podRecord
	pod         *v1.Pod
	undo        func() // its preparation, if it had one
	slow, ended bool
}

// outcome is news of an attempt: that it is taking long, or else how it has ended.
type outcome struct {
	*attempt
	lingers bool
	refusal error
}

func (s *Scheduler) send(ctx context.Context, a *attempt, annotations map[string]string) {
	tell := func(o outcome) {
		select {
		case s.outcomes <- o:
		case <-ctx.Done():
		}
	}
	s.reporter.awaitWithdrawals(ctx)
	defer time.AfterFunc(slowBinding, func() { tell(outcome{attempt: a, lingers: true}) }).Stop()
	binding := &v1.Binding{
		// The UID keeps a new pod of the same name from being bound in its place.
		ObjectMeta: metav1.ObjectMeta{Namespace: a.pod.Namespace, Name: a.pod.Name, UID: a.pod.UID, Annotations: annotations},
		Target:     v1.ObjectReference{Kind: "Node", Name: a.Node},
	}
	refusal := bind(ctx, s.client, binding)
	if refusal != nil && a.undo != nil && ctx.Err() == nil {
		a.undo()
	}
	tell(outcome{attempt: a, refusal: refusal})
}

func (s *Scheduler) settle(o outcome) {
	if o.lingers {
		s.lanes.markSlow(o.attempt)
		return
	}
	s.lanes.end(o.attempt)
	if o.refusal == nil {
		s.meter.Bound(o.Queue, time.Since(o.pod.CreationTimestamp.Time))
		s.log.Debug("bound", "pod", o.Task, "node", o.Node, "queue", o.Queue)
		post(s.events.scheduled, &scheduled{o.pod.Namespace, o.pod.Name, o.Node, o.Queue, o.pod.UID, metav1.Now()})
		return
	}
	s.meter.Refused()
	// The watch may have seen the pod bound or gone already.
	if s.pods[o.Task] != o.record || o.record.state != binding {
		return
	}
	if !o.record.evictedBy.IsZero() {
		s.startAfresh(o.Task, o.record)
		return
	}
	s.refuse(o.attempt, "its binding was refused", o.refusal)
}

// refuse has a pod whose start has failed tried again. A gang's founder keeps its room meanwhile.
func (s *Scheduler) refuse(a *attempt, what string, cause error) {
	s.log.Warn("a pod could not be started: "+what, "pod", a.Task, "node", a.Node, "error", cause)
	if a.record.founder {
		a.record.refused = &refusedBinding{start: a.Start, retryAt: time.Now().Add(retryDelay), cause: cause}
		s.touchGangOf(a.record)
	} else {
		s.engine.StartFailed(a.Task, time.Now())
		a.record.state, a.record.node, a.record.told = waiting, "", s.review.number
	}
	s.reporter.show(a.Task, a.record.pod, notice{reason: keys.ReasonBindingRefused, message: "allot will try again, since " + what + ": " + cause.Error()})
	s.mailbox.putPod(a.Task) // changes to it were put off during the binding
}

func (s *Scheduler) awaitWrites() {
	evicted := make(chan struct{})
	go func() {
		s.evictions.Wait()
		close(evicted)
	}()
	for timeout := time.After(stopPatience); s.lanes.inFlight > 0 || evicted != nil; {
		select {
		case o := <-s.outcomes:
			s.settle(o)
		case call := <-s.calls:
			call()
		case <-evicted:
			evicted = nil
		case <-timeout:
			s.log.Warn("stopping with calls unanswered", "bindings", s.lanes.inFlight, "evicting", evicted != nil)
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
		// The typed client would spend a tenth of the call on encoding empty options.
		err := withTimeout(ctx, func(ctx context.Context) error {
			return client.CoreV1().RESTClient().Post().Namespace(binding.Namespace).Resource("pods").Name(binding.Name).SubResource("binding").Body(binding).Do(ctx).Error()
		})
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
		case <-time.After(retryDelay):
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
