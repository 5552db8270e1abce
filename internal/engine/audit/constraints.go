package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
)

// constraint is one test that a present node must pass to take a task.
type constraint func(*node) bool

type constraints []constraint

func (cs constraints) admit(n *node) bool {
	return !slices.ContainsFunc(cs, func(admits constraint) bool { return !admits(n) })
}

// constraintsOn returns a task's pool, filter and locality, and every rule between tasks as things stand.
func (c *cluster) constraintsOn(t *task, loc locality) constraints {
	cs := constraints{func(n *node) bool { return t.suits(n, loc) }}
	var affinities []affinity.Rule
	for _, rule := range t.Spec.Rules {
		switch {
		case !rule.Demands():
		case rule.Kind == affinity.Affinity:
			affinities = append(affinities, rule)
		case rule.Kind == affinity.Spread:
			cs = append(cs, c.staysSpread(t, rule))
		default:
			cs = append(cs, avoids(rule, c.countSelected(rule)))
		}
	}
	if len(affinities) > 0 {
		cs = append(cs, c.hasPartners(t, affinities))
	}
	for other := range c.repelling {
		for _, rule := range other.Spec.Rules {
			if domain, in := domainOf(other.node, rule); in && rule.Kind == affinity.AntiAffinity && t.matches(rule) {
				cs = append(cs, avoids(rule, map[string]int{domain: 1}))
			}
		}
	}
	return cs
}

// slotsFor returns how many tasks like t fit on the nodes where the first of them could start.
func (c *cluster) slotsFor(t *task, loc locality) (sum int64) {
	cs := c.constraintsOn(t, loc)
	for _, n := range c.present {
		if slots := n.slotsFor(t.request); slots > 0 && cs.admit(n) {
			sum += slots
		}
	}
	return sum
}

// suits reports whether a present node meets the constraints of a task that do not depend on other tasks.
func (t *task) suits(n *node, loc locality) bool {
	return n.pool == t.pool && (t.Spec.Filter == nil || t.Spec.Filter.Refuses(*n.traits) == "") && loc.admits(t, n)
}

func (t *task) matches(rule affinity.Rule) bool { return rule.Selector.Matches(t.Spec.Traits) }

// constrains reports whether a required rule of a task selects another task.
func (t *task) constrains(other *task) bool {
	return slices.ContainsFunc(t.Spec.Rules, func(r affinity.Rule) bool { return r.Demands() && other.matches(r) })
}

func domainOf(n *node, rule affinity.Rule) (domain string, in bool) {
	switch {
	case !n.isPresent():
		return "", false
	case rule.Key == "":
		return n.name, true
	}
	domain, in = n.traits.Labels[rule.Key]
	return domain, in
}

func inScope(n *node, rule affinity.Rule) bool {
	return rule.Scope == nil || rule.Scope.Includes(*n.traits)
}

// countSelected returns the number of tasks that a rule selects in each domain that has any.
func (c *cluster) countSelected(rule affinity.Rule) map[string]int {
	counts := map[string]int{}
	for t := range c.placed {
		if rule.Kind == affinity.Spread && t.isEnding() {
			continue
		}
		if domain, in := domainOf(t.node, rule); in && t.matches(rule) && inScope(t.node, rule) {
			counts[domain]++
		}
	}
	return counts
}

func avoids(rule affinity.Rule, counts map[string]int) constraint {
	return func(n *node) bool {
		domain, in := domainOf(n, rule)
		return !in || counts[domain] == 0
	}
}

// hasPartners is the constraint of all of a task's affinities. As in Kubernetes, the first of some tasks that select
// each other needs no partner.
func (c *cluster) hasPartners(t *task, rules []affinity.Rule) constraint {
	counts := make([]map[string]int, len(rules))
	isFirst := true
	for i, rule := range rules {
		counts[i] = c.countSelected(rule)
		isFirst = isFirst && len(counts[i]) == 0 && t.matches(rule)
	}
	return func(n *node) bool {
		for i, rule := range rules {
			if domain, in := domainOf(n, rule); !in || counts[i][domain] == 0 && !isFirst {
				return false
			}
		}
		return true
	}
}

func (c *cluster) staysSpread(t *task, rule affinity.Rule) constraint {
	counts := c.countSelected(rule)
	domains := map[string]bool{}
	emptiest := len(c.placed)
	for _, n := range c.present {
		if domain, in := domainOf(n, rule); in && inScope(n, rule) {
			domains[domain] = true
			emptiest = min(emptiest, counts[domain])
		}
	}
	if len(domains) < max(rule.MinDomains, 1) {
		emptiest = 0
	}
	maxCount := emptiest + rule.MaxSkew
	if t.matches(rule) {
		maxCount-- // the task itself will count
	}
	return func(n *node) bool {
		domain, in := domainOf(n, rule)
		return in && counts[domain] <= maxCount
	}
}
