package remote

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// FromEvents explains a pod that the leader does not remember evicting, for as long as the cluster keeps its events.
// It returns nil if they do not say, or cannot be read.
func FromEvents(ctx context.Context, cluster *rest.Config, namespace, name string) *view.Explanation {
	core, err := corev1.NewForConfig(cluster)
	if err != nil {
		return nil
	}
	selector := fields.Set{"involvedObject.kind": "Pod", "involvedObject.name": name}.String()
	list, err := core.Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector})
	if err != nil {
		return nil
	}
	slices.SortStableFunc(list.Items, func(a, b v1.Event) int { return b.LastTimestamp.Compare(a.LastTimestamp.Time) })
	// Only the last pod of that name counts.
	i := slices.IndexFunc(list.Items, func(e v1.Event) bool {
		return keys.IsEviction(&e) && e.InvolvedObject.UID == list.Items[0].InvolvedObject.UID
	})
	if i < 0 {
		return nil
	}
	last, key := list.Items[i], namespace+"/"+name
	age := rough.Since(last.LastTimestamp.Time, time.Now())
	return &view.Explanation{
		Pod: key, State: view.Evicted, Summary: "Pod " + key + " was evicted.",
		Lines: []view.Line{{Topic: explain.TopicEviction, Text: age + " ago, as its event says: " + last.Message}},
	}
}
