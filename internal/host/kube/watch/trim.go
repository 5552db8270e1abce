package watch

import (
	"maps"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// trimming has an informer, which has not been started, trim each object. It returns the informer.
func trimming(informer cache.SharedIndexInformer) cache.SharedIndexInformer {
	_ = informer.SetTransform(func(object any) (any, error) { // it fails only after the start
		Trim(object)
		return object, nil
	})
	return informer
}

// Trim drops the bulk of an object before it is cached. With it goes each pod's environment, which may hold secrets.
func Trim(object any) {
	if meta, isObject := object.(metav1.Object); isObject {
		meta.SetManagedFields(nil)
		annotations := meta.GetAnnotations()
		maps.DeleteFunc(annotations, func(key, _ string) bool {
			return !strings.HasPrefix(key, keys.AllotPrefix) && !strings.HasPrefix(key, keys.YuniKornPrefix) &&
				!gangspec.IsForeignKey(key) && !keys.IsOfAutoscaler(key)
		})
		meta.SetAnnotations(annotations) // an unstructured object has handed out a copy
	}
	switch object := object.(type) {
	case *unstructured.Unstructured:
		if gangspec.ReadsSpecOf(object.GroupVersionKind().GroupKind()) {
			gangspec.TrimOwner(object)
		}
	case *batchv1.Job:
		object.Spec = batchv1.JobSpec{
			Parallelism: object.Spec.Parallelism, Completions: object.Spec.Completions,
			BackoffLimit: object.Spec.BackoffLimit, BackoffLimitPerIndex: object.Spec.BackoffLimitPerIndex,
			PodFailurePolicy: object.Spec.PodFailurePolicy, Suspend: object.Spec.Suspend,
		}
		object.Status = batchv1.JobStatus{Succeeded: object.Status.Succeeded, Failed: object.Status.Failed}
	case *v1.Node:
		object.Status = v1.NodeStatus{
			Allocatable: object.Status.Allocatable, DeclaredFeatures: object.Status.DeclaredFeatures,
		}
	case *v1.Pod:
		object.GenerateName = "" // it differs for each pod of an indexed Job
		dropRepeatedIndex(object)
		trimSpec(&object.Spec)
		trimStatus(&object.Status)
	}
}

// dropRepeatedIndex lets the pods of an indexed Job share their annotations. A rank is read from the label as well.
func dropRepeatedIndex(pod *v1.Pod) {
	const key = batchv1.JobCompletionIndexAnnotation
	if pod.Annotations[key] == pod.Labels[key] {
		delete(pod.Annotations, key)
	}
}

func trimSpec(spec *v1.PodSpec) {
	spec.EphemeralContainers = nil
	spec.Volumes = without(spec.Volumes, isMadeByKubelet)
	for _, containers := range [][]v1.Container{spec.InitContainers, spec.Containers} {
		for i, c := range containers {
			containers[i] = v1.Container{
				Name: c.Name, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy,
				// These two say which features its node must declare.
				RestartPolicyRules: c.RestartPolicyRules, VolumeMounts: without(c.VolumeMounts, lacksOptions),
			}
		}
	}
}

func trimStatus(status *v1.PodStatus) {
	status.EphemeralContainerStatuses, status.StartTime = nil, nil
	status.HostIP, status.HostIPs, status.PodIP, status.PodIPs = "", nil, "", nil
	status.Conditions = without(status.Conditions, isStepToReadiness)
	for _, statuses := range [][]v1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i, c := range statuses {
			statuses[i] = v1.ContainerStatus{
				Name: c.Name, Resources: c.Resources, AllocatedResources: c.AllocatedResources,
			}
		}
	}
}

// isMadeByKubelet holds for volumes that any node can provide. Among them is the token's, whose name is random.
func isMadeByKubelet(v v1.Volume) bool {
	return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil || v.EmptyDir != nil
}

func lacksOptions(mount v1.VolumeMount) bool { return len(mount.BindMountOptions) == 0 }

func isStepToReadiness(c v1.PodCondition) bool {
	return c.Type == v1.PodReadyToStartContainers || c.Type == v1.PodInitialized || c.Type == v1.ContainersReady
}

// without returns a new list, so that the memory of the dropped items is freed.
func without[T any](items []T, isDropped func(T) bool) (kept []T) {
	for _, item := range items {
		if !isDropped(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
