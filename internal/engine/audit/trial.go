package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// plan is a unit that the engine has promised a place.
type plan struct {
	unit     *unit
	spots    []spot
	evicted  bool
	patience map[*task]patience // as it was when the plan was made
}

type spot struct {
	task *task
	node *node
}

func (p *plan) nodeOf(t *task) *node {
	return p.spots[slices.IndexFunc(p.spots, func(s spot) bool { return s.task == t })].node
}

func (l *ledger) hasPlan(j *job) bool {
	return slices.ContainsFunc(l.plans, func(p *plan) bool { return p.unit.job() == j })
}

func (l *ledger) dropPlan(p *plan) {
	p.unit.plan, l.plans = nil, slices.DeleteFunc(l.plans, func(other *plan) bool { return other == p })
}

func (l *ledger) spoil(p *plan) {
	l.dropPlan(p)
	l.closeIfIdle(p.unit.job())
	l.wait(p.unit)
	if !p.evicted {
		return
	}
	most := 0
	for _, t := range p.unit.members {
		most = max(most, t.spoiled)
	}
	for _, t := range p.unit.members {
		t.spoiled = most + 1
	}
}

func (l *ledger) chargePlans(times int) {
	for _, p := range l.plans {
		for _, t := range p.unit.members {
			l.charge(t, times)
		}
	}
}

// departing returns the leaving tasks that are not overdue.
func (l *ledger) departing() (tasks []*task) {
	for t := range l.leaving {
		if t.overdueAt.After(l.now) {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// suppose is a state of the cluster that is played through on the ledger, and then undone.
type suppose struct {
	*ledger
	moves []spot // with the node that the task was on
}

func (s *suppose) gone(tasks ...*task) *suppose {
	for _, t := range tasks {
		if t.node != nil {
			s.moves = append(s.moves, spot{t, t.node})
			s.lift(t)
		}
	}
	return s
}

func (s *suppose) arrives(planned spot) {
	s.put(planned.task, planned.node)
	s.moves = append(s.moves, spot{task: planned.task})
}

func (s *suppose) undoTo(moves int) {
	for _, m := range slices.Backward(s.moves[moves:]) {
		if m.node == nil {
			s.lift(m.task)
		} else {
			s.put(m.task, m.node)
		}
	}
	s.moves = s.moves[:moves]
}

// starts has a plan's members start in their order, if they can.
func (s *suppose) starts(p *plan) bool {
	before := len(s.moves)
	fits := len(s.fixedStops(p.unit)) == 0
	for _, spot := range p.spots {
		if fits = fits && spot.node.traits != nil && spot.node.roomFor(spot.task.request) > 0 && s.allows(spot.task)(spot.node) &&
			p.patience[spot.task].admits(spot.task, spot.node); !fits {
			s.undoTo(before)
			return false
		}
		s.arrives(spot)
	}
	if !isTogether(p.spots) {
		s.undoTo(before)
	}
	return isTogether(p.spots)
}

// uselessPlans returns the plans, a further one among them unless it is nil, that could not start in their order once the
// departing tasks and some others had gone.
func (l *ledger) uselessPlans(further *plan, victims []*task) (useless []*plan) {
	if len(l.plans) == 0 && further == nil {
		return nil
	}
	s := (&suppose{ledger: l}).gone(l.departing()...).gone(victims...)
	defer s.undoTo(0)
	for _, p := range append(slices.Clip(l.plans), further) {
		if p != nil && !s.starts(p) {
			useless = append(useless, p)
		}
	}
	return useless
}

// checkSpoiled wants exactly the plans dropped that events have made useless.
func (a *Auditor) checkSpoiled(spoiled []model.Cancellation) {
	for _, p := range slices.Clone(a.plans) {
		// The ledger does not know the domain that a gang's running members have tied it to.
		i := slices.IndexFunc(spoiled, func(s model.Cancellation) bool {
			return s.Reason.Kind != 0 && s.Assignments[0].Task == p.spots[0].task.ID
		})
		if i >= 0 && (a.isOver(p.unit.job()) || p.spots[0].task.Topology.Key != "") {
			a.spoil(p)
			spoiled = slices.Delete(slices.Clone(spoiled), i, i+1)
		}
	}
	useless := a.uselessPlans(nil, nil)
	for _, s := range spoiled {
		if s.Reason.Kind == 0 {
			continue // it has gone with its task
		}
		i := slices.IndexFunc(useless, func(p *plan) bool { return p.spots[0].task.ID == s.Assignments[0].Task })
		if i < 0 {
			a.failf(noWastedEviction, "the plan of %s was dropped, though it would have worked", s.Assignments[0].Task)
			return
		}
		a.spoil(useless[i])
		useless = slices.Delete(useless, i, i+1)
	}
	if len(useless) > 0 {
		a.failf(noWastedEviction, "the plan of %s is kept, though it cannot work", useless[0].spots[0].task.ID)
	}
}
