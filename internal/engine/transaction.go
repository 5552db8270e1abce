package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// A transaction is a series of tries on the real accounts, ended by commit or rollback before the engine returns to
// its owner. Each try sees those before it. The lines are left alone until the commit.

// try starts a waiting task provisionally, if the check allows it. With a nil node it takes quota alone, and must be
// rolled back.
func (e *Engine) try(t *task, s *shape, n *node) Reason {
	reason := check(t.job.queue, s, n)
	if !reason.refuses() {
		e.charge(t, n)
		e.undo = append(e.undo, t)
	}
	return reason
}

// savepoint marks how far a later rollback goes.
type savepoint int

func (e *Engine) savepoint() savepoint { return savepoint(len(e.undo)) }

func (e *Engine) rollback(to savepoint) {
	for _, t := range slices.Backward(e.undo[to:]) {
		e.discharge(t)
	}
	e.undo = slices.Delete(e.undo, int(to), len(e.undo))
	if to == 0 {
		e.topology.TakeEased() // nothing has really changed, so nobody is to be woken
	}
}

// commit makes the tries of one unit final, and appends its decisions to starts.
func (e *Engine) commit(u *unit, starts []Start) []Start {
	for _, t := range e.undo {
		starts = append(starts, Start{Task: t.ID, Node: t.node.Name, Queue: t.job.queue.path})
	}
	e.undo = slices.Delete(e.undo, 0, len(e.undo))
	e.dropUnit(u)
	e.rouseWatchers()
	return starts
}

// charge and its inverse, discharge, are the only places where a task changes any total.
func (e *Engine) charge(t *task, n *node) {
	if t.job != nil {
		t.job.account(t.Spec.Request, resource.Vector.Add)
	}
	if n == nil {
		return
	}
	t.node, t.nodeIndex = n, len(n.tasks)
	n.tasks = append(n.tasks, t)
	n.used = n.used.Add(t.Spec.Request)
	e.onNodes = e.onNodes.Add(t.Spec.Request)
	if n.slot != absent {
		e.topology.Place(&t.member, n.slot)
		e.reindex(n)
	}
}

func (e *Engine) discharge(t *task) {
	if t.job != nil {
		t.job.account(t.Spec.Request, resource.Vector.Sub)
	}
	n := t.node
	if n == nil {
		return
	}
	last := len(n.tasks) - 1
	n.tasks[t.nodeIndex], n.tasks[last].nodeIndex = n.tasks[last], t.nodeIndex
	n.tasks = slices.Delete(n.tasks, last, last+1)
	t.node = nil
	n.used = n.used.Sub(t.Spec.Request)
	e.onNodes = e.onNodes.Sub(t.Spec.Request)
	if n.slot != absent {
		e.topology.Lift(&t.member)
		e.reindex(n)
	}
}
