package engine

import (
	"errors"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ErrTooLarge refuses an event that would take a total of the cluster past [resource.MaxTotal].
// Every other total is a part of one of those, so none can overflow.
var ErrTooLarge = errors.New("the cluster's total of a resource would pass 4Ei")

// absent is the slot of a node that is not in the cluster, but that tasks are said to be on.
// Kubernetes reports nodes and pods apart, so either may come or go first.
const absent = -1

type node struct {
	Node
	slot  int
	used  resource.Vector
	free  resource.Vector
	tasks []*task
	entry nodeindex.Entry[*node]
	eased bool // it is in sleepers.easedNodes
}

// SetNode adds a node, or replaces its description. Its tasks stay, even if they no longer fit.
func (e *Engine) SetNode(description Node) error {
	before := e.capacity
	others := before
	if n := e.nodes[description.Name]; n != nil {
		others = others.Sub(n.Capacity)
	}
	if others.Add(description.Capacity).Largest() > resource.MaxTotal {
		return ErrTooLarge
	}
	n := e.nodeNamed(description.Name)
	e.withdrawNode(n)
	n.Node = description
	e.offerNode(n)
	e.resized = e.resized || !e.capacity.Equal(before)
	e.nodeChanged(n)
	return nil
}

// RemoveNode takes a node out of the cluster. Its tasks keep their quota until they are removed in turn.
func (e *Engine) RemoveNode(name string) {
	n := e.nodes[name]
	if n == nil || n.slot == absent {
		return
	}
	e.withdrawNode(n)
	e.resized = true
	e.nodeChanged(n)
	e.forgetIfUnused(n)
}

func (e *Engine) nodeNamed(name string) *node {
	n := e.nodes[name]
	if n == nil {
		n = &node{Node: Node{Name: name}, slot: absent}
		n.entry.Node = n
		e.nodes[name] = n
	}
	return n
}

func (e *Engine) forgetIfUnused(n *node) {
	if n.slot == absent && len(n.tasks) == 0 {
		delete(e.nodes, n.Name)
	}
}

func (e *Engine) offerNode(n *node) {
	if last := len(e.freeSlots) - 1; last >= 0 {
		n.slot, e.freeSlots = e.freeSlots[last], e.freeSlots[:last]
		e.slots[n.slot] = n
	} else {
		n.slot, e.slots = len(e.slots), append(e.slots, n)
	}
	e.capacity = e.capacity.Add(n.Capacity)
	e.topology.AddNode(n.slot, n.Traits)
	for _, t := range n.tasks {
		e.topology.Place(&t.member, n.slot)
	}
	e.reindex(n)
}

func (e *Engine) withdrawNode(n *node) {
	if n.slot == absent {
		return
	}
	for _, t := range n.tasks {
		e.topology.Lift(&t.member)
	}
	e.topology.RemoveNode(n.slot)
	for _, f := range e.filters {
		f.forget(n.slot)
	}
	e.index.Remove(&n.entry)
	e.capacity = e.capacity.Sub(n.Capacity)
	e.slots[n.slot], e.freeSlots = nil, append(e.freeSlots, n.slot)
	n.Node, n.slot = Node{Name: n.Name}, absent
	e.version++
}

// reindex follows every change to a present node's room.
func (e *Engine) reindex(n *node) {
	n.free = n.Capacity.Sub(n.used)
	e.index.Put(&n.entry, e.nodeChoice.order(n), n.free)
	e.version++
}

// nodeChoice is a policy's node choice with its resources numbered.
type nodeChoice struct {
	binPack bool
	weights []resourceWeight
}

type resourceWeight struct {
	id     resource.ID
	weight float64
}

func newNodeChoice(choice policy.NodeChoice, names *resource.Names) nodeChoice {
	c := nodeChoice{binPack: choice.Strategy == policy.BinPack}
	for _, name := range slices.Sorted(maps.Keys(choice.Weights)) {
		c.weights = append(c.weights, resourceWeight{names.ID(name), choice.Weights[name]})
	}
	return c
}

// order ranks a node by its load: the weighted mean of the used fractions of the resources that it has.
func (c nodeChoice) order(n *node) nodeindex.Order {
	var load, total float64
	for _, w := range c.weights {
		if capacity := n.Capacity.Get(w.id); capacity > 0 {
			load += w.weight * float64(n.used.Get(w.id)) / float64(capacity)
			total += w.weight
		}
	}
	if total > 0 {
		load /= total
	}
	if c.binPack {
		return nodeindex.Order{Score: -load, Tie: -len(n.tasks), Name: n.Name}
	}
	return nodeindex.Order{Score: load, Tie: len(n.tasks), Name: n.Name}
}
