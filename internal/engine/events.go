package engine

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/topology"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Node is a machine, as the engine's owner describes it. Cordons and taints are for a [Filter] to find in the traits.
type Node struct {
	Name     string
	Capacity resource.Vector
	Traits   topology.Traits
}

// Task is one pod or container.
type Task struct {
	ID string
	// Job groups the tasks of one queue that are ordered together.
	Job      string
	Origin   policy.Origin
	Priority int32
	Created  time.Time
	Spec     *Spec
}

// Spec is what a task needs of a node, and how it looks to other tasks' rules.
// Alike tasks may share one. It is not changed once handed over.
type Spec struct {
	Request resource.Vector
	// Filter says which nodes can take the task at all. Nil means all.
	Filter Filter
	// Prefer lists sets of nodes to try first, best first.
	Prefer []Filter
	Rules  []topology.Rule
	Traits topology.Traits
}

// Filter answers the rules that depend on the node alone, such as selectors and taints.
// The engine asks once for each key and node, and again when the node changes.
type Filter interface {
	// Key is equal only for filters that give the same answers.
	Key() string
	// Refuses returns what is wrong with a node, in a few words from a small fixed set, or "" if nothing is.
	Refuses(node topology.Traits) string
}

// Start is a decision to run a task. The task takes its room and quota from then on.
type Start struct {
	Task  string
	Node  string
	Queue string
}
