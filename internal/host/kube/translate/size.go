package translate

import (
	"encoding/json"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/resource"
)

// resizable is the resources that Kubernetes can change in place.
var resizable = []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory}

// Size is all of a pod that a resize can change.
type Size struct {
	// CPU and Memory are what the pod is counted at, in the engine's units.
	CPU        int64                              `json:"milliCPU,omitempty"`
	Memory     int64                              `json:"memoryBytes,omitempty"`
	Containers map[string]v1.ResourceRequirements `json:"containers"`
	Pod        *v1.ResourceRequirements           `json:"pod,omitempty"`
}

// SizeOf returns the size of a pod that is counted at a request.
func SizeOf(pod *v1.Pod, request resource.Vector) Size {
	size := Size{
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

// ParseSize reads the content of [keys.GrantedSizeAnnotation].
func ParseSize(text string) (size Size, valid bool) {
	err := json.Unmarshal([]byte(text), &size)
	return size, err == nil && size.Containers != nil && size.CPU >= 0 && size.Memory >= 0
}

func (size Size) String() string {
	text, _ := json.Marshal(size) // plain data
	return string(text)
}

// HasSpecOf reports whether a pod asks for this size.
func (size Size) HasSpecOf(pod *v1.Pod) bool {
	size.CPU, size.Memory = 0, 0
	return size.String() == SizeOf(pod, resource.Vector{}).String()
}

// IsResizing reports whether the kubelet is carrying out a resize.
func IsResizing(pod *v1.Pod) bool { return ConditionOf(pod, v1.PodResizeInProgress).Type != "" }

// SizeText remembers the encoding of one pod's size, which few changes of a pod affect. Its zero value is empty.
type SizeText struct {
	text                    string
	generation, cpu, memory int64
}

// Of returns the size of a pod that is counted at a request, as text.
func (t *SizeText) Of(pod *v1.Pod, request resource.Vector) string {
	current := SizeText{t.text, pod.Generation, request.Get(resource.CPU), request.Get(resource.Memory)}
	if resourcehelper.IsPodResizeInfeasible(pod) {
		current.generation = 0 // the size follows the status, and so has no generation
	}
	if current.generation == 0 || current != *t {
		current.text = alike.String(SizeOf(pod, request).String())
		*t = current
	}
	return t.text
}

// Within returns a request, cut down to the size.
func (size Size) Within(request resource.Vector) resource.Vector {
	return request.Min(request.With(resource.CPU, size.CPU).With(resource.Memory, size.Memory))
}

// RestoringSpec returns the spec of a strategic merge patch that resizes a pod back to the size.
func (size Size) RestoringSpec(pod *v1.Pod) map[string]any {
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
