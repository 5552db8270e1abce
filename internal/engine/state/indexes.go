package state

import (
	"iter"

	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/resource"
)

// indexes find nodes by their free resources. Each follows the changes only when it is next searched, since most
// changes are tries that have been undone by then.
type indexes struct {
	inOrder              nodeindex.Index[*Node]
	bySlot               nodeindex.BySlot
	unordered, unslotted []*Node
}

func (ns *Nodes) noteUnordered(n *Node) {
	if !n.isUnordered {
		n.isUnordered = true
		ns.indexes.unordered = append(ns.indexes.unordered, n)
	}
}

func (ns *Nodes) noteUnslotted(n *Node) {
	if !n.isUnslotted && n.IsPresent() {
		n.isUnslotted = true
		ns.indexes.unslotted = append(ns.indexes.unslotted, n)
	}
}

// unindex is for a node that is about to leave its slot.
func (ns *Nodes) unindex(n *Node) {
	x := &ns.indexes
	// An index that is never searched would otherwise keep every node that has come and gone.
	if len(x.unordered)+len(x.unslotted) > 4*len(ns.Slots) {
		ns.InOrder()
		ns.followSlots()
	}
	x.inOrder.Remove(&n.entry)
	x.bySlot.Set(n.Slot, resource.Vector{})
}

// InOrder returns the nodes of the cluster in the policy's order, with what a start can take of each. That index, and
// those of [Nodes.Idle], hold until the next change.
func (ns *Nodes) InOrder() *nodeindex.Index[*Node] {
	x := &ns.indexes
	for _, n := range x.unordered {
		n.isUnordered = false
		if !n.IsPresent() {
			continue
		}
		order := ns.Order(n)
		x.inOrder.Put(&n.entry, order, n.Free)
		if n.HasGPUs() {
			ns.reindexIdle(n, order)
		}
	}
	x.unordered = emptied(x.unordered)
	return &x.inOrder
}

func (ns *Nodes) followSlots() {
	x := &ns.indexes
	if len(x.unslotted) == 0 {
		return
	}
	for _, n := range x.unslotted {
		n.isUnslotted = false
		if n.IsPresent() {
			x.bySlot.Set(n.Slot, n.FreeProjected.Max(n.Free))
			ns.forgetSums(n)
		}
	}
	x.unslotted = emptied(x.unslotted)
}

// WithRoom yields nodes of the cluster by their slots. It skips most of those whose free resources fail a test, both
// now and later. If an amount passes the test, every larger amount must. The test may grow stricter along the way.
func (ns *Nodes) WithRoom(passes func(free *resource.Vector) bool) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		ns.followSlots()
		index := &ns.indexes.bySlot
		for slot := index.Next(0, passes); 0 <= slot && slot < len(ns.Slots); slot = index.Next(slot+1, passes) {
			if n := ns.Slots[slot]; n != nil && !yield(n) {
				return
			}
		}
	}
}
