package engine

import (
	"iter"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// QueueView is the state of a queue.
type QueueView struct {
	Path     string
	Settings *policy.Queue
	// Used is by the whole subtree.
	Used resource.Vector
}

// Queues yields every queue, declared or not: parents before their children, and those in the order in which they came.
func (e *Engine) Queues() iter.Seq[QueueView] {
	return func(yield func(QueueView) bool) { e.root.view(yield) }
}

func (q *queue) view(yield func(QueueView) bool) bool {
	if !yield(QueueView{q.path, q.settings, q.used}) {
		return false
	}
	for _, child := range q.children {
		if !child.view(yield) {
			return false
		}
	}
	return true
}

// NodeUse yields the name of every node with what its tasks use, in no particular order.
func (e *Engine) NodeUse() iter.Seq2[string, resource.Vector] {
	return func(yield func(string, resource.Vector) bool) {
		for name, n := range e.nodes {
			if !yield(name, n.used) {
				return
			}
		}
	}
}

// JobView is where a job has been placed, and whose it is.
type JobView struct {
	// ID is unique for the life of the engine.
	ID     int64
	Queue  string
	User   string
	Groups []string
}

// JobOf returns the job of a task, and false if it has none: it is unknown, another scheduler's, or without a queue.
func (e *Engine) JobOf(task string) (JobView, bool) {
	t := e.tasks[task]
	if t == nil || t.job == nil {
		return JobView{}, false
	}
	return JobView{t.job.seq, t.job.queue.path, t.job.origin.User, t.job.origin.Groups}, true
}
