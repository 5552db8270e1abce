package preempt

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Planner makes one step's proposals, and remembers what holds for all of them.
type Planner struct {
	*entitlements
	hasSuspended bool // the reservations, which yield to plans unless they are firm
	hasProposed  bool
	searches     map[candidateKey]*search
	failed       map[candidateKey]model.PreemptionFailure
	only         map[*state.Task]bool   // unless it is nil, no other victims are taken
	payers       map[string]*state.Task // by shared claim, the preemptor that has been proposed with it

	// These are scratch.
	considered candidate
	lastAsked  *state.Queue
	isReserved bool

	// These are how far Next has come.
	toTrim  []*state.Queue
	served  *heap.Item[*pending.Batch]
	maxWork int
}

func (p *Preemption) newPlanner() *Planner {
	return &Planner{
		entitlements: newEntitlements(p.env), searches: map[candidateKey]*search{}, payers: map[string]*state.Task{},
	}
}

// Proposal is a plan that is open in the transaction: its victims are evicted there, and its preemptor is planned.
type Proposal struct {
	Savepoint state.Savepoint
	// Decision is for the host, unless IsSilent is set because a dry run has nothing new to report.
	Decision model.Plan
	IsSilent bool
	Victims  []*state.Task
	// Entry is nil if there is no preemptor.
	Entry       *pending.Entry
	Assignments []state.Assignment
	Moves       []*reserve.Move
	Firm        []*reserve.Reservation
	// Reclaimer is the queue whose guarantee is reclaimed, or nil.
	Reclaimer *state.Queue

	rule     *rule
	selected []*victim
}

// Plan returns a proposal for a queued entry, under the first rule that gives one, or nil.
func (p *Planner) Plan(e *pending.Entry) *Proposal {
	if p.awaitsRecount(e) {
		return nil
	}
	var worst model.PreemptionFailure
	for r := range p.rulesToTryIn(e.Batch.Job.Queue).all {
		// A step may make its plans again, to spare victims. A plan with moves has a step to itself instead.
		if r.moves && (p.hasProposed || p.isResuming) || !p.considered.consider(p.entitlements, e, r) {
			continue
		}
		key := p.considered.candidateKey
		failure, known := p.failed[key]
		if !known {
			var proposal *Proposal
			proposal, failure = p.plan(new(p.considered))
			if proposal != nil {
				p.hasProposed = true
				maps.Insert(p.payers, chargedClaims(e))
				return proposal
			}
			p.failed[key] = failure
		}
		worst = max(worst, failure)
	}
	if worst != 0 {
		p.outcomes.Of(e.Batch.ID).failure = worst
	}
	return nil
}

// prepare comes before every search.
func (p *Planner) prepare() {
	if p.hasSuspended {
		return
	}
	p.hasSuspended = true
	p.state.Nodes.NumberByName()
	p.reservations.SuspendAll()
	// Shares are worked out before the first plan changes what is used.
	if p.reclaims(policy.ReclaimFairShare) && p.anyLeafWithJobs(isMaxMin) {
		p.maxMin()
	}
	for _, rule := range p.idealRules() {
		p.idealsOf(rule)
	}
}

// plan searches for the victims of an eligible candidate.
func (p *Planner) plan(c *candidate) (*Proposal, model.PreemptionFailure) {
	p.prepare()
	planBy := p.planEvictions
	if c.moves {
		planBy = p.planMoves
	}
	withheld := c.withholdFirm()
	proposal, failure := planBy(c)
	var amounts []model.ReservedAmount
	for i := range withheld {
		p.state.Txn.Suspend(&withheld[i])
		amounts = append(amounts, reserve.Amounts(&withheld[i])...)
	}
	if proposal != nil {
		proposal.Firm, proposal.Decision.Firm = c.firm, amounts
	}
	return proposal, failure
}

func (p *Planner) planEvictions(c *candidate) (*Proposal, model.PreemptionFailure) {
	start := p.state.Txn.Savepoint()
	if s := p.searches[c.candidateKey]; s != nil && s.stillHoldsFor(c) {
		if assignments := s.run(c.entry); assignments != nil && !s.mayEndJobNeedlessly() {
			return s.propose(start, c.entry, assignments), 0
		}
		s.giveUp(start)
	}
	// What an earlier search knew of the nodes is a guide, and no proof that none will do.
	s, assignments := c.search(p.only)
	p.searches[c.candidateKey] = s
	if assignments == nil {
		return nil, s.failure()
	}
	return s.propose(start, c.entry, assignments), 0
}

// planMoves adds nothing to what the other rules' failures say.
func (p *Planner) planMoves(c *candidate) (*Proposal, model.PreemptionFailure) {
	start := p.state.Txn.Savepoint()
	s, assignments, moves := c.searchWithMoves()
	if assignments == nil {
		return nil, model.NoVictims
	}
	proposal := s.propose(start, c.entry, assignments)
	proposal.Moves = moves
	for _, m := range moves {
		proposal.Decision.Victims[slices.Index(proposal.Victims, m.Of)].MovesTo = m.Assignment.Node.Name
	}
	p.maxWork = p.work
	return proposal, 0
}

// propose turns the selected victims, and the open try of an entry that may be nil, into a proposal.
func (s *selection) propose(start state.Savepoint, e *pending.Entry, assignments []state.Assignment) *Proposal {
	p := &Proposal{Savepoint: start, Entry: e, Assignments: assignments, rule: s.rule}
	p.selected = slices.Clone(s.selected)
	p.Decision = model.Plan{Rule: s.Rule, IsMixed: s.isMixed, Queue: s.leaf.Path, DryRun: s.Policy.Preemption.DryRun}
	for _, v := range s.selected {
		for _, t := range slices.SortedFunc(v.tasks, state.ByArrival) {
			victim := Describe(s.Cluster, t)
			if t != v.first {
				victim.With = v.first.ID
			}
			p.Victims = append(p.Victims, t)
			p.Decision.Victims = append(p.Decision.Victims, victim)
		}
	}
	// This leaves the selection empty for the next plan, and the evictions in the order of the decision.
	s.deselectFrom(0)
	for _, t := range p.Victims {
		s.state.Txn.Evict(t)
	}
	s.spendBudgets(p, 1)
	subjects := p.Victims
	if e != nil {
		subjects = e.Tasks
		p.Decision.Assignments = reserve.Assignments(assignments)
		s.outcomes.Of(e.Batch.ID).failure = 0
		if j := e.Job(); !j.IsAdmitted && j.AccountPath.CapsJobs() {
			s.forgetShares() // Other jobs may no longer be runnable.
		}
	}
	if p.Decision.DryRun {
		p.IsSilent = len(p.Victims) == 0 || !markReported(subjects)
	} else if s.Rule == model.ForGuarantee && len(p.Victims) > 0 {
		p.Reclaimer = s.entitled
	}
	return p
}

// Describe returns a task as the victim of a decision.
func Describe(c *state.Cluster, t *state.Task) model.Victim {
	return model.Victim{Task: t.ID, Node: t.Node.Name, Queue: t.Job.Queue.Path, Grace: c.GraceOf(t)}
}

// markReported notes that a dry run has reported some tasks, and reports whether that is new for any.
func markReported(tasks []*state.Task) (isNew bool) {
	for _, t := range tasks {
		isNew = isNew || !t.History().DryRunReported
		t.AmendHistory().DryRunReported = true
	}
	return isNew
}

// TakenBack follows the undoing of a proposal that had been committed.
func (p *Planner) TakenBack(proposal *Proposal) {
	p.spendBudgets(proposal, -1)
	if proposal.Entry != nil {
		p.forgetShares()
	}
}

// EndDryRun follows the taking back of all of a dry run's proposals.
func (p *Planner) EndDryRun(proposals []*Proposal) {
	for _, proposal := range proposals {
		if e := proposal.Entry; e != nil {
			*p.outcomes.Of(e.Entries[0].Batch.ID) = outcome{model.DryRun, p.passes}
		}
	}
	p.isStale, p.hasMetFirm = false, false // Nothing has happened after all.
}

// End has the reservations gather what the plans have left.
func (p *Planner) End() {
	if p.hasSuspended {
		p.reservations.RenewSuspended()
	}
}
