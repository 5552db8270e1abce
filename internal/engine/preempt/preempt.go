// Package preempt decides who may evict, and whom.
//
// It makes passes over the queued work. A [Planner] finds the units that some rule makes eligible (rules.go), and
// searches for the cheapest victims that let each start (search.go). It has no notion of fit of its own: it asks the
// check what is in the way, evicts a task that helps in the open transaction, and asks again. It returns a [Proposal],
// which the engine commits.
package preempt

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/share"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// A pass follows an event, or the end of a delay. After it comes a pause that grows with the work done, so that
// searches in vain take a bounded part of the engine's time. Package share says how work is counted.
const (
	shortestPause = 100 * time.Millisecond
	pausePerWork  = 2 * time.Microsecond
	workPerStep   = 50_000
	workPerDryRun = 200_000 // A dry run cannot outlast its step.
	nodesPerWork  = share.LooksPerWork
)

// Preemption is what is remembered from one step to the next.
type Preemption struct {
	env
	blockers blockers
}

// env is what all parts of this package work with.
type env struct {
	*state.Cluster
	*schedule
	*records
	state        *state.State
	judge        *fit.Judge
	pending      *pending.Pending
	reservations *reserve.Reservations
	shares       *share.Shares
	cheapest     *side.Table[cheapest] // by node
	surpluses    *surpluses
	witnesses    *witnesses
	// planned is nil except in a search for a takeover. It has the tasks that are placed only for that search.
	planned        map[*state.Task]*reserve.Plan
	plannedInOrder []*state.Task
}

// schedule is when passes are made.
type schedule struct {
	isStale          bool      // something has happened since the last pass began
	due              time.Time // when a delay ends
	notBefore        time.Time
	pass             *pass // under way, or nil
	passes           uint64
	work             int
	roundEnds        time.Time
	noTakeoverBefore time.Time
	hasMetFirm       bool   // the last pass has met a firm reservation
	departures       uint64 // of reservations, when the last pass began
}

// records is what is known of other packages' records. What is known of a queue outlives a change of policy.
type records struct {
	budgets    side.Table[roundBudget] // by leaf
	overSince  side.Table[time.Time]   // by queue, and zero unless it is above its maximum
	starvation side.Table[starvation]  // by job
	outcomes   side.Table[outcome]     // by batch
	surveys    side.Table[surveyed]    // by queue
}

// outcome is why a batch has come to no plan, and the last pass in which it was eligible.
type outcome struct {
	failure model.PreemptionFailure
	pass    uint64
}

// New returns a preemption that has made no pass yet.
func New(s *state.State, judge *fit.Judge, p *pending.Pending, rs *reserve.Reservations) *Preemption {
	return &Preemption{env: env{
		Cluster: s.Cluster, schedule: &schedule{}, records: &records{}, state: s, judge: judge, pending: p,
		reservations: rs, shares: share.New(s, judge, p), cheapest: &side.Table[cheapest]{},
		surpluses: &surpluses{}, witnesses: &witnesses{},
	}}
}

// Notice follows some changes.
func (p *Preemption) Notice(changes *state.Changes) {
	p.isStale = p.isStale || changes.Has(state.Event|state.Granted|state.DisruptionBudgetChanged)
}

// BeforePolicy comes before a change of policy. The round that is under way goes on if its settings stay.
func (p *Preemption) BeforePolicy(next *policy.Policy) {
	p.pass, p.blockers = nil, blockers{}
	// These would keep the old queues for as long as the new policy has no use for them.
	p.shares, p.surveys = share.New(p.state, p.judge, p.pending), side.Table[surveyed]{}
	if p.Policy == nil || p.Policy.Preemption != next.Preemption {
		p.roundEnds = time.Time{}
	}
}

// NextPass returns when the next pass is due, or zero if none is.
func (p *Preemption) NextPass() time.Time {
	switch {
	case !p.mayEvict() || !p.hasNews() && p.due.IsZero():
		return time.Time{}
	case p.hasNews() || p.due.Before(p.notBefore):
		return p.notBefore
	}
	return p.due
}

// hasNews reports whether a new pass might decide otherwise than the last. A reservation may end or change nodes
// without any event.
func (p *Preemption) hasNews() bool {
	return p.isStale || p.hasMetFirm && p.reservations.Departures != p.departures
}

// mayEvict reports whether a pass could come to anything.
func (p *Preemption) mayEvict() bool {
	if p.Policy.Preemption.LoweredMaximum {
		return true
	}
	return len(p.pending.Classes.Values) > 0 && slices.ContainsFunc(rules, func(r *rule) bool {
		isVoid := r.Rule == model.ForGuarantee && !p.state.Queues.HasGuarantees
		return r.isEnabled(&p.env) && !isVoid
	})
}

// Begin returns a planner for the pass that is under way or due, or nil if there is none.
func (p *Preemption) Begin() *Planner {
	if !p.mayEvict() {
		p.pass = nil
		p.passes += 2 // Whatever starvation there was has ended.
		return nil
	}
	isDue := !p.Now.Before(p.notBefore) && (p.hasNews() || !p.due.IsZero() && !p.due.After(p.Now))
	if p.pass == nil && !isDue {
		return nil
	}
	planner := p.newPlanner()
	if p.pass == nil {
		p.isStale, p.due, p.work = false, time.Time{}, 0
		p.hasMetFirm, p.departures = false, p.reservations.Departures
		p.passes++
		planner.beginPass()
	}
	planner.failed = p.pass.failed
	return planner
}

// Resume returns a planner for the units that had plans before a restart, and so have waited for long enough. Their
// victims are terminating or gone, and what is on its way counts first, so it evicts only what those plans had yet to.
func (p *Preemption) Resume() *Planner {
	planner := p.newPlanner()
	planner.isResuming = true
	planner.failed = map[candidateKey]model.PreemptionFailure{}
	return planner
}

// Failure returns why a task of a unit without a plan has none, although it is eligible.
func (p *Preemption) Failure(u *pending.Unit, t *state.Task) (failure model.PreemptionFailure) {
	if t.History().NoPreemptionUntil.After(p.Now) {
		return model.CancelledRecently
	}
	for _, e := range u.Entries {
		if o := p.outcomes.Get(e.Batch.ID); o.pass == p.passes {
			failure = max(failure, o.failure)
		}
	}
	return failure
}

func (e *env) passAgainAt(at time.Time) { e.due = state.Sooner(e.due, at) }

// hasLasted reports whether some delays have passed, and if not has a pass made when they will have.
func (e *env) hasLasted(since time.Time, delays ...time.Duration) bool {
	for _, delay := range delays {
		if delay == policy.Never {
			return false
		}
		since = since.Add(delay)
	}
	if since.After(e.Now) {
		e.passAgainAt(since)
	}
	return !since.After(e.Now)
}

// leavesWithJobs returns the leaves that have jobs, in the tree's order.
func (e *env) leavesWithJobs() []*state.Queue {
	leaves := appendLeavesWithJobs(nil, e.state.Queues.Root)
	e.work += len(leaves)
	return leaves
}

// anyLeafWithJobs reports whether a test holds for some leaf that has jobs.
func (e *env) anyLeafWithJobs(test func(*state.Queue) bool) bool {
	var holdsBelow func(q *state.Queue) bool
	holdsBelow = func(q *state.Queue) bool {
		return q.JobsBelow > 0 && (q.IsLeaf() && test(q) || slices.ContainsFunc(q.Children, holdsBelow))
	}
	e.work += e.state.Queues.LeavesWithJobs
	return holdsBelow(e.state.Queues.Root)
}

func appendLeavesWithJobs(leaves []*state.Queue, q *state.Queue) []*state.Queue {
	if len(q.Jobs) > 0 {
		return append(leaves, q)
	}
	for _, child := range q.Children {
		if child.JobsBelow > 0 {
			leaves = appendLeavesWithJobs(leaves, child)
		}
	}
	return leaves
}
