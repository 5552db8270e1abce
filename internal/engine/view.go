package engine

import (
	"iter"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// QueueView is the state of a queue.
type QueueView struct {
	Path     string
	Settings *policy.Queue
	// Used is by the placed tasks of the whole subtree.
	Used resource.Vector
}

// Queues yields every queue, declared or not: parents before their children, and those in the order in which they came.
func (e *Engine) Queues() iter.Seq[QueueView] {
	return func(yield func(QueueView) bool) { e.root.view(yield) }
}

func (q *queue) view(yield func(QueueView) bool) bool {
	if !yield(QueueView{q.path, q.settings, q.placed()}) {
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

// JobView is where a job has been placed, and whose it is.
type JobView struct {
	// ID is unique for the life of the engine.
	ID     int64
	Queue  string
	User   string
	Groups []string
	// Requested is the queue that its first task has asked for.
	Requested string
}

// JobOf returns the job of a task, and false if it has none: it is unknown, another scheduler's, or without a queue.
func (e *Engine) JobOf(task string) (JobView, bool) {
	t := e.tasks[task]
	if t == nil || t.job == nil {
		return JobView{}, false
	}
	return JobView{t.job.seq, t.job.queue.path, t.job.origin.User, t.job.origin.Groups, t.job.origin.Requested}, true
}

// ChargeOf returns what a placed task takes of its accounts, which in a pool is under that one's names.
func (e *Engine) ChargeOf(task string) (charge resource.Vector) {
	if t := e.tasks[task]; t != nil && t.placed() {
		charge = *t.charge
	}
	return charge
}

// HoldView is the room that is held for one unit, beyond what the tasks that it waits out have.
type HoldView struct {
	// Planned is set for a plan's hold.
	Planned bool
	// Spots is in the order in which the members will start. It is empty if only quota is held.
	Spots  []Spot
	Tasks  []string
	Stakes []Stake
	// A hold without a plan has an ID that no other will, and Expected is when its room will be enough, if that is known.
	ID       int64
	Expected time.Time
}

// Stake is what a hold takes of a node, or else of the account of a queue or of a user or group there.
type Stake struct {
	Node               string
	Queue, User, Group string
	Amount             resource.Vector
	// Job is set if it also takes a place under the account's cap on jobs.
	Job bool
}

// Holds returns the plans and then the other holds, each the oldest first.
func (e *Engine) Holds() (views []HoldView) {
	for _, p := range e.plans.list {
		views = append(views, p.view(true))
	}
	for _, h := range e.holds.list {
		views = append(views, h.view(false))
		views[len(views)-1].ID, views[len(views)-1].Expected = h.seq, h.expected
	}
	return views
}

func (b *berth) view(planned bool) HoldView {
	v := HoldView{Planned: planned, Spots: b.publicSpots()}
	for _, t := range b.unit.tasks {
		v.Tasks = append(v.Tasks, t.ID)
	}
	for _, s := range b.stakes {
		stake := Stake{Amount: s.held, Job: s.job}
		if planned {
			stake.Amount = s.asked.Sub(s.overlap)
		}
		if s.node != nil {
			stake.Node = s.node.Name
		} else {
			stake.Queue, stake.User, stake.Group = s.account.queue.path, s.account.user, s.account.group
		}
		v.Stakes = append(v.Stakes, stake)
	}
	return v
}
