package engine

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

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
	// Held is set for one whose room is held for other tasks.
	SpokenFor, Held bool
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
	LifetimeOver                           // its job's
	NoPool                                 // it names only pools that are closed to its queue
	AwaitingVictims                        // it has a plan; Detail is the node
	OwnNodeBusy                            // it is a daemon, and its node refuses it
	NoNode                                 // every node refuses it
	NoNodesForGang                         // the nodes do not hold all of its gang; Detail is the label of the domain that it needs
)

// Why one node refuses a task.
const (
	NoRoom       ReasonKind = iota + NoNodesForGang + 1
	RoomHeld                // for other tasks
	Filtered                // Detail is the filter's answer
	Affinity                // Detail is the topology key, here and below
	AntiAffinity            // its own
	Repelled                // another task's anti-affinity
	Spread
	Exclusive
	Unattachable // Detail is the answer of its attachments
	SpoilsHold   // it would keep a task that holds room from meeting its own rules
)

func (r Reason) refuses() bool { return r.Kind != 0 }

// IsLimit reports whether a reason is a limit on a queue, a user or a group.
func (r Reason) IsLimit() bool { return QueueFull <= r.Kind && r.Kind <= DriversFull }

// IsLasting reports whether a task with this reason will wait for ever, unless it or the policy is changed.
func (r Reason) IsLasting() bool {
	return slices.Contains([]ReasonKind{NoQueue, TooLarge, TaskTooLarge, NoPool, LifetimeOver}, r.Kind) || r.Kind == JobsFull && r.Bound == 0
}

// IsHold reports whether a node refuses only for the sake of a task that holds room.
func (r Reason) IsHold() bool { return r.Kind == RoomHeld || r.Kind == SpoilsHold }

// NeedsNode reports whether a task with this reason is demand: it lacks nothing but a node, even with all other demand met.
func (r Reason) NeedsNode() bool { return r.Kind == NoNode || r.Kind == NoNodesForGang }

// Setback is why a task that is entitled to evict has no plan. The zero Setback is none.
type Setback uint8

// The setbacks.
const (
	NoVictims               Setback = iota + 1 // no set of legal victims would let it start
	NoGangVictims                              // none was found by placing its gang's members one by one
	NoVictimsForAttachments                    // none on the nodes that can provide those, and none is sought on the others
	GaveUp                                     // none was found within MostBacktracks
	Paced                                      // the round's evictions are used up
	Rehearsed                                  // it has one, but the policy asks for a dry run
	Resting                                    // its last plan was spoiled
	Exhausted                                  // MostSpoiled of its plans were
)

// Bar is why a task that is in line makes no claim under a rule. The zero Bar is none.
type Bar struct {
	Kind BarKind
	Rule Rule
	// Queue is the one whose entitlement counts. Under [AtEntitlement], that or the task's job Has so much of a Resource,
	// Asks for more, and is Due less than the sum.
	Queue          string
	Resource       resource.ID
	Has, Asks, Due int64
	// Until is when a delay ends.
	Until time.Time
}

// BarKind is one of the tests that a claim must pass. They are in the order in which they are put.
type BarKind uint8

// The bars.
const (
	NoRule          BarKind = iota + 1 // the policy gives its leaf none
	Borrower                           // it could start only in a pool that is lent
	HoldsOut                           // for the nodes that it prefers
	DriverLeaves                       // so its job is about to end
	NeverEvicts                        // by its own word, or after MostSpoiled plans
	NoEntitlement                      // none names what it asks for
	NoGroundsWithin                    // its leaf has no other job, protects them or uses too little, or its user has an even part
	AtEntitlement
	LowUtilization
	Limited // by what no victims can change: a user's limit, or a cap
	EndlessDelay
	Delayed
)
