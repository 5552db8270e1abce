package reserve

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Plan is a unit that a preemption has granted its nodes, and that waits for them to be free. It is charged, and is
// not queued.
type Plan struct {
	state.Reservation
	// Entry is in no class.
	Entry *pending.Entry
	Rule  model.Rule
	// Move is nil unless the plan only keeps the place of a move. The entry's unit is then known to no other part.
	Move *Move
	// Firm is the reservations that did not yield to it when it was made.
	Firm []*Reservation

	hasEvicted bool // it has had victims of its own
	slowUntil  time.Time
}

// Plans is the plans under way. Each can start once the releasing tasks have gone and the plans before it have started.
// No decision changes that, and an event that may change it has all plans checked again.
type Plans struct {
	// List has the oldest first.
	List []*Plan

	rs     *Reservations
	byUnit side.Table[*Plan]
	atRisk bool
}

// NewPlans returns a set without plans, which go before some reservations.
func NewPlans(rs *Reservations) *Plans { return &Plans{rs: rs} }

// Notice follows some changes.
func (ps *Plans) Notice(changes *state.Changes) {
	ps.atRisk = ps.atRisk || changes.Has(state.PlansAtRisk)
}

// Of returns a unit's plan, or nil.
func (ps *Plans) Of(u *pending.Unit) *Plan { return ps.byUnit.Get(u.ID) }

// Add keeps what an entry has just been granted on some nodes. Its victims are releasing already.
func (ps *Plans) Add(e *pending.Entry, rule model.Rule, assignments []state.Assignment, victims []*state.Task) *Plan {
	p := &Plan{
		Reservation: state.Reservation{Assignments: assignments, IsPlan: true},
		Entry:       &pending.Entry{Unit: e.Unit, Need: fit.NewNeed(e.Shapes), Flavors: e.Flavors},
		Rule:        rule,
		hasEvicted:  len(victims) > 0,
	}
	*ps.byUnit.Of(e.ID) = p
	ps.keep(p, victims)
	p.slowUntil = p.findSlowUntil(ps.rs.state.Now)
	return p
}

func (ps *Plans) keep(p *Plan, victims []*state.Task) {
	ps.List = append(ps.List, p)
	// It waits for the tasks on its nodes first. A victim that it has no use for is left for another plan to count on.
	amounts := blankAmounts(p.Entry, p.Assignments)
	var candidates []*state.Task
	for _, a := range amounts {
		if a.Node != nil {
			candidates = append(candidates, a.Node.Tasks...)
		}
	}
	p.Await(append(candidates, victims...), amounts)
	ps.rs.setAmounts(&p.Reservation, amounts)
	ps.rs.assignmentsChanged(p.Entry)
	ps.rs.state.Changes.Report(state.Event | state.Granted)
}

// Recount works out a plan's amounts anew, as it must when its accounts have been replaced.
func (ps *Plans) Recount(p *Plan) {
	txn := ps.rs.state.Txn
	start := txn.Savepoint()
	txn.LiftAmounts(&p.Reservation)
	txn.Commit(start)
	amounts := blankAmounts(p.Entry, p.Assignments)
	p.Await(p.Awaited(), amounts)
	ps.rs.setAmounts(&p.Reservation, amounts)
}

// Reshape follows a new rule between tasks that can stop one of a plan's tasks.
func (ps *Plans) Reshape(p *Plan) {
	e, former := p.Entry, p.Entry.Need
	e.Need = fit.NewNeed(ps.rs.pending.ShapesOf(e.Unit, e.Flavors))
	ps.rs.judge.Release(former)
}

// Broken is a plan that events have made useless. It is lifted, and must be cancelled.
type Broken struct {
	Plan   *Plan
	Reason model.Reason
}

// Review checks all plans again if they are at risk. Of two that no longer fit together, the older stays.
func (ps *Plans) Review() (broken []Broken) {
	s := ps.rs.state
	if !ps.atRisk && s.Affinity.Broken() == 0 {
		return nil
	}
	ps.atRisk = false
	for _, p := range ps.List {
		s.Txn.Suspend(&p.Reservation)
	}
	for _, p := range ps.List {
		start := s.Txn.Savepoint()
		if refusal := ps.try(p, state.Projected, p.Assignments); refusal.Refuses() {
			broken = append(broken, Broken{p, refusal.Reason})
			continue
		}
		s.Txn.Commit(start)
		ps.Recount(p)
	}
	return broken
}

// SkipReview is for when the latest plans have been taken back, which leaves the others as they were.
func (ps *Plans) SkipReview() { ps.atRisk = false }

func (ps *Plans) try(p *Plan, when state.When, on []state.Assignment) fit.Refusal {
	terms := fit.Terms{When: when, Waive: fit.WaiveDynamicLimits, On: on, HasPlan: true}
	return ps.rs.judge.Try(p.Entry.Tasks, p.Entry.Need, terms)
}

// MayStart estimates, without lifting a plan, whether it is worth a try.
func (ps *Plans) MayStart(p *Plan) bool {
	fitsNodes := true
	for i := range p.Amounts {
		a := &p.Amounts[i]
		others := func(load resource.Vector) resource.Vector { return load.Add(a.Overlap).Sub(a.Asked) }
		if a.Node != nil {
			fitsNodes = fitsNodes && fit.HeadroomOn(a.Node, others(a.Node.Load(state.Current))).Admits(a.Asked)
		} else if !fit.HeadroomIn(a.Account, others(a.Account.Load(state.Current))).Admits(a.Asked) {
			return false
		}
	}
	return fitsNodes || ps.rs.judge.BestNode(p.Entry.Shapes[0]) != nil
}

// TryStart lifts a plan in the open transaction. It starts the plan's tasks on their own nodes, or else wherever
// resources have come free first, and reports whether it has.
func (ps *Plans) TryStart(p *Plan) bool {
	ps.rs.state.Txn.Lift(&p.Reservation)
	return !ps.try(p, state.Current, p.Assignments).Refuses() || !ps.tryElsewhere(p).Refuses()
}

// tryElsewhere leaves to a lifted plan's firm reservations what they have gathered on their nodes.
func (ps *Plans) tryElsewhere(p *Plan) fit.Refusal {
	var amounts []state.ReservedAmount
	for _, r := range p.Firm {
		if ps.rs.Of(r.Entry.Unit) == r {
			amounts = append(amounts, r.Gathered()...)
		}
	}
	var withheld state.Reservation
	isInAccount := func(a state.ReservedAmount) bool { return a.Node == nil }
	ps.rs.state.Reservations.SetAmounts(&withheld, slices.DeleteFunc(amounts, isInAccount))
	defer ps.rs.state.Txn.Suspend(&withheld)
	return ps.try(p, state.Current, nil)
}

// Cancel drops a plan that has come to nothing. If it has evicted in vain, its tasks back off from preempting.
func (ps *Plans) Cancel(p *Plan) {
	ps.Withdraw(p)
	if p.hasEvicted {
		ps.BackOff(p.Entry.Unit)
	}
}

// Withdraw drops a plan whose tasks are to wait again.
func (ps *Plans) Withdraw(p *Plan) {
	ps.Drop(p)
	if p.Move == nil {
		ps.rs.state.Jobs.UnadmitIfIdle(p.Entry.Job())
	}
}

// BackOff keeps a unit from preempting for a time that doubles with each of its recent cancellations.
func (ps *Plans) BackOff(u *pending.Unit) {
	now, before := ps.rs.state.Now, 0
	for _, t := range u.Tasks {
		if now.Sub(t.History().NoPreemptionUntil) < model.MaxPreemptionBackoff {
			before = max(before, t.History().Cancellations)
		}
	}
	backoff := min(doubled(model.FirstPreemptionBackoff, before), model.MaxPreemptionBackoff)
	for _, t := range u.Tasks {
		history := t.AmendHistory()
		history.Cancellations, history.NoPreemptionUntil = before+1, now.Add(backoff)
	}
}

// Drop ends a plan. It does not queue the plan's unit.
func (ps *Plans) Drop(p *Plan) {
	ps.rs.release(&p.Reservation, p.Entry)
	ps.rs.judge.Release(p.Entry.Need)
	ps.List = state.Without(ps.List, p)
	ps.rs.pending.Order.Update(p.Entry.Job())
	ps.rs.state.Changes.Report(state.Event)
	if p.Move != nil {
		ps.rs.state.Tasks.RemovePlace(p.Move.Place)
	} else {
		*ps.byUnit.Of(p.Entry.ID) = nil
	}
}
