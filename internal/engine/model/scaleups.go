package model

// ScaleUp is what new nodes must be like for the tasks of one scale-up request, where their specs do not say it all.
// An autoscaler that went by the specs alone would buy nodes that the tasks cannot use.
type ScaleUp struct {
	// Members has each task of the unit, in the order of its waits.
	Members []WantedNode
}

// WantedNode is what one task needs of its node, besides its spec.
type WantedNode struct {
	Task string
	// Pools has the pools that the node may be in, with "" for the nodes that are in none. Nil allows all.
	Pools   []string
	Domains []WantedDomain
}

// WantedDomain is a node label in which the tasks of a group must agree.
type WantedDomain struct {
	// Group is the same for the tasks of one group, and is unique within their unit.
	Group int
	Label string
	// IsSettled is set if tasks of the group run already, on nodes with the Value.
	IsSettled bool
	Value     string
	// Avoided has the values for which the autoscaler has failed to complete the group.
	Avoided []string
}

// Mark is what an autoscaler must know of a node with reserved resources, which it would take for free. Zero is
// nothing, and each further mark includes those before it.
type Mark uint8

// The marks.
const (
	Kept   Mark = iota + 1 // it must not remove the node
	Closed                 // nor count on the node for tasks that wait
)
