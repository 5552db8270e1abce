package constraint

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kube-scheduler/framework"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
)

// spreadRules translates topology spread constraints. Required and preferred constraints each have their own scope.
func spreadRules(pod *v1.Pod) ([]affinity.Rule, error) {
	required, err := spreadRulesThat(v1.DoNotSchedule, pod)
	if err != nil {
		return nil, err
	}
	preferred, err := spreadRulesThat(v1.ScheduleAnyway, pod)
	for i := range preferred {
		preferred[i].MaxSkew = 0
	}
	return append(required, preferred...), err
}

func spreadRulesThat(action v1.UnsatisfiableConstraintAction, pod *v1.Pod) ([]affinity.Rule, error) {
	var constraints []v1.TopologySpreadConstraint
	var keys []string
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == action {
			constraints = append(constraints, c)
			keys = append(keys, c.TopologyKey)
		}
	}
	if len(constraints) == 0 {
		return nil, nil
	}
	filter := newNodeFilter(pod)
	rules := make([]affinity.Rule, len(constraints))
	for i, c := range constraints {
		selector, err := spreadSelector(c, pod)
		if err != nil {
			return nil, fmt.Errorf("its topology spread constraint on %s is invalid: %w", c.TopologyKey, err)
		}
		affinityPolicy := ptr.Deref(c.NodeAffinityPolicy, v1.NodeInclusionPolicyHonor)
		taintsPolicy := ptr.Deref(c.NodeTaintsPolicy, v1.NodeInclusionPolicyIgnore)
		rules[i] = affinity.Rule{
			Kind: affinity.Spread,
			Selector: newPodSelector(framework.AffinityTerm{
				Namespaces: sets.New(pod.Namespace), NamespaceSelector: labels.Nothing(), Selector: selector,
			}),
			Key:        c.TopologyKey,
			MaxSkew:    int(c.MaxSkew),
			MinDomains: int(ptr.Deref(c.MinDomains, 1)),
			Scope: &spreadScope{
				keys:          keys,
				filter:        filter,
				honorAffinity: affinityPolicy == v1.NodeInclusionPolicyHonor,
				honorTaints:   taintsPolicy == v1.NodeInclusionPolicyHonor,
			},
		}
	}
	return rules, nil
}

func spreadSelector(c v1.TopologySpreadConstraint, pod *v1.Pod) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(c.LabelSelector)
	if err != nil {
		return nil, err
	}
	for _, key := range c.MatchLabelKeys {
		if value, labelled := pod.Labels[key]; labelled {
			same, _ := labels.SelectorFromValidatedSet(labels.Set{key: value}).Requirements()
			selector = selector.Add(same...)
		}
	}
	// For spread, unlike affinity, kube-scheduler counts no pod under an empty selector.
	if selector.Empty() {
		return labels.Nothing(), nil
	}
	return selector, nil
}

// spreadScope is the nodes whose pods count toward a spread constraint.
type spreadScope struct {
	keys                       []string // of all the pod's constraints of one action: a node must have every key
	filter                     *nodeFilter
	honorAffinity, honorTaints bool
}

func (s *spreadScope) Key() string {
	return fmt.Sprintf("%q %t %t %s", s.keys, s.honorAffinity, s.honorTaints, s.filter.key)
}

func (s *spreadScope) Includes(traits affinity.Traits) bool {
	node := traits.Detail.(*v1.Node)
	lacksKey := slices.ContainsFunc(s.keys, func(key string) bool { return !labels.Set(node.Labels).Has(key) })
	return !lacksKey && (!s.honorAffinity || s.filter.selects(node)) && (!s.honorTaints || s.filter.toleratesAll(node))
}
