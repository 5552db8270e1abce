package scaleup

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// peers is the labels by which a placeholder's rules select other placeholders.
type peers map[string]string

// join labels the placeholder as one of a set, and returns the selector of that set.
func (p peers) join(set ...any) *metav1.LabelSelector {
	described, _ := json.Marshal(set) // plain data
	key := fmt.Sprintf("%s-%.6x", keys.PlaceholderLabel, sha256.Sum256(described))
	p[key] = "true"
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: "true"}}
}

// blueprint returns the placeholder for a member of the request. The selectors are those of the pod's volumes.
func (r *request) blueprint(member int, pod *v1.Pod, volumes []*v1.NodeSelector) *v1.Pod {
	wanted, own := r.source.scaleUp.Members[member], peers{}
	nodes := requiredNodes(pod.Spec.Affinity)
	for _, selector := range volumes {
		nodes = both(nodes, selector.NodeSelectorTerms)
	}
	nodes = both(nodes, poolTerms(r.source.policy.Pools, wanted.Pools))
	nodes = both(nodes, domainTerms(wanted.Domains))
	affinity := &v1.Affinity{}
	if len(nodes) > 0 {
		required := &v1.NodeSelector{NodeSelectorTerms: nodes}
		affinity.NodeAffinity = &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}
	}
	if near := r.affinityTerms(pod, wanted.Domains, own); len(near) > 0 {
		affinity.PodAffinity = &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: near}
	}
	if apart := r.antiAffinityTerms(pod, own); len(apart) > 0 {
		affinity.PodAntiAffinity = &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: apart}
	}
	shape := &gangspec.Shape{
		Requests: resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}), Affinity: affinity,
		NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations,
		TopologySpreadConstraints: spreadConstraints(pod, own),
	}
	blueprint := gangspec.Role{Shape: shape}.Placeholder(r.key, r.owner)
	blueprint.Name += strconv.Itoa(member)
	blueprint.Spec.ResourceClaims = pod.Spec.ResourceClaims
	maps.Copy(blueprint.Labels, own)
	return blueprint
}

// affinityTerms keeps the placeholders of a group in one domain. Cluster Autoscaler wants one pod to meet all terms, so
// a pod that requires to be near others than its like keeps its own terms alone.
func (r *request) affinityTerms(pod *v1.Pod, domains []model.WantedDomain, own peers) (terms []v1.PodAffinityTerm) {
	for _, term := range requiredAffinity(pod.Spec.Affinity) {
		if !selects(term.LabelSelector, pod) {
			return withoutLabelKeys(requiredAffinity(pod.Spec.Affinity))
		}
		selector := own.join(term.LabelSelector)
		terms = append(terms, v1.PodAffinityTerm{LabelSelector: selector, TopologyKey: term.TopologyKey})
	}
	for _, domain := range domains {
		if !domain.IsSettled {
			selector := own.join(r.key, domain.Group)
			terms = append(terms, v1.PodAffinityTerm{LabelSelector: selector, TopologyKey: domain.Label})
		}
	}
	return terms
}

// antiAffinityTerms keeps a placeholder from the pods that its pod avoids, and from their placeholders.
func (r *request) antiAffinityTerms(pod *v1.Pod, own peers) (terms []v1.PodAffinityTerm) {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		terms = withoutLabelKeys(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	for _, term := range slices.Clone(terms) {
		if selects(term.LabelSelector, pod) {
			selector := own.join(term.LabelSelector)
			terms = append(terms, v1.PodAffinityTerm{LabelSelector: selector, TopologyKey: term.TopologyKey})
		}
	}
	if hasHostPorts(&pod.Spec) {
		terms = append(terms, v1.PodAffinityTerm{LabelSelector: own.join(r.key), TopologyKey: v1.LabelHostname})
	}
	return terms
}

func spreadConstraints(pod *v1.Pod, own peers) (constraints []v1.TopologySpreadConstraint) {
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != v1.DoNotSchedule {
			continue
		}
		if selects(c.LabelSelector, pod) {
			c.LabelSelector = own.join(c.LabelSelector)
		}
		c.MatchLabelKeys = nil
		constraints = append(constraints, c)
	}
	return constraints
}

// withoutLabelKeys drops what the API server has merged into the selectors already.
func withoutLabelKeys(terms []v1.PodAffinityTerm) []v1.PodAffinityTerm {
	terms = slices.Clone(terms)
	for i := range terms {
		terms[i].MatchLabelKeys, terms[i].MismatchLabelKeys = nil, nil
	}
	return terms
}

func selects(selector *metav1.LabelSelector, pod *v1.Pod) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(pod.Labels))
}

func requiredAffinity(a *v1.Affinity) []v1.PodAffinityTerm {
	if a == nil || a.PodAffinity == nil {
		return nil
	}
	return a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func hasHostPorts(spec *v1.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, func(c v1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(port v1.ContainerPort) bool { return port.HostPort != 0 })
	})
}
