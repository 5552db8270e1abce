package engine

import (
	"iter"

	"github.com/allot-scheduler/allot/internal/resource"
)

// QueueUse yields the path of every queue with what its subtree uses, in no particular order.
func (e *Engine) QueueUse() iter.Seq2[string, resource.Vector] {
	return func(yield func(string, resource.Vector) bool) {
		for path, q := range e.queues {
			if !yield(path, q.used) {
				return
			}
		}
	}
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

// QueueOf returns the path of the queue that a task is in, or "" if it is in none.
func (e *Engine) QueueOf(id string) string {
	if t := e.tasks[id]; t != nil && t.job != nil {
		return t.job.queue.path
	}
	return ""
}
