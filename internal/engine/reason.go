package engine

import "github.com/allot-scheduler/allot/internal/resource"

// Reason is why a task does not start. It is data; package explain has the words. The zero Reason refuses nothing.
type Reason struct {
	Kind ReasonKind
	// Resource is the one that is short, and Bound the limit on it or on jobs.
	Resource resource.ID
	Bound    int64
	// Detail depends on the kind. For a limit it is the queue, and User or Group is set if the limit is on one.
	Detail      string
	User, Group string
	// SpokenFor is set for a limit that has room, but not once the tasks ahead that wait for nodes have started.
	SpokenFor bool
}

// ReasonKind is one cause of waiting.
type ReasonKind uint8

// Why a task waits.
const (
	InLine           ReasonKind = iota + 1 // its turn has not come yet
	NoQueue                                // no queue takes it; Detail says why
	BackingOff                             // its last start was refused
	QueueFull                              // a maximum has no room for it now
	TooLarge                               // that maximum never will
	TaskTooLarge                           // it is above its leaf's largest task
	JobsFull                               // a cap on running jobs has no room for its job
	UserShareFull                          // its user holds more than an even part of the leaf
	DriversFull                            // drivers hold their share of the leaf
	AwaitingLocality                       // the nodes that it prefers refuse it, and it takes no others yet
	NoNode                                 // every node refuses it
	NoNodesForGang                         // the nodes do not hold all of its gang
)

// Why one node refuses a task.
const (
	NoRoom       ReasonKind = iota + NoNodesForGang + 1
	Filtered                // Detail is the filter's answer
	Affinity                // Detail is the topology key, here and below
	AntiAffinity            // its own
	Repelled                // another task's anti-affinity
	Spread
	Exclusive
)

func (r Reason) refuses() bool { return r.Kind != 0 }

// NeedsNode reports whether a task with this reason is demand: it lacks nothing but a node, even with all other demand met.
func (r Reason) NeedsNode() bool { return r.Kind == NoNode || r.Kind == NoNodesForGang }
