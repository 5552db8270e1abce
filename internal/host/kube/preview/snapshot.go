package preview

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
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

	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

// yuniKornConfigMaps has YuniKorn's policy. The second overrides the first.
var yuniKornConfigMaps = []string{"yunikorn-defaults", "yunikorn-configs"}

// Snapshot is a copy of all that a scheduler reads of a cluster, but for volumes. Its zero value is empty.
type Snapshot struct {
	// At is when the snapshot was taken or, if it is read from files, the last time that its objects tell of.
	At time.Time
	// Unread is the resources that could not be listed.
	Unread  []string
	objects map[schema.GroupKind]map[string]metav1.Object
}

var (
	configMapKind    = schema.GroupKind{Kind: "ConfigMap"}
	clusterWideKinds = []schema.GroupKind{
		watch.NodeKind, watch.NamespaceKind, watch.ClassKind, sliceKind, deviceClassKind,
	}
)

// TakeSnapshot lists a cluster, with the ConfigMaps in which allot's chart and YuniKorn keep their policies. It only
// reads.
func TakeSnapshot(ctx context.Context, cluster *rest.Config) (*Snapshot, error) {
	clients, err := client.Connect(ctx, cluster)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{}
	list := func(listed schema.GroupVersionResource, options metav1.ListOptions) error {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return clients.Dynamic.Resource(listed).List(ctx, options)
		})
		err := pages.EachListItem(ctx, options, func(item runtime.Object) error {
			return s.Add(item.(*unstructured.Unstructured))
		})
		if apierrors.IsForbidden(err) {
			s.Unread = append(s.Unread, listed.GroupResource().String())
		} else if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("cannot list the cluster's %s: %w", listed.Resource, err)
		}
		return nil
	}
	configMaps := v1.SchemeGroupVersion.WithResource("configmaps")
	err = list(configMaps, metav1.ListOptions{LabelSelector: keys.ChartSelector})
	for _, name := range yuniKornConfigMaps {
		err = cmp.Or(err, list(configMaps, metav1.ListOptions{FieldSelector: "metadata.name=" + name}))
	}
	for _, listed := range watch.Resources {
		if listed != gangspec.Native.Resource() {
			err = cmp.Or(err, list(listed, metav1.ListOptions{}))
		}
	}
	for _, listed := range claims.Devices {
		err = cmp.Or(err, list(listed, metav1.ListOptions{}))
	}
	// Most clusters do not have Kubernetes's own groups, and the rest differ in their versions.
	for _, listed := range gangspec.Native.Resources() {
		if slices.ContainsFunc(s.pods(), s.lacksNativeGroupOf) {
			err = cmp.Or(err, list(listed, metav1.ListOptions{}))
		}
	}
	asked := map[schema.GroupKind]bool{}
	for kind, isMissing := s.nextOwnerKind(asked); isMissing; kind, isMissing = s.nextOwnerKind(asked) {
		asked[kind] = true
		if listed, notServed := watch.LocateKind(ctx, clients, kind); notServed == nil {
			err = cmp.Or(err, list(listed, metav1.ListOptions{}))
		}
	}
	s.At = time.Now()
	s.Unread = slices.Compact(slices.Sorted(slices.Values(s.Unread)))
	return s, err
}

// nextOwnerKind returns an operator's kind that owns some pod, however indirectly, and has not been asked for.
func (s *Snapshot) nextOwnerKind(asked map[schema.GroupKind]bool) (kind schema.GroupKind, isMissing bool) {
	for _, pod := range s.objects[watch.PodKind] {
		for object, count := pod, 0; object != nil && count < translate.MaxOwners; count++ {
			owner := translate.OwnerOf(object)
			if owner == nil {
				break
			}
			if kind = translate.KindOf(owner); watch.IsOperatorKind(kind) && !asked[kind] {
				return kind, true
			}
			object = s.objects[kind][pod.GetNamespace()+"/"+owner.Name]
		}
	}
	return kind, false
}

// Add takes in an object, in place of an earlier object of its name. It ignores the kinds that no scheduler reads.
func (s *Snapshot) Add(item *unstructured.Unstructured) (err error) {
	kind := item.GroupVersionKind().GroupKind()
	isOfDevices := blankDeviceObjects[kind] != nil
	if isOfDevices && item.GroupVersionKind().GroupVersion() != resourcev1.SchemeGroupVersion {
		return fmt.Errorf("the %s %.200q has apiVersion %.200q: save it as %s",
			kind.Kind, item.GetName(), item.GetAPIVersion(), resourcev1.SchemeGroupVersion)
	}
	if _, watched := watch.Resources[kind]; !watched && kind != configMapKind && !isOfDevices && !isOwnerKind(kind) {
		// A misspelt node or pod would else be missing from the result without a word.
		if kind.Group == v1.GroupName && !scheme.Scheme.Recognizes(item.GroupVersionKind()) {
			return fmt.Errorf("there is no kind %.200q in apiVersion %.200q", kind.Kind, item.GetAPIVersion())
		}
		return nil
	}
	var object metav1.Object = item
	if kind.Kind != translate.PodGroupKind && !gangspec.ReadsSpecOf(kind) {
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
	if !slices.Contains(clusterWideKinds, kind) {
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	}
	key := cache.MetaObjectToName(object).String()
	object.SetUID(cmp.Or(object.GetUID(), types.UID(kind.Kind+"/"+key)))
	s.noteTimes(object)
	watch.Trim(object)
	presumeReady(object)
	if s.objects == nil {
		s.objects = map[schema.GroupKind]map[string]metav1.Object{}
	}
	if s.objects[kind] == nil {
		s.objects[kind] = map[string]metav1.Object{}
	}
	s.objects[kind][key] = object
	return nil
}

// isOwnerKind leaves out the kinds of Kubernetes's own that no scheduler reads.
func isOwnerKind(kind schema.GroupKind) bool {
	return watch.IsOperatorKind(kind) && !scheme.Scheme.IsGroupRegistered(kind.Group)
}

func blankOf(kind schema.GroupKind) metav1.Object {
	if kind == configMapKind {
		return &v1.ConfigMap{}
	}
	if blank := blankDeviceObjects[kind]; blank != nil {
		return blank()
	}
	return watch.Blank(kind)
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

// nodes counts the nodes.
func (s *Snapshot) nodes() int { return len(s.objects[watch.NodeKind]) }

// pods returns the pods in the order of their keys, ended pods too.
func (s *Snapshot) pods() []*v1.Pod { return all[*v1.Pod](s, watch.PodKind) }

// lacksOwners reports whether a pod of the schedulers has an owner of a watched kind that is missing altogether.
func (s *Snapshot) lacksOwners(schedulerNames []string) bool {
	return slices.ContainsFunc(s.pods(), func(pod *v1.Pod) bool {
		owner := translate.OwnerOf(pod)
		if owner == nil || !slices.Contains(schedulerNames, pod.Spec.SchedulerName) {
			return false
		}
		kind := translate.KindOf(owner)
		_, watched := watch.Resources[kind]
		return watched && len(s.objects[kind]) == 0
	})
}

// lacksGroupOf reports whether a pod names a pod group that is not here.
func (s *Snapshot) lacksGroupOf(pod *v1.Pod) bool {
	group := gangspec.GroupOf(pod)
	return group.Name != "" && s.objects[watch.PodGroupKind(group.API)][pod.Namespace+"/"+group.Name] == nil
}

func (s *Snapshot) lacksNativeGroupOf(pod *v1.Pod) bool {
	return gangspec.GroupOf(pod).API == gangspec.Native && s.lacksGroupOf(pod)
}

// policyConfigMaps returns the chart's ConfigMap, or YuniKorn's if more pods name YuniKorn than allot. Each comes after
// the ConfigMaps that it overrides.
func (s *Snapshot) policyConfigMaps() (found []*v1.ConfigMap) {
	configMaps, pods := all[*v1.ConfigMap](s, configMapKind), map[string]int{}
	for _, pod := range s.pods() {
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
