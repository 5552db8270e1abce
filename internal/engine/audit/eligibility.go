package audit

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// claim is a unit's right to evict under a rule, as docs/preemption.md gives it.
type claim struct {
	*ledger
	unit        *unit
	rule        model.Rule
	asks, lacks amounts
	priority    int32
	ideals      ideals
	// Victims are inside fence, and outside entitled unless that is nil.
	leaf, entitled, fence *queue
}

func (c *claim) isWithin() bool { return c.rule == model.ForPriority || c.rule == model.ForUserLimit }

func (c *claim) isReclaim() bool { return model.ForFairShare <= c.rule && c.rule <= model.ForBalance }

// asEntitled supposes that the leaving tasks have gone, and that the planned ones have started.
func (l *ledger) asEntitled() *suppose {
	s := (&suppose{ledger: l}).gone(slices.Collect(maps.Keys(l.leaving))...)
	for _, p := range l.plans {
		for _, planned := range p.spots {
			s.arrives(planned)
		}
	}
	return s
}

// claimOf returns a unit's claim, or else why it has none.
func (l *ledger) claimOf(u *unit, rule model.Rule, ideals ideals) (c *claim, fault string) {
	c = &claim{ledger: l, unit: u, rule: rule, priority: math.MinInt32, ideals: ideals, leaf: l.queues[u.leaf()], fence: l.listed[0]}
	c.asks, _ = u.request()
	created := u.members[0].Created
	for _, t := range u.members {
		if c.priority = max(c.priority, t.Priority); t.Created.Before(created) {
			created = t.Created
		}
		if t.Spec.NeverEvicts || t.footing.borrowed || !l.isInLine(u) || t.spoiled >= model.MaxCancellations {
			return nil, "it may not evict"
		}
	}
	delay, warning, allowed := c.terms()
	switch {
	case !allowed:
		return nil, "the policy has no such rule"
	case rule != model.ForDaemon && (delay == policy.Never || warning == policy.Never || l.now.Before(created.Add(delay).Add(warning))):
		return nil, "its delay has not passed"
	case !c.passesLimits():
		return nil, "a limit stops it that evictions may not lift"
	case rule != model.ForDaemon && !c.isEntitled():
		return nil, "it would be past its entitlement"
	}
	return c, ""
}

func (c *claim) terms() (delay, warning time.Duration, allowed bool) {
	p, leaf := c.policy.Preemption, c.leaf.settings
	switch c.rule {
	case model.ForDaemon:
		return 0, 0, p.Daemons && slices.ContainsFunc(c.unit.members, func(t *task) bool { return t.Spec.Daemon })
	case model.ForPriority:
		return leaf.Preemption.WithinDelay, p.Warning, p.Within == policy.PriorityFirst
	case model.ForUserLimit:
		return leaf.Preemption.WithinDelay, p.Warning, p.Within != "" && leaf.UserLimit != nil
	case model.ForFairShare:
		return leaf.Preemption.FairShareDelay, p.Warning, p.Reclaim == policy.ReclaimFairShare
	case model.ForGuarantee:
		return leaf.Preemption.GuaranteeDelay, p.Warning, p.Reclaim == policy.ReclaimFairShare || p.Reclaim == policy.ReclaimGuarantee
	case model.ForBalance:
		return leaf.Preemption.GuaranteeDelay, p.BalanceWarning, p.Reclaim == policy.ReclaimCapacity && p.Balance
	}
	return leaf.Preemption.GuaranteeDelay, p.Warning, c.rule == model.ForCapacity && p.Reclaim == policy.ReclaimCapacity
}

// passesLimits also finds the fence, which a full queue may be.
func (c *claim) passesLimits() bool {
	if len(c.movingStops(c.unit, true)) > 0 {
		return false
	}
	s := (&suppose{ledger: c.ledger}).gone(c.departing()...)
	defer s.undoTo(0)
	for _, p := range c.plans {
		for _, planned := range p.spots {
			s.arrives(planned)
		}
	}
	c.findLacks()
	stops := c.fixedStops(c.unit)
	for q := range c.leaf.upward() {
		if q.settings.Preemption.Fence || c.policy.Preemption.FenceAtMaximum && slices.Contains(stops, stop{model.QueueFull, accountID{queue: q.path}}) {
			c.fence = q
			break
		}
	}
	return !slices.ContainsFunc(stops, func(s stop) bool {
		return s.kind != model.QueueFull || c.rule == model.ForDaemon || s.user+s.group != "" && c.rule != model.ForPriority
	})
}

func (c *claim) findLacks() {
	c.lacks = make(amounts, len(c.asks))
	for _, t := range c.unit.members {
		short := slices.Clone(t.request)
		for _, n := range c.present {
			if !n.capacity.covers(t.request) || !c.isInPoolOf(t, n) || !c.patienceOf(t).admits(t, n) || t.Spec.Filter != nil && t.Spec.Filter.Refuses(*n.traits) != "" {
				continue
			}
			for id, asked := range t.request {
				if n.capacity.of(id)-n.used.of(id) >= asked {
					short[id] = 0
				}
			}
		}
		c.lacks = c.lacks.max(c.counted(short, t.footing))
	}
	for _, a := range c.unit.job().accounts {
		for _, limit := range c.limitsOn(a) {
			for name, most := range limit.Maximum {
				if c.passes(resource.Amounts{name: most}, a.used, c.asks) {
					c.lacks[c.names.ID(name)] = 1
				}
			}
		}
	}
}

func (c *claim) isEntitled() bool {
	j, p := c.unit.job(), c.policy.Preemption
	if c.isWithin() {
		return c.isEntitledWithin()
	}
	isCounted := func(name string) bool {
		return slices.Contains([]string{resource.CPUName, resource.MemoryName}, resource.Plain(name))
	}
	if p.Utilization > 0 && c.dominant(c.onNodes(), isCounted) <= p.Utilization {
		return false
	}
	c.entitled = c.leaf
	due := c.guaranteeOf(c.leaf)
	switch c.rule {
	case model.ForGuarantee:
		for p.Reclaim == policy.ReclaimGuarantee && c.entitled.parent != nil && len(c.among(due, c.asks)) == 0 {
			c.entitled = c.entitled.parent
			due = c.guaranteeOf(c.entitled)
		}
	case model.ForFairShare:
		if due = c.shareOf(j, c.leaf.settings.Preemption.FairShareThreshold); p.PerJob {
			c.entitled = nil
		}
	default:
		due = c.whereGuaranteed(c.leaf, c.ideals[c.rule][c.leaf.path].amounts, c.asks)
	}
	defer c.asEntitled().undoTo(0)
	used := j.used
	if c.entitled != nil {
		used = c.account(accountID{queue: c.entitled.path}).used
	}
	return len(c.among(due, c.asks)) > 0 && !c.passes(due, used, c.asks)
}

func (c *claim) isEntitledWithin() bool {
	user := c.unit.job().User
	limit := c.userShare(user)
	defer c.asEntitled().undoTo(0)
	fraction, guaranteed := 0.0, false
	for name, guarantee := range c.leaf.bounds.Guarantee {
		if guarantee > 0 && c.leaf.sharesOn(name) {
			fraction, guaranteed = max(fraction, float64(c.used(c.leaf, int(c.names.ID(name))))/float64(guarantee)), true
		}
	}
	with := slices.Clone(c.account(accountID{queue: c.leaf.path, user: user}).used).plus(c.asks, 1)
	return c.account(accountID{queue: c.leaf.path}).jobs > 1 && !c.leaf.settings.Preemption.ProtectedWithin &&
		(!guaranteed || fraction >= c.policy.Preemption.WithinThreshold) && (c.rule == model.ForPriority || c.dominant(c.inPoolsOf(with, c.asks), c.leaf.sharesOn) <= limit)
}

// userShare returns the dominant share of a user's moving limit in the claimant's leaf.
func (c *claim) userShare(user string) float64 {
	if c.leaf.settings.UserLimit == nil {
		return 0
	}
	c.chargePlans(1)
	inUse := slices.Clone(c.account(accountID{queue: c.leaf.path}).used)
	c.chargePlans(-1)
	defer c.asEntitled().undoTo(0)
	limit := make(amounts, len(inUse))
	for id, used := range inUse {
		if used > 0 {
			limit[id] = entitlement.UserShare(c.leaf.settings.UserLimit, user, c.state(c.leaf, id))
		}
	}
	return c.dominant(c.inPoolsOf(limit, c.asks), c.leaf.sharesOn)
}
