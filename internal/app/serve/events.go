package serve

import (
	"context"
	"log/slog"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/host/kube/write"
)

// eventWriter writes the events about the policy. It works without the Lease, which no replica holds without a policy.
type eventWriter struct {
	client corev1.EventsGetter
	log    *slog.Logger
}

func newEventWriter(cluster *rest.Config, log *slog.Logger) (*eventWriter, error) {
	client, err := corev1.NewForConfig(cluster)
	return &eventWriter{client, log}, err
}

// write reports whether the API server has accepted or refused the event, so that another try is of no use.
func (w *eventWriter) write(ctx context.Context, subject *v1.ObjectReference, kind, reason, message string) bool {
	ctx, cancel := context.WithTimeout(ctx, configMapTimeout)
	defer cancel()
	event := write.NewEvent(*subject, kind, reason, message)
	_, err := w.client.Events(subject.Namespace).Create(ctx, event, metav1.CreateOptions{})
	isRefused := apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err)
	if isRefused {
		w.log.Warn("cannot write an event about the policy", "error", err)
	}
	return err == nil || isRefused
}
