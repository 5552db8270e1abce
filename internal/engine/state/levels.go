package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Level divides the nodes into domains by one label. If the policy lists the label, a domain is the whole path down to
// it, since two blocks may each have a rack of the same name.
type Level struct {
	domains []int // by slot
}

// NoDomain is the domain of a node that lacks a level's label, or is not in the cluster.
const NoDomain = -1

// DomainOf returns the number of a node's domain. The numbers are in the order of the domains' names.
func (l *Level) DomainOf(n *Node) int {
	if !n.IsPresent() {
		return NoDomain
	}
	return l.domains[n.Slot]
}

// Level returns the division by a label, which holds until a node or the policy changes.
func (ns *Nodes) Level(label string) *Level {
	if generation := ns.cluster.Generation.Nodes; ns.levels.Generation != generation {
		ns.levels = Cached[map[string]*Level]{map[string]*Level{}, generation}
	}
	if ns.levels.Value[label] == nil {
		ns.levels.Value[label] = ns.divideBy(label)
	}
	return ns.levels.Value[label]
}

func (ns *Nodes) divideBy(label string) *Level {
	byPath := map[string][]*Node{}
	for n := range ns.Present {
		if path, isLabelled := pathOf(n, ns.cluster.Policy.Nodes.Topology, label); isLabelled {
			byPath[path] = append(byPath[path], n)
		}
	}
	l := &Level{slices.Repeat([]int{NoDomain}, len(ns.Slots))}
	for number, path := range slices.Sorted(maps.Keys(byPath)) {
		for _, n := range byPath[path] {
			l.domains[n.Slot] = number
		}
	}
	return l
}

func pathOf(n *Node, levels policy.Levels, label string) (path string, isLabelled bool) {
	if label == policy.HostnameLabel {
		return n.Name, true
	}
	values := make([]string, levels.Index(label)+1)
	if len(values) == 0 {
		path, isLabelled = n.Traits.Labels[label]
		return path, isLabelled
	}
	for level := range values {
		values[level], isLabelled = levels.ValueAt(level, n.Traits.Labels)
	}
	return strings.Join(values, "\x00"), isLabelled
}

// AppendListed appends the nodes of a list that are in the cluster.
func (ns *Nodes) AppendListed(nodes []*Node, list *model.NodeList) []*Node {
	for _, value := range list.Values {
		if list.Label != "" {
			nodes = append(nodes, ns.byValueOf(list.Label)[value]...)
		} else if n := ns.ByName[value]; n != nil && n.IsPresent() {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// byValueOf has the nodes that lack the label under the empty value.
func (ns *Nodes) byValueOf(label string) map[string][]*Node {
	if generation := ns.cluster.Generation.Nodes; ns.labelled.Generation != generation {
		ns.labelled = Cached[map[string]map[string][]*Node]{map[string]map[string][]*Node{}, generation}
	}
	if ns.labelled.Value[label] == nil {
		byValue := map[string][]*Node{}
		for n := range ns.Present {
			byValue[n.Traits.Labels[label]] = append(byValue[n.Traits.Labels[label]], n)
		}
		ns.labelled.Value[label] = byValue
	}
	return ns.labelled.Value[label]
}
