package state

import (
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// absent is the slot of a node that is not in the cluster, but that tasks are said to be on.
// Kubernetes reports nodes and pods apart, so either may come or go first.
const absent = -1

// Node is a machine, and what is on it.
type Node struct {
	model.Node
	ID   side.ID
	Slot int
	Seq  int64
	// Number is its place in the order of names, as of the last call of [Nodes.NumberByName].
	Number int64
	Pool   *policy.Pool
	Usage
	// Free is what a start can take, and FreeProjected is what a plan can take.
	Free, FreeProjected resource.Vector
	Tasks               []*Task
	// ReservedBy is the one reservation without a plan that may have the node, or nil.
	ReservedBy *Reservation
	// Revision advances with every change to the node, its tasks and its plans. What is merely reserved does not count.
	Revision uint64

	counted   resource.Vector // its capacity, as accounts count it
	reserved  reservedSum
	nominated []*Task // by a reservation or a plan
	entry     nodeindex.Entry[*Node]
	idle      *idleRecord // nil unless it is present and has GPUs
	// These are set while the indexes have yet to follow a change.
	isUnordered, isUnslotted bool
}

// IsPresent reports whether the node is in the cluster.
func (n *Node) IsPresent() bool { return n.Slot != absent }

// Load returns how much of the node is taken.
func (n *Node) Load(when When) resource.Vector { return n.load(&n.reserved, when) }

// Members yields the tasks on the node as the affinity table knows them.
func (n *Node) Members(yield func(*affinity.Member) bool) {
	for _, t := range n.Tasks {
		if !yield(&t.Member) {
			return
		}
	}
}

// Nodes is the nodes of the cluster, and the absent nodes that tasks are on.
type Nodes struct {
	ByName map[string]*Node
	// Slots has the nodes that are in the cluster, and nil for a free slot. It never shrinks.
	Slots         []*Node
	RecentlyFreed RecentlyFreed
	// Idle has each size of GPU node, the fewest GPUs first.
	Idle []*IdleNodes

	cluster   *Cluster
	ids       side.IDs
	freeSlots []int
	order     nodeOrder
	levels    Cached[map[string]*Level]             // by label
	labelled  Cached[map[string]map[string][]*Node] // by label and value
	trees     Cached[map[string]*tree]              // by labels
	pools     Cached[map[string][]*Node]
	indexes   indexes
	numbered  bool // no node has come since NumberByName
}

// Present yields the nodes that are in the cluster. The state may take events between two.
func (ns *Nodes) Present(yield func(*Node) bool) {
	for slot := range ns.Slots {
		if n := ns.Slots[slot]; n != nil && !yield(n) {
			return
		}
	}
}

// Count returns how many nodes are in the cluster.
func (ns *Nodes) Count() int { return len(ns.Slots) - len(ns.freeSlots) }

func (ns *Nodes) named(name string) *Node {
	n := ns.ByName[name]
	if n == nil {
		n = &Node{Node: model.Node{Name: name}, ID: ns.ids.New(), Slot: absent, Seq: ns.cluster.NextSeq()}
		n.entry.Node = n
		ns.ByName[name] = n
		ns.numbered = false
	}
	return n
}

// ForgetIfUnused drops an absent node that no task is on or nominated to.
func (ns *Nodes) ForgetIfUnused(n *Node) {
	if !n.IsPresent() && len(n.Tasks)+len(n.nominated) == 0 && ns.ByName[n.Name] == n {
		delete(ns.ByName, n.Name)
		ns.ids.Free(n.ID)
	}
}

func (ns *Nodes) offer(n *Node) {
	if last := len(ns.freeSlots) - 1; last >= 0 {
		n.Slot, ns.freeSlots = ns.freeSlots[last], ns.freeSlots[:last]
		ns.Slots[n.Slot] = n
	} else {
		n.Slot = len(ns.Slots)
		ns.Slots = append(ns.Slots, n)
	}
	ns.joinSize(n)
	table := ns.cluster.Affinity
	table.AddNode(n.Slot, n.Traits)
	for _, t := range n.Tasks {
		table.Place(&t.Member, n.Slot)
	}
	for _, t := range n.nominated {
		table.Reserve(&t.Member, n.Slot, t.nomination.Order)
	}
}

func (ns *Nodes) withdraw(n *Node) {
	if !n.IsPresent() {
		return
	}
	c := ns.cluster
	for _, t := range n.Tasks {
		c.Affinity.Lift(&t.Member)
	}
	for _, t := range n.nominated {
		c.Affinity.Unreserve(&t.Member)
	}
	c.Affinity.RemoveNode(n.Slot)
	c.Changes.VacatedSlots = append(c.Changes.VacatedSlots, n.Slot)
	c.Capacity = c.Capacity.Sub(n.counted)
	c.Generation.Placement++
	ns.unindex(n)
	ns.leaveSize(n)
	ns.Slots[n.Slot] = nil
	ns.freeSlots = append(ns.freeSlots, n.Slot)
	n.Node, n.Slot, n.Pool = model.Node{Name: n.Name}, absent, nil
	n.counted, n.FreeProjected = resource.Vector{}, resource.Vector{}
}

func (ns *Nodes) reportChanged(n *Node) {
	c := ns.cluster
	c.Generation.Nodes++
	c.Changes.Report(Event | NodeAnswers | PlansAtRisk)
	c.Changes.Nodes = append(c.Changes.Nodes, n)
	c.Affinity.TakeFreed() // NodeAnswers covers every counter.
}

// project follows every change to what a node will have later.
func (ns *Nodes) project(n *Node) {
	n.FreeProjected = n.Capacity.Sub(n.Load(Projected))
	n.Revision++
	ns.noteUnslotted(n)
}

// reindex follows every change to a node's load.
func (ns *Nodes) reindex(n *Node) {
	if n.IsPresent() {
		ns.project(n)
		ns.recountFree(n)
	}
}

// recountFree is reindex for a change to what a start can take alone.
func (ns *Nodes) recountFree(n *Node) {
	free, load := n.Capacity, n.Load(Current)
	resource.Shift(&free, &load, -1)
	if !resource.Fits(&free, &n.Free) {
		ns.RecentlyFreed.add(n)
	}
	n.Free = free
	ns.noteUnordered(n)
	ns.noteUnslotted(n)
	ns.cluster.Generation.Placement++
}

// RecentlyFreed is the last few nodes whose free resources have grown, in a transaction too.
type RecentlyFreed struct {
	// Count is how often a node has been added.
	Count uint64
	// Latest has the node that was added as number i at index i modulo its length.
	Latest [64]*Node
}

func (r *RecentlyFreed) add(n *Node) {
	r.Latest[r.Count%uint64(len(r.Latest))] = n
	r.Count++
}
