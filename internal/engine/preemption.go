package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/demand"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/preempt"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// preempt makes plans, the first preemptor in policy order first, and reports whether the next step has more to make.
func (e *Engine) preempt() (more bool) {
	// No plan may count on resources that a replacement has yet to be offered.
	if len(e.replacements) > 0 {
		return true
	}
	if len(e.resuming) > 0 {
		e.resumePlans()
		return false
	}
	planner := e.preemption.Begin()
	if planner == nil {
		return false
	}
	g := grants{parts: &e.parts, planner: planner}
	for proposal := planner.Next(); proposal != nil; proposal = planner.Next() {
		g.commit(proposal)
	}
	e.decided.Plans = append(e.decided.Plans, g.finish()...)
	return planner.HasMore()
}

// resumePlans makes plans for the units that had plans before a restart or a takeover.
func (e *Engine) resumePlans() {
	units := e.resuming
	e.resuming = nil
	if e.state.Policy.Preemption.DryRun {
		return
	}
	g := grants{parts: &e.parts, planner: e.preemption.Resume()}
	for _, u := range units {
		g.planUnit(u)
	}
	e.decided.Plans = append(e.decided.Plans, g.finish()...)
}

// grants is the proposals that one step has committed. Each search must see the plans before it as final, with their
// units dequeued. So a step that thinks better of its plans cannot roll them back, and takes them back as events would.
type grants struct {
	parts   *parts
	planner *preempt.Planner
	list    []grant
}

type grant struct {
	*preempt.Proposal
	plan                    *reserve.Plan // nil if there is no preemptor
	moves                   []*reserve.Plan
	wasAdmitted, hadRequest bool
}

// planUnit commits a plan for the first of a unit's entries that finds one, and reports whether any does.
func (g *grants) planUnit(u *pending.Unit) bool {
	for _, entry := range u.Entries {
		if proposal := g.planner.Plan(entry); proposal != nil {
			g.commit(proposal)
			return true
		}
	}
	return false
}

func (g *grants) commit(proposal *preempt.Proposal) {
	p, granted := g.parts, grant{Proposal: proposal}
	p.state.Txn.Commit(proposal.Savepoint)
	p.passOnChanges()
	if q := proposal.Reclaimer; q != nil {
		p.state.NoteReclaim(q)
	}
	if entry := proposal.Entry; entry != nil {
		granted.wasAdmitted, granted.hadRequest = entry.Job().IsAdmitted, demand.HasRequest(entry.Unit)
		granted.plan = p.plans.Add(entry, proposal.Decision.Rule, proposal.Assignments, proposal.Victims)
		granted.plan.Firm = proposal.Firm
		proposal.Decision.IsSlow = granted.plan.IsSlow(p.state.Now)
		p.demand.Granted(entry)
		p.dequeue(entry.Unit)
		p.state.Jobs.SetAdmitted(entry.Job(), true)
		p.passOnChanges()
	}
	for _, move := range proposal.Moves {
		granted.moves = append(granted.moves, p.plans.AddMove(move))
		p.pending.Order.Update(move.Job)
	}
	for _, move := range proposal.Moves {
		p.reshape(move.Affected)
		p.passOnChanges()
	}
	g.list = append(g.list, granted)
}

// finish ends the step's planning, and returns its decisions.
func (g *grants) finish() (plans []model.Plan) {
	isDryRun := g.parts.state.Policy.Preemption.DryRun
	if !isDryRun {
		g.spareNeedlessVictims()
	}
	proposals := g.proposalsFrom(0)
	for _, proposal := range proposals {
		if !proposal.IsSilent {
			plans = append(plans, proposal.Decision)
		}
	}
	if !isDryRun {
		g.noteLosses()
	} else if len(proposals) > 0 {
		g.takeBackFrom(0)
		g.planner.EndDryRun(proposals)
	}
	g.planner.End()
	return plans
}

func (g *grants) noteLosses() {
	for _, granted := range g.list {
		for _, t := range granted.Victims {
			g.parts.state.Jobs.NoteEviction(t)
		}
		if granted.plan != nil {
			g.parts.state.Jobs.NotePreemption(granted.Entry.Job())
		}
	}
}

func (g *grants) proposalsFrom(first int) (proposals []*preempt.Proposal) {
	for _, granted := range g.list[first:] {
		proposals = append(proposals, granted.Proposal)
	}
	return proposals
}

// spareNeedlessVictims makes the step's plans again if they can do without some of their victims.
func (g *grants) spareNeedlessVictims() {
	first := slices.IndexFunc(g.list, func(granted grant) bool { return granted.plan != nil })
	if first < 0 || len(g.list)-first < 2 {
		return
	}
	proposals := g.proposalsFrom(first)
	needed := preempt.NeededVictims(proposals)
	if needed != nil && !g.planAgain(first, proposals, needed) {
		g.planAgain(first, proposals, nil)
	}
}

// planAgain takes back the grants from an index on, and reports whether some proposals' units then all get plans.
func (g *grants) planAgain(first int, proposals []*preempt.Proposal, only map[*state.Task]bool) (all bool) {
	g.takeBackFrom(first)
	g.planner.Restrict(only)
	all = true
	for _, former := range proposals {
		// The unit may have had the turn of a unit that was refused.
		if !former.Entry.IsQueued() {
			continue
		}
		if proposal := g.planner.Replan(former); proposal != nil {
			g.commit(proposal)
		} else {
			all = false
		}
	}
	return all
}

func (g *grants) takeBackFrom(first int) {
	p := g.parts
	for _, granted := range slices.Backward(g.list[first:]) {
		for _, move := range granted.moves {
			p.plans.Drop(move)
		}
		if granted.plan != nil {
			u := granted.Entry.Unit
			p.plans.Drop(granted.plan)
			p.state.Jobs.SetAdmitted(u.Job(), granted.wasAdmitted)
			p.passOnChanges()
			p.demand.SetRequest(u, granted.hadRequest)
			p.enqueue(u)
		}
		for _, t := range granted.Victims {
			p.state.Tasks.Reinstate(t)
		}
		p.passOnChanges()
		g.planner.TakenBack(granted.Proposal)
	}
	g.list = g.list[:first]
	p.plans.SkipReview()
}
