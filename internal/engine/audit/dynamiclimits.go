package audit

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// stops returns every limit that refuses a unit, fixed or moving.
func (l *ledger) stops(u *unit) []stop {
	return append(l.fixedStops(u), l.movingStops(u, false)...)
}

// movingStops counts the planned tasks as granted. For a holder or a claimant, the cluster counts as having room.
func (l *ledger) movingStops(u *unit, asIfEmpty bool) (stops []stop) {
	j := u.job()
	leaf := l.queues[j.Queue]
	if leaf.settings.UserLimit == nil && leaf.settings.Drivers == nil {
		return nil
	}
	l.chargePlans(1)
	defer l.chargePlans(-1)
	if charge, _ := u.request(); leaf.settings.UserLimit != nil && l.holdsMoreThanShare(leaf, j.User, charge) {
		stops = append(stops, stop{model.UserShareFull, accountID{queue: leaf.path, user: j.User}})
	}
	if _, asked := u.request(); leaf.settings.Drivers != nil && l.isRunnable(j) {
		for id := range asked {
			stops = append(stops, l.driverStops(leaf, j.User, id, asked[id], asIfEmpty)...)
		}
	}
	return stops
}

func (l *ledger) name(id int) string { return l.names.Name(resource.ID(id)) }

func (l *ledger) used(q *queue, id int) int64 { return l.account(accountID{queue: q.path}).used.of(id) }

func (l *ledger) reach(q *queue, id int) int64 {
	reach := l.capacity.of(id)
	for above := range q.upward() {
		if maximum, capped := above.bounds.Maximum[l.name(id)]; capped {
			reach = min(reach, maximum)
		}
	}
	return reach
}

func (l *ledger) state(leaf *queue, id int) entitlement.Leaf {
	state := entitlement.Leaf{Resource: l.name(id), Guarantee: leaf.bounds.Guarantee[l.name(id)], Used: l.used(leaf, id), Reach: l.reach(leaf, id)}
	waits, works := map[string]bool{}, map[string]bool{}
	for like, units := range l.waiting {
		if u := l.anyInLine(units); like.leaf == leaf.path && u != nil && l.isRunnable(u.job()) {
			waits[like.user], works[like.user] = true, works[like.user] || !like.driversOnly
		}
	}
	for user := range waits {
		if state.ActiveUsers++; works[user] {
			state.ActiveWeight += math.Round(leaf.settings.UserLimit.Weight(user) * 1e6)
			state.ActiveUse += l.account(accountID{queue: leaf.path, user: user}).used.of(id)
		}
	}
	state.ActiveWeight /= 1e6
	return state
}

func (l *ledger) anyInLine(units map[*unit]struct{}) *unit {
	for u := range units {
		if l.isInLine(u) {
			return u
		}
	}
	return nil
}

func (l *ledger) holdsMoreThanShare(leaf *queue, user string, charge amounts) bool {
	if !entitlement.UserShareMoves(leaf.settings.UserLimit, user) {
		return false
	}
	var held, allowed float64
	for id, whole := range l.inPoolsOf(l.capacity, charge) {
		if whole > 0 && leaf.sharesOn(l.name(id)) && l.used(leaf, id) > 0 {
			held = max(held, float64(l.account(accountID{queue: leaf.path, user: user}).used.of(id))/float64(whole))
			allowed = max(allowed, float64(entitlement.UserShare(leaf.settings.UserLimit, user, l.state(leaf, id)))/float64(whole))
		}
	}
	return held > allowed && held < 1
}

func (l *ledger) driverStops(leaf *queue, user string, id int, asked int64, asIfEmpty bool) (stops []stop) {
	limit, ofLeaf, ofUser := leaf.settings.Drivers, l.account(accountID{queue: leaf.path}), l.account(accountID{queue: leaf.path, user: user})
	if asked == 0 || l.capacity.of(id) == 0 || !entitlement.BoundsDrivers(leaf.settings, l.name(id)) {
		return nil
	}
	check := func(a *account, most int64) {
		if a.driversUse.of(id)+asked > most && (l.usesPoolOf(a.driversUse, id) || limit.Of == policy.OfFairShare) {
			stops = append(stops, stop{model.DriversFull, a.accountID})
		}
	}
	check(ofLeaf, entitlement.DriverShare(limit, l.name(id), l.driverBasis(leaf, id, asIfEmpty)))
	if limit.Of == policy.OfCapacity && leaf.settings.UserLimit != nil {
		check(ofUser, entitlement.UserDriverShare(limit, leaf.settings.UserLimit, user, l.state(leaf, id)))
	}
	return stops
}

func (l *ledger) driverBasis(leaf *queue, id int, asIfEmpty bool) int64 {
	if leaf.settings.Drivers.Of == policy.OfCapacity {
		usable := l.reach(leaf, id)
		for above := range leaf.upward() {
			usable = min(usable, l.reach(above, id)-l.used(above, id)+l.used(leaf, id))
		}
		return max(leaf.bounds.Guarantee[l.name(id)], usable)
	}
	if share := l.fairShare(leaf)[l.name(id)]; share > 0 {
		return share
	}
	if asIfEmpty {
		return l.reach(leaf, id)
	}
	return min(max(l.capacity.of(id)-l.onNodes().of(id), 0), l.reach(leaf, id))
}

func (l *ledger) fairShare(q *queue) resource.Amounts {
	if q.parent == nil {
		return l.cluster()
	}
	runnable := map[*queue]bool{}
	for _, j := range l.jobs {
		if leaf := l.queues[j.Queue]; !runnable[leaf] && l.isRunnable(j) {
			for above := range leaf.upward() {
				runnable[above] = true
			}
		}
	}
	var active []*entitlement.Bounds
	for _, sibling := range q.parent.children {
		if runnable[sibling] {
			active = append(active, sibling.bounds)
		}
	}
	return q.parent.bounds.FairShares(l.fairShare(q.parent), active)[slices.Index(active, q.bounds)]
}
