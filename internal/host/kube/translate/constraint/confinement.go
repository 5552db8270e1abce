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
	terms    []v1.NodeSelectorTerm // of which a node must match one, if there are any
}

func confinementOf(pod *v1.Pod) policy.Confinement {
	c := confinement{selector: pod.Spec.NodeSelector}
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		c.terms = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	if len(c.selector)+len(c.terms) == 0 {
		return nil
	}
	return c
}

func (c confinement) Values(key string) (values []string, listed bool) {
	if value, selected := c.selector[key]; selected {
		return []string{value}, true
	}
	for _, term := range c.terms {
		i := slices.IndexFunc(term.MatchExpressions, func(r v1.NodeSelectorRequirement) bool { return r.Key == key && r.Operator == v1.NodeSelectorOpIn })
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
	return len(c.terms) == 0 || slices.ContainsFunc(c.terms, func(term v1.NodeSelectorTerm) bool {
		onKey := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(r v1.NodeSelectorRequirement) bool { return r.Key != key })
		selector := &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: onKey}}}
		matches, _ := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(node) // a term that does not parse matches nothing
		return matches || len(onKey) == 0
	})
}
