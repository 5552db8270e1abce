package kube

import (
	"encoding/json"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/allot-scheduler/allot/internal/resource"
)

// resizable is the resources that Kubernetes can change in place.
var resizable = []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory}

// podSize is all of a pod that a resize can change.
type podSize struct {
	// CPU and Memory are what the pod is counted at, in the engine's units.
	CPU        int64                              `json:"milliCPU,omitempty"`
	Memory     int64                              `json:"memoryBytes,omitempty"`
	Containers map[string]v1.ResourceRequirements `json:"containers"`
	Pod        *v1.ResourceRequirements           `json:"pod,omitempty"`
}

// sizeOf returns the size of a pod that is counted at a request.
func sizeOf(pod *v1.Pod, request resource.Vector) podSize {
	size := podSize{
		CPU: request.Get(resource.CPU), Memory: request.Get(resource.Memory),
		Containers: map[string]v1.ResourceRequirements{},
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		size.Containers[c.Name] = resizablePart(c.Resources)
	}
	if pod.Spec.Resources != nil {
		size.Pod = new(resizablePart(*pod.Spec.Resources))
	}
	// The kubelet has refused the spec, so the pod still has what its status says.
	if resourcehelper.IsPodResizeInfeasible(pod) {
		for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if c.Resources != nil {
				size.Containers[c.Name] = resizablePart(*c.Resources)
			}
		}
		if size.Pod != nil && pod.Status.Resources != nil {
			size.Pod = new(resizablePart(*pod.Status.Resources))
		}
	}
	return size
}

func resizablePart(all v1.ResourceRequirements) v1.ResourceRequirements {
	part := func(list v1.ResourceList) v1.ResourceList {
		list = maps.Clone(list)
		maps.DeleteFunc(list, func(name v1.ResourceName, _ apiresource.Quantity) bool {
			return !slices.Contains(resizable, name)
		})
		return list
	}
	return v1.ResourceRequirements{Requests: part(all.Requests), Limits: part(all.Limits)}
}

func parseSize(text string) (size podSize, valid bool) {
	err := json.Unmarshal([]byte(text), &size)
	return size, err == nil && size.Containers != nil && size.CPU >= 0 && size.Memory >= 0
}

func (size podSize) String() string {
	text, _ := json.Marshal(size) // plain data
	return string(text)
}

func (size podSize) hasSpecOf(pod *v1.Pod) bool {
	size.CPU, size.Memory = 0, 0
	return size.String() == sizeOf(pod, resource.Vector{}).String()
}

func isResizing(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.PodResizeInProgress
	})
}

// within returns a request, cut down to the size.
func (size podSize) within(request resource.Vector) resource.Vector {
	return request.Min(request.With(resource.CPU, size.CPU).With(resource.Memory, size.Memory))
}

// restoringSpec returns the spec of a strategic merge patch that resizes a pod back to the size.
func (size podSize) restoringSpec(pod *v1.Pod) map[string]any {
	spec := map[string]any{}
	restored := pod.DeepCopy()
	lists := map[string][]v1.Container{
		"initContainers": restored.Spec.InitContainers,
		"containers":     restored.Spec.Containers,
	}
	for field, containers := range lists {
		var patches []map[string]any
		for i, c := range containers {
			containers[i].Resources = restore(c.Resources, size.Containers[c.Name], nil)
			patches = append(patches, map[string]any{"name": c.Name, "resources": containers[i].Resources})
		}
		if patches != nil {
			spec[field] = patches
		}
	}
	if pod.Spec.Resources != nil {
		var granted v1.ResourceRequirements
		if size.Pod != nil {
			granted = *size.Pod
		}
		ofContainers := resourcehelper.AggregateContainerRequests(restored, resourcehelper.PodResourcesOptions{})
		spec["resources"] = restore(*pod.Spec.Resources, granted, ofContainers)
	}
	return spec
}

// restore returns the granted amounts. A resize can remove nothing, so a request that was added since becomes the
// least that it can be, and a limit that was added stays.
func restore(current, granted v1.ResourceRequirements, least v1.ResourceList) v1.ResourceRequirements {
	requests := v1.ResourceList{}
	for name := range resizablePart(current).Requests {
		requests[name] = least[name]
	}
	maps.Copy(requests, granted.Requests)
	return v1.ResourceRequirements{Requests: requests, Limits: granted.Limits}
}
