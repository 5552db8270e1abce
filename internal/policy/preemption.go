package policy

import (
	"math"
	"time"
)

// Never is a delay that does not end.
const Never = time.Duration(math.MaxInt64)

// Preemption is what a policy says about evictions throughout the cluster. The zero Preemption allows none.
// docs/reference/preemption.md has the rules in full.
type Preemption struct {
	// Reclaim is the entitlement that a task may evict for.
	Reclaim Reclaim
	// Within lets the jobs of one leaf evict each other.
	Within WithinQueue
	// Daemons lets a task that is made for one node evict there, without a delay.
	Daemons bool
	// LoweredMaximum evicts what is above a queue's maximum, after its MaximumDelay.
	LoweredMaximum bool
	// DryRun reports plans and evicts nothing.
	DryRun bool
	// MaxGracePeriod caps the time that a victim is given to terminate. It is Never for no cap.
	MaxGracePeriod time.Duration

	// Utilization is the used fraction of the cluster at or below which nothing is reclaimed.
	Utilization float64
	// Warning is added to the delay of every reclaim, and of every preemption within a leaf.
	Warning time.Duration

	// Overshoot lets a reclaim take, as a last resort, a victim whose queue is above its protected share by less than
	// the victim uses. ReclaimCapacity always does so.
	Overshoot bool
	// Moves lets a guarantee, as a last resort, evict tasks that have places reserved on other nodes.
	Moves bool
	// FenceAtMaximum, for ReclaimGuarantee, makes a fence of a queue whose maximum stops the preemptor.
	FenceAtMaximum bool
	// PerJob, for ReclaimFairShare, divides each leaf's share among its jobs. A job then preempts up to its own part,
	// and gives up only what it has above that.
	PerJob bool

	// Round is the period to which Pace, MaxPerRound and WithinMaxPerRound apply. With 0 they do not.
	Round time.Duration
	// For ReclaimCapacity, Pace is the fraction of a leaf's excess that is taken in a round, and MaxPerRound caps the
	// excess of all leaves as a fraction of the cluster.
	Pace, MaxPerRound float64
	// DeadZone, for ReclaimCapacity, is the fraction above its guarantee up to which a leaf is left alone.
	DeadZone float64
	// Balance, for ReclaimCapacity, goes on past the guarantees until the surplus too is in proportion. That rule has
	// BalanceWarning in place of Warning.
	Balance        bool
	BalanceWarning time.Duration

	// Within needs a leaf that uses WithinThreshold of its guarantee, and takes WithinMaxPerRound of that in a round.
	WithinThreshold, WithinMaxPerRound float64
	WithinSparesDrivers                bool
}

// DefaultPreemption returns what applies in allot's own format unless it says otherwise.
func DefaultPreemption() Preemption {
	return Preemption{
		Reclaim: ReclaimGuarantee, Overshoot: true, Moves: true, Daemons: true, MaxGracePeriod: 10 * time.Minute,
		Pace: 1, MaxPerRound: 1, WithinMaxPerRound: 1,
	}
}

// Reclaim is a kind of entitlement.
type Reclaim string

// The entitlements, as policy files spell them.
const (
	NoReclaim        Reclaim = "" // spelt "none"
	ReclaimGuarantee Reclaim = "guarantee"
	ReclaimFairShare Reclaim = "fairShare" // and the guarantee
	ReclaimCapacity  Reclaim = "capacity"  // the ideal allocation
)

// WithinQueue is what comes first when the jobs of one leaf evict each other. It is empty if they do not.
type WithinQueue string

// The choices, as policy files spell them.
const (
	UserLimitFirst WithinQueue = "userLimit"
	PriorityFirst  WithinQueue = "priority" // and then the user limit
)

// QueuePreemption is what a policy says about evictions for and from one queue.
type QueuePreemption struct {
	// The delays are how long a leaf's task must wait before it preempts for its guarantee or ideal allocation, for
	// FairShareThreshold of its fair share, or within the leaf.
	GuaranteeDelay, FairShareDelay, WithinDelay time.Duration
	FairShareThreshold                          float64
	// MaximumDelay is how long the queue must be above its maximum.
	MaximumDelay time.Duration
	// Fence keeps the subtree's tasks from reclaiming outside it. It is not inherited.
	Fence bool
	// Protected keeps a leaf's tasks from being victims. ProtectedWithin does so only against the leaf's own jobs, and
	// ProtectedDrivers only for drivers.
	Protected, ProtectedWithin, ProtectedDrivers bool
	// MinimumRun is how long a leaf's task runs before it can be a victim.
	MinimumRun time.Duration
}

const defaultDelay = 30 * time.Second

func defaultQueuePreemption() QueuePreemption {
	return QueuePreemption{
		GuaranteeDelay: defaultDelay, FairShareDelay: defaultDelay, WithinDelay: defaultDelay,
		MaximumDelay: defaultDelay, FairShareThreshold: 1,
	}
}
