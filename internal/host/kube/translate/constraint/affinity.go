package constraint

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kube-scheduler/framework"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
)

// affinityRules follows kube-scheduler in counting only the pods that match all of the terms at once.
// The API server has already merged matchLabelKeys and mismatchLabelKeys into their selectors.
func affinityRules(pod *v1.Pod) ([]affinity.Rule, error) {
	terms, err := framework.GetAffinityTerms(pod, framework.GetPodAffinityTerms(pod.Spec.Affinity))
	if err != nil {
		return nil, fmt.Errorf("its pod affinity is invalid: %w", err)
	}
	if len(terms) == 0 {
		return nil, nil
	}
	selector := withoutNominated{newPodSelector(terms...)}
	rules := make([]affinity.Rule, len(terms))
	for i, term := range terms {
		rules[i] = affinity.Rule{Kind: affinity.Affinity, Selector: selector, Key: term.TopologyKey}
	}
	return rules, nil
}

func antiAffinityRules(pod *v1.Pod) ([]affinity.Rule, error) {
	terms, err := framework.GetAffinityTerms(pod, framework.GetPodAntiAffinityTerms(pod.Spec.Affinity))
	if err != nil {
		return nil, fmt.Errorf("its pod anti-affinity is invalid: %w", err)
	}
	var rules []affinity.Rule
	for _, term := range terms {
		selector := newPodSelector(term)
		rules = append(rules, affinity.Rule{Kind: affinity.AntiAffinity, Selector: selector, Key: term.TopologyKey})
	}
	return rules, nil
}

// attractionRules translates preferred pod affinity and anti-affinity.
func attractionRules(pod *v1.Pod) ([]affinity.Rule, error) {
	var terms []v1.PodAffinityTerm
	var weights []int
	add := func(preferred []v1.WeightedPodAffinityTerm, sign int) {
		for _, p := range preferred {
			terms = append(terms, p.PodAffinityTerm)
			weights = append(weights, sign*int(p.Weight))
		}
	}
	if a := pod.Spec.Affinity; a != nil && a.PodAffinity != nil {
		add(a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution, 1)
	}
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		add(a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution, -1)
	}
	parsed, err := framework.GetAffinityTerms(pod, terms)
	if err != nil {
		return nil, fmt.Errorf("its preferred pod affinity is invalid: %w", err)
	}
	var rules []affinity.Rule
	for i, term := range parsed {
		rules = append(rules, affinity.Rule{
			Kind: affinity.Attraction, Selector: newPodSelector(term), Key: term.TopologyKey, Weight: weights[i],
		})
	}
	return rules, nil
}
