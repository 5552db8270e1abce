package preempt

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// candidate is a queued unit that is considered as a preemptor under one rule.
type candidate struct {
	*entitlements
	candidateKey
	entry *pending.Entry // nil under maximumRule
	leaf  *state.Queue
	asks  resource.Vector
	// lacks is the part of asks that no node has free, or that a maximum stops.
	lacks resource.Vector
	// owedInPools is the part of asks for which it has a guarantee in a pool.
	owedInPools resource.Vector
	// The victims of a reclaim are inside fence and, if the entitlement is a queue's, outside the entitled queue.
	entitled, fence *state.Queue
	// evictsEquals is set for a daemon that may take other leaves' tasks of its own priority.
	evictsEquals bool
	// evictsOwnLower is set for a mixed reclaim that may evict by priority in its own leaf.
	evictsOwnLower bool
	// overshoots is set if its last victim in a queue may take that queue below its protected share.
	overshoots bool
	// mayMove is nil unless it is looking for moves. While presumesPlaces is set, a victim that may move is taken to
	// have a place elsewhere, so that no protected share keeps it.
	mayMove        func(*victim) bool
	presumesPlaces bool
	due            resource.Limit // to the entitled queue
	firm           []*reserve.Reservation
	// isRankedAbove is set if its own place in the order has had a say in which reservations are firm.
	isRankedAbove bool
	// isStarved is set if its queue or job is below its entitlement in all that it asks for.
	isStarved     bool
	delayEnds     time.Time
	ineligibility model.Ineligibility
}

// candidateKey is equal for candidates that have the same victims.
type candidateKey struct {
	*rule
	class    *pending.Class
	priority int32
	job      *state.Job // which is never its own victim, or nil if it has nothing to lose
	// firmCount is how many reservations do not yield to it.
	firmCount int
}

// conditions is what a candidate that a rule accepts must still meet.
type conditions struct {
	// The candidate waits for the delay and then for the warning.
	since          time.Time
	delay, warning time.Duration
	// waive is the limits that victims could make way under.
	waive fit.Waiver
}

// consider makes a candidate of a queued entry, and reports whether it may preempt now. If not, it says why.
func (c *candidate) consider(en *entitlements, e *pending.Entry, r *rule) (isEligible bool) {
	j := e.Batch.Job // which, unlike e.Job, spares a pass a look at the first task of every batch
	*c = candidate{entitlements: en, entry: e, leaf: j.Queue, asks: e.Ask.Used}
	c.candidateKey = candidateKey{rule: r, class: e.Class(), priority: e.Priority}
	if j.Charged > 0 {
		c.job = j
	}
	c.ineligibility = model.Ineligibility{Rule: r.Rule, Queue: j.Queue.Path}
	kind := c.test()
	c.ineligibility.Kind = kind
	return kind == 0
}

// test completes a candidate, as far as the first test that it fails.
func (c *candidate) test() model.IneligibilityKind {
	e, j := c.entry, c.entry.Batch.Job
	switch {
	case e.Borrows:
		return model.Borrower
	case e.AwaitsLocality():
		return model.LocalityDelay
	case isEnding(j):
		return model.DriverTerminating
	case slices.ContainsFunc(e.Shapes, func(s *fit.Shape) bool { return !s.MayPreempt }):
		return model.NeverEvicts
	}
	must, kind := c.qualify(c)
	if kind != 0 {
		return kind
	}
	if c.IsWithin() {
		c.findFirm() // A reclaim has done so, to test its entitlement.
	}
	if c.judge.CheckJobLimits(j, &e.Ask, fit.Terms{When: state.Projected, Waive: must.waive}).Refuses() {
		return model.Limited
	}
	// Priorities alone cannot go round in a circle.
	if until, isPaused := c.state.Jobs.PausedUntil(j); isPaused && c.Rule != model.ForPriority {
		c.passAgainAt(until)
		return model.Reversed
	}
	c.fence = c.findFence()
	if must.delay == policy.Never || must.warning == policy.Never {
		return model.EndlessDelay
	}
	backoffEnds := e.Tasks[0].History().NoPreemptionUntil
	c.delayEnds = must.since.Add(must.delay).Add(must.warning)
	if (c.waivesDelay || c.hasLasted(c.delayEnds)) && c.hasLasted(backoffEnds) {
		return 0
	}
	c.ineligibility.Until = state.Later(c.delayEnds, backoffEnds)
	return model.Delayed
}

// isEnding reports whether all of a job's drivers are terminating.
func isEnding(j *state.Job) bool { return j.Drivers > 0 && j.Terminating.Drivers == j.Drivers }

// usualConditions has the candidate wait from its arrival.
func (c *candidate) usualConditions(delay time.Duration) conditions {
	return conditions{time.UnixMicro(c.entry.Arrival.At), delay, c.Policy.Preemption.Warning, fit.WaiveQueueUse}
}

func (c *candidate) qualifyAsDaemon() (conditions, model.IneligibilityKind) {
	if !c.entry.Shapes[0].Daemon {
		return conditions{}, model.NoRule
	}
	return conditions{}, 0
}

func (c *candidate) qualifyForFairShare() (conditions, model.IneligibilityKind) {
	settings, share := &c.leaf.Settings.Preemption, c.shareOf(c.leaf)
	must := c.usualConditions(settings.FairShareDelay)
	if c.Policy.Preemption.PerJob {
		j := c.entry.Job()
		return c.qualifyToReclaim(must, &j.Totals, share.whole, settings.FairShareThreshold*share.partOf(j))
	}
	c.entitled = c.leaf
	return c.qualifyToReclaim(must, &c.leaf.Totals, share.whole, settings.FairShareThreshold)
}

func (c *candidate) qualifyForGuarantee() (conditions, model.IneligibilityKind) {
	q := c.guarantorOf(c.leaf, c.asks)
	c.entitle(q)
	must := c.usualConditions(c.leaf.Settings.Preemption.GuaranteeDelay)
	return c.qualifyToReclaim(must, &q.Totals, c.guaranteeOf(q), 1)
}

func (c *candidate) qualifyForIdeal() (conditions, model.IneligibilityKind) {
	must := c.usualConditions(c.leaf.Settings.Preemption.GuaranteeDelay)
	if c.Rule == model.ForBalance {
		must.warning = c.Policy.Preemption.BalanceWarning
	}
	c.entitle(c.leaf)
	due := whereGuaranteed(c.leaf, c.idealsOf(c.Rule).Of(c.leaf), c.asks)
	return c.qualifyToReclaim(must, &c.leaf.Totals, due, 1)
}

// entitle names the queue whose guarantee the candidate draws on.
func (c *candidate) entitle(q *state.Queue) {
	c.entitled, c.owedInPools = q, q.PooledGuarantee.Min(c.asks)
}

// qualifyToReclaim wants a queue or a job to stay within a fraction of its entitlement with the candidate's request.
// Only the resources that the candidate asks for and that the entitlement names count, and there must be such a
// resource.
func (c *candidate) qualifyToReclaim(
	must conditions, party *state.Totals, whole resource.Limit, fraction float64,
) (_ conditions, kind model.IneligibilityKind) {
	if !whole.NamesAny(c.asks) {
		return must, model.NoEntitlement
	}
	c.findFirm()
	reserved, isStarved := c.reservedForParty(), true
	var lower resource.Vector
	if c.isMixed && c.entitled != nil {
		lower = c.lowerUse()
	}
	for id, asked := range c.asks.All() {
		amount, isNamed := whole.Get(id)
		if !isNamed {
			continue
		}
		has, due := party.RemainingOf(id), scale(amount, fraction)
		isStarved = isStarved && has < due
		if c.isMixed {
			c.due = c.due.With(id, due)
		}
		if asked > due-reserved.Get(id)-max(has-lower.Get(id), 0) && kind == 0 {
			kind = model.AtEntitlement
			c.ineligibility = model.Ineligibility{
				Rule: c.Rule, Queue: cmp.Or(c.entitled, c.leaf).Path, Resource: id,
				Has: has, Reserved: reserved.Get(id), Asks: asked, Due: due,
			}
		}
	}
	c.isStarved = isStarved
	if isStarved && !c.isResuming {
		must.since = state.Later(must.since, c.starvedSince(c.entry.Batch.Job, c.Rule))
	}
	if threshold := c.Policy.Preemption.Utilization; kind == 0 && threshold > 0 && c.utilization() <= threshold {
		kind = model.LowUtilization
		c.ineligibility.Fraction, c.ineligibility.Threshold = c.utilization(), threshold
	}
	return must, kind
}

// starvation is since when a job has had tasks waiting while below an entitlement, for each rule that reclaims.
type starvation [model.ForBalance - model.ForFairShare + 1]starved

type starved struct {
	since time.Time
	pass  uint64 // the last that found it so
}

// starvedSince is for a job that is starved now.
func (en *entitlements) starvedSince(j *state.Job, rule model.Rule) time.Time {
	known := &en.starvation.Of(j.ID)[rule-model.ForFairShare]
	since := known.since
	if known.pass == 0 || known.pass+1 < en.passes {
		since = en.Now
	}
	if !en.isQuery {
		*known = starved{since, en.passes}
	}
	return since
}

func (c *candidate) utilization() float64 {
	return c.OfCluster(c.ResourceSet([]string{resource.CPUName, resource.MemoryName})).Share(c.Used)
}

func (c *candidate) qualifyByPriority() (conditions, model.IneligibilityKind) {
	if kind := c.testWithin(); kind != 0 {
		return conditions{}, kind
	}
	must := c.usualConditions(c.leaf.Settings.Preemption.WithinDelay)
	must.waive |= fit.WaiveUserUse // The victims may be the same user's.
	return must, 0
}

// qualifyByUserShare wants the candidate's user to stay within an even part of the leaf.
func (c *candidate) qualifyByUserShare() (conditions, model.IneligibilityKind) {
	if kind := c.testWithin(); kind != 0 {
		return conditions{}, kind
	}
	user := c.entry.Job().AccountPath.UserAccount
	has, due := user.Remaining(), c.judge.UserShare(user, state.Projected)
	if c.shareInPools(has.Add(c.asks)) <= c.shareInPools(due) {
		return c.usualConditions(c.leaf.Settings.Preemption.WithinDelay), 0
	}
	why := &c.ineligibility
	why.Resource, _ = due.Limit().Stops(has, c.asks)
	why.Has, why.Asks, why.Due = has.Get(why.Resource), c.asks.Get(why.Resource), due.Get(why.Resource)
	return conditions{}, model.AtUserShare
}

// testWithin returns why the jobs of the candidate's leaf do not evict each other, or zero.
func (c *candidate) testWithin() model.IneligibilityKind {
	kind := c.ineligibilityWithin(c.leaf)
	if kind == model.BelowThreshold {
		c.ineligibility.Fraction = usedOfGuarantee(c.leaf)
		c.ineligibility.Threshold = c.Policy.Preemption.WithinThreshold
	}
	return kind
}

// shareInPools returns the dominant share of the part of some use that is in the candidate's pools.
func (c *candidate) shareInPools(used resource.Vector) float64 {
	return c.OfCluster(c.leaf.ShareOn).Share(c.InPoolsOf(used, &c.asks))
}

func (e *env) mayPreemptWithin(leaf *state.Queue) bool { return e.ineligibilityWithin(leaf) == 0 }

// ineligibilityWithin is zero if a leaf has several jobs, does not protect them, and uses enough of its guarantee.
func (e *env) ineligibilityWithin(leaf *state.Queue) model.IneligibilityKind {
	switch threshold := e.Policy.Preemption.WithinThreshold; {
	case len(leaf.Jobs) <= 1:
		return model.AloneInLeaf
	case leaf.Settings.Preemption.ProtectedWithin:
		return model.ProtectedWithin
	case threshold > 0 && usedOfGuarantee(leaf) < threshold:
		return model.BelowThreshold
	}
	return 0
}

// usedOfGuarantee returns the fraction of its guarantee that a leaf uses, which is infinite if it has none.
func usedOfGuarantee(leaf *state.Queue) float64 {
	ofGuarantee := state.Measure{Named: &leaf.Guarantee, On: leaf.ShareOn}
	if ofGuarantee.Share(leaf.Guarantee.Vector()) == 0 {
		return math.Inf(1)
	}
	return ofGuarantee.Share(leaf.Remaining())
}

// findFence returns the queue outside which a reclaim takes no victims.
func (c *candidate) findFence() *state.Queue {
	q := c.leaf
	for ; q.Parent != nil && !q.Settings.Preemption.Fence; q = q.Parent {
		if c.Policy.Preemption.FenceAtMaximum && !fit.HeadroomIn(&q.Account, q.Load(state.Projected)).Admits(c.asks) {
			break
		}
	}
	return q
}

// findLacks returns the part of what the candidate asks for in which a maximum stops it, or in which no node that suits
// one of its members will have that member's request free.
func (c *candidate) findLacks() (part resource.Vector) {
	var lacks resource.Vector
	for _, s := range c.entry.Kinds {
		lacks = lacks.Max(c.InAccounts(c.judge.Scarce(s), s.Pool))
		c.work += len(c.state.Nodes.Slots) / nodesPerWork
	}
	for _, a := range c.class.Path.Accounts {
		lacks = lacks.Max(fit.HeadroomIn(a, a.Load(state.Projected)).Missing(c.asks))
	}
	for id := range lacks.All() {
		part = part.With(id, c.asks.Get(id))
	}
	return part
}
