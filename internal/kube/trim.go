package kube

import (
	"maps"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// trim drops the bulk of an object before it is cached. With it goes each pod's environment, which may hold secrets.
func trim(object any) (any, error) {
	if meta, isObject := object.(metav1.Object); isObject {
		meta.SetManagedFields(nil)
		maps.DeleteFunc(meta.GetAnnotations(), func(key, _ string) bool {
			return !strings.HasPrefix(key, allotPrefix) && !strings.HasPrefix(key, yuniKornPrefix)
		})
	}
	switch object := object.(type) {
	case *v1.Node:
		object.Status = v1.NodeStatus{Allocatable: object.Status.Allocatable}
	case *v1.Pod:
		object.Spec.EphemeralContainers = nil
		for _, containers := range [][]v1.Container{object.Spec.InitContainers, object.Spec.Containers} {
			for i, c := range containers {
				containers[i] = v1.Container{Name: c.Name, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy}
			}
		}
	}
	return object, nil
}
