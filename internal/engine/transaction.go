package engine

import "slices"

// A transaction is a series of tries on the real accounts, ended by commit or rollback before the engine returns to
// its owner. Each try sees those before it. The lines are left alone until the commit.

// try starts a unit that is in line provisionally, if the check allows it, and otherwise leaves all as it was. With
// nodes waived the unit takes quota alone, and must be rolled back. For a fixed limit that refuses, it returns the account.
func (e *Engine) try(u *unit, nodesWaived bool) (Reason, *account) {
	c, j := u.batch.class, u.batch.job
	if reason, full := e.checkLimits(j.payer, &c.claim, !j.running(), nodesWaived); reason.refuses() {
		return reason, full
	}
	if nodesWaived {
		for _, t := range u.tasks {
			e.tryOn(t, nil)
		}
	} else if start := e.savepoint(); !e.tryNodes(u, c.shapes) {
		e.rollback(start)
		return Reason{Kind: NoNode}, nil
	}
	return Reason{}, nil
}

// tryNodes puts each task of a unit on its best node, and reports whether all have found one.
//
// A gang's member that finds no node is tried again after the others, which it may have affinity to. No member is ever
// moved, so the answer is exact for gangs of alike members without rules between tasks, and errs toward no for others.
func (e *Engine) tryNodes(u *unit, shapes []*shape) bool {
	for left := len(u.tasks); left > 0; {
		before := left
		for i, t := range u.tasks {
			if t.placed() {
				continue
			}
			if n := e.bestNode(shapes[i]); n != nil {
				e.tryOn(t, n)
				left--
			} else if len(shapes[i].checks) == 0 {
				return false
			}
		}
		if left == before {
			return false
		}
	}
	return true
}

func (e *Engine) tryOn(t *task, n *node) {
	e.charge(t, n)
	e.undo = append(e.undo, t)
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
	for _, t := range u.tasks {
		t.NeedsNode = false
	}
	e.dropUnit(u)
	j := u.tasks[0].job
	e.setOpened(j, true)
	e.rouseWatchers()
	e.rouseGated(j.queue)
	return starts
}

// charge and its inverse, discharge, are the only places where a task changes any total.
func (e *Engine) charge(t *task, n *node) {
	if t.job != nil {
		e.book(t.job, t.Spec, 1)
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
		e.book(t.job, t.Spec, -1)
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
