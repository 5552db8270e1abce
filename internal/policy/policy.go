// Package policy is the one queue model. Every file format is a translator into it, and the engine reads nothing else.
// docs/reference/policy.md gives the meaning of each setting in full.
//
// A Policy is complete: defaults and inheritance have been applied by whoever built it. It is not changed after that.
package policy

import (
	"iter"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// RootName is the name and the path of the queue at the top of every tree.
const RootName = "root"

// Policy says how a cluster is shared.
type Policy struct {
	Root      *Queue
	Placement []Rule
	// FirstTaskPlacesJob keeps a job's later tasks in its queue even if they name another.
	// Tasks that name the same queue, or none, always stay.
	FirstTaskPlacesJob bool
	// AdmitInOrder gives the places under a cap on jobs to the oldest jobs, whether or not they can start yet.
	AdmitInOrder bool
	// DrainDropped has a queue that this policy drops drain, even if a rule could create it anew.
	DrainDropped bool
	// ImportedACLKey is what another scheduler's file calls an ACL, for the advice to a job that is refused. It decides
	// nothing, and is empty in allot's own format.
	ImportedACLKey string

	Nodes NodeChoice
	Pools []Pool
	// GrowsTo is what the cluster has once an autoscaler has added all that it may. See [Policy.FullSize].
	GrowsTo resource.Amounts
	// DeviceClasses gives the resource that the devices of a DRA class count as, where that is not the usual one.
	DeviceClasses map[string]string
	Preemption    Preemption
	// Reservations is how many waiting tasks or gangs may have reservations at one time. Preemptors do not count.
	Reservations int
}

// DefaultReservations is few enough to idle little of a large cluster. A small cluster has fewer, since a node takes
// only one reservation.
const DefaultReservations = 16

// NodeChoice picks among the nodes on which a task may start.
type NodeChoice struct {
	Strategy Strategy
	// Weights says how much the used fraction of each resource counts toward a node's load.
	Weights map[string]float64
	// NodeDelay is how long a task that prefers certain nodes takes no others.
	// RackDelay is how much longer it takes only those nodes, or the racks that it prefers.
	NodeDelay, RackDelay time.Duration
	Topology             Levels
}

// Strategy is how a task chooses among the nodes that suit it equally.
type Strategy string

// The strategies, as policy files spell them.
const (
	Spread  Strategy = "spread"  // the least loaded node
	BinPack Strategy = "binpack" // the most loaded node
	GPUPack Strategy = "gpupack" // the same, but for the nodes on which the task would strand more GPUs
)

// New returns a policy for the given tree under which everyone may submit, and all else has allot's defaults.
func New(root *Queue) *Policy {
	root.Submit = Everyone()
	return &Policy{
		Root: root,
		Placement: []Rule{
			{Queue: RequestedVariable, Final: AnyFailure},
			{Queue: NamespaceVariable},
			{Queue: "root.default"},
		},
		Nodes: NodeChoice{
			Strategy: GPUPack,
			Weights: map[string]float64{
				resource.CPUName: 1, resource.MemoryName: 1, resource.PodsName: 1, resource.GPUName: 1,
			},
		},
		Preemption:   DefaultPreemption(),
		Reservations: DefaultReservations,
	}
}

// PerNamespace returns the policy that applies when none is given: each namespace gets a queue of equal weight.
func PerNamespace() *Policy {
	p := New(NewParent(RootName))
	p.Root.Submit = ACL{}
	p.Root.OpenToNamesakes, p.Root.Template.OpenToNamesakes = true, true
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

// QueuesAndTemplates is Queues that also yields each template after its parent, as that parent's child "(created)".
func (p *Policy) QueuesAndTemplates() iter.Seq2[string, *Queue] {
	return func(yield func(string, *Queue) bool) {
		for path, q := range p.Queues() {
			if !walkTemplates(path, q, yield) {
				return
			}
		}
	}
}

func walkTemplates(path string, q *Queue, yield func(string, *Queue) bool) bool {
	if q == nil {
		return true
	}
	return yield(path, q) && walkTemplates(path+".(created)", q.Template, yield) &&
		walkTemplates(path+".(created)", q.ParentTemplate, yield)
}
