package engine

import (
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// grant is a plan that a step has made, and can still take back.
type grant struct {
	rule    Rule
	unit    *unit // nil if it has no beneficiary
	choice  int
	victims []*victim
	tasks   []*task // of those
	undo    func()
}

// commit makes the chosen victims final, and with them the open try of a unit, which is nil if there is no beneficiary.
func (s *search) commit(u *entry, spots []spot) {
	decision := Plan{Rule: s.rule, Queue: s.leaf.path, DryRun: s.policy.Preemption.DryRun}
	g := grant{rule: s.rule, victims: slices.Clone(s.chosen), undo: func() {}}
	for _, v := range s.chosen {
		for _, t := range slices.SortedFunc(v.tasks, byArrival) {
			victim := s.asVictim(t)
			if t != v.first {
				victim.With = v.first.ID
			}
			g.tasks, decision.Victims = append(g.tasks, t), append(decision.Victims, victim)
		}
	}
	s.unchooseFrom(0)
	for _, t := range g.tasks {
		s.evict(t)
		s.spendPace(t, s.rule, 1)
	}
	subjects := g.tasks
	if u != nil {
		j, wasOpened, wasMarked := u.job(), u.job().opened, u.marked
		g.unit, g.choice, u.batch.setback, subjects = u.unit, u.batch.class.id.choice, 0, u.tasks
		if s.entitled != nil && s.rule == ForGuarantee && len(g.tasks) > 0 && !decision.DryRun {
			s.entitled.hasReclaimed = true
		}
		p := s.commitPlan(u, spots, g.tasks)
		if decision.Assignments = p.publicSpots(); !wasOpened && j.payer.capsJobs() {
			s.shares = nil // other jobs may no longer be runnable
		}
		g.undo = func() {
			s.dropPlan(p)
			s.setOpened(j, wasOpened)
			s.setMarked(u.unit, wasMarked)
			s.enqueue(u.unit)
			s.shares = nil
		}
	}
	if s.grants = append(s.grants, g); decision.DryRun {
		if len(g.tasks) == 0 || !slices.ContainsFunc(subjects, func(t *task) bool { return !t.rehearsed }) {
			return
		}
		for _, t := range subjects {
			t.rehearsed = true
		}
	}
	s.decided.Plans = append(s.decided.Plans, decision)
}

// takeBack undoes the grants from a given one on, and returns them.
func (p *planner) takeBack(first int) (grants []grant) {
	p.grants, grants = p.grants[:first:first], p.grants[first:]
	for _, g := range slices.Backward(grants) {
		g.undo()
		for _, t := range g.tasks {
			p.reinstate(t)
			p.spendPace(t, g.rule, -1)
		}
	}
	p.plans.shaken = false // all is as it was
	return grants
}

// finish ends a step's planning.
func (p *planner) finish() {
	if !p.policy.Preemption.DryRun {
		p.spareAcrossPlans()
	} else if len(p.grants) > 0 {
		for _, g := range p.takeBack(0) {
			if u := g.unit; u != nil {
				u.demand.batch.setback, u.demand.batch.claimedIn = DryRun, p.claims.passes
			}
		}
		p.claims.stale = false // nothing has happened after all
	}
	if p.lifted {
		p.restoreHolds()
	}
}
