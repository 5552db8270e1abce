package endings

import (
	"context"
	"encoding/json"
	"fmt"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// evictedPod is the content of [keys.EvictedPodAnnotation]. It has no namespace, so no forgery reaches beyond the
// event's own.
type evictedPod struct {
	JobKind    string `json:"jobKind"`
	Job        string `json:"job"`
	Queue      string `json:"queue"`
	Node       string `json:"node"`
	Preemption string `json:"preemption,omitempty"`
}

// Annotate has the event of an eviction say what a later leader needs to know of the pod.
func Annotate(event *v1.Event, pod view.EndedPod) {
	facts := evictedPod{pod.Job.Kind, pod.Job.Name, pod.Queue, pod.Node, pod.Preemption}
	text, _ := json.Marshal(facts) // strings cannot fail
	metav1.SetMetaDataAnnotation(&event.ObjectMeta, keys.EvictedPodAnnotation, string(text))
}

// OfEvent returns the pod that an event of an eviction is about. Without the annotation, the pod is a job of its own.
func OfEvent(event *v1.Event) view.EndedPod {
	name := event.InvolvedObject.Name
	facts := evictedPod{JobKind: translate.PodKind.Kind, Job: name}
	_ = json.Unmarshal([]byte(event.Annotations[keys.EvictedPodAnnotation]), &facts) // the message is what matters
	return view.EndedPod{
		Namespace: event.Namespace, Name: name,
		Job:   view.JobName{Namespace: event.Namespace, Kind: facts.JobKind, Name: facts.Job},
		Queue: facts.Queue, Node: facts.Node, Preemption: facts.Preemption,
		Outcome: view.Evicted, At: event.LastTimestamp.Time, Message: event.Message,
	}
}

// AddFinished adds a pod that has succeeded or failed, if allot has bound it.
func (l *Log) AddFinished(pod metav1.Object, outcome string) {
	if job, isBound := translate.BoundJobKey(pod); isBound {
		l.Add(pod.GetUID(), view.EndedPod{
			Namespace: pod.GetNamespace(), Name: pod.GetName(), Job: pods.JobName(job),
			Outcome: outcome, Created: pod.GetCreationTimestamp().Time,
		})
	}
}

// Recall adds the failed pods and the evictions that the cluster still knows of. The right to list events is optional.
func (l *Log) Recall(ctx context.Context, clients client.Clients) error {
	if err := l.recallFailures(ctx, clients); err != nil {
		return err
	}
	if err := l.recallEvictions(ctx, clients); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

func (l *Log) recallFailures(ctx context.Context, clients client.Clients) error {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return clients.Metadata.Resource(v1.SchemeGroupVersion.WithResource("pods")).List(ctx, options)
	}
	failed := metav1.ListOptions{FieldSelector: "status.phase=" + string(v1.PodFailed)}
	return pager.New(list).EachListItem(ctx, failed, func(pod runtime.Object) error {
		l.AddFinished(pod.(metav1.Object), view.Failed)
		return nil
	})
}

func (l *Log) recallEvictions(ctx context.Context, clients client.Clients) error {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return clients.Typed.CoreV1().Events(metav1.NamespaceAll).List(ctx, options)
	}
	// A selector cannot list the reasons that are wanted, so it leaves out the common ones.
	selector := fmt.Sprintf("source=%s,reason!=%s,reason!=%s",
		keys.Component, keys.EventScheduled, keys.EventFailedScheduling)
	return pager.New(list).EachListItem(ctx, metav1.ListOptions{FieldSelector: selector}, func(o runtime.Object) error {
		if event := o.(*v1.Event); keys.IsEviction(event) {
			l.Add(event.InvolvedObject.UID, OfEvent(event))
		}
		return nil
	})
}
