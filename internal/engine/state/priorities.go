package state

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// PlacedByPriority is the placed tasks of a leaf by their own priorities, the lowest first.
type PlacedByPriority []PlacedAtPriority

// PlacedAtPriority is some placed tasks of one priority.
type PlacedAtPriority struct {
	Priority int32
	Tasks    int
	// Remaining leaves out the tasks that are terminating.
	Remaining resource.Vector
}

// Tasks counts the tasks of all priorities.
func (all PlacedByPriority) Tasks() (count int) {
	for i := range all {
		count += all[i].Tasks
	}
	return count
}

// PlacedByPriority visits a leaf's tasks when it is first asked. From then on the leaf keeps count.
func (q *Queue) PlacedByPriority() PlacedByPriority {
	if q.byPriority == nil {
		q.byPriority = new(PlacedByPriority)
		for _, t := range q.PlacedTasks() {
			t.countByPriority(1)
		}
	}
	return *q.byPriority
}

// countByPriority adds a placed task to its leaf's count, if that has one. With a delta of -1 it takes the task out.
func (t *Task) countByPriority(delta int) {
	if t.Job == nil || t.Job.Queue.byPriority == nil {
		return
	}
	all := t.Job.Queue.byPriority
	i, found := slices.BinarySearchFunc(*all, t.Priority, func(some PlacedAtPriority, priority int32) int {
		return cmp.Compare(some.Priority, priority)
	})
	if !found {
		*all = slices.Insert(*all, i, PlacedAtPriority{Priority: t.Priority})
	}
	some := &(*all)[i]
	some.Tasks += delta
	if !t.IsTerminating() {
		resource.Shift(&some.Remaining, t.Charge, delta)
	}
	if some.Tasks == 0 {
		*all = slices.Delete(*all, i, i+1)
	}
}
