package audit

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// readReservations takes the engine's word for what is reserved, within bounds: the plans are those that it has
// announced, and the other reservations are no more than the policy allows.
func (a *Auditor) readReservations() {
	a.reservations = a.Reservations()
	planned, inPlaces := 0, 0
	for _, r := range a.reservations {
		t := a.tasks[r.Tasks[0]]
		if t == nil || t.unit == nil || r.Planned != (t.unit.plan != nil) {
			a.failf(nothingIdles, "there is a reservation for %s, which does not wait for it", r.Tasks[0])
			a.reservations = nil
			return
		}
		if reservesTooMuch(a.catalog, r, t.unit) {
			a.failf(nothingIdles, "more is reserved for %s than it asks for", t.ID)
		}
		if r.Planned {
			planned++
		} else if !r.IsExtra {
			inPlaces++
		}
	}
	if planned != len(a.plans) {
		a.failf(noWastedEviction, "%d plans of %d have reservations", planned, len(a.plans))
		a.plans = nil
	}
	if inPlaces > a.policy.Reservations || a.policy.Reservations == 0 && len(a.reservations) > planned {
		a.failf(nothingIdles, "there are more reservations than the %d that the policy allows", a.policy.Reservations)
	}
}

// reservesTooMuch reports whether a reservation takes more than its unit asks for, of one quota or of all its nodes.
func reservesTooMuch(c catalog, r model.Reservation, u *unit) bool {
	var request, onNodes amounts
	for _, t := range u.members {
		request = request.plus(t.request, 1)
	}
	for _, reserved := range r.Amounts {
		if reserved.Node != "" {
			onNodes = onNodes.plus(amountsOf(reserved.Amount), 1)
		}
		for id, amount := range reserved.Amount.Max(reserved.Drivers).All() {
			if amount > request.of(c.id(resource.Plain(c.name(int(id))))) {
				return true
			}
		}
	}
	return !request.covers(onNodes)
}

// addReserved counts what is reserved as used a number of times, which is -1 to take it off again.
func addReserved(l *ledger, times int, reservations ...model.Reservation) {
	for _, r := range reservations {
		for _, reserved := range r.Amounts {
			amount := amountsOf(reserved.Amount)
			if reserved.Node != "" {
				n := l.node(reserved.Node)
				n.used = n.used.plus(amount, times)
				continue
			}
			a := l.accounts.get(accountID{reserved.Queue, reserved.User, reserved.Group})
			a.used = a.used.plus(amount, times)
			if reserved.Job {
				a.runningJobs += times
			}
		}
	}
}

// checkNothingIdles looks for a waiting unit that could start in resources that are not reserved, or reserved for it.
func (a *Auditor) checkNothingIdles() {
	// Under rules between tasks, a plan may have to wait for an earlier move's successor.
	i := slices.IndexFunc(a.plans, func(p *plan) bool { return p.move == nil })
	if i >= 0 && len(a.releasing()) == 0 && (i == 0 || !a.hasRulesAnywhere()) {
		a.failf(noWastedEviction, "%s has no victim left to wait for, and does not start", a.plans[i].id())
	}
	check := func(u *unit, free *unreserved) {
		if free.couldStart(u) {
			a.failf(nothingIdles, "%s waits, though it could start", u.first().ID)
		}
	}
	for i, r := range a.reservations {
		if !r.Planned {
			check(a.tasks[r.Tasks[0]].unit, newUnreserved(a.ledger, a.reservations[:i]))
		}
	}
	free := newUnreserved(a.ledger, a.reservations)
	for _, units := range a.backlog {
		for u := range units {
			if !a.isQueued(u) || u.has(hasTopology) {
				continue
			}
			check(u, free)
			if localityOf(a.ledger, u.first()) == anyNode {
				break // no other unit of the class has more nodes to choose from
			}
		}
	}
}

// unreserved is the cluster less some reservations.
type unreserved struct {
	*ledger
	reservations []model.Reservation
	slots        map[shape]int64 // what has been counted so far
}

// shape is equal for tasks that the nodes treat alike.
type shape struct {
	spec *model.Spec
	locality
	poolAssignment
}

func newUnreserved(l *ledger, reservations []model.Reservation) *unreserved {
	return &unreserved{l, reservations, map[shape]int64{}}
}

// couldStart reports whether a unit is sure to fit. It is false where the engine's search is not exact: for a gang with
// rules between tasks, with a topology request, or with rules that concern a reserved task.
func (f *unreserved) couldStart(u *unit) bool {
	hasRules := func(t *task) bool { return slices.ContainsFunc(t.Spec.Rules, affinity.Rule.Demands) }
	if len(u.members) > 1 && u.has(hasRules) || u.has(hasTopology) || u.has(f.hasRulesWithReserved) {
		return false
	}
	isAdmitted := func() bool { return len(dynamicRefusals(f.ledger, u, false, f.reservations...)) == 0 }
	if u.class.spec == nil {
		return len(f.policy.Pools) == 0 && f.fitsUnlike(u) && isAdmitted()
	}
	return f.pools.anyChoice(u, func() bool { return f.fits(u) && isAdmitted() })
}

// fits reports whether the nodes and the fixed limits take a unit of alike members.
func (f *unreserved) fits(u *unit) bool {
	t, needed := u.first(), int64(len(u.members))
	s := shape{t.Spec, localityOf(f.ledger, t), t.poolAssignment}
	slots, counted := f.slots[s]
	if counted && slots < needed {
		return false
	}
	addReserved(f.ledger, 1, f.reservations...)
	defer addReserved(f.ledger, -1, f.reservations...)
	if !counted {
		f.slots[s] = f.slotsFor(t, s.locality)
	}
	return f.slots[s] >= needed && fitsFixedLimits(f.ledger, u)
}

// fitsUnlike is fits for a gang of unlike members. In a large gang it wants all but a few members alike.
func (f *unreserved) fitsUnlike(u *unit) bool {
	addReserved(f.ledger, 1, f.reservations...)
	defer addReserved(f.ledger, -1, f.reservations...)
	counts, commonest := map[*model.Spec]int{}, u.first()
	for _, t := range u.members {
		counts[t.Spec]++
		if counts[t.Spec] > counts[commonest.Spec] {
			commonest = t
		}
	}
	others := slices.DeleteFunc(slices.Clone(u.members), func(t *task) bool { return t.Spec == commonest.Spec })
	ways := math.Pow(float64(len(f.present)), float64(len(others)))
	isExact := len(u.members) <= maxMembers || len(others) == 1
	return isExact && ways <= maxWays && fitsFixedLimits(f.ledger, u) &&
		nodesTake(f.ledger, others, commonest, counts[commonest.Spec])
}

func (f *unreserved) hasRulesWithReserved(t *task) bool {
	for _, r := range f.reservations {
		for _, assigned := range r.Assignments {
			if other := f.tasks[assigned.Task]; t.constrains(other) || other.constrains(t) {
				return true
			}
		}
	}
	return false
}
