package audit

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// fault says why a claim may not take a set of victims, or returns "".
func (c *claim) fault(victims []victim) string {
	for _, v := range victims {
		if fault := c.faultOf(v); fault != "" {
			return v.first.ID + " " + fault
		}
	}
	for _, v := range victims {
		if !c.recalls(v) && !c.keepsFloors(v, victims) {
			return v.first.ID + " takes its job, user or queue below its floor"
		}
	}
	return ""
}

func (q *queue) contains(other *queue) bool {
	return slices.Contains(slices.Collect(other.upward()), q)
}

func (c *claim) faultOf(v victim) string {
	t, leaf, p := v.first, c.queues[v.first.job.Queue], c.policy.Preemption
	settings, priority := leaf.settings.Preemption, int32(math.MinInt32)
	for _, member := range v.tasks {
		priority = max(priority, member.Priority)
		if member.sparedUntil.After(c.now) {
			return "has been spared"
		}
		if member.Spec.Daemon && (!c.isReclaim() || leaf == c.leaf || member.Priority > c.priority) {
			return "is a daemon, which only another queue's reclaim of no lower priority takes"
		}
		if member.Spec.Driver && !t.Spec.Driver {
			return "stands for a job that has a driver"
		}
	}
	switch {
	case settings.Protected, t.Spec.Driver && (settings.ProtectedDrivers || c.isWithin() && p.WithinSparesDrivers):
		return "is protected"
	case settings.MinimumRun > 0 && c.now.Sub(t.Started) < settings.MinimumRun:
		return "has not had its minimum run"
	case c.unit != nil && t.job == c.unit.job(), v.isWhole() && c.hasPlan(t.job):
		return "is of the claimant's job, or of one with a plan"
	case c.recalls(v):
		return ""
	case c.rule == model.ForDaemon && priority > c.priority:
		return "has a higher priority"
	case c.rule == model.ForDaemon:
		return unless(leaf == c.leaf || c.isAbove(v) || c.mayEvictEquals(), "is another queue's, and the daemon's equal")
	case c.isWithin() && leaf != c.leaf, !c.isWithin() && (!c.fence.contains(leaf) || c.entitled != nil && c.entitled.contains(leaf)):
		return "is out of reach"
	case c.rule == model.ForMaximum:
		return ""
	case leaf == c.leaf:
		return c.faultWithin(t, priority)
	case p.Reclaim == policy.ReclaimGuarantee:
		return unless(c.outranks(leaf, priority), "has a higher priority")
	}
	return ""
}

// recalls holds for a borrower in a pool that a reclaim is for.
func (c *claim) recalls(v victim) bool {
	t := v.first
	return v.borrows() && c.unit != nil && c.rule != model.ForDaemon && !c.isWithin() &&
		slices.ContainsFunc(c.unit.members, func(m *task) bool { return m.footing == footing{t.footing.pool, t.footing.separate, false} })
}

func unless(ok bool, fault string) string {
	if ok {
		return ""
	}
	return fault
}

func (c *claim) faultWithin(t *task, priority int32) string {
	leaf, within := c.leaf.settings, c.policy.Preemption.Within
	order := cmp.Compare(min(cmp.Or(priority, leaf.DefaultPriority), leaf.MaxPriority), min(cmp.Or(c.priority, leaf.DefaultPriority), leaf.MaxPriority))
	switch sameUser := t.job.User == c.unit.job().User; {
	case leaf.Preemption.ProtectedWithin:
		return "is protected within its leaf"
	case c.rule == model.ForPriority:
		return unless(order < 0, "has no lower priority")
	case within == policy.PriorityFirst && order > 0:
		return "has a higher priority"
	case c.rule == model.ForUserLimit:
		return unless(!sameUser, "is the same user's")
	default:
		return unless(sameUser || within == "" || leaf.UserLimit == nil, "is for the users' shares to judge")
	}
}

// outranks carries the claimant's priority through the offsets and fences between its leaf and another.
func (c *claim) outranks(leaf *queue, priority int32) bool {
	mine := int64(c.priority)
	for q := range c.leaf.upward() {
		if q.contains(leaf) {
			break
		} else if mine += int64(q.settings.PriorityOffset); q.settings.PriorityFence {
			mine = int64(q.settings.PriorityOffset)
		}
	}
	for _, q := range slices.Backward(slices.Collect(leaf.upward())) {
		if q.contains(c.leaf) {
			continue
		} else if q.settings.PriorityFence {
			return int64(q.settings.PriorityOffset) <= mine
		}
		mine -= int64(q.settings.PriorityOffset)
	}
	return int64(priority) <= mine
}

func (c *claim) keepsFloors(v victim, victims []victim) bool {
	j, p := v.first.job, c.policy.Preemption
	leaf, uses := c.queues[j.Queue], v.first.charge
	left := func(id accountID) amounts {
		return c.left(victims, func(j *job) bool { return slices.Contains(j.accounts, c.account(id)) })
	}
	switch c.rule {
	case model.ForPriority:
		return true
	case model.ForDaemon:
		if c.isAbove(v) {
			return true
		}
		for q := range leaf.upward() {
			guarantee := amountsOf(c.names.Vector(c.among(q.bounds.Guarantee, uses)))
			if !q.contains(c.leaf) && !left(accountID{queue: q.path}).covers(guarantee) {
				return false
			}
		}
		return true
	case model.ForUserLimit:
		return c.dominant(c.inPoolsOf(left(accountID{queue: leaf.path, user: j.User}), c.asks), leaf.sharesOn) > c.userShare(j.User)
	case model.ForCapacity, model.ForBalance:
		floor := c.ideals[c.rule][leaf.path].floor
		return c.exceeds(left(accountID{queue: leaf.path}), c.whereGuaranteed(leaf, floor, c.judgedIn(uses)), 1) && c.keepsDrivers(v, victims, floor)
	}
	for q := range leaf.upward() {
		concerned := c.fence.contains(q)
		if c.rule != model.ForMaximum {
			concerned = !q.contains(c.leaf) && (q == leaf || p.Reclaim == policy.ReclaimGuarantee)
		}
		if concerned && !c.keepsGuarantee(q, c.judgedIn(uses), left(accountID{queue: q.path})) {
			return false
		}
	}
	if c.rule == model.ForMaximum || p.Reclaim == policy.ReclaimGuarantee || c.rule == model.ForGuarantee && !p.PerJob {
		return true
	}
	share, has := c.among(c.shareOf(j, 1), uses), left(accountID{queue: leaf.path})
	if p.PerJob {
		has = c.left(victims, func(other *job) bool { return other == j })
	}
	counts := func(name string) bool { _, named := share[name]; return named }
	return c.dominant(has, counts) >= c.dominant(amountsOf(c.names.Vector(share)), counts)
}

// judgedIn keeps to a victim's pool, if the claimant asks for something of that victim's that it is guaranteed there.
func (c *claim) judgedIn(uses amounts) amounts {
	if c.rule == model.ForMaximum || c.rule == model.ForFairShare {
		return uses
	}
	for name, amount := range c.among(c.among(c.entitled.bounds.Guarantee, c.asks), uses) {
		if amount > 0 && resource.Plain(name) != name {
			return c.inPoolsOf(uses, amountsOf(c.names.Vector(resource.Amounts{name: 1})))
		}
	}
	return uses
}

func (c *claim) keepsGuarantee(q *queue, uses, left amounts) bool {
	guarantee := c.among(c.guaranteeOf(q), uses)
	before := c.left(nil, func(j *job) bool { return q.contains(c.queues[j.Queue]) })
	for name, amount := range c.among(guarantee, c.lacks) {
		if id := int(c.names.ID(name)); before.of(id) >= amount && left.of(id) < amount {
			return false
		}
	}
	for _, judged := range []resource.Amounts{c.among(guarantee, c.lacks), c.among(guarantee, c.asks), guarantee} {
		if len(judged) > 0 {
			return c.exceeds(left, judged, 0)
		}
	}
	return true
}

// exceeds reports whether used is above a floor by a margin in some resource.
func (l *ledger) exceeds(used amounts, floor resource.Amounts, margin int64) bool {
	for name, amount := range floor {
		if used.of(int(l.names.ID(name))) >= amount+margin {
			return true
		}
	}
	return false
}

// left returns what some jobs count as keeping: their last victim costs them its first task, or under the ideal
// allocation nothing. A daemon's victims cost them all that they have.
func (c *claim) left(victims []victim, counts func(*job) bool) (left amounts) {
	var uncounted amounts
	for _, v := range victims {
		var rest amounts
		for _, t := range v.tasks {
			if counts(t.job) && c.rule != model.ForDaemon && (t != v.first || c.rule == model.ForCapacity || c.rule == model.ForBalance) {
				rest = rest.plus(t.charge, 1)
			}
		}
		uncounted = uncounted.max(rest)
	}
	defer c.asEntitled().gone(tasksOf(victims)...).undoTo(0)
	for _, j := range c.jobs {
		if counts(j) {
			left = left.plus(j.used, 1)
		}
	}
	return left.plus(uncounted, 1)
}

func (c *claim) keepsDrivers(v victim, victims []victim, counted resource.Amounts) bool {
	leaf := c.queues[v.first.job.Queue]
	if !v.first.Spec.Driver || leaf.settings.Drivers == nil {
		return true
	}
	var last amounts
	for _, other := range victims {
		if other.first.Spec.Driver && other.first.job.Queue == leaf.path {
			last = last.max(other.first.charge)
		}
	}
	floor := c.among(counted, last)
	for name := range floor {
		floor[name] = entitlement.Part(leaf.bounds.Guarantee[name], leaf.settings.Drivers.Share)
	}
	defer c.asEntitled().gone(tasksOf(victims)...).undoTo(0)
	return c.exceeds(last.plus(c.account(accountID{queue: leaf.path}).driversUse, 1), floor, 1)
}
