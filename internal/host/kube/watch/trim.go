package watch

import (
	"maps"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

func transform(object any) (any, error) {
	Trim(object)
	return object, nil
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
		object.Spec.EphemeralContainers, object.Status.EphemeralContainerStatuses = nil, nil
		status := &object.Status
		for _, statuses := range [][]v1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
			for i, c := range statuses {
				statuses[i] = v1.ContainerStatus{
					Name: c.Name, Resources: c.Resources, AllocatedResources: c.AllocatedResources,
				}
			}
		}
		for _, containers := range [][]v1.Container{object.Spec.InitContainers, object.Spec.Containers} {
			for i, c := range containers {
				containers[i] = v1.Container{
					Name: c.Name, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy,
					// These two say which features its node must declare.
					RestartPolicyRules: c.RestartPolicyRules, VolumeMounts: mountsWithOptions(c.VolumeMounts),
				}
			}
		}
	}
}

func mountsWithOptions(mounts []v1.VolumeMount) (kept []v1.VolumeMount) {
	for _, mount := range mounts {
		if len(mount.BindMountOptions) > 0 {
			kept = append(kept, mount)
		}
	}
	return kept
}
