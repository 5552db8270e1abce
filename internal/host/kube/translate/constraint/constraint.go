// Package constraint describes Kubernetes pods and nodes to the engine. Requests, selectors, taints and ports are
// answered by Kubernetes's own code, for the simulator as for a real cluster.
package constraint

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
)

// Node describes a node. An amount above [resource.MaxAmount] counts as that much.
func Node(node *v1.Node, names *resource.Names) model.Node {
	capacity, _ := vector(node.Status.Allocatable, names)
	return model.Node{Name: node.Name, Capacity: capacity, Traits: NodeTraits(node)}
}

// NodeTraits keeps the parts of a node that filters read.
func NodeTraits(node *v1.Node) affinity.Traits {
	return affinity.Traits{Labels: node.Labels, Detail: &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels},
		Spec:       v1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: WithoutMark(node.Spec.Taints)},
		Status:     v1.NodeStatus{DeclaredFeatures: node.Status.DeclaredFeatures},
	}}
}

// WithoutMark returns a node's taints but for allot's own, which is for autoscalers alone.
func WithoutMark(taints []v1.Taint) []v1.Taint {
	isMark := func(t v1.Taint) bool { return t.Key == keys.ReservedMark && t.Effect == v1.TaintEffectPreferNoSchedule }
	if !slices.ContainsFunc(taints, isMark) {
		return taints
	}
	return slices.DeleteFunc(slices.Clone(taints), isMark)
}

// Request returns what a pod takes of a node, counting sidecars, overhead and a resize under way.
// With an error it still returns the request, cut down to [resource.MaxAmount].
func Request(pod *v1.Pod, names *resource.Names) (resource.Vector, error) {
	request, err := vector(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{
		UseStatusResources: true,
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}), names)
	return request.With(resource.Pods, 1), err
}

func vector(list v1.ResourceList, names *resource.Names) (v resource.Vector, err error) {
	for _, key := range slices.Sorted(maps.Keys(list)) {
		name, q := string(key), list[key]
		amount, fits := quantity.Amount(name, q, resource.MaxAmount)
		if !fits {
			limit := resource.Format(name, resource.MaxAmount)
			err = fmt.Errorf("its request of %s is too large: the most is %s", name, limit)
		}
		if amount > 0 {
			v = v.With(names.ID(name), min(names.Divided().Count(name, amount), resource.MaxAmount))
		}
	}
	return v, err
}

// Waiting describes a pod that is to be scheduled.
func Waiting(pod *v1.Pod, request resource.Vector, namespaceLabels map[string]string) (*model.Spec, error) {
	preferences, err := nodePreferences(pod)
	if err != nil {
		return nil, err
	}
	spec := &model.Spec{
		Request:     request,
		Filter:      newNodeFilter(pod),
		Confinement: confinementOf(pod),
		Traits:      podTraits(pod, namespaceLabels),
		Rules:       portRules(pod),
		Prefer:      preferences,
		NeverEvicts: ptr.Deref(pod.Spec.PreemptionPolicy, "") == v1.PreemptNever,
	}
	for _, rulesOf := range []func(*v1.Pod) ([]affinity.Rule, error){
		affinityRules, antiAffinityRules, attractionRules, spreadRules,
	} {
		rules, err := rulesOf(pod)
		if err != nil {
			return nil, err
		}
		spec.Rules = append(spec.Rules, rules...)
	}
	return spec, nil
}

// Bound describes a pod that is on a node. Of its own rules, only anti-affinity still concerns anyone.
func Bound(pod *v1.Pod, request resource.Vector, namespaceLabels map[string]string) *model.Spec {
	rules, _ := antiAffinityRules(pod) // like kube-scheduler, ignore a bound pod's terms if they do not parse
	return &model.Spec{
		Request: request, Confinement: confinementOf(pod), Rules: rules, Traits: podTraits(pod, namespaceLabels),
	}
}
