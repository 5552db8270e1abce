package engine

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Where tasks declare how long they run, a hold knows when its room will be enough. A zero time is one that is not known.

// goneBy returns when a task that has started at a given time will be gone.
func (t *task) goneBy(started time.Time) (at time.Time) {
	if t.RunTime > 0 {
		at = started.Add(t.RunTime)
	}
	if t.job != nil && !t.job.life.endsAt.IsZero() {
		at = sooner(at, t.job.life.endsAt.Add(t.Grace))
	}
	return at
}

// endOf returns when a placed task will give its room to a hold. One that has overrun its time may go on for any length.
func (e *Engine) endOf(t *task) time.Time {
	end := t.goneBy(t.Started)
	if t.state == departing {
		end = sooner(end, t.overdueAt.Add(-OverdueTimeout))
	}
	if t.awaitedBy != nil || end.Before(e.now) {
		return time.Time{}
	}
	return end
}

// lastOf returns the later of two times, and zero if either is not known.
func lastOf(a, b time.Time) time.Time {
	if a.IsZero() || b.IsZero() {
		return time.Time{}
	}
	return latest(a, b)
}

// freedBy returns when enough of some tasks will have ended to make up what is lacking.
func (e *Engine) freedBy(h *hold, lacking resource.Vector, tasks []*task, amountOf func(*task) *resource.Vector) time.Time {
	if lacking.Largest() == 0 {
		return e.now
	} else if !e.knowsTimes {
		return time.Time{}
	}
	type ending struct {
		at time.Time
		*task
	}
	endings := make([]ending, 0, 16)
	for _, t := range tasks {
		if at := e.endOf(t); !at.IsZero() && h.waitsOut(t) {
			endings = append(endings, ending{at, t})
		}
	}
	slices.SortFunc(endings, func(a, b ending) int { return a.at.Compare(b.at) })
	for _, end := range endings {
		if lacking = lacking.Sub(*amountOf(end.task)); lacking.Largest() == 0 {
			return end.at
		}
	}
	return time.Time{}
}

// nodeReadyAt returns when a node that no hold has a stake in will take a request, of which a shape is a part.
func (e *Engine) nodeReadyAt(h *hold, s *shape, n *node, request resource.Vector) time.Time {
	at := e.freedBy(h, lack(n.Capacity, n.load(now), request), n.tasks, func(t *task) *resource.Vector { return &t.Spec.Request })
	for _, kind := range affinity.Conflicts {
		for m := range s.checks.InTheWay(kind, n.slot, n.members) {
			at = lastOf(at, e.endOf(m.Task.(*task)))
		}
	}
	return at
}

// lack returns how much of a load must go, in the resources of a request, before that fits a capacity.
func lack(capacity, load, request resource.Vector) (lacking resource.Vector) {
	for id, asked := range request.All() {
		lacking = lacking.With(id, max(load.Get(id)-(capacity.Get(id)-asked), 0))
	}
	return lacking
}

// quotaDistance returns how far a lifted hold's accounts are from admitting it.
func (e *Engine) quotaDistance(h *hold) distance {
	d := distance{readyAt: e.now}
	for _, a := range h.class.id.payer.accounts {
		lacking := a.lack(now, h.class.ask.used)
		d.mustEnd += dominantShare(lacking, measure{&nothingNamed, &h.class.ask.used, nil})
		var tasks []*task
		if lacking.Largest() > 0 && e.knowsTimes {
			tasks = a.queue.appendTasks(nil, a)
		}
		d.readyAt = lastOf(d.readyAt, e.freedBy(h, lacking, tasks, func(t *task) *resource.Vector { return t.charge }))
	}
	return d
}

// appendTasks appends, in no particular order, the placed tasks of a subtree that are charged to an account.
func (q *queue) appendTasks(tasks []*task, a *account) []*task {
	for _, child := range q.children {
		tasks = child.appendTasks(tasks, a)
	}
	for j := range q.jobs {
		if j.payer.paysInto(a) {
			tasks = append(tasks, j.onNodes...)
		}
	}
	return tasks
}
