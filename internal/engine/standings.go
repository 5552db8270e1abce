package engine

import (
	"iter"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// QueueStatuses returns those of all queues, in the order of [Engine.Queues]. It changes no decision.
func (e *Engine) QueueStatuses() []QueueStatus {
	defer func(c claims) { e.claims = c }(e.claims)
	p := &planner{Engine: e}
	return p.appendStandings(make([]QueueStatus, 0, len(e.queues)), e.root, true)
}

func (p *planner) appendStandings(all []QueueStatus, q *queue, byWeight bool) []QueueStatus {
	s := QueueStatus{
		Path: q.path, Settings: q.settings, Declared: !q.undeclared, Guarantee: q.guarantee, Maximum: q.maximum,
		Used: q.placed(), Terminating: q.leaving.used, Demand: q.marked, Jobs: q.jobsBelow, RunningJobs: q.runningJobs,
	}
	isIdeal := p.policy.Preemption.Reclaim == policy.ReclaimCapacity
	switch {
	case q.parent == nil || q.jobsBelow == 0:
	case isIdeal && !q.settings.Parent:
		s.Share = p.idealOf(q, ForCapacity).amounts.Vector()
	case !isIdeal && byWeight && q.hasRunnableJob():
		s.Share = p.names.Vector(p.fairShareOf(q))
	}
	if !q.settings.Parent {
		s.Waiting = q.asked.Add(q.planned)
	}
	at := len(all)
	all = append(all, s)
	for _, child := range q.children {
		next := len(all)
		all = p.appendStandings(all, child, byWeight && q.settings.ShareBy.ByWeight())
		all[at].Waiting = all[at].Waiting.Add(all[next].Waiting)
		shift(&all[at].Share, &all[next].Share, index(isIdeal && q.parent != nil))
	}
	return all
}

// Capacity returns that of all nodes and what all tasks use of it, other schedulers' too, as accounts count them.
func (e *Engine) Capacity() (capacity, used resource.Vector) { return e.capacity, e.onNodes }

// Nodes yields those that are in the cluster, in no particular order. The engine may take events between two.
func (e *Engine) Nodes() iter.Seq[NodeView] {
	return func(yield func(NodeView) bool) {
		for slot := range e.slots { // which never shrink
			if n := e.slots[slot]; n != nil && !yield(NodeView{Name: n.Name, Pool: n.footing().pool, Capacity: n.Capacity, Used: n.placed(), Reserved: n.load(now).Sub(n.placed()), Tasks: len(n.tasks)}) {
				return
			}
		}
	}
}
