package write

import (
	"context"
	"net/http"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
)

// maxBindTries is how often a binding may time out, while the API server answers reads, before it counts as refused.
const maxBindTries = 3

// bindings sends each binding at once. The scheduler bounds how many are in flight.
type bindings struct {
	config   *Config
	events   *events
	statuses *statuses
	ctx      context.Context
	// toIdle has no buffer, so it takes a binding only if some goroutine is waiting for work.
	toIdle chan Binding
}

// Bind implements [Writer].
func (w *bindings) Bind(b Binding) {
	select {
	case w.toIdle <- b:
	default:
		go w.work(b)
	}
}

// work stays for further bindings, since a new goroutine would have to grow its stack for each.
func (w *bindings) work(first Binding) {
	w.bind(first)
	drain(w.ctx, w.toIdle, w.bind)
}

func (w *bindings) bind(b Binding) {
	w.statuses.awaitWithdrawals(w.ctx)
	defer time.AfterFunc(SlowBinding, func() { w.config.Post(b.Slow) }).Stop()
	refusal := w.send(w.ctx, b)
	if refusal == nil {
		w.events.noteScheduled(b)
	} else if b.Undo != nil && w.ctx.Err() == nil {
		b.Undo()
	}
	w.config.Post(func() { b.Done(refusal) })
}

// send returns nil once the pod is on the node, or else why it is not.
//
// A call that fails may still have taken effect, and giving the resources away then would overcommit the node. So it
// goes on until the API server says one or the other.
func (w *bindings) send(ctx context.Context, b Binding) error {
	core, pod := w.config.Clients.Typed.CoreV1(), b.Pod
	binding := &v1.Binding{
		// The UID keeps a new pod of the same name from being bound in this pod's place.
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     v1.ObjectReference{Kind: "Node", Name: b.Node},
	}
	binding.Annotations = b.Annotations
	for tries := 1; ; tries++ {
		// The typed client would spend a tenth of the call on encoding empty options.
		err := client.WithTimeout(ctx, func(ctx context.Context) error {
			request := core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name)
			return request.SubResource("binding").Body(binding).Do(ctx).Error()
		})
		code := client.StatusCode(err)
		// A conflict may be with an earlier try of this same call, which client-go repeats by itself.
		if err == nil || tries == 1 && code/100 == 4 && code != http.StatusConflict {
			return err
		}
		var current *v1.Pod
		readErr := client.WithTimeout(ctx, func(ctx context.Context) (err error) {
			current, err = core.Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
			return err
		})
		isFinal := code != 0 && code != http.StatusGatewayTimeout || tries >= maxBindTries
		switch {
		case readErr == nil && current.UID == pod.UID && current.Spec.NodeName == b.Node:
			return nil
		case readErr == nil && isFinal, apierrors.IsNotFound(readErr), apierrors.IsForbidden(readErr):
			return err
		}
		if !client.Sleep(ctx, client.RetryDelay) {
			return ctx.Err()
		}
	}
}
