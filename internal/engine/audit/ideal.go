package audit

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ideals is the ideal allocation by rule and leaf, as it is before a step's first plan.
type ideals map[model.Rule]map[string]ideal

type ideal struct{ amounts, floor resource.Amounts }

func (l *ledger) idealAllocations() ideals {
	if l.policy.Preemption.Reclaim != policy.ReclaimCapacity {
		return nil
	}
	total := amounts{}.plus(l.capacity, 1)
	for t := range l.placed {
		if t.job == nil {
			total = total.plus(t.charge, -1)
		}
	}
	l.chargePlans(1)
	defer l.chargePlans(-1)
	all, pending := ideals{model.ForCapacity: {}, model.ForBalance: {}}, l.pending()
	for rule, byLeaf := range all {
		for name := range l.cluster() {
			id, demands := int(l.names.ID(name)), map[*queue]*entitlement.Demand{}
			for _, q := range l.listed {
				if q.parent != nil && l.account(accountID{queue: q.path}).jobs == 0 {
					continue
				}
				demands[q] = &entitlement.Demand{Bounds: q.bounds, Used: l.used(q, id), Pending: pending[q.path].of(id), Protected: q.settings.Preemption.Protected}
				if q.parent != nil {
					demands[q.parent].Children = append(demands[q.parent].Children, demands[q])
				}
			}
			demands[l.listed[0]].Allocate(name, max(total.of(id), 0), rule == model.ForBalance)
			for q, d := range demands {
				if byLeaf[q.path].amounts == nil {
					byLeaf[q.path] = ideal{resource.Amounts{}, resource.Amounts{}}
				}
				if q.sharesOn(name) && name != resource.PodsName {
					byLeaf[q.path].amounts[name], byLeaf[q.path].floor[name] = d.Ideal, max(d.Ideal, min(d.Used+d.Pending, q.bounds.Guarantee[name]))
				}
			}
		}
	}
	return all
}

// pending returns what each leaf's units ask for that no cap stops, up to the room that their users and groups have left.
func (l *ledger) pending() map[string]amounts {
	type payer struct{ leaf, user, group string }
	asked, jobOf := map[payer]amounts{}, map[payer]*job{}
	for like, units := range l.waiting {
		for u := range units {
			if !l.isInLine(u) {
				continue
			}
			p := payer{leaf: like.leaf, group: like.group}
			for q := range l.queues[like.leaf].upward() {
				if q.settings.LimitOnUser(like.user) != nil || !q.settings.Parent && q.settings.UserLimit != nil {
					p.user = like.user
				}
			}
			isFirst := true
			l.anyChoice(u, func() bool {
				request, _ := u.request()
				for id := range request {
					if _, pool := resource.SplitPool(l.name(id)); pool == "" && !isFirst {
						request[id] = 0
					}
				}
				if isFirst = false; !slices.ContainsFunc(l.fixedStops(u), func(s stop) bool { return s.kind != model.QueueFull }) {
					asked[p], jobOf[p] = asked[p].plus(request, 1), u.job()
				}
				return false
			})
		}
	}
	pending := map[string]amounts{}
	for p, request := range asked {
		for _, a := range jobOf[p].accounts {
			for _, limit := range l.limitsOn(a) {
				for name, most := range limit.Maximum {
					if id := int(l.names.ID(name)); a.user+a.group != "" && id < len(request) {
						request[id] = min(request[id], max(most-a.used.of(id), 0))
					}
				}
			}
		}
		pending[p.leaf] = pending[p.leaf].plus(request, 1)
	}
	return pending
}

// whereGuaranteed returns the part of a leaf's ideal that counts for a task.
func (c *claim) whereGuaranteed(leaf *queue, ideal resource.Amounts, task amounts) resource.Amounts {
	part := c.among(ideal, task)
	if maps.DeleteFunc(part, func(name string, _ int64) bool { return leaf.bounds.Guarantee[name] == 0 }); len(part) > 0 {
		return part
	}
	return c.among(ideal, task)
}
