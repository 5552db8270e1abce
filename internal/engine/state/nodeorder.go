package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// nodeOrder is a policy's choice of nodes, with its resources numbered.
type nodeOrder struct {
	binPack, sparesGPUs bool
	weights             []resourceWeight
}

type resourceWeight struct {
	id     resource.ID
	weight float64
}

func newNodeOrder(choice policy.NodeChoice, names *resource.Names) nodeOrder {
	o := nodeOrder{binPack: choice.Strategy != policy.Spread, sparesGPUs: choice.Strategy == policy.GPUPack}
	for _, name := range slices.Sorted(maps.Keys(choice.Weights)) {
		o.weights = append(o.weights, resourceWeight{names.ID(name), choice.Weights[name]})
	}
	return o
}

// Packs reports whether the most loaded node comes first.
func (ns *Nodes) Packs() bool { return ns.order.binPack }

// SparesGPUs reports whether nodes are chosen so that GPUs stay usable.
func (ns *Nodes) SparesGPUs() bool { return ns.order.sparesGPUs }

// Order ranks a node by its load: the weighted mean of the used fractions of the resources that it has. Where GPUs are
// spared, the nodes that have any come after all others.
func (ns *Nodes) Order(n *Node) nodeindex.Order {
	var load, total float64
	for _, w := range ns.order.weights {
		if capacity := n.Capacity.At(w.id); capacity > 0 {
			load += w.weight * float64(n.Used.At(w.id)) / float64(capacity)
			total += w.weight
		}
	}
	if total > 0 {
		load /= total
	}
	if ns.order.sparesGPUs && n.HasGPUs() {
		return nodeindex.Order{Score: 1 / (1 + load), Tie: -len(n.Tasks), Name: n.Name}
	}
	if ns.order.binPack {
		// A plain negation would give an empty node a score of -0, which prints unlike the 0 that it equals.
		return nodeindex.Order{Score: 0 - load, Tie: -len(n.Tasks), Name: n.Name}
	}
	return nodeindex.Order{Score: load, Tie: len(n.Tasks), Name: n.Name}
}

// CompareNames has node-9 before node-10.
func CompareNames(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// NumberByName gives each node its place in the order of names.
func (ns *Nodes) NumberByName() {
	if ns.numbered {
		return
	}
	ns.numbered = true
	for i, name := range slices.SortedFunc(maps.Keys(ns.ByName), CompareNames) {
		ns.ByName[name].Number = int64(i)
	}
}
