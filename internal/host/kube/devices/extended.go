package devices

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// Extended is a pod's plain request for a resource that a class serves.
type Extended struct {
	Name, Class string
	Count       int64
}

// ExtendedOf returns the requests of a pod that classes serve, by name.
func (c *Catalog) ExtendedOf(pod *v1.Pod) (extended []Extended) {
	if !c.servesAny(pod.Spec.Containers) && !c.servesAny(pod.Spec.InitContainers) {
		return nil
	}
	for name, asked := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if class := c.naming.serving[string(name)]; class != nil && asked.Sign() > 0 {
			extended = append(extended, Extended{string(name), class.Name, asked.Value()})
		}
	}
	slices.SortFunc(extended, func(a, b Extended) int { return cmp.Compare(a.Name, b.Name) })
	return extended
}

func (c *Catalog) servesAny(containers []v1.Container) bool {
	for i := range containers {
		for name := range containers[i].Resources.Requests {
			if c.Serves(string(name)) {
				return true
			}
		}
	}
	return false
}

// Serves reports whether a class meets plain requests for a resource.
func (c *Catalog) Serves(name string) bool { return c.naming.serving[name] != nil }

// HasPlugin reports whether a node meets plain requests for a resource by a device plugin, and so not by a class.
func HasPlugin(node *v1.Node, name string) bool {
	allocatable := node.Status.Allocatable[v1.ResourceName(name)]
	return allocatable.Sign() > 0
}

// ExtendedClaim returns the claim that meets some of a pod's extended resources, and which container gets which of its
// requests. The API server has yet to name the claim.
func ExtendedClaim(
	pod *v1.Pod, extended []Extended,
) (claim *resourcev1.ResourceClaim, mappings []v1.ContainerExtendedResourceRequest) {
	claim = &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, GenerateName: pod.Name + "-extended-resources-",
		Annotations: map[string]string{resourcev1.ExtendedResourceClaimAnnotation: "true"},
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)},
		},
	}}
	for _, e := range extended {
		requests, own := e.requests(pod)
		claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, requests...)
		mappings = append(mappings, own...)
	}
	return claim, mappings
}

// ExtendedOwner returns the pod for whose extended resources a claim was made, or "" for any other claim.
func ExtendedOwner(claim *resourcev1.ResourceClaim) types.UID {
	owner := metav1.GetControllerOfNoCopy(claim)
	if owner == nil || claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] != "true" {
		return ""
	}
	return owner.UID
}

// requests gives each container that keeps running its own devices. An init container borrows those of the containers
// that start after it has ended, and all init containers share one request for what they lack even so.
func (e Extended) requests(
	pod *v1.Pod,
) (requests []resourcev1.DeviceRequest, mappings []v1.ContainerExtendedResourceRequest) {
	var spare []resourcev1.DeviceRequest
	for i, c := range slices.Backward(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)) {
		asked := c.Resources.Requests[v1.ResourceName(e.Name)]
		lacking := asked.Value()
		if lacking <= 0 {
			continue
		}
		give := func(r resourcev1.DeviceRequest) {
			lacking -= r.Exactly.Count
			mappings = append(mappings,
				v1.ContainerExtendedResourceRequest{ContainerName: c.Name, ResourceName: e.Name, RequestName: r.Name})
		}
		isSidecar := ptr.Deref(c.RestartPolicy, "") == v1.ContainerRestartPolicyAlways
		if i >= len(pod.Spec.InitContainers) || isSidecar {
			requests = slices.Insert(requests, 0, e.request(i, &c, lacking))
			give(requests[0])
			continue
		}
		for _, later := range requests {
			if lacking > 0 {
				give(later)
			}
		}
		if lacking <= 0 {
			continue
		}
		if spare == nil {
			spare = append(spare, e.request(i, &c, lacking))
		}
		spare[0].Exactly.Count = max(spare[0].Exactly.Count, lacking)
		give(spare[0])
	}
	return append(spare, requests...), mappings
}

// request is named as kube-scheduler would name it, by the places of the container and of the resource in it.
func (e Extended) request(index int, c *v1.Container, count int64) resourcev1.DeviceRequest {
	place := slices.Index(slices.Sorted(maps.Keys(c.Resources.Requests)), v1.ResourceName(e.Name))
	return resourcev1.DeviceRequest{
		Name: fmt.Sprintf("container-%d-request-%d", index, place),
		Exactly: &request{
			DeviceClassName: e.Class, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count,
		},
	}
}
