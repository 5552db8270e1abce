package model

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Reason is why a task does not start. It is data, and package explain has the words. The zero Reason refuses nothing.
type Reason struct {
	Kind ReasonKind
	// Resource is the resource that is short, and Bound is the limit on it or on jobs.
	Resource resource.ID
	Bound    int64
	// Detail depends on the kind. For a limit it is the queue, and User or Group is set if the limit is theirs.
	Detail      string
	User, Group string
	// QuotaCommitted is set for a limit that admits the task, but not once the scale-up requests ahead of it are met.
	QuotaCommitted bool
	// Reserved is set for a limit that would admit the task, but for what other tasks have reserved.
	Reserved bool
	// IsSlow is set with AwaitingVictims while a new node would let the task start much sooner.
	IsSlow bool
}

// ReasonKind is one cause of waiting.
type ReasonKind uint8

// Why a task waits.
const (
	Queued           ReasonKind = iota + 1 // its turn has not come yet
	NoQueue                                // no queue takes it; Detail says why
	BackingOff                             // its last start failed
	QueueFull                              // a maximum does not admit it now
	TooLarge                               // a maximum will never admit it
	TaskTooLarge                           // it is above its leaf's largest task
	JobsFull                               // a cap on running jobs does not admit its job
	UserShareFull                          // its user has more than an even part of the leaf
	DriversFull                            // drivers have their share of the leaf
	SharedClaimsFull                       // a maximum would not admit it, with the claims that others pay for
	AwaitingLocality                       // the nodes that it prefers refuse it, and it takes no others yet
	LifetimeOver                           // its job's lifetime has passed
	NoPool                                 // it names only pools that are closed to its queue
	QueuePaused                            // Detail is the queue, which may be an ancestor
	JobPaused                              // someone has paused its job
	BudgetSpent                            // the fields are those of a limit, with Bound in hours
	AwaitingVictims                        // it has a plan; Detail is the node
	OwnNodeBusy                            // it is a daemon, and its node refuses it
	ScaleUpPaused                          // its gang lacks nodes, and asks for none since they have not all come
	NoNode                                 // every node refuses it
	NoNodesForGang                         // the nodes do not take all of its gang; Detail is its topology key
)

// Why one node refuses a task.
const (
	Insufficient      ReasonKind = iota + NoNodesForGang + 1
	NodeReserved                 // for other tasks
	Filtered                     // Detail is the filter's answer
	Affinity                     // Detail is the topology key, here and in the next four
	AntiAffinity                 // the task's own anti-affinity
	Repelled                     // another task's anti-affinity
	Spread                       // the node's domain is too far ahead of the emptiest
	Exclusive                    // a host port is taken
	UnmetClaims                  // Detail is the answer of its claims
	BreaksReservation            // a task with a reservation could no longer meet its own rules
)

// TakenOver is why a plan is cancelled that has yielded to another task's. Detail is that task.
const TakenOver = BreaksReservation + 1

// Refuses reports whether the reason stops a task.
func (r Reason) Refuses() bool { return r.Kind != 0 }

// IsLimit reports whether a reason is a limit on a queue, a user or a group.
func (r Reason) IsLimit() bool { return QueueFull <= r.Kind && r.Kind <= SharedClaimsFull }

// IsLasting reports whether a task with this reason will wait for ever, unless it or the policy is changed.
func (r Reason) IsLasting() bool {
	return slices.Contains([]ReasonKind{NoQueue, TooLarge, TaskTooLarge, NoPool, LifetimeOver}, r.Kind) ||
		r.Kind == JobsFull && r.Bound == 0
}

// IsAboutNodes reports whether a task with this reason lacks a place on the nodes, and nothing else.
func (r Reason) IsAboutNodes() bool { return OwnNodeBusy <= r.Kind && r.Kind <= NoNodesForGang }

// IsPause reports whether someone has paused the task's job or queue.
func (r Reason) IsPause() bool { return r.Kind == QueuePaused || r.Kind == JobPaused }

// IsReservation reports whether a node refuses only for the sake of a reservation.
func (r Reason) IsReservation() bool { return r.Kind == NodeReserved || r.Kind == BreaksReservation }

// NeedsNode reports whether a task with this reason triggers a scale-up: it lacks nothing but a node, even when all
// other scale-up requests are met.
func (r Reason) NeedsNode() bool { return r.Kind == NoNode || r.Kind == NoNodesForGang || r.IsSlow }

// PreemptionFailure is why a task that is eligible to preempt has no plan. Zero is none.
type PreemptionFailure uint8

// The failures.
const (
	NoVictims          PreemptionFailure = iota + 1 // no set of legal victims would let it start
	NoGangVictims                                   // no set was found for its gang, but the search was not complete
	NoVictimsForClaims                              // no set would give it its volumes and devices too
	SearchLimit                                     // no set was found within MaxBacktracks
	RoundLimit                                      // the round's evictions are used up
	DryRun                                          // a set was found, but the policy asks for a dry run
	CancelledRecently                               // it backs off after a cancelled plan
)

// HasSearched reports whether a search has been made for victims, and has found none that would do.
func (f PreemptionFailure) HasSearched() bool { return NoVictims <= f && f <= SearchLimit }

// Ineligibility is why a queued task may not preempt under a rule. The zero value is none.
type Ineligibility struct {
	Kind IneligibilityKind
	Rule Rule
	// Queue is the queue whose entitlement counts. Under [AtEntitlement], that queue or the task's job Has so much of
	// a Resource, has some Reserved for other tasks, Asks for more, and is Due less than the sum. Under
	// [AtUserShare] the same is said of its user.
	Queue                    string
	Resource                 resource.ID
	Has, Reserved, Asks, Due int64
	// Under [BelowThreshold] and [LowUtilization], a Fraction is in use, and the policy has a higher Threshold.
	Fraction, Threshold float64
	// Until is when a delay ends.
	Until time.Time
}

// IneligibilityKind is one of the tests that a preemptor must pass. They are in the order in which they are made.
type IneligibilityKind uint8

// Why a task may not preempt.
const (
	NoRule            IneligibilityKind = iota + 1 // the policy gives its leaf no rule
	Borrower                                       // it could start only in a pool that is lent
	LocalityDelay                                  // it still waits for the nodes that it prefers
	DriverTerminating                              // its job is about to end
	NeverEvicts                                    // it says so
	NoEntitlement                                  // no entitlement names what it asks for
	AloneInLeaf                                    // its leaf has no other job
	ProtectedWithin                                // its leaf's jobs do not evict each other
	BelowThreshold                                 // its leaf uses too little of its guarantee for its jobs to do so
	AtUserShare                                    // its request would take its user beyond that user's share
	AtEntitlement                                  // its request would take it beyond its entitlement
	LowUtilization                                 // the cluster is too idle for the policy to reclaim
	Limited                                        // a limit stops it that no victims can change
	Reversed                                       // its job has had MaxReversals
	EndlessDelay                                   // its delay is set to never end
	Delayed                                        // its delay is still running
)
