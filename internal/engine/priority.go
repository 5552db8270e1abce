package engine

import (
	"cmp"
	"math"
	"slices"
)

// priorities counts units or queues by their priority, lowest first.
type priorities []priorityCount

type priorityCount struct {
	priority int32
	count    int
}

func (p priorities) highest() int32 { return p[len(p)-1].priority }

func (p priorities) changed(priority int32, delta int) priorities {
	i, found := slices.BinarySearchFunc(p, priority, func(c priorityCount, priority int32) int {
		return cmp.Compare(c.priority, priority)
	})
	if !found {
		return slices.Insert(p, i, priorityCount{priority, delta})
	}
	if p[i].count += delta; p[i].count == 0 {
		return slices.Delete(p, i, i+1)
	}
	return p
}

// priorityOf returns what a task's priority counts as in a leaf.
func (q *queue) priorityOf(priority int32) int32 {
	return min(cmp.Or(priority, q.settings.DefaultPriority), q.settings.MaxPriority)
}

func (j *job) countPriority(priority int32, delta int) {
	priority = j.queue.priorityOf(priority)
	j.priorities = j.priorities.changed(priority, delta)
	j.queue.countPriority(priority, delta)
}

// countPriority passes a change up the tree for as long as it changes what a queue shows its parent.
func (q *queue) countPriority(priority int32, delta int) {
	if q.parent == nil {
		return
	}
	var before, after int32
	had := len(q.priorities) > 0
	if had {
		before = q.shownPriority()
	}
	q.priorities = q.priorities.changed(priority, delta)
	has := len(q.priorities) > 0
	if has {
		after = q.shownPriority()
	}
	if had == has && before == after {
		return
	}
	if has {
		q.parent.countPriority(after, 1)
	}
	if had {
		q.parent.countPriority(before, -1)
	}
}

// shownPriority returns the priority among its siblings of a queue that has units in line.
func (q *queue) shownPriority() int32 {
	if q.settings.PriorityFence {
		return q.settings.PriorityOffset
	}
	return int32(min(max(int64(q.priorities.highest())+int64(q.settings.PriorityOffset), math.MinInt32), math.MaxInt32))
}
