package scaleup

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// terms is some nodes, as in a node affinity: a node must match one of the terms. Nil is all nodes.
type terms = []v1.NodeSelectorTerm

// maxTerms bounds a list. To drop a term only narrows it.
const maxTerms = 64

func requiredNodes(a *v1.Affinity) terms {
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

// both returns the nodes that are in two lists.
func both(some, others terms) (product terms) {
	if len(some) == 0 || len(others) == 0 {
		return slices.Concat(some, others)
	}
	for _, a := range some {
		for _, b := range others[:min(len(others), maxTerms-len(product))] {
			product = append(product, v1.NodeSelectorTerm{
				MatchExpressions: slices.Concat(a.MatchExpressions, b.MatchExpressions),
				MatchFields:      slices.Concat(a.MatchFields, b.MatchFields),
			})
		}
	}
	return product
}

func labelled(key string, operator v1.NodeSelectorOperator, values ...string) terms {
	return terms{{MatchExpressions: []v1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}}}
}

// poolTerms returns the nodes of the allowed pools, which are as in [model.WantedNode].
func poolTerms(pools []policy.Pool, allowed []string) (nodes terms) {
	// The nodes in no pool are like a last pool that selects all.
	for i, pool := range append(slices.Clip(pools), policy.Pool{}) {
		if !slices.Contains(allowed, pool.Name) {
			continue
		}
		var own terms
		for _, key := range slices.Sorted(maps.Keys(pool.Selector)) {
			own = both(own, labelled(key, v1.NodeSelectorOpIn, pool.Selector[key]))
		}
		// A node is in the first pool that selects it.
		for _, earlier := range pools[:i] {
			if !slices.Contains(allowed, earlier.Name) {
				own = both(own, outside(earlier, pool))
			}
		}
		if len(own) == 0 {
			return nil
		}
		nodes = append(nodes, own...)
	}
	return nodes
}

// outside returns the nodes that a pool does not select, among those that another pool does.
func outside(pool, among policy.Pool) (nodes terms) {
	for _, key := range slices.Sorted(maps.Keys(pool.Selector)) {
		if value, isFixed := among.Selector[key]; isFixed && value != pool.Selector[key] {
			return nil
		}
		nodes = append(nodes, labelled(key, v1.NodeSelectorOpNotIn, pool.Selector[key])...)
	}
	return nodes
}

// domainTerms returns the nodes that may be in some domains.
func domainTerms(domains []model.WantedDomain) (nodes terms) {
	for _, domain := range domains {
		if domain.IsSettled {
			nodes = both(nodes, labelled(domain.Label, v1.NodeSelectorOpIn, domain.Value))
		} else if len(domain.Avoided) > 0 {
			nodes = both(nodes, labelled(domain.Label, v1.NodeSelectorOpNotIn, domain.Avoided...))
		}
	}
	return nodes
}
