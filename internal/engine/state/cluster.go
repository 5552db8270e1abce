package state

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Cluster is what all parts of the state have in common.
type Cluster struct {
	Names  *resource.Names
	Policy *policy.Policy
	// Now is the time of the last step.
	Now time.Time
	// Capacity is that of all nodes, and Used is what all placed tasks request, other schedulers' included. Both are
	// as accounts count them.
	Capacity, Used resource.Vector
	Affinity       *affinity.Table
	Mix            Mix
	// KnowsTimes is set once a task has declared a run time, or a job has had a lifetime.
	KnowsTimes bool
	// Priorities is those of all queued tasks.
	Priorities Priorities
	Generation Generations
	Changes    Changes

	sharedCapacity resource.Vector // the part of Capacity that no node has
	pastUse        pastUse
	lastSeq        int64
	admitAgain     bool // a cap on jobs may have a place for one more
}

// RefreshMix has the choice of nodes follow the tasks that have come and gone.
func (c *Cluster) RefreshMix() {
	if hasChanged := c.Mix.Refresh(); hasChanged {
		c.Generation.Placement++
	}
}

// NextSeq numbers things as they are made. It is the last tie-break of every order.
func (c *Cluster) NextSeq() int64 {
	c.lastSeq++
	return c.lastSeq
}

// Generations is what caches depend on. Each advances whenever its subject may have changed, in a transaction too.
type Generations struct {
	Nodes     uint64 // the description of a node
	Placement uint64 // a node's answer to a task
	Usage     uint64 // an account, or the tasks that are queued
	Tree      uint64 // which queues there are, or their bounds
	Outside   uint64 // other schedulers' tasks, or the users of shared claims
	Caps      uint64 // whether a cap on jobs that concerns several users or leaves is full
}

// Cached is an answer that holds for one generation.
type Cached[T any] struct {
	Value      T
	Generation uint64
}

// Sooner returns the earlier of two times, of which a zero time never comes.
func Sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Without removes an item from a list, in place.
func Without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
