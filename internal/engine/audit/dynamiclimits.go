package audit

import (
	"math"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
)

// dynamicLimits is the limits on one user in one leaf that change with use: the user's share, and the drivers' share.
type dynamicLimits struct {
	*ledger
	leaf *queue
	user string
	// asIfEmpty counts the whole cluster as free, as it does for a preemptor or a unit with a reservation.
	asIfEmpty bool
	// What these keep of the drivers' share counts as taken.
	ahead []model.Reservation
}

// dynamicRefusals returns every dynamic limit that refuses a unit. Planned tasks count as running.
func dynamicRefusals(l *ledger, u *unit, asIfEmpty bool, ahead ...model.Reservation) (refusals []refusal) {
	j := u.job()
	d := dynamicLimits{l, l.tree.leafOf(j), j.User, asIfEmpty, ahead}
	settings := d.leaf.settings
	if settings.UserLimit == nil && settings.Drivers == nil {
		return nil
	}
	l.plans.addCharge(1)
	defer l.plans.addCharge(-1)
	if settings.UserLimit != nil && d.isAboveUserShare(u.charge()) {
		refusals = append(refusals, refusal{model.UserShareFull, accountID{queue: j.Queue, user: j.User}})
	}
	if settings.Drivers != nil && l.isRunnable(j) {
		for id, asked := range u.driversCharge() {
			refusals = append(refusals, d.driverRefusals(id, asked)...)
		}
	}
	return refusals
}

// effectiveMax returns the most of a resource that the cluster and the maximums let a queue have.
func (d dynamicLimits) effectiveMax(q *queue, id int) int64 {
	bound := d.capacity.of(id)
	for _, above := range q.upward {
		if maximum, capped := above.bounds.Maximum[d.name(id)]; capped {
			bound = min(bound, maximum)
		}
	}
	return bound
}

// leafState returns what the formulas need to know of one resource in the leaf.
func (d dynamicLimits) leafState(id int) entitlement.Leaf {
	state := entitlement.Leaf{
		Resource:  d.name(id),
		Guarantee: d.leaf.bounds.Guarantee[d.name(id)],
		Used:      d.used(d.leaf, id),
		Reach:     d.effectiveMax(d.leaf, id),
	}
	for user, hasWorkers := range d.activeUsers() {
		state.ActiveUsers++
		if hasWorkers || user == d.user {
			// Weights are summed in whole millionths, so that the order of the users does not matter.
			state.ActiveWeight += math.Round(d.leaf.settings.UserLimit.Weight(user) * 1e6)
			state.ActiveUse += d.accounts.ofUser(d.leaf, user).used.of(id)
		}
	}
	state.ActiveWeight /= 1e6
	return state
}

// activeUsers returns the users with queued units of runnable jobs in the leaf, and whether any task is no driver.
func (d dynamicLimits) activeUsers() map[string]bool {
	hasWorkers := map[string]bool{}
	for c, units := range d.backlog {
		if c.leaf != d.leaf.path {
			continue
		}
		for u := range units {
			if !d.isQueued(u) {
				continue
			}
			if d.isRunnable(u.job()) {
				hasWorkers[c.user] = hasWorkers[c.user] || !c.driversOnly
			}
			break // one queued unit speaks for its class
		}
	}
	return hasWorkers
}

func (d dynamicLimits) userShare(id int) int64 {
	return entitlement.UserShare(d.leaf.settings.UserLimit, d.user, d.leafState(id))
}

// isAboveUserShare compares dominant shares, in the pools of a charge.
func (d dynamicLimits) isAboveUserShare(charge amounts) bool {
	if !entitlement.UserShareMoves(d.leaf.settings.UserLimit, d.user) {
		return false
	}
	var has, allowed float64
	for id, whole := range d.pools.restrict(d.capacity, charge) {
		if whole > 0 && d.leaf.sharesOn(d.name(id)) && d.used(d.leaf, id) > 0 {
			has = max(has, float64(d.accounts.ofUser(d.leaf, d.user).used.of(id))/float64(whole))
			allowed = max(allowed, float64(d.userShare(id))/float64(whole))
		}
	}
	return has > allowed && has < 1
}

// driverRefusals judges what a unit's drivers ask of one resource.
func (d dynamicLimits) driverRefusals(id int, asked int64) (refusals []refusal) {
	settings := d.leaf.settings
	if asked == 0 || !entitlement.BoundsDrivers(settings, d.name(id)) {
		return nil
	}
	limit := settings.Drivers
	check := func(a *account, bound int64) {
		// A share of the capacity always admits the first driver in a pool, and so does a resource that no node has.
		taken := d.reservedDrivers(a).plus(a.driversUse, 1)
		applies := d.pools.usesPoolOf(taken, id) || limit.Of == policy.OfFairShare
		if d.capacity.of(id) == 0 {
			applies = taken.of(id) > 0
		}
		if applies && taken.of(id)+asked > bound {
			refusals = append(refusals, refusal{model.DriversFull, a.accountID})
		}
	}
	check(d.accounts.ofQueue(d.leaf), entitlement.DriverShare(limit, d.name(id), d.driverBasis(id)))
	if limit.Of == policy.OfCapacity && settings.UserLimit != nil {
		bound := entitlement.UserDriverShare(limit, settings.UserLimit, d.user, d.leafState(id))
		check(d.accounts.ofUser(d.leaf, d.user), bound)
	}
	return refusals
}

func (d dynamicLimits) reservedDrivers(a *account) (sum amounts) {
	for _, r := range d.ahead {
		for _, reserved := range r.Amounts {
			if a.accountID == (accountID{reserved.Queue, reserved.User, reserved.Group}) {
				sum = sum.plus(amountsOf(reserved.Drivers), 1)
			}
		}
	}
	return sum
}

// driverBasis returns the amount of a resource that the drivers' share is a fraction of.
func (d dynamicLimits) driverBasis(id int) int64 {
	usable := d.effectiveMax(d.leaf, id)
	if d.leaf.settings.Drivers.Of == policy.OfCapacity {
		for _, above := range d.leaf.upward {
			usable = min(usable, d.effectiveMax(above, id)-d.used(above, id)+d.used(d.leaf, id))
		}
		guarantee := d.leaf.bounds.Guarantee[d.name(id)]
		return entitlement.CapacityBasis(d.leaf.settings.Drivers, d.name(id), guarantee, usable)
	}
	if share := fairShare(d.ledger, d.leaf)[d.name(id)]; share > 0 {
		return share
	}
	if d.asIfEmpty {
		return usable
	}
	free := max(d.capacity.of(id)-d.totalCharge().of(id), 0)
	return min(free, usable)
}
