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
	// Job identifies the tasks that are ordered and counted together. The first is placed in a queue by its origin, and
	// has the say on user and groups. A later one follows it, unless it names another queue and the policy allows that.
	Job      string
	Origin   policy.Origin
	Priority int32
	Created  time.Time
	Spec     *Spec
	// NeedsNode is set if the task is marked as demand already, so that it keeps its mark.
	NeedsNode bool
}

// Spec is what a task needs of a node, and how it looks to other tasks' rules.
// Alike tasks may share one. It is not changed once handed over.
type Spec struct {
	Request resource.Vector
	// Filter says which nodes can take the task at all. Nil means all.
	Filter Filter
	// Prefer draws the task to the nodes with the highest sum of weights.
	Prefer []Preference
	Driver bool
	Rules  []topology.Rule
	Traits topology.Traits
}

// Preference is some nodes that a task would rather run on.
type Preference struct {
	Filter Filter
	// Weight is above zero.
	Weight int
	// Rack is set for a whole area, which the task falls back to before it takes any node.
	Rack bool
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
