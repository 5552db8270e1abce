package model

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Diagnosis is why the nodes refuse a queued task, and why preemption does not help it.
type Diagnosis struct {
	// Obstacles is why some nodes would refuse it, were it alone. The commonest reason is first.
	Obstacles []Obstacle
	// Shortage is zero unless its reason is about the nodes, and one resource is enough to explain that.
	Shortage Shortage
	// Misfit is for a gang without a shortage. It is zero if the nodes would take the gang but for its topology.
	Misfit Misfit
	// Blocker is zero unless its search for victims has found none.
	Blocker Blocker
}

// Equal reports whether two diagnoses say the same.
func (d Diagnosis) Equal(other Diagnosis) bool {
	return d.Shortage == other.Shortage && d.Blocker == other.Blocker && slices.Equal(d.Obstacles, other.Obstacles) &&
		d.Misfit.Placed == other.Misfit.Placed && slices.Equal(d.Misfit.Obstacles, other.Misfit.Obstacles)
}

// Obstacle is a reason, and the number of nodes that give it.
type Obstacle struct {
	Reason Reason
	Nodes  int
	// Lasting is set if the nodes would give it even when empty.
	Lasting bool
}

// Shortage proves that the nodes which a unit may use have too little of one resource.
type Shortage struct {
	Kind     ShortageKind
	Supply   Supply
	Resource resource.ID
	// Asked and Available are in the resource. Their meaning depends on the kind.
	Asked, Available int64
	// Members is how many tasks it is about. With [TooFewPlaces], the nodes have Places for only so many.
	Members, Places int
	// Level is the label whose value those tasks' nodes must share, if any. The figures are then the best domain's.
	Level string
	// IsOfSome is set if the tasks are only some of a gang's members.
	IsOfSome bool
	// SkipsNodes is set if the tasks may not use some nodes, for their selectors, taints or pools.
	SkipsNodes bool
}

// IsLasting reports whether the shortage would remain if every task ended but other schedulers' daemons.
func (s Shortage) IsLasting() bool { return s.Kind != 0 && s.Supply != FreeNow }

// ShortageKind is one way in which a resource can be short.
type ShortageKind uint8

// The kinds of shortage, from the plainest.
const (
	NoDomain     ShortageKind = iota + 1 // no node that they may use has the level's label; there is no resource
	OnEveryNode                          // one task has Asked for more than is Available on the best node
	InSum                                // together they have Asked for more than is Available on all the nodes
	TooFewPlaces                         // each has Asked for so much, and the nodes have too few pieces of that size
)

// Supply is which part of a node's resources a shortage counts.
type Supply uint8

// The supplies, from the largest.
const (
	WholeNodes Supply = iota
	BesideDaemons
	FreeNow
)

// Misfit is why the nodes refuse a member of a gang, once the members before it have been Placed.
type Misfit struct {
	Placed    int
	Obstacles []Obstacle
}

// Blocker is why some running tasks that are in a preemptor's way cannot be its victims.
type Blocker struct {
	Kind BlockerKind
	// Queue is the tasks' leaf, or else the queue that has the fence or the protected share.
	Queue string
	// With a protected share, its owner Uses so much of a Resource, and Keeps so much.
	Resource    resource.ID
	Uses, Keeps int64
	// Priority is that of the tasks, with [BlockedByPriority].
	Priority int32
	// Until is when the first of the tasks can be a victim, if time alone will see to that.
	Until time.Time
}

// BlockerKind is one reason for which a task is no victim.
type BlockerKind uint8

// The kinds of blocker. Where rules differ about a task, the later kind says more: that rule has come nearer to it.
const (
	BlockedByReservation   BlockerKind = iota + 1 // the resources are free, but kept for other waiting tasks
	BlockedByIneligibility                        // the task may not preempt on any node that suits it
	BlockedByStranger                             // another scheduler has the task
	BlockedByOwnJob
	BlockedByOtherQueue // the rule evicts only within the preemptor's leaf
	BlockedByOwnQueue   // the rule evicts only outside the entitled queue
	BlockedByFence
	BlockedByDaemon
	BlockedByProtection       // of the leaf
	BlockedByProtectionWithin // of the leaf's tasks against each other
	BlockedByDriver           // drivers are spared
	BlockedByPriority
	BlockedByUser       // the preemptor's own user's, or where users' limits come first another's
	BlockedByGrace      // it is terminating already, and the rule leaves it its time
	BlockedByRound      // its leaf has nothing to lose in this round
	BlockedByRefusal    // its eviction was refused a short while ago
	BlockedByMinimumRun // it has started a short while ago
	BlockedByPlan       // its job would end, and has a preemption under way
	BlockedByGuarantee
	BlockedByFairShare
	BlockedByJobShare
	BlockedByIdeal
	BlockedByUserShare
)
