package audit

import (
	"fmt"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

func hasTopology(t *task) bool { return len(t.Topology) > 0 }

// domainAt names a node's domain by all of the policy's labels down to one. It is empty if the node has no domain.
func (l *ledger) domainAt(n *node, label string) string {
	switch {
	case !n.isPresent():
		return ""
	case label == policy.HostnameLabel:
		return n.name
	}
	own, isLabelled := n.traits.Labels[label]
	var wider []string
	levels := l.policy.Nodes.Topology
	for level := range levels.Index(label) + 1 {
		if level > 0 {
			wider = append(wider, own)
		}
		own, isLabelled = levels.ValueAt(level, n.traits.Labels)
	}
	if !isLabelled {
		return ""
	}
	return fmt.Sprintf("%q", append(wider, own))
}

// requiredDomains returns the domain of each group of a unit that requires one, and false if a group has no one domain.
func (l *ledger) requiredDomains(unit []assignment) (map[model.Group]string, bool) {
	domains := map[model.Group]string{}
	for _, a := range unit {
		for _, g := range a.task.Topology {
			if g.Required == "" {
				continue
			}
			domain := l.domainAt(a.node, g.Required)
			if others, known := domains[g]; domain == "" || known && others != domain {
				return nil, false
			}
			domains[g] = domain
		}
	}
	return domains, true
}

// anchorsOf returns the domains in which a job has running tasks of a group.
func (l *ledger) anchorsOf(j *job, g model.Group, label string) (domains []string) {
	for t := range l.placed {
		isNamed := func(its model.Group) bool { return its.Name == g.Name }
		isIn := g.Name == "" && t.Gang || slices.ContainsFunc(t.Topology, isNamed)
		if t.job == j && isIn && !t.terminating && t.lingersUntil.IsZero() && l.domainAt(t.node, label) != "" {
			domains = append(domains, l.domainAt(t.node, label))
		}
	}
	return domains
}

// checkTopology judges the nodes of a unit that is about to start.
func (a *Auditor) checkTopology(u *unit, starts []assignment) {
	domains, isMet := a.requiredDomains(starts)
	if !isMet {
		a.failf(limitsHold, "%s was started across domains", u.first().ID)
	}
	for g, domain := range domains {
		if anchors := a.anchorsOf(u.job(), g, g.Required); len(anchors) > 0 && !slices.Contains(anchors, domain) {
			a.failf(limitsHold, "%s was started outside the %s of its running group", u.first().ID, g.Required)
		}
	}
	if a.hasFreeChoice(u) && len(starts) == len(u.members) {
		a.checkPreferred(u, starts)
	}
}

// hasFreeChoice reports whether a unit is one group of alike members that could have had any node with their request
// free.
func (a *Auditor) hasFreeChoice(u *unit) bool {
	first := u.first()
	differs := func(t *task) bool { return t.Spec != first.Spec || !slices.Equal(t.Topology, first.Topology) }
	isPlain := len(first.Spec.Rules)+len(first.Spec.Prefer) == 0 && !u.has(differs) && !u.has(isReplacement)
	isAlone := len(a.reservations)+len(a.plans)+len(a.policy.Pools) == 0 && len(a.Reservations()) == 0
	return len(first.Topology) == 1 && isPlain && isAlone
}

// checkPreferred wants a gang in one domain of each level, from the level that it prefers up, at which one has room.
func (a *Auditor) checkPreferred(u *unit, starts []assignment) {
	t, levels := u.first(), a.policy.Nodes.Topology
	g := t.Topology[0]
	labels := []string{g.Preferred}
	if i := levels.Index(g.Preferred); i >= 0 {
		labels = levels[min(levels.Index(g.Required)+1, i+1) : i+1]
	}
	constraints := a.constraintsOn(t, anyNode)
	for _, label := range labels {
		if label == "" || len(a.anchorsOf(u.job(), g, policy.HostnameLabel)) > 0 {
			return
		}
		slots := map[[2]string]int{}
		for _, n := range a.present {
			isUsable := a.domainAt(n, label) != "" && (g.Required == "" || a.domainAt(n, g.Required) != "")
			if isUsable && constraints.admit(n) && (t.Spec.Filter == nil || t.Spec.Filter.Aversion(*n.traits) == 0) {
				domain := [2]string{a.domainAt(n, g.Required), a.domainAt(n, label)}
				slots[domain] += int(min(n.slotsFor(t.request), math.MaxInt32))
			}
		}
		// A node may lack the label of a wider level.
		narrower := levels[levels.Index(label)+1:]
		isInOne := a.areInOne(starts, label) || levels.Index(label) >= 0 &&
			slices.ContainsFunc(narrower, func(label string) bool { return a.areInOne(starts, label) })
		for domain, count := range slots {
			if !isInOne && count >= len(starts) {
				a.failf(limitsHold, "%s was not started within one %s, though %s had room", t.ID, label, domain[1])
			}
		}
	}
}

func (l *ledger) areInOne(unit []assignment, label string) bool {
	first := l.domainAt(unit[0].node, label)
	isOutside := func(a assignment) bool { return l.domainAt(a.node, label) != first }
	return first != "" && !slices.ContainsFunc(unit, isOutside)
}
