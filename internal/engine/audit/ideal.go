package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ideals is the ideal allocation or the max-min shares, by rule and queue, as it is before a step's first plan.
type ideals map[model.Rule]map[*queue]ideal

// ideal is what a leaf may preempt for, and what it keeps when others do.
type ideal struct{ due, protected resource.Amounts }

func idealAllocations(l *ledger) ideals {
	if l.policy.Preemption.Reclaim == policy.ReclaimFairShare {
		shares := maxMinShares(l)
		return ideals{model.ForFairShare: shares, model.ForGuarantee: shares}
	}
	if l.policy.Preemption.Reclaim != policy.ReclaimCapacity {
		return nil
	}
	total := slices.Clone(l.capacity)
	for t := range l.placed {
		if t.job == nil {
			total = total.plus(t.charge, -1)
		}
	}
	l.plans.addCharge(1)
	defer l.plans.addCharge(-1)
	pending := pendingByLeaf(l)
	all := ideals{model.ForCapacity: {}, model.ForBalance: {}}
	for rule, byQueue := range all {
		for name := range l.size() {
			demands := demandsFor(l, l.id(name), pending)
			demands[l.tree.root()].Allocate(name, max(total.of(l.id(name)), 0), rule == model.ForBalance)
			for q, d := range demands {
				if byQueue[q].due == nil {
					byQueue[q] = ideal{resource.Amounts{}, resource.Amounts{}}
				}
				if q.sharesOn(name) && name != resource.PodsName {
					byQueue[q].due[name] = d.Ideal
					byQueue[q].protected[name] = max(d.Ideal, min(d.Used+d.Pending, q.bounds.Guarantee[name]))
				}
			}
		}
	}
	return all
}

// demandsFor returns the tree of demands for one resource, of the root and the queues that have jobs.
func demandsFor(l *ledger, id int, pending map[string]amounts) map[*queue]*entitlement.Demand {
	demands := map[*queue]*entitlement.Demand{}
	for _, q := range l.tree.listed {
		if q.parent != nil && l.accounts.ofQueue(q).jobs == 0 {
			continue
		}
		demands[q] = &entitlement.Demand{
			Bounds:    q.bounds,
			Used:      l.used(q, id),
			Pending:   pending[q.path].of(id),
			Protected: q.settings.Preemption.Protected,
		}
		if q.parent != nil {
			demands[q.parent].Children = append(demands[q.parent].Children, demands[q])
		}
	}
	return demands
}

// pendingByLeaf returns what each leaf's queued units ask for, up to the quota that their users and groups have left.
func pendingByLeaf(l *ledger) map[string]amounts {
	asked, anyJob := map[accountID]amounts{}, map[accountID]*job{}
	for u := range l.backlog.all() {
		if !l.isQueued(u) {
			continue
		}
		// Users without limits of their own are summed together.
		j := u.job()
		key := accountID{queue: j.Queue, group: j.group}
		for _, q := range l.tree.leafOf(j).upward {
			if q.settings.LimitOnUser(j.User) != nil || !q.settings.Parent && q.settings.UserLimit != nil {
				key.user = j.User
			}
		}
		if charge := pendingCharge(l, u); charge != nil {
			asked[key] = asked[key].plus(charge, 1)
			anyJob[key] = j
		}
	}
	pending := map[string]amounts{}
	for key, charge := range asked {
		for _, a := range anyJob[key].accounts {
			for _, limit := range limitsOn(l, a) {
				for name, bound := range limit.Maximum {
					if id := l.id(name); !a.isWholeQueue() && id < len(charge) {
						charge[id] = min(charge[id], max(bound-a.used.of(id), 0))
					}
				}
			}
		}
		pending[key.queue] = pending[key.queue].plus(charge, 1)
	}
	return pending
}

// pendingCharge sums a unit's charges over the choices of pools that at most a full maximum refuses. The amounts that
// name no pool count for the first choice alone.
func pendingCharge(l *ledger, u *unit) (sum amounts) {
	isFirst := true
	l.pools.anyChoice(u, func() bool {
		charge := u.charge()
		for id := range charge {
			if _, poolName := resource.SplitPool(l.name(id)); poolName == "" && !isFirst {
				charge[id] = 0
			}
		}
		isFirst = false
		if !slices.ContainsFunc(fixedRefusals(l, u), func(r refusal) bool { return r.kind != model.QueueFull }) {
			sum = sum.plus(charge, 1)
		}
		return false
	})
	return sum
}
