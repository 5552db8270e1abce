package constraint

import (
	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Nominated describes a pod whose resources on a node are reserved. It is in other pods' way as a bound pod is. But it
// may never arrive, so it satisfies nobody's required affinity.
func Nominated(pod *v1.Pod, request resource.Vector, namespaceLabels map[string]string) *model.Spec {
	spec := Bound(pod, request, namespaceLabels)
	spec.Traits.Detail.(*podDetail).nominated = true
	return spec
}

// Exceeds reports whether a pod asks for more of a resource than a node has in all.
// A resource that the node does not list may be served by a device driver.
func Exceeds(pod *v1.Pod, node *v1.Node) bool {
	for name, asked := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if has, listed := node.Status.Allocatable[name]; listed && !has.IsZero() && asked.Cmp(has) > 0 {
			return true
		}
	}
	return false
}

// withoutNominated narrows a selector to the pods that are not merely nominated.
type withoutNominated struct{ *podSelector }

func (s withoutNominated) Key() string { return "without nominated " + s.key }

func (s withoutNominated) Matches(traits affinity.Traits) bool {
	return !traits.Detail.(*podDetail).nominated && s.podSelector.Matches(traits)
}
