package audit

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// right is the terms on which a unit evicts.
type right struct {
	rule model.Rule
	// isMixed is set for a reclaim that evicts by priority in its own leaf besides.
	isMixed bool
	// sparedDelay is the part of its delay that a takeover spares it.
	sparedDelay time.Duration
	// firm is the resources that reservations keep from it, and reserved is what they add to its queue's use.
	firm     model.Reservation
	reserved amounts
}

// preemptor is a unit's right to evict under one rule, as docs/reference/preemption.md gives it.
type preemptor struct {
	*ledger
	unit *unit // nil under the rule for a lowered maximum
	right
	// overshoots is set if the last victim in a queue may take the queue below its protected share.
	overshoots bool
	priority   int32
	ideals     map[*queue]ideal
	// asks is the unit's charge, and lacks is above zero for each resource that no node or no maximum has free for it.
	asks, lacks amounts
	// Victims are inside fence, and outside entitled unless that is nil.
	leaf, entitled, fence *queue
}

// newPreemptor returns an error that says why, if a unit is not eligible to preempt under a rule.
func newPreemptor(l *ledger, u *unit, r right, ideals ideals) (*preemptor, error) {
	rule := r.rule
	mayNotEvict := func(t *task) bool { return t.Spec.NeverEvicts || t.borrowed || t.noPreemptionUntil.After(l.now) }
	if !l.isQueued(u) || u.has(mayNotEvict) {
		return nil, errors.New("it may not evict")
	}
	p := &preemptor{
		ledger:   l,
		unit:     u,
		right:    r,
		priority: highestPriority(u.members),
		ideals:   ideals[rule],
		asks:     u.charge(),
		leaf:     l.tree.leafOf(u.job()),
	}
	delay, warning, allowed := p.terms()
	if p.isMixed {
		allowed = allowed && p.isReclaim() && l.policy.Preemption.Within == policy.PriorityFirst
		delay = max(delay, p.leaf.settings.Preemption.WithinDelay)
	}
	isDelayed := delay == policy.Never || warning == policy.Never ||
		l.now.Add(r.sparedDelay).Before(u.created().Add(delay).Add(warning))
	if !allowed {
		return nil, errors.New("the policy has no such rule")
	}
	if rule != model.ForDaemon && isDelayed {
		return nil, errors.New("its delay has not passed")
	}
	if len(dynamicRefusals(l, u, true, r.firm)) > 0 {
		return nil, errors.New("a dynamic limit stops it")
	}
	refusals := p.findObstacles()
	if slices.ContainsFunc(refusals, p.cannotLift) {
		return nil, errors.New("a limit stops it that evictions may not lift")
	}
	if rule == model.ForDaemon {
		return p, nil
	}
	p.entitled = p.entitledQueue()
	if !p.isEntitled() {
		return nil, errors.New("it would be past its entitlement")
	}
	return p, nil
}

// The auditor sorts the rules by itself, and not by the methods of model.Rule that the engine relies on.

func (p *preemptor) isWithinLeaf() bool {
	return p.rule == model.ForPriority || p.rule == model.ForUserLimit
}

func (p *preemptor) isReclaim() bool {
	return model.ForFairShare <= p.rule && p.rule <= model.ForBalance
}

func (p *preemptor) isForIdeal() bool {
	return p.rule == model.ForCapacity || p.rule == model.ForBalance
}

// ruleIn returns the rule under which the preemptor evicts in a leaf.
func (p *preemptor) ruleIn(leaf *queue) model.Rule {
	if p.isMixed && leaf == p.leaf {
		return model.ForPriority
	}
	return p.rule
}

func (p *preemptor) mayOvershoot() bool {
	return p.policy.Preemption.Overshoot && (p.rule == model.ForGuarantee || p.rule == model.ForFairShare)
}

// terms returns what the policy says of the rule.
func (p *preemptor) terms() (delay, warning time.Duration, allowed bool) {
	all, leaf := p.policy.Preemption, p.leaf.settings.Preemption
	switch p.rule {
	case model.ForDaemon:
		return 0, 0, all.Daemons && p.unit.has((*task).isDaemon)
	case model.ForPriority:
		return leaf.WithinDelay, all.Warning, all.Within == policy.PriorityFirst
	case model.ForUserLimit:
		return leaf.WithinDelay, all.Warning, all.Within != "" && p.leaf.settings.UserLimit != nil
	case model.ForFairShare:
		return leaf.FairShareDelay, all.Warning, all.Reclaim == policy.ReclaimFairShare && !p.yieldsToPast()
	case model.ForGuarantee:
		allowed = all.Reclaim == policy.ReclaimFairShare || all.Reclaim == policy.ReclaimGuarantee
		return leaf.GuaranteeDelay, all.Warning, allowed
	case model.ForCapacity:
		return leaf.GuaranteeDelay, all.Warning, all.Reclaim == policy.ReclaimCapacity
	case model.ForBalance:
		allowed = all.Reclaim == policy.ReclaimCapacity && all.Balance && !p.yieldsToPast()
		return leaf.GuaranteeDelay, all.BalanceWarning, allowed
	}
	return 0, 0, false
}

// yieldsToPast reports whether past use may have given away the preemptor's fair share.
func (p *preemptor) yieldsToPast() bool {
	return slices.ContainsFunc(p.leaf.upward, func(q *queue) bool {
		return q.settings.HalfLife > 0 && (q != p.leaf || p.policy.Preemption.PerJob)
	})
}

// findObstacles sets what the preemptor lacks and its fence, and returns the fixed limits that refuse it. All three
// are as they will be once the plans under way are done.
func (p *preemptor) findObstacles() []refusal {
	tr := release(p.ledger, nil)
	defer tr.rollback()
	tr.placePlanned()
	refusals := fixedRefusals(p.ledger, p.unit)
	p.fence = p.nearestFence(refusals)
	addReserved(p.ledger, 1, p.firm)
	defer addReserved(p.ledger, -1, p.firm)
	p.lacks = p.lackingResources()
	return refusals
}

func (p *preemptor) nearestFence(refusals []refusal) *queue {
	for _, q := range p.leaf.upward {
		isFull := slices.Contains(refusals, refusal{model.QueueFull, accountID{queue: q.path}})
		if q.settings.Preemption.Fence || p.policy.Preemption.FenceAtMaximum && isFull {
			return q
		}
	}
	return p.tree.root()
}

func (p *preemptor) lackingResources() amounts {
	lacks := make(amounts, len(p.asks))
	for _, t := range p.unit.members {
		short := slices.Clone(t.request)
		for _, n := range p.present {
			if !n.capacity.covers(t.request) || !t.suits(n, localityOf(p.ledger, t)) {
				continue
			}
			for id, asked := range t.request {
				if n.free(id) >= asked {
					short[id] = 0
				}
			}
		}
		lacks = lacks.max(p.pools.charge(short, t.poolAssignment))
	}
	for _, a := range p.unit.job().accounts {
		for _, limit := range limitsOn(p.ledger, a) {
			for name, bound := range limit.Maximum {
				if p.wouldExceed(resource.Amounts{name: bound}, a.used, p.asks) {
					lacks[p.id(name)] = 1
				}
			}
		}
	}
	return lacks
}

// cannotLift reports whether the rule forbids evicting to get under a limit. Only priority may evict for the maximum
// of a user or a group.
func (p *preemptor) cannotLift(r refusal) bool {
	return r.kind != model.QueueFull || p.rule == model.ForDaemon ||
		!r.isWholeQueue() && p.ruleIn(p.leaf) != model.ForPriority
}

// entitledQueue returns the queue whose entitlement counts, or nil if that of the job or the user does.
func (p *preemptor) entitledQueue() *queue {
	settings := p.policy.Preemption
	if p.isWithinLeaf() || p.rule == model.ForFairShare && settings.PerJob {
		return nil
	}
	q := p.leaf
	if settings.Reclaim == policy.ReclaimGuarantee {
		for q.parent != nil && len(p.among(guaranteeOf(p.ledger, q), p.asks)) == 0 {
			q = q.parent
		}
	}
	return q
}

func (p *preemptor) isEntitled() bool {
	if p.isWithinLeaf() {
		return p.isEntitledWithinLeaf()
	}
	isCPUOrMemory := func(name string) bool {
		return slices.Contains([]string{resource.CPUName, resource.MemoryName}, resource.Plain(name))
	}
	threshold := p.policy.Preemption.Utilization
	if threshold > 0 && p.dominantShare(p.totalCharge(), isCPUOrMemory) <= threshold {
		return false
	}
	if p.isMixed {
		return p.isEntitledWithinLeaf() && len(p.among(p.due(), p.asks)) > 0
	}
	return p.isWithinEntitlement(nil)
}

// isEntitledAfter reports whether a mixed reclaim's own victims bring it within its entitlement.
func (p *preemptor) isEntitledAfter(vs victims) bool { return !p.isMixed || p.isWithinEntitlement(vs) }

func (p *preemptor) isWithinEntitlement(vs victims) bool {
	due := p.due()
	tr := project(p.ledger, vs)
	defer tr.rollback()
	used := p.unit.job().used
	if p.entitled != nil {
		used = p.accounts.ofQueue(p.entitled).used
	}
	return len(p.among(due, p.asks)) > 0 && !p.wouldExceed(due, slices.Clone(used).plus(p.reserved, 1), p.asks)
}

// due returns what a reclaim may take the entitled queue, or the job, up to.
func (p *preemptor) due() resource.Amounts {
	switch p.rule {
	case model.ForGuarantee:
		return guaranteeOf(p.ledger, p.entitled)
	case model.ForFairShare:
		return p.shareFor(p.unit.job(), p.leaf.settings.Preemption.FairShareThreshold)
	}
	return p.whereGuaranteed(p.leaf, p.ideals[p.leaf].due, p.asks)
}

// whereGuaranteed returns the part of a leaf's ideal that counts for a charge: the charge's resources that the leaf is
// guaranteed, or all of them if it is guaranteed none.
func (p *preemptor) whereGuaranteed(leaf *queue, ideal resource.Amounts, charge amounts) resource.Amounts {
	part := p.among(ideal, charge)
	maps.DeleteFunc(part, func(name string, _ int64) bool { return leaf.bounds.Guarantee[name] == 0 })
	if len(part) > 0 {
		return part
	}
	return p.among(ideal, charge)
}

func (p *preemptor) isEntitledWithinLeaf() bool {
	user := p.unit.job().User
	limit := p.userShare(user)
	tr := project(p.ledger, nil)
	defer tr.rollback()
	if p.accounts.ofQueue(p.leaf).jobs <= 1 || p.leaf.settings.Preemption.ProtectedWithin || p.isBelowThreshold() {
		return false
	}
	afterStart := slices.Clone(p.accounts.ofUser(p.leaf, user).used).plus(p.asks, 1)
	return p.rule != model.ForUserLimit || p.shareInLeaf(afterStart) <= limit
}

// isBelowThreshold reports whether the leaf has a guarantee, and uses too little of it for its jobs to evict each
// other.
func (p *preemptor) isBelowThreshold() bool {
	var fractions []float64
	for name, guarantee := range p.leaf.bounds.Guarantee {
		if guarantee > 0 && p.leaf.sharesOn(name) {
			fractions = append(fractions, float64(p.used(p.leaf, p.id(name)))/float64(guarantee))
		}
	}
	return len(fractions) > 0 && slices.Max(fractions) < p.policy.Preemption.WithinThreshold
}

// shareInLeaf returns the dominant share of some use, in the preemptor's pools and the resources that its leaf counts.
func (p *preemptor) shareInLeaf(used amounts) float64 {
	return p.dominantShare(p.pools.restrict(used, p.asks), p.leaf.sharesOn)
}

// userShare returns the dominant share of a user's dynamic limit in the preemptor's leaf.
func (p *preemptor) userShare(user string) float64 {
	if p.leaf.settings.UserLimit == nil {
		return 0
	}
	p.plans.addCharge(1)
	inUse := slices.Clone(p.accounts.ofQueue(p.leaf).used)
	p.plans.addCharge(-1)
	tr := project(p.ledger, nil)
	defer tr.rollback()
	limit := make(amounts, len(inUse))
	for id, used := range inUse {
		if used > 0 {
			limit[id] = dynamicLimits{ledger: p.ledger, leaf: p.leaf, user: user}.userShare(id)
		}
	}
	return p.shareInLeaf(limit)
}
