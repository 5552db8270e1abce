package engine

import "github.com/allot-scheduler/allot/internal/resource"

// Reason is why a task does not start. It is data; package explain has the words. The zero Reason refuses nothing.
type Reason struct {
	Kind ReasonKind
	// Resource is the one that is short, for QueueFull, TooLarge, QueueSpokenFor and NoRoom.
	Resource resource.ID
	// Bound is the queue's maximum of Resource.
	Bound int64
	// Detail depends on the kind.
	Detail string
}

// ReasonKind is one cause of waiting.
type ReasonKind uint8

// Why a task waits.
const (
	InLine         ReasonKind = iota + 1 // its turn has not come yet
	NoQueue                              // no queue takes it; Detail says why
	BackingOff                           // its last start was refused
	QueueFull                            // the maximum of the queue in Detail has no room for it now
	TooLarge                             // that maximum never will
	QueueSpokenFor                       // it has, but not once the tasks ahead that wait for nodes have started
	NoNode                               // every node refuses it
	NoNodesForGang                       // the nodes do not hold all of its gang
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
