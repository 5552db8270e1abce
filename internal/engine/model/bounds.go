package model

import "time"

// These are the bounds and timeouts that hosts, explanations and the auditor have to know too.
const (
	// A task whose start fails backs off for FirstStartBackoff, then twice as long each time, up to MaxStartBackoff.
	FirstStartBackoff = time.Second
	MaxStartBackoff   = 32 * time.Second

	// A task whose plan is cancelled does not preempt for FirstPreemptionBackoff, then for twice as long each time,
	// up to MaxPreemptionBackoff. That bounds the evictions that are made for it in vain. It begins afresh if it has no
	// cancellation for as long again.
	FirstPreemptionBackoff = 10 * time.Second
	MaxPreemptionBackoff   = time.Hour
	// TakeoverWindow is how long before the end of its delay a task may take over a plan, if it needs more victims too.
	TakeoverWindow = time.Minute

	// A job stops preempting once MaxReversals of its preemptions in a row were each followed by a loss of its own,
	// within ReversalWindow or before any task has ended or any node has changed. Entitlements in unlike resources can
	// otherwise have two jobs evict each other for ever.
	MaxReversals   = 3
	ReversalWindow = time.Hour

	// OverdueTimeout is how long past its time a terminating task is still expected to go.
	OverdueTimeout = 30 * time.Second
	// EvictionCooldown is how long a task whose eviction failed is no victim.
	EvictionCooldown = 5 * time.Minute
	// A job's first loss of work adds FirstRestartCost to its time run as a victim, and each further loss adds
	// RestartCostGrowth times as much as the last. So one loss changes few choices, and no job is picked again and
	// again.
	FirstRestartCost  = time.Hour
	RestartCostGrowth = 4
	// UsualGrace is the grace period up to which victims count as equally quick. It is Kubernetes's default.
	UsualGrace = 30 * time.Second

	// Where protected shares leave a choice among unlike victims, finding a set is a knapsack problem. These bound how
	// often a search takes a choice back, on one node and on all nodes together. Its first try is never bounded.
	MaxBacktracksPerNode = 1024
	MaxBacktracks        = 16 * MaxBacktracksPerNode

	// ReservationTimeout is how long a reservation with no expected start may make no progress. What it has reserved
	// is then open to all. The timeout doubles each time, so that in the end it outlasts any task that ends.
	ReservationTimeout = time.Hour
	// ScaleUpTimeout is how long alike tasks may have scale-up requests without any of them starting, before they
	// yield their quota to other tasks. It is what Cluster Autoscaler gives a node to come.
	ScaleUpTimeout = 15 * time.Minute
	// A gang whose request has kept nodes idle in vain has none for FirstScaleUpPause, which is long enough for an
	// autoscaler to remove them. Each further pause is ScaleUpPauseGrowth times as long, up to MaxScaleUpPause.
	FirstScaleUpPause  = time.Hour
	ScaleUpPauseGrowth = 4
	MaxScaleUpPause    = 24 * time.Hour
	// SlowWait is how long a preemptor may have to wait for terminating tasks without triggering a scale-up. A new node
	// takes about as long to come.
	SlowWait = 2 * time.Minute

	// MaxConsumers bounds the jobs that a [Quota] names.
	MaxConsumers = 3
)
