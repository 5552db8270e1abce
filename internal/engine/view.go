package engine

import (
	"iter"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Queues yields every queue, declared or not: parents before their children, and those in the order in which they came.
func (e *Engine) Queues() iter.Seq[QueueView] {
	return func(yield func(QueueView) bool) { e.root.view(yield) }
}

func (q *queue) view(yield func(QueueView) bool) bool {
	if !yield(QueueView{Path: q.path, Settings: q.settings, Used: q.placed()}) {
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
			if !yield(name, n.placed()) {
				return
			}
		}
	}
}

// JobOf returns the job of a task, and false if it has none: it is unknown, another scheduler's, or without a queue.
func (e *Engine) JobOf(task string) (JobView, bool) {
	t := e.tasks[task]
	if t == nil || t.job == nil {
		return JobView{}, false
	}
	return JobView{ID: t.job.seq, Queue: t.job.queue.path, User: t.job.origin.User, Groups: t.job.origin.Groups, Requested: t.job.origin.Requested}, true
}

// ChargeOf returns what a placed task takes of its accounts, which in a pool is under that one's names.
func (e *Engine) ChargeOf(task string) (charge resource.Vector) {
	if t := e.tasks[task]; t != nil && t.placed() {
		charge = *t.charge
	}
	return charge
}

// Reservations returns the plans and then the other holds, each the oldest first.
func (e *Engine) Reservations() (views []Reservation) {
	for _, p := range e.plans.list {
		views = append(views, p.view(true))
	}
	for _, h := range e.holds.list {
		views = append(views, h.view(false))
		views[len(views)-1].ID, views[len(views)-1].Expected = h.seq, h.expected
	}
	return views
}

func (b *berth) view(planned bool) Reservation {
	v := Reservation{Planned: planned, Assignments: b.publicSpots()}
	for _, t := range b.unit.tasks {
		v.Tasks = append(v.Tasks, t.ID)
	}
	for _, s := range b.stakes {
		stake := ReservedAmount{Amount: s.held, Job: s.job}
		if planned {
			stake.Amount = s.asked.Sub(s.overlap)
		}
		if s.node != nil {
			stake.Node = s.node.Name
		} else {
			stake.Queue, stake.User, stake.Group = s.account.queue.path, s.account.user, s.account.group
		}
		v.Amounts = append(v.Amounts, stake)
	}
	return v
}
