package engine

import (
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// absent is the slot of a node that is not in the cluster, but that tasks are said to be on.
// Kubernetes reports nodes and pods apart, so either may come or go first.
const absent = -1

type node struct {
	Node
	slot    int
	seq     int64
	number  int64 // see numberNodes
	pool    *policy.Pool
	counted resource.Vector // its capacity, as accounts count it
	bookings
	stakes
	free     resource.Vector // for a start
	spare    resource.Vector // for a plan
	tasks    []*task
	pinned   []*task // by a hold or a plan
	hold     *hold
	cheapest memo[cheapest]
	entry    nodeindex.Entry[*node]
	eased    bool // it is in sleepers.easedNodes
}

// SetNode adds a node, or replaces its description. Its tasks stay, even if they no longer fit.
func (e *Engine) SetNode(description Node) error {
	before := e.capacity
	others := before
	if n := e.nodes[description.Name]; n != nil {
		others = others.Sub(n.counted)
	}
	if others.Add(e.inAccounts(description.Capacity, footingOf(policy.PoolAssignment{Pool: e.policy.PoolOf(description.Traits.Labels)}))).Largest() > resource.MaxTotal {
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
		n = &node{Node: Node{Name: name}, slot: absent, seq: e.nextSeq()}
		n.entry.Node = n
		e.nodes[name], e.numbered = n, false
	}
	return n
}

func (e *Engine) forgetIfUnused(n *node) {
	if n.slot == absent && len(n.tasks)+len(n.pinned) == 0 && e.nodes[n.Name] == n {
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
	e.topology.AddNode(n.slot, n.Traits)
	for _, t := range n.tasks {
		e.topology.Place(&t.member, n.slot)
	}
	for _, t := range n.pinned {
		e.topology.Reserve(&t.member, n.slot, t.pin.order)
	}
	e.joinPool(n)
	e.reindex(n)
}

func (e *Engine) withdrawNode(n *node) {
	if n.slot == absent {
		return
	}
	for _, t := range n.tasks {
		e.topology.Lift(&t.member)
	}
	for _, t := range n.pinned {
		e.topology.Unreserve(&t.member)
	}
	e.topology.RemoveNode(n.slot)
	for _, f := range e.filters {
		f.forget(n.slot)
	}
	e.index.Remove(&n.entry)
	e.capacity, n.counted, n.pool = e.capacity.Sub(n.counted), resource.Vector{}, nil
	e.slots[n.slot], e.freeSlots = nil, append(e.freeSlots, n.slot)
	n.Node, n.slot, n.spare = Node{Name: n.Name}, absent, resource.Vector{}
	e.version++
}

// reindex follows every change to a node's room.
func (e *Engine) reindex(n *node) {
	if n.slot == absent {
		return
	}
	n.lookAhead()
	before := n.free
	if n.free = n.Capacity.Sub(n.load(now)); !resource.Fits(&n.free, &before) {
		e.gains.note(n)
	}
	e.index.Put(&n.entry, e.nodeChoice.order(n), n.free)
	e.version++
}

// lookAhead follows every change to what a node will have later.
func (n *node) lookAhead() { n.spare, n.cheapest.version = n.Capacity.Sub(n.load(later)), 0 }

func (n *node) hasRoomLater(s *shape) bool { return resource.Fits(&s.request, &n.spare) }

// members yields the tasks on a node as the rules between tasks know them.
func (n *node) members(yield func(*affinity.Member) bool) {
	for _, t := range n.tasks {
		if !yield(&t.member) {
			return
		}
	}
}
