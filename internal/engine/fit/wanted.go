package fit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// WantedDomains returns, for each member of a unit, the labels in which its node must agree with those of others. The
// widest comes first.
func (g *Group) WantedDomains() [][]model.WantedDomain {
	byMember, groups := make([][]model.WantedDomain, len(g.tasks)), 0
	var add func(g *Group)
	add = func(g *Group) {
		groups++
		wanted := g.wanted(groups)
		for _, member := range g.members {
			byMember[member] = append(byMember[member], wanted...)
		}
		for _, part := range g.parts {
			add(part)
		}
	}
	add(g)
	return byMember
}

// wanted has the level that a group requires, and the wider levels too, since two blocks may each have a rack of one
// name. It spells the labels as some node of that level does.
func (g *Group) wanted(number int) (domains []model.WantedDomain) {
	isAlone := len(g.members) == 1 && len(g.anchors) == 0
	if g.Required == "" || isAlone && g.Required == policy.HostnameLabel {
		return nil
	}
	sample, isSettled := g.sampleNode()
	levels := g.judge.state.Policy.Nodes.Topology
	labels := []string{g.Required}
	if i := levels.Index(g.Required); i >= 0 && g.Required != policy.HostnameLabel {
		labels = levels[:i+1]
	}
	for _, label := range labels {
		if _, isAsSpelt := sample[label]; !isAsSpelt {
			label = policy.FullLabel(label)
		}
		value, isLabelled := sample[label]
		if !isLabelled && label != policy.FullLabel(g.Required) {
			continue
		}
		domain := model.WantedDomain{Group: number, Label: label, IsSettled: isSettled}
		if isSettled {
			domain.Value = value
		}
		domains = append(domains, domain)
	}
	return domains
}

// sampleNode returns the labels of a node in the level that the group requires, or nil. It reports whether a task of
// the group runs there.
func (g *Group) sampleNode() (labels map[string]string, isAnchor bool) {
	level := g.judge.state.Nodes.Level(g.Required)
	isInLevel := func(n *state.Node) bool { return n != nil && level.DomainOf(n) != state.NoDomain }
	if i := slices.IndexFunc(g.anchors, isInLevel); i >= 0 {
		return g.anchors[i].Traits.Labels, true
	}
	nodes := g.judge.state.Nodes.Slots
	if i := slices.IndexFunc(nodes, isInLevel); i >= 0 {
		return nodes[i].Traits.Labels, false
	}
	return nil, false
}
