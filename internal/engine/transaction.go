package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// A transaction is a series of tries on the real accounts, ended by commit or rollback before the engine returns to
// its owner. Each try sees those before it. The lines are left alone until the commit.

// try starts or plans a unit provisionally, if the check allows it, and otherwise leaves all as it was. With nodes
// waived the unit takes quota alone, and must be rolled back. For a fixed limit that refuses, it returns the account.
func (e *Engine) try(u *entry, terms terms) (Reason, *account) {
	need, j := u.need(), u.job()
	reason, full := e.checkLimits(j.payer, &need.ask, !j.running(), terms)
	start := e.savepoint()
	switch {
	case reason.Refuses():
		return reason, full
	case terms.waives(waiveNodes):
		for i, t := range u.tasks {
			e.tryOn(t, need.shapes[i], nil, now)
		}
	case terms.on != nil:
		reason = e.trySpots(u, need.shapes, terms)
	// A unit that holds nodes is tried when its hold is lifted.
	case u.tasks[0].pin.node != nil || !e.tryNodes(u, need):
		reason.Kind = NoNode
	}
	// Other plans may count on this one's members, or on its victims.
	if !reason.Refuses() && (u.plan != nil || terms.on != nil) && e.topology.Broken() > 0 {
		reason.Kind = BreaksReservation
	}
	if reason.Refuses() {
		e.rollback(start)
	}
	return reason, nil
}

func (e *Engine) trySpots(u *entry, shapes []*shape, terms terms) Reason {
	for _, s := range terms.on {
		// Whether a plan's start spoils another shows only when all its members are there.
		shape := shapes[s.member]
		if reason := checkNode(shape, s.node, terms.when); reason.Refuses() && (reason.Kind != BreaksReservation || u.plan == nil) {
			return reason
		} else if !shape.together.allows(terms.on[0].node, s.node) {
			return Reason{Kind: Filtered, Detail: "not in its gang's domain"}
		}
		t := u.tasks[s.member]
		t.pin.order = s.order
		e.tryOn(t, shape, s.node, terms.when)
	}
	return Reason{}
}

func (e *Engine) tryOn(t *task, s *shape, n *node, when affinity.When) {
	t.footing, t.charge = s.footing, s.charge
	e.charge(t, n, when)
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
		e.topology.TakeFreed() // nothing has really changed, so nobody is to be woken
	}
}

// commit makes the start of one unit final.
func (e *Engine) commit(u *entry) {
	for _, t := range e.undo {
		e.decided.Starts = append(e.decided.Starts, Start{Task: t.ID, Node: t.node.Name, Queue: t.job.queue.path})
		t.Started, t.setbacks = e.now, setbacks{}
	}
	e.keep()
	j := u.job()
	e.noteGrant(u)
	e.dropUnit(u.unit)
	e.setOpened(j, true)
	e.rouseWatchers()
	e.rouseGated(j.queue)
}

// noteGrant follows a start or a plan of a unit that is not out of line yet.
func (e *Engine) noteGrant(u *entry) {
	e.holds.stale, e.claims.stale = true, true
	e.holds.grants++
	e.answerMark(u)
}

// keep ends the transaction, and leaves its charges in place.
func (e *Engine) keep() { e.undo = slices.Delete(e.undo, 0, len(e.undo)) }

// charge and its inverse, discharge, are the only places where a task enters and leaves the totals.
// It places the task now, or plans it for later. Without a node the task takes quota alone.
func (e *Engine) charge(t *task, n *node, when affinity.When) {
	if t.job != nil {
		e.book(t, when == later, 1)
	}
	if n == nil {
		return
	} else if when == later {
		e.lodge(t, n)
		return
	}
	t.node, t.nodeIndex = n, len(n.tasks)
	n.tasks = append(n.tasks, t)
	t.attachTo(n)
	if t.job != nil {
		t.jobIndex, t.job.onNodes = len(t.job.onNodes), append(t.job.onNodes, t)
		t.job.vital += index(t.isVital())
	}
	n.used = n.used.Add(t.Spec.Request)
	e.onNodes = e.onNodes.Add(*t.charge)
	t.countAsRunning(n, 1)
	if n.slot != absent {
		e.topology.Place(&t.member, n.slot)
	}
	e.reindex(n)
}

func (e *Engine) discharge(t *task) {
	if t.job != nil {
		e.book(t, t.pin.lodged, -1)
	}
	n := t.node
	if t.pin.lodged {
		e.dislodge(t)
	}
	if n == nil {
		return
	}
	t.detach()
	n.tasks[len(n.tasks)-1].nodeIndex = t.nodeIndex
	n.tasks, t.node = deleteUnordered(n.tasks, t.nodeIndex), nil
	if j := t.job; j != nil {
		j.onNodes[len(j.onNodes)-1].jobIndex = t.jobIndex
		j.onNodes = deleteUnordered(j.onNodes, t.jobIndex)
		j.vital -= index(t.isVital())
	}
	n.used = n.used.Sub(t.Spec.Request)
	e.onNodes = e.onNodes.Sub(*t.charge)
	t.countAsRunning(n, -1)
	if n.slot != absent {
		e.topology.Lift(&t.member)
	}
	e.reindex(n)
}

// countAsRunning adds a task on a node to the counts that leave out terminating tasks, or with a delta of -1 takes it out.
func (t *task) countAsRunning(n *node, delta int) {
	t.countInBudgets(delta)
	t.countInService(n, delta)
}

// lodge is the part of a plan's charge that concerns the node.
func (e *Engine) lodge(t *task, n *node) {
	e.pinTo(t, n)
	t.attachTo(n)
	t.pin.lodged = true
	n.used, n.planned = n.used.Add(t.Spec.Request), n.planned.Add(t.Spec.Request)
	e.reindex(n)
}

func (e *Engine) dislodge(t *task) {
	n := t.pin.node
	e.unpin(t)
	t.detach()
	n.used, n.planned = n.used.Sub(t.Spec.Request), n.planned.Sub(t.Spec.Request)
	e.reindex(n)
}

// deleteUnordered puts the last task in the place of another.
func deleteUnordered(tasks []*task, i int) []*task {
	last := len(tasks) - 1
	tasks[i] = tasks[last]
	return slices.Delete(tasks, last, last+1)
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
