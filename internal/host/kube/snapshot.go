package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// yuniKornConfigMaps has YuniKorn's policy. The second overrides the first.
var yuniKornConfigMaps = []string{"yunikorn-defaults", "yunikorn-configs"}

// Snapshot is a copy of all that a scheduler reads of a cluster, but for volumes and devices. Its zero value is empty.
type Snapshot struct {
	// At is when it was taken or, for one that is put together, the last time that its objects tell of.
	At time.Time
	// Unread is the resources that could not be listed.
	Unread  []string
	objects map[schema.GroupKind]map[string]metav1.Object
}

var (
	podKind       = schema.GroupKind{Kind: "Pod"}
	nodeKind      = schema.GroupKind{Kind: "Node"}
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	configMapKind = schema.GroupKind{Kind: "ConfigMap"}
	budgetKind    = schema.GroupKind{Group: policyv1.GroupName, Kind: "PodDisruptionBudget"}
	classKind     = schema.GroupKind{Group: schedulingv1.GroupName, Kind: "PriorityClass"}
	jobKind       = schema.GroupKind{Group: batchv1.GroupName, Kind: "Job"}
)

// snapshotKinds has the resource of each kind that is watched.
var snapshotKinds = func() map[schema.GroupKind]schema.GroupVersionResource {
	kinds := map[schema.GroupKind]schema.GroupVersionResource{
		podKind: podResource, nodeKind: v1.SchemeGroupVersion.WithResource("nodes"), namespaceKind: namespaceResource,
		budgetKind: budgetResource, classKind: classResource,
	}
	for kind, resource := range ownerKinds {
		kinds[schema.GroupKind{Group: resource.Group, Kind: kind}] = resource
	}
	for _, api := range gangspec.APIs {
		kinds[schema.GroupKind{Group: string(api), Kind: podGroupKind}] = api.Resource()
	}
	return kinds
}()

// TakeSnapshot lists a cluster, with the ConfigMaps in which allot's chart and YuniKorn keep their policies. It only reads.
func TakeSnapshot(ctx context.Context, cluster *rest.Config) (*Snapshot, error) {
	c, err := reach(ctx, cluster)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{}
	list := func(resource schema.GroupVersionResource, options metav1.ListOptions) error {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return c.dynamic.Resource(resource).List(ctx, options)
		})
		err := pages.EachListItem(ctx, options, func(item runtime.Object) error { return s.Add(item.(*unstructured.Unstructured)) })
		if apierrors.IsForbidden(err) {
			s.Unread = append(s.Unread, resource.GroupResource().String())
		} else if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("cannot list the cluster's %s: %w", resource.Resource, err)
		}
		return nil
	}
	configMaps := v1.SchemeGroupVersion.WithResource("configmaps")
	err = list(configMaps, metav1.ListOptions{LabelSelector: keys.ChartSelector})
	for _, name := range yuniKornConfigMaps {
		err = cmp.Or(err, list(configMaps, metav1.ListOptions{FieldSelector: "metadata.name=" + name}))
	}
	for _, resource := range snapshotKinds {
		err = cmp.Or(err, list(resource, metav1.ListOptions{}))
	}
	s.At, s.Unread = time.Now(), slices.Compact(slices.Sorted(slices.Values(s.Unread)))
	return s, err
}

// Add takes in an object, in place of an earlier one of its name. It ignores the kinds that no scheduler reads.
func (s *Snapshot) Add(item *unstructured.Unstructured) (err error) {
	kind := item.GroupVersionKind().GroupKind()
	if _, watched := snapshotKinds[kind]; !watched && kind != configMapKind {
		// A misspelt node or pod would else be missing from the result without a word.
		if kind.Group == v1.GroupName && !scheme.Scheme.Recognizes(item.GroupVersionKind()) {
			return fmt.Errorf("there is no kind %.200q in apiVersion %.200q", kind.Kind, item.GetAPIVersion())
		}
		return nil
	}
	var object metav1.Object = item
	if kind.Kind != podGroupKind {
		object = blankOf(kind)
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, object)
	}
	if err != nil {
		// JSON's decoder is slower, but names the field.
		if text, notJSON := item.MarshalJSON(); notJSON == nil {
			err = cmp.Or(json.Unmarshal(text, blankOf(kind)), err)
		}
		return fmt.Errorf("the %s %.200q cannot be read: %w", kind.Kind, item.GetName(), err)
	} else if object.GetName() == "" {
		return errors.New("this " + kind.Kind + " has no name")
	}
	if kind != nodeKind && kind != namespaceKind && kind != classKind {
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	}
	key := cache.MetaObjectToName(object).String()
	object.SetUID(cmp.Or(object.GetUID(), types.UID(kind.Kind+"/"+key)))
	s.noteTimes(object)
	_, _ = trim(object) // which cannot fail
	if s.objects[kind] == nil {
		if s.objects == nil {
			s.objects = map[schema.GroupKind]map[string]metav1.Object{}
		}
		s.objects[kind] = map[string]metav1.Object{}
	}
	s.objects[kind][key] = object
	return nil
}

// blankOf returns an object of the type that the kind's informer has.
func blankOf(kind schema.GroupKind) metav1.Object {
	switch kind {
	case podKind:
		return &v1.Pod{}
	case nodeKind:
		return &v1.Node{}
	case configMapKind:
		return &v1.ConfigMap{}
	case budgetKind:
		return &policyv1.PodDisruptionBudget{}
	case jobKind:
		return &batchv1.Job{}
	}
	return &metav1.PartialObjectMetadata{}
}

func (s *Snapshot) noteTimes(object metav1.Object) {
	times := []time.Time{s.At, object.GetCreationTimestamp().Time}
	switch object := object.(type) {
	case *v1.Pod:
		for _, c := range object.Status.Conditions {
			times = append(times, c.LastTransitionTime.Time)
		}
	case *v1.Node:
		for _, c := range object.Status.Conditions {
			times = append(times, c.LastHeartbeatTime.Time)
		}
	}
	s.At = slices.MaxFunc(times, time.Time.Compare)
}

func all[T metav1.Object](s *Snapshot, kind schema.GroupKind) (objects []T) {
	for _, key := range slices.Sorted(maps.Keys(s.objects[kind])) {
		objects = append(objects, s.objects[kind][key].(T))
	}
	return objects
}

// Nodes counts them.
func (s *Snapshot) Nodes() int { return len(s.objects[nodeKind]) }

// Pods returns them in the order of their keys, those that have ended too.
func (s *Snapshot) Pods() []*v1.Pod { return all[*v1.Pod](s, podKind) }

// LacksOwners reports whether some scheduler's pod has an owner of a kind that is watched, and none of that kind is here.
func (s *Snapshot) LacksOwners(schedulerNames []string) bool {
	return slices.ContainsFunc(s.Pods(), func(pod *v1.Pod) bool {
		owner := ownerOf(pod)
		if owner == nil || !slices.Contains(schedulerNames, pod.Spec.SchedulerName) {
			return false
		}
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
		_, watched := snapshotKinds[kind]
		return watched && len(s.objects[kind]) == 0
	})
}

// LacksGroupOf reports whether a pod names a pod group that is not here.
func (s *Snapshot) LacksGroupOf(pod *v1.Pod) bool {
	group := gangspec.GroupOf(pod)
	return group.Name != "" && s.objects[schema.GroupKind{Group: string(group.API), Kind: podGroupKind}][pod.Namespace+"/"+group.Name] == nil
}

// PolicyConfigMaps returns the chart's, or YuniKorn's if more pods name that than allot. Each comes after those that it overrides.
func (s *Snapshot) PolicyConfigMaps() (found []*v1.ConfigMap) {
	configMaps, pods := all[*v1.ConfigMap](s, configMapKind), map[string]int{}
	for _, pod := range s.Pods() {
		pods[pod.Spec.SchedulerName]++
	}
	for _, name := range yuniKornConfigMaps {
		if i := slices.IndexFunc(configMaps, func(m *v1.ConfigMap) bool { return m.Name == name }); i >= 0 {
			found = append(found, configMaps[i])
		}
	}
	i := slices.IndexFunc(configMaps, func(m *v1.ConfigMap) bool { return m.Labels[keys.ChartLabel] == keys.Component })
	if i >= 0 && (len(found) == 0 || pods[keys.Component] >= pods["yunikorn"]) {
		return configMaps[i : i+1]
	}
	return found
}
