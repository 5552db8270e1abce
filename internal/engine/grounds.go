package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// claim is a unit's right to evict under one rule.
type claim struct {
	claimID
	leaf *queue
	user string
	asks resource.Vector
	// lacks is the part of that which no node has free, or which a maximum stops.
	lacks resource.Vector
	// owedInPools is the part for which it has a guarantee in a pool.
	owedInPools resource.Vector
	// The victims of a reclaim are inside fence and, if the entitlement is a queue's, outside that one.
	entitled, fence *queue
	bar             Ineligibility
	// evictsEquals is set for a daemon that may take other leaves' tasks of its own priority.
	evictsEquals bool
}

// claimID is equal for claims that have the same victims.
type claimID struct {
	class    *class
	rule     Rule
	priority int32
	job      *job // which is never its own victim; nil if it has nothing to lose
}

// rulesIn returns the rules under which a leaf's tasks may claim now, in the order in which they are tried.
func (p *planner) rulesIn(leaf *queue) []Rule {
	return slices.DeleteFunc(p.rulesOffered(leaf), func(rule Rule) bool { return rule == ForGuarantee && !leaf.lacksSomeGuarantee() })
}

func (p *planner) rulesOffered(leaf *queue) (rules []Rule) {
	settings := &p.policy.Preemption
	add := func(rule Rule, applies bool) {
		if applies {
			rules = append(rules, rule)
		}
	}
	add(ForDaemon, settings.Daemons && p.daemonShapes > 0)
	add(ForFairShare, settings.Reclaim == policy.ReclaimFairShare && leaf.settings.Preemption.FairShareDelay != policy.Never)
	add(ForGuarantee, settings.Reclaim == policy.ReclaimFairShare || settings.Reclaim == policy.ReclaimGuarantee)
	add(ForCapacity, settings.Reclaim == policy.ReclaimCapacity)
	add(ForBalance, settings.Reclaim == policy.ReclaimCapacity && settings.Balance)
	add(ForPriority, settings.Within == policy.PriorityFirst)
	add(ForUserLimit, settings.Within != "" && leaf.settings.UserLimit != nil)
	return rules
}

// lacksSomeGuarantee spares most leaves a look at each of their jobs.
func (q *queue) lacksSomeGuarantee() bool {
	return q != nil && (!q.staying().Covers(q.guarantee.Vector()) || q.parent.lacksSomeGuarantee())
}

// claimOf returns the claim of a unit in line under a rule, and whether it may be pressed now. If not, it has its bar.
func (p *planner) claimOf(u *entry, rule Rule) (c claim, isRipe bool) {
	b, j, leaf := u.batch, u.job(), u.job().queue
	c = claim{claimID: claimID{b.class, rule, u.priority, nil}, leaf: leaf, user: j.origin.User, asks: b.class.ask.used}
	if j.charged > 0 {
		c.job = j
	}
	c.bar = Ineligibility{Rule: rule, Queue: leaf.path}
	switch {
	case b.class.borrows:
		c.bar.Kind = Borrower
	case u.alarm != nil:
		c.bar.Kind = LocalityDelay
	case j.drivers > 0 && j.leaving.drivers == j.drivers:
		c.bar.Kind = DriverTerminating
	case slices.ContainsFunc(b.class.shapes, func(s *shape) bool { return !s.evicts }):
		c.bar.Kind = NeverEvicts
	default:
		c.bar.Kind = p.testGrounds(&c, u)
	}
	return c, c.bar.Kind == 0
}

// testGrounds completes a claim, as far as the first test that it fails.
func (p *planner) testGrounds(c *claim, u *entry) IneligibilityKind {
	j, since, settings := u.job(), time.UnixMicro(u.arrival.at), &p.policy.Preemption
	waived, delay, warning := waiveQueueUse, c.leaf.settings.Preemption.GuaranteeDelay, settings.Warning
	switch {
	case c.rule == ForDaemon:
		if since, waived, delay, warning = (time.Time{}), 0, 0, 0; !c.class.shapes[0].daemon {
			return NoRule
		}
	case c.rule.IsWithin():
		if delay = c.leaf.settings.Preemption.WithinDelay; !p.hasGroundsWithin(c, j) {
			return NoCauseWithin
		} else if c.rule == ForPriority {
			waived |= waiveUserUse // the victims may be the same user's
		}
	default:
		below, bar := p.entitles(c, j)
		if below && !p.resumes {
			since = latest(since, p.hungrySince(j, c.rule))
		}
		if bar != 0 {
			return bar
		} else if settings.Utilization > 0 && p.utilization() <= settings.Utilization {
			return LowUtilization
		}
		if c.rule == ForFairShare {
			delay = c.leaf.settings.Preemption.FairShareDelay
		}
		if c.rule == ForBalance {
			warning = settings.BalanceWarning
		}
	}
	if reason, _ := p.checkLimits(j.payer, &c.class.ask, !j.running(), terms{when: later, waive: waived}); reason.Refuses() {
		return Limited
	}
	if c.rule.IsReclaim() {
		c.fence = p.fenceAround(c)
	}
	if delay == policy.Never || warning == policy.Never {
		return EndlessDelay
	} else if p.hasLasted(since, delay, warning) && p.hasLasted(u.tasks[0].restsUntil) {
		return 0
	}
	c.bar.Until = latest(since.Add(delay).Add(warning), u.tasks[0].restsUntil)
	return Delayed
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (e *Engine) hungrySince(j *job, rule Rule) time.Time {
	h := &j.hunger[rule-ForFairShare]
	if h.pass == 0 || h.pass+1 < e.claims.passes {
		h.since = e.now
	}
	h.pass = e.claims.passes
	return h.since
}

func (e *Engine) utilization() float64 {
	return dominantShare(e.onNodes, e.ofCluster(e.resourceSet([]string{resource.CPUName, resource.MemoryName})))
}

// entitles reports whether the claimant of a reclaim is below its entitlement, and returns a bar unless it would still
// be within that with its request.
// Only the resources that it asks for and that the entitlement names count, and one must.
func (p *planner) entitles(c *claim, j *job) (below bool, bar IneligibilityKind) {
	c.entitled = c.leaf
	party, fraction := &c.leaf.totals, 1.0
	var entitlement resource.Limit
	switch c.rule {
	case ForFairShare:
		if fraction, entitlement = c.leaf.settings.Preemption.FairShareThreshold, p.shareOfLeaf(c.leaf).whole; p.policy.Preemption.PerJob {
			c.entitled, party, fraction = nil, &j.totals, fraction*p.shareOfLeaf(c.leaf).partOf(j)
		}
	case ForGuarantee:
		for entitlement = p.guaranteeOf(c.leaf); p.policy.Preemption.Reclaim == policy.ReclaimGuarantee && c.entitled.parent != nil && !entitlement.NamesAny(c.asks); {
			c.entitled = c.entitled.parent
			party, entitlement = &c.entitled.totals, p.guaranteeOf(c.entitled)
		}
	default:
		entitlement = c.leaf.whereGuaranteed(p.idealOf(c.leaf, c.rule).amounts, c.asks)
	}
	if c.rule != ForFairShare {
		c.owedInPools = c.entitled.guarantee.Only(func(id resource.ID, _ int64) bool { return p.names.Pool(id) != "" }).Vector().Min(c.asks)
	}
	if below = entitlement.NamesAny(c.asks); !below {
		return false, NoEntitlement
	}
	staying := party.staying()
	for id, amount := range entitlement.All() {
		has, asked, most := staying.Get(id), c.asks.Get(id), scale(amount, fraction)
		if below = below && (asked == 0 || has < most); asked > 0 && asked > most-has && bar == 0 {
			bar, c.bar = AtEntitlement, Ineligibility{Rule: c.rule, Queue: cmp.Or(c.entitled, c.leaf).path, Resource: id, Has: has, Asks: asked, Due: most}
		}
	}
	return below, bar
}

func scale(amount int64, fraction float64) int64 {
	if fraction == 1 {
		return amount
	}
	return entitlement.Part(amount, fraction)
}

// guaranteeOf returns the part of a queue's guarantee that evictions go by. Beside fair shares, that is in the resources
// that it shares on and of which it is guaranteed anything.
func (p *planner) guaranteeOf(q *queue) resource.Limit {
	if p.policy.Preemption.Reclaim != policy.ReclaimFairShare {
		return q.guarantee
	}
	return q.guarantee.Only(func(id resource.ID, amount int64) bool { return amount > 0 && q.shareOn.has(id) })
}

// leafShare is a leaf's instantaneous fair share, and how its runnable jobs divide that.
type leafShare struct {
	whole resource.Limit
	// The jobs' weights, for an order by share. In any other the oldest is due all.
	bySize, byShare bool
	weights         float64
	oldest          *job
}

func (p *planner) shareOfLeaf(leaf *queue) *leafShare {
	if s := p.shares[leaf]; s != nil {
		return s
	}
	s := &leafShare{bySize: slices.Contains(leaf.settings.Order, policy.BySize), byShare: slices.Contains(leaf.settings.Order, policy.ByShare)}
	if leaf.hasRunnableJob() {
		counted := leaf.shareOn
		if p.policy.Preemption.PerJob {
			counted = leaf.jobsShareOn
		}
		s.whole = p.names.Limit(p.fairShareOf(leaf)).Only(func(id resource.ID, _ int64) bool { return id != resource.Pods && counted.has(id) })
	}
	if p.policy.Preemption.PerJob {
		p.claims.work += len(leaf.jobs)
		for j := range leaf.jobs {
			if !j.isRunnable() {
				continue
			}
			if s.weights += s.weightOf(j); s.oldest == nil || j.seq < s.oldest.seq {
				s.oldest = j
			}
		}
	}
	if p.shares == nil {
		p.shares = map[*queue]*leafShare{}
	}
	p.shares[leaf] = s
	return s
}

// weightOf is a whole number, so that the order of adding does not matter.
func (s *leafShare) weightOf(j *job) float64 {
	if s.bySize {
		return math.Round(j.sizeWeight() * 1e3)
	}
	return 1
}

func (s *leafShare) partOf(j *job) float64 {
	if s.bySize || s.byShare {
		return s.weightOf(j) / max(s.weights, 1)
	}
	return float64(index(j == s.oldest))
}

// hasGroundsWithin is entitles for a claim against the other jobs of a leaf.
func (p *planner) hasGroundsWithin(c *claim, j *job) bool {
	leaf, guaranteed := c.leaf, measure{named: &c.leaf.guarantee, on: c.leaf.shareOn}
	if len(leaf.jobs) < 2 || leaf.settings.Preemption.ProtectedWithin ||
		dominantShare(leaf.guarantee.Vector(), guaranteed) > 0 && dominantShare(leaf.staying(), guaranteed) < p.policy.Preemption.WithinThreshold {
		return false
	}
	if c.rule == ForPriority {
		return true
	}
	m := p.ofCluster(leaf.shareOn)
	return dominantShare(p.inPoolsOf(j.payer.user.staying().Add(c.asks), &c.asks), m) <= dominantShare(p.inPoolsOf(p.stayingUserShare(leaf, c.user), &c.asks), m)
}

// stayingUserShare is a user's moving limit once the leaving tasks have gone.
func (e *Engine) stayingUserShare(leaf *queue, user string) resource.Vector {
	return e.userShare(leaf, user, func(leaf *queue, id resource.ID) entitlement.Leaf {
		state := e.leafState(leaf, id)
		state.Used -= leaf.leaving.used.Get(id)
		state.ActiveUse -= e.activityOf(leaf).leaving.Get(id)
		return state
	})
}

// fenceAround returns the queue outside which a reclaim takes no victims.
func (p *planner) fenceAround(c *claim) *queue {
	q := c.leaf
	for ; q.parent != nil && !q.settings.Preemption.Fence; q = q.parent {
		if _, stops := q.maximum.Stops(q.load(later), c.asks); stops && p.policy.Preemption.FenceAtMaximum {
			break
		}
	}
	return q
}
