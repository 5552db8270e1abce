package state

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Branch is a domain, and the domains of the next level within it. Nobody else changes its lists.
type Branch struct {
	Nodes []*Node
	// Children is in the order of their names.
	Children []*Branch
	// IsRest is set for the nodes that lack the level's label, which are no domain.
	IsRest bool

	parent   *Branch
	free     resource.Vector
	isSummed bool
}

// tree is the whole cluster, divided by some levels.
type tree struct {
	root   *Branch
	lowest []*Branch // by slot
}

// Divide returns some nodes, or with nil the cluster, as a tree that has a level for each label. The cluster's tree is
// kept until a node or the policy changes. Any other holds only until a node's load changes.
func (ns *Nodes) Divide(nodes []*Node, labels []string) *Branch {
	if nodes != nil {
		root := &Branch{Nodes: Without(slices.Clone(nodes), nil)}
		ns.divide(root, labels, nil)
		return root
	}
	if generation := ns.cluster.Generation.Nodes; ns.trees.Generation != generation {
		ns.trees = Cached[map[string]*tree]{map[string]*tree{}, generation}
	}
	key := strings.Join(labels, "\x00")
	if ns.trees.Value[key] == nil {
		t := &tree{&Branch{Nodes: slices.Collect(ns.Present)}, make([]*Branch, len(ns.Slots))}
		ns.divide(t.root, labels, t.lowest)
		ns.trees.Value[key] = t
	}
	return ns.trees.Value[key].root
}

// divide gives a branch its children. It notes each node's lowest branch by its slot, unless that list is nil.
func (ns *Nodes) divide(b *Branch, labels []string, lowest []*Branch) {
	if len(labels) == 0 {
		for i := 0; lowest != nil && i < len(b.Nodes); i++ {
			lowest[b.Nodes[i].Slot] = b
		}
		return
	}
	level := ns.Level(labels[0])
	for rest := level.sorted(b.Nodes); len(rest) > 0; {
		domain, count := level.DomainOf(rest[0]), 1
		for count < len(rest) && level.DomainOf(rest[count]) == domain {
			count++
		}
		child := &Branch{Nodes: rest[:count:count], IsRest: domain == NoDomain, parent: b}
		ns.divide(child, labels[1:], lowest)
		b.Children, rest = append(b.Children, child), rest[count:]
	}
}

// sorted returns some nodes by their domains, and within each in the order that they had.
func (l *Level) sorted(nodes []*Node) []*Node {
	keys := make([]uint64, len(nodes))
	for i, n := range nodes {
		keys[i] = uint64(l.DomainOf(n)-NoDomain)<<32 | uint64(i)
	}
	slices.Sort(keys)
	sorted := make([]*Node, len(nodes))
	for i, key := range keys {
		sorted[i] = nodes[uint32(key)]
	}
	return sorted
}

// FreeIn returns what a start can take of a branch's nodes together. It adds up only the branches that have changed.
func (ns *Nodes) FreeIn(b *Branch) *resource.Vector {
	ns.followSlots()
	if b.isSummed {
		return &b.free
	}
	b.free, b.isSummed = resource.Vector{}, true
	for _, child := range b.Children {
		resource.Shift(&b.free, ns.FreeIn(child), 1)
	}
	for i := 0; len(b.Children) == 0 && i < len(b.Nodes); i++ {
		resource.Shift(&b.free, &b.Nodes[i].Free, 1)
	}
	return &b.free
}

// forgetSums follows a change to the load of a node that is present.
func (ns *Nodes) forgetSums(n *Node) {
	if len(ns.trees.Value) == 0 || ns.trees.Generation != ns.cluster.Generation.Nodes {
		return
	}
	for _, t := range ns.trees.Value {
		for b := t.lowest[n.Slot]; b != nil && b.isSummed; b = b.parent {
			b.isSummed = false
		}
	}
}
