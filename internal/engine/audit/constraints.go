package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
)

// allows returns a test of whether a present node meets a task's filter and every rule between tasks, as things stand.
func (l *ledger) allows(t *task) func(*node) bool {
	var tests []func(*node) bool
	if f := t.Spec.Filter; f != nil {
		tests = append(tests, func(n *node) bool { return f.Refuses(*n.traits) == "" })
	}
	tests = append(tests, func(n *node) bool { return l.isInPoolOf(t, n) })
	var partners []affinity.Rule
	for _, rule := range t.Spec.Rules {
		switch {
		case !rule.Demands():
		case rule.Kind == affinity.Affinity:
			partners = append(partners, rule)
		case rule.Kind == affinity.Spread:
			tests = append(tests, l.staysSpread(t, rule))
		default:
			tests = append(tests, avoids(rule, l.count(rule)))
		}
	}
	if len(partners) > 0 {
		tests = append(tests, l.hasPartners(t, partners))
	}
	for other := range l.repelling {
		for _, rule := range other.Spec.Rules {
			if domain, in := domainOf(other.node, rule); in && rule.Kind == affinity.AntiAffinity && rule.Selector.Matches(t.Spec.Traits) {
				tests = append(tests, avoids(rule, map[string]int{domain: 1}))
			}
		}
	}
	return func(n *node) bool {
		return !slices.ContainsFunc(tests, func(passes func(*node) bool) bool { return !passes(n) })
	}
}

func domainOf(n *node, rule affinity.Rule) (domain string, in bool) {
	switch {
	case n.traits == nil:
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

// count returns the number of tasks that a rule selects in each domain that has any.
func (l *ledger) count(rule affinity.Rule) map[string]int {
	counts := map[string]int{}
	for t := range l.placed {
		if rule.Kind == affinity.Spread && (t.leaving || t.lingers()) {
			continue
		}
		if domain, in := domainOf(t.node, rule); in && rule.Selector.Matches(t.Spec.Traits) && inScope(t.node, rule) {
			counts[domain]++
		}
	}
	return counts
}

func avoids(rule affinity.Rule, counts map[string]int) func(*node) bool {
	return func(n *node) bool {
		domain, in := domainOf(n, rule)
		return !in || counts[domain] == 0
	}
}

func (l *ledger) hasPartners(t *task, rules []affinity.Rule) func(*node) bool {
	counts := make([]map[string]int, len(rules))
	founder := true
	for i, rule := range rules {
		counts[i] = l.count(rule)
		founder = founder && len(counts[i]) == 0 && rule.Selector.Matches(t.Spec.Traits)
	}
	return func(n *node) bool {
		for i, rule := range rules {
			if domain, in := domainOf(n, rule); !in || counts[i][domain] == 0 && !founder {
				return false
			}
		}
		return true
	}
}

func (l *ledger) staysSpread(t *task, rule affinity.Rule) func(*node) bool {
	counts, domains := l.count(rule), map[string]bool{}
	emptiest := len(l.placed)
	for _, n := range l.present {
		if domain, in := domainOf(n, rule); in && inScope(n, rule) {
			domains[domain] = true
			emptiest = min(emptiest, counts[domain])
		}
	}
	if len(domains) < max(rule.MinDomains, 1) {
		emptiest = 0
	}
	itself := 0
	if rule.Selector.Matches(t.Spec.Traits) {
		itself = 1
	}
	return func(n *node) bool {
		domain, in := domainOf(n, rule)
		return in && counts[domain]+itself-emptiest <= rule.MaxSkew
	}
}

// isTogether reports whether a gang that needs one domain has one. Its nodes must be present.
func isTogether(spots []spot) bool {
	together := spots[0].task.Topology
	return together.Key == "" || together.Preferred || !slices.ContainsFunc(spots, func(s spot) bool {
		domain, labelled := s.node.traits.Labels[together.Key]
		return !labelled || domain != spots[0].node.traits.Labels[together.Key]
	})
}
