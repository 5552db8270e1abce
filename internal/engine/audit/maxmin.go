package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// isMaxMin reports whether some queue above a leaf shares by weight, and so passes on what a child cannot use.
func (q *queue) isMaxMin() bool {
	sharesByWeight := func(above *queue) bool { return above.settings.ShareBy == policy.ShareByWeight }
	return slices.ContainsFunc(q.upward[1:], sharesByWeight)
}

// maxMinShares returns the share of each queue that has a runnable job, as what is due to it.
func maxMinShares(l *ledger) map[*queue]ideal {
	l.plans.addCharge(1)
	defer l.plans.addCharge(-1)
	usable, isActive, pending := map[*queue]*entitlement.Usable{}, activeQueues(l), pendingByLeaf(l)
	for _, q := range l.tree.listed {
		if q.parent != nil && !isActive[q] {
			continue
		}
		usable[q] = &entitlement.Usable{Bounds: q.bounds}
		if q.parent != nil {
			usable[q.parent].Children = append(usable[q.parent].Children, usable[q])
		}
		if !q.settings.Parent {
			describeUsable(l, q, usable[q], pending[q.path])
		}
	}
	usable[l.tree.root()].ShareOut(l.size())
	shares := map[*queue]ideal{}
	for q, u := range usable {
		shares[q] = ideal{due: u.Share}
	}
	return shares
}

func describeUsable(l *ledger, leaf *queue, usable *entitlement.Usable, pending amounts) {
	usable.Used = l.named(l.accounts.ofQueue(leaf).used)
	free, isUsable := map[*node]amounts{}, map[*node]bool{}
	for _, n := range l.present {
		free[n] = slices.Clone(n.capacity)
		for t := range n.tasks {
			if t.job == nil || t.job.Queue == leaf.path {
				free[n] = (amounts{}).max(free[n].plus(t.request, -1))
			}
		}
	}
	for u := range l.backlog.all() {
		if u.leaf() != leaf.path || !l.isQueued(u) {
			continue
		}
		usable.MayMakeRoom = usable.MayMakeRoom || mayEvictByPriority(l, leaf, u)
		var least, most amounts
		l.pools.anyChoice(u, func() bool {
			if !couldEverStart(l, u) {
				return false
			}
			if most == nil {
				least = u.charge()
			}
			least, most = least.min(u.charge()), most.max(u.charge())
			for _, n := range l.present {
				takes := func(t *task) bool { return free[n].covers(t.request) && t.suits(n, localityOf(l, t)) }
				isUsable[n] = isUsable[n] || u.has(takes)
			}
			return false
		})
		usable.Waiting = append(usable.Waiting, entitlement.Requests{Each: l.named(least), Sum: l.named(most)})
	}
	var onNodes amounts
	for n, is := range isUsable {
		if is {
			onNodes = onNodes.plus(l.pools.charge(free[n], poolAssignment{pool: n.pool}), 1)
		}
	}
	usable.MaxWaiting = l.named(onNodes.min(pending))
}

func mayEvictByPriority(l *ledger, leaf *queue, u *unit) bool {
	for t := range l.placed {
		if t.job != nil && t.job.Queue == leaf.path && leaf.rank(t.Priority) < leaf.rank(highestPriority(u.members)) {
			return l.policy.Preemption.Within == policy.PriorityFirst
		}
	}
	return false
}

// couldEverStart reports whether an empty cluster would have a unit's quota, and nodes for each of its roles alone.
func couldEverStart(l *ledger, u *unit) bool {
	lacksNodes := func(t *task) bool {
		slots := int64(0)
		for _, n := range l.present {
			if t.suits(n, localityOf(l, t)) {
				slots += (&node{capacity: n.capacity}).slotsFor(t.request)
			}
		}
		for _, other := range u.members {
			if other.Spec == t.Spec {
				slots--
			}
		}
		return slots < 0
	}
	isLasting := func(r refusal) bool { return r.kind != model.QueueFull }
	return !u.has((*task).isBorrower) && !u.has(lacksNodes) && !slices.ContainsFunc(fixedRefusals(l, u), isLasting)
}

// named returns the amounts that are above zero, by name.
func (c catalog) named(a amounts) resource.Amounts {
	named := resource.Amounts{}
	for id, amount := range a {
		if amount > 0 {
			named[c.name(id)] = amount
		}
	}
	return named
}
