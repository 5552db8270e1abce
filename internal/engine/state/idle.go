package state

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/resource"
)

// IdleNodes is the nodes of about one size on which no GPU is in use, the least loaded first. An index of all nodes has
// the most loaded first, so a search of its first few would never see these.
type IdleNodes struct {
	nodeindex.Index[*Node]
	size  sizeKey
	nodes int // of this size, idle or not
}

// idleRecord is a GPU node's place among the idle nodes.
type idleRecord struct {
	among *IdleNodes
	entry nodeindex.Entry[*Node]
}

// HasGPUs reports whether a present node has GPUs of any kind.
func (n *Node) HasGPUs() bool { return n.idle != nil }

// HasAnyWithoutGPUs reports whether some node of the cluster has none.
func (ns *Nodes) HasAnyWithoutGPUs() bool {
	others := ns.Count()
	for _, size := range ns.Idle {
		others -= size.nodes
	}
	return others > 0
}

// joinSize is for a node that has just been offered.
func (ns *Nodes) joinSize(n *Node) {
	ns.cluster.Mix.gpusIn(&n.Capacity, func(gpu resource.ID, _ int64) {
		if n.idle != nil {
			return
		}
		size := sizeOf(&n.Capacity, gpu)
		i, exists := slices.BinarySearchFunc(ns.Idle, size, func(x *IdleNodes, k sizeKey) int {
			return x.size.compare(k)
		})
		if !exists {
			ns.Idle = slices.Insert(ns.Idle, i, &IdleNodes{size: size})
		}
		n.idle = &idleRecord{among: ns.Idle[i]}
		n.idle.entry.Node = n
		n.idle.among.nodes++
	})
}

func (ns *Nodes) leaveSize(n *Node) {
	if n.idle == nil {
		return
	}
	among := n.idle.among
	among.Remove(&n.idle.entry)
	among.nodes--
	if among.nodes == 0 {
		ns.Idle = Without(ns.Idle, among)
	}
	n.idle = nil
}

// reindexIdle follows a change to the load of a GPU node, which has a given order in the index of all.
func (ns *Nodes) reindexIdle(n *Node, order nodeindex.Order) {
	among := n.idle.among
	if gpu := among.size.resource; !ns.order.sparesGPUs || n.Free.Get(gpu) < n.Capacity.Get(gpu) {
		among.Remove(&n.idle.entry)
		return
	}
	among.Put(&n.idle.entry, nodeindex.Order{Score: -order.Score, Tie: -order.Tie, Name: order.Name}, n.Free)
}
