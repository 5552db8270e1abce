package state

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// QueuedUnit is what the totals have to know of a task or a gang that is queued.
type QueuedUnit struct {
	Priority int32
	Asks     *resource.Vector
	// NeedsAdmission is set if its job needs a place under a cap on jobs.
	NeedsAdmission bool
	OnlyDrivers    bool
}

// QueuedUnits counts queued units, and the ones among them that have more than drivers.
type QueuedUnits struct{ All, WithWorkers int }

// CountQueued adds a unit to the totals of what is queued, or with a delta of -1 takes it out.
func (c *Cluster) CountQueued(j *Job, u QueuedUnit, delta int) {
	priority := j.Queue.PriorityOf(u.Priority)
	j.Priorities.count(priority, delta)
	j.Queue.countPriority(priority, delta)
	c.Priorities.count(u.Priority, delta)
	units := &j.AccountPath.Queued
	if u.NeedsAdmission {
		units = &j.AccountPath.QueuedInNewJobs
	}
	units.All += delta
	if !u.OnlyDrivers {
		units.WithWorkers += delta
	}
	resource.Shift(&j.Queued, u.Asks, delta)
	for q := j.Queue; q.Parent != nil; q = q.Parent {
		resource.Shift(&q.Queued, u.Asks, delta)
	}
	c.NoteUse(j.AccountPath)
}

// Priorities counts units or queues by their priority, lowest first.
type Priorities []priorityCount

type priorityCount struct {
	priority int32
	count    int
}

// Highest is for counts that are not empty.
func (p Priorities) Highest() int32 { return p[len(p)-1].priority }

func (p *Priorities) count(priority int32, delta int) {
	i, found := slices.BinarySearchFunc(*p, priority, func(c priorityCount, priority int32) int {
		return cmp.Compare(c.priority, priority)
	})
	if !found {
		*p = slices.Insert(*p, i, priorityCount{priority: priority})
	}
	(*p)[i].count += delta
	if (*p)[i].count == 0 {
		*p = slices.Delete(*p, i, i+1)
	}
}

// PriorityOf returns what a task's priority counts as in a leaf.
func (q *Queue) PriorityOf(priority int32) int32 {
	return min(cmp.Or(priority, q.Settings.DefaultPriority), q.Settings.MaxPriority)
}

// countPriority passes a change up the tree for as long as it changes what a queue shows its parent.
func (q *Queue) countPriority(priority int32, delta int) {
	if q.Parent == nil {
		return
	}
	had, before := len(q.Priorities) > 0, q.ShownPriority()
	q.Priorities.count(priority, delta)
	has, after := len(q.Priorities) > 0, q.ShownPriority()
	if had == has && before == after {
		return
	}
	if has {
		q.Parent.countPriority(after, 1)
	}
	if had {
		q.Parent.countPriority(before, -1)
	}
}

// ShownPriority returns the priority that a queue has among its siblings.
func (q *Queue) ShownPriority() int32 {
	if q.Settings.PriorityFence || len(q.Priorities) == 0 {
		return q.Settings.PriorityOffset
	}
	shown := int64(q.Priorities.Highest()) + int64(q.Settings.PriorityOffset)
	return int32(min(max(shown, math.MinInt32), math.MaxInt32))
}
