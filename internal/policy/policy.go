// Package policy is the one queue model. Every file format is a translator into it, and the engine reads nothing else.
//
// A Policy is complete: defaults and inheritance have been applied by whoever built it. It is not changed after that.
package policy

import (
	"iter"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/resource"
)

// RootName is the name and the path of the queue at the top of every tree.
const RootName = "root"

// Policy says how a cluster is shared.
type Policy struct {
	Root      *Queue
	Placement []Rule
	Nodes     NodeChoice
}

// Queue is one queue of the tree. Only leaves take tasks.
type Queue struct {
	Name string
	At   diag.Place

	// Weight is the queue's share relative to its siblings'. It is above zero.
	Weight float64
	// Guarantee is what the queue is served first up to. Nothing is kept idle for it.
	Guarantee resource.Amounts
	// Maximum caps the subtree's use. A resource that it does not name is unlimited.
	Maximum resource.Amounts
	// Order ranks the jobs of a leaf. Ties go to the older job.
	Order []OrderKey

	// Parent is set on a queue that has children, or is there for placement rules to create them in.
	Parent   bool
	Children []*Queue
	// QueueOrder ranks the children. It always includes ByShare.
	QueueOrder []OrderKey
	// ShareBy says what the children's use is measured against.
	ShareBy ShareBasis
	// Template holds the settings of the leaves that placement rules create here. Every parent has one.
	Template *Queue
}

// OrderKey is one criterion for who goes next. In a list, each key breaks the ties of those before it.
type OrderKey string

// The order keys, as policy files spell them.
const (
	ByArrival  OrderKey = "fifo"     // the oldest
	ByShare    OrderKey = "fair"     // the one that has least
	ByPriority OrderKey = "priority" // the one whose most urgent waiting task is highest
)

// ShareBasis is how sibling queues' use is compared.
type ShareBasis string

const (
	// ShareByWeight serves queues below their guarantee first, then divides the cluster by weight.
	ShareByWeight ShareBasis = "weight"
	// ShareByGuarantee measures use against the guarantee throughout, so the surplus is divided in its proportions.
	// A resource without a guarantee is measured against the nearest maximum, or else the cluster.
	ShareByGuarantee ShareBasis = "guarantee"
)

// NodeChoice picks among the nodes on which a task may start.
type NodeChoice struct {
	Strategy Strategy
	// Weights says how much the used fraction of each resource counts toward a node's load.
	Weights map[string]float64
}

// Strategy is which end of the nodes, sorted by load, is tried first.
type Strategy string

// The strategies, as policy files spell them.
const (
	Spread  Strategy = "spread"  // the least loaded node
	BinPack Strategy = "binpack" // the most loaded node
)

// NewLeaf returns a leaf with allot's default settings.
func NewLeaf(name string) *Queue {
	return &Queue{
		Name:       name,
		Weight:     1,
		Order:      []OrderKey{ByPriority, ByArrival},
		QueueOrder: []OrderKey{ByShare},
		ShareBy:    ShareByWeight,
	}
}

// NewParent returns a parent with allot's default settings.
func NewParent(name string, children ...*Queue) *Queue {
	q := NewLeaf(name)
	q.Parent, q.Children, q.Template = true, children, NewLeaf("")
	return q
}

// New returns a policy for the given tree, with allot's default placement and node choice.
func New(root *Queue) *Policy {
	return &Policy{
		Root: root,
		Placement: []Rule{
			{Queue: RequestedVariable, Final: true},
			{Queue: NamespaceVariable},
			{Queue: "root.default"},
		},
		Nodes: NodeChoice{
			Strategy: Spread,
			Weights:  map[string]float64{resource.CPUName: 1, resource.MemoryName: 1, resource.PodsName: 1, resource.GPUName: 1},
		},
	}
}

// PerNamespace returns the policy that holds when none is given: each namespace gets a queue of equal weight.
func PerNamespace() *Policy {
	p := New(NewParent(RootName))
	p.Placement = []Rule{{Queue: NamespaceVariable, Create: true}}
	return p
}

// Queues yields every declared queue with its full path, parents before their children.
func (p *Policy) Queues() iter.Seq2[string, *Queue] {
	return func(yield func(string, *Queue) bool) { walk(RootName, p.Root, yield) }
}

func walk(path string, q *Queue, yield func(string, *Queue) bool) bool {
	if !yield(path, q) {
		return false
	}
	for _, child := range q.Children {
		if !walk(path+"."+child.Name, child, yield) {
			return false
		}
	}
	return true
}
