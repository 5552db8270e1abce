package audit

import (
	"maps"
	"slices"
)

// trial is a state of the cluster that is played through on the ledger, and then rolled back.
type trial struct {
	ledger *ledger
	undo   []assignment // each moved task with the node that it was on, or nil
}

// project begins a trial of the state that entitlements are judged in: the terminating tasks and some victims have
// gone, and the planned tasks have started.
func project(l *ledger, vs victims) *trial {
	tr := &trial{ledger: l}
	tr.remove(slices.Collect(maps.Keys(l.terminating)))
	tr.placePlanned()
	tr.remove(vs.tasks())
	return tr
}

// projectedUse returns what a queue uses in the state of [project].
func projectedUse(l *ledger, q *queue, vs victims) amounts {
	tr := project(l, vs)
	defer tr.rollback()
	return slices.Clone(l.accounts.ofQueue(q).used)
}

// release begins a trial of the state that plans must fit in: the releasing tasks and some victims have gone.
func release(l *ledger, vs victims) *trial {
	tr := &trial{ledger: l}
	tr.remove(l.releasing())
	tr.remove(vs.tasks())
	return tr
}

// failingPlans returns the plans that could not start in their order after [release].
func failingPlans(l *ledger, vs victims) plans {
	if len(l.plans) == 0 {
		return nil
	}
	tr := release(l, vs)
	defer tr.rollback()
	return tr.startAll(l.plans)
}

// wouldStart reports whether all plans could start after [release], and then the preemptor's beside what is firm.
func (p *preemptor) wouldStart(vs victims, own ...*plan) bool {
	tr := release(p.ledger, vs)
	defer tr.rollback()
	failing := tr.startAll(p.plans)
	addReserved(p.ledger, 1, p.firm)
	defer addReserved(p.ledger, -1, p.firm)
	return len(failing)+len(tr.startAll(own)) == 0
}

func (tr *trial) startAll(all plans) (failing plans) {
	for _, p := range all {
		if !tr.start(p) {
			failing = append(failing, p)
		}
	}
	return failing
}

func (tr *trial) remove(tasks []*task) {
	for _, t := range tasks {
		if t.node != nil {
			tr.undo = append(tr.undo, assignment{t, t.node})
			tr.ledger.lift(t)
		}
	}
}

func (tr *trial) place(a assignment) {
	tr.undo = append(tr.undo, assignment{task: a.task})
	tr.ledger.put(a.task, a.node)
}

// placePlanned places the tasks of all plans, whether they fit or not.
func (tr *trial) placePlanned() {
	for _, p := range tr.ledger.plans {
		for _, a := range p.assignments {
			tr.place(a)
		}
	}
}

// start places a plan's tasks in their order if all of them fit, and reports whether they do.
func (tr *trial) start(p *plan) bool {
	l, savepoint := tr.ledger, len(tr.undo)
	if !fitsFixedLimits(l, p.unit) {
		return false
	}
	for _, a := range p.assignments {
		t, n := a.task, a.node
		if !n.isPresent() || n.slotsFor(t.request) == 0 || !l.constraintsOn(t, p.locality[t]).admit(n) {
			tr.rollbackTo(savepoint)
			return false
		}
		tr.place(a)
	}
	if _, isMet := l.requiredDomains(p.assignments); !isMet {
		tr.rollbackTo(savepoint)
		return false
	}
	return true
}

func (tr *trial) rollback() { tr.rollbackTo(0) }

func (tr *trial) rollbackTo(savepoint int) {
	for _, former := range slices.Backward(tr.undo[savepoint:]) {
		if former.node == nil {
			tr.ledger.lift(former.task)
		} else {
			tr.ledger.put(former.task, former.node)
		}
	}
	tr.undo = tr.undo[:savepoint]
}
