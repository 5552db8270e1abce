package engine

import (
	"errors"

	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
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
	e.unresolved = e.unresolved || !e.capacity.Equal(before)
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
	e.unresolved = true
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
