package policy

import (
	"math"
	"time"
)

// These settings are read, checked and converted. The engine does not act on them: it evicts nothing.

// NoPreemptionYet ends the warning that every reader gives for the first such setting of a file.
const NoPreemptionYet = "is read, but has no effect: allot does not preempt yet"

// Never is a delay that does not end.
const Never = time.Duration(math.MaxInt64)

// Preemption is what a policy says about evictions throughout the cluster. The zero Preemption allows none.
type Preemption struct {
	// Reclaim is the entitlement that a queue may evict for.
	Reclaim Reclaim
	// DryRun reports plans and evicts nothing.
	DryRun bool
	// LoweredMaximum evicts what is above a queue's maximum, after its MaximumDelay.
	LoweredMaximum bool
	// Utilization is the used fraction of the cluster at or below which nothing is reclaimed.
	Utilization float64
	// Warning is the time from a claim to its evictions.
	Warning time.Duration

	// The rest is for ReclaimCapacity.

	// Round is the period to which Pace, MostPerRound and WithinMostPerRound apply.
	Round time.Duration
	// Pace is the fraction of a queue's excess that is taken in a round, and MostPerRound caps all as one of the cluster.
	Pace, MostPerRound float64
	// DeadZone is the fraction above its guarantee up to which a queue is left alone.
	DeadZone float64
	// Balance goes on past the guarantees, until the surplus too is in proportion, with a warning of BalanceWarning.
	Balance        bool
	BalanceWarning time.Duration
	// Within evicts among the jobs of a leaf that uses at least WithinThreshold of its guarantee.
	Within                              WithinQueue
	WithinThreshold, WithinMostPerRound float64
}

// Reclaim is a kind of entitlement. It is empty for none.
type Reclaim string

// The entitlements, as policy files spell them.
const (
	ReclaimGuarantee Reclaim = "guarantee"
	ReclaimFairShare Reclaim = "fairShare" // and the guarantee
	ReclaimCapacity  Reclaim = "capacity"  // the ideal allocation
)

// WithinQueue is what comes first when the jobs of one leaf evict each other. It is empty if they do not.
type WithinQueue string

// The choices, as policy files spell them.
const (
	UserLimitFirst WithinQueue = "userLimit"
	PriorityFirst  WithinQueue = "priority"
)

// QueuePreemption is what a policy says about evictions for and from one queue.
type QueuePreemption struct {
	// How long the queue must be below its guarantee, below FairShareThreshold of its fair share, or above its maximum.
	GuaranteeDelay, FairShareDelay, MaximumDelay time.Duration
	FairShareThreshold                           float64
	// Fence keeps the subtree's tasks from evicting outside it. It is not handed down.
	Fence bool
	// A leaf's tasks are never victims; never for its own jobs; never if they are drivers.
	Protected, ProtectedWithin, ProtectedDrivers bool
}
