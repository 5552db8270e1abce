package model

import (
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
)

// Wait is the state of one waiting task.
type Wait struct {
	Task string
	// Queue is the full path of its leaf, or empty if it has none.
	Queue string
	// Pool is the pool whose quota its scale-up request counts on.
	Pool    string
	Reason  Reason
	Failure PreemptionFailure
	// Reserves is set if it has a reservation without a plan. With QuotaOnly it has no nodes yet, and may have to wait
	// for nodes afterwards.
	Reserves, QuotaOnly bool
	// HasGivenUp is set if the search for nodes for its gang has ended at its bounds.
	HasGivenUp bool
	// PercentLimit, unless it is zero, is a maximum that keeps nodes from being bought for it, and is a percentage of
	// the nodes that there are. It is the reason, or else a maximum in another pool than that of its request.
	PercentLimit Reason
	// LacksPlace is set if it has been overtaken, because there was no place for its reservation.
	LacksPlace bool
	// Expected is when the reservation will be enough, if that is known.
	Expected time.Time
	// PausedUntil is set with [ScaleUpPaused].
	PausedUntil time.Time
	// Period and RenewsAt are those of the budget, with [BudgetSpent].
	Period   policy.Period
	RenewsAt time.Time
	// ScaleUp is nil unless its request needs one. The tasks of a unit share it. Only an update of demand sets it.
	ScaleUp *ScaleUp
}

// Inquiry is all that can be said of why one task waits.
type Inquiry struct {
	Wait
	// Members is how many tasks start together with it, itself included.
	Members int
	// Priority is that of the tasks that start together.
	Priority int32
	// Quota is set if its reason is a limit.
	Quota *Quota
	// Further is the other maximums that stop it.
	Further []Reason
	// Diagnosis is empty unless it is queued, and so is the number of Nodes in the cluster.
	Diagnosis
	Nodes int
	// Of the tasks that are Queued in its leaf, so many are Ahead of it.
	Ahead, Queued int
	// Ineligibility is why it may not preempt. It is zero if it may, or is not queued.
	Ineligibility Ineligibility
	// Assignments is the nodes that are reserved for it and its gang.
	Assignments []Assignment
	// Awaits is the terminating tasks that its plan counts on.
	Awaits []string
	// Budget is set with [BudgetSpent].
	Budget *BudgetStatus
	// Standings has each level at which past use orders it, from its user up. It is empty unless it is queued.
	Standings []Standing
	Controls  JobControls
}

// Quota is the state of the limit that a reason names. It is in the reason's resource or, for a cap on jobs, in jobs.
type Quota struct {
	// Used is by running tasks, Reserved is for waiting tasks, and Demand is what the scale-up requests will take.
	Used, Reserved, Demand int64
	Asked                  int64
	// Consumers is the jobs that use most of the quota, out of Jobs that use any.
	Consumers []Consumer
	Jobs      int
}

// Consumer is a job's part of a quota.
type Consumer struct {
	Job, Queue, User string
	Amount           int64
}
