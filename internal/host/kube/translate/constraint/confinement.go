package constraint

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/allot-scheduler/allot/internal/policy"
)

// confinement reads a pod's node selector and required node affinity one label at a time.
type confinement struct {
	selector map[string]string
	terms    []v1.NodeSelectorTerm // if there are any, a node must match one of them
}

func confinementOf(pod *v1.Pod) policy.Confinement {
	c := confinement{selector: pod.Spec.NodeSelector}
	if required := requiredNodeAffinity(pod); required != nil {
		c.terms = required.NodeSelectorTerms
	}
	if len(c.selector)+len(c.terms) == 0 {
		return nil
	}
	return c
}

// requiredNodeAffinity returns nil for a pod that has none.
func requiredNodeAffinity(pod *v1.Pod) *v1.NodeSelector {
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

func (c confinement) Values(key string) (values []string, listed bool) {
	if value, selected := c.selector[key]; selected {
		return []string{value}, true
	}
	for _, term := range c.terms {
		i := slices.IndexFunc(term.MatchExpressions, func(r v1.NodeSelectorRequirement) bool {
			return r.Key == key && r.Operator == v1.NodeSelectorOpIn
		})
		if i < 0 {
			return nil, false
		}
		values = append(values, term.MatchExpressions[i].Values...)
	}
	slices.Sort(values)
	return slices.Compact(values), len(c.terms) > 0
}

func (c confinement) Admits(key, value string) bool {
	if wanted, selected := c.selector[key]; selected && wanted != value {
		return false
	}
	node := &v1.Node{}
	node.Labels = map[string]string{key: value}
	isOnOtherKey := func(r v1.NodeSelectorRequirement) bool { return r.Key != key }
	return len(c.terms) == 0 || slices.ContainsFunc(c.terms, func(term v1.NodeSelectorTerm) bool {
		onKey := slices.DeleteFunc(slices.Clone(term.MatchExpressions), isOnOtherKey)
		selector := &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: onKey}}}
		// A term that does not parse matches nothing.
		matches, _ := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(node)
		return matches || len(onKey) == 0
	})
}
