package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// readHolds takes the engine's word for what room is held, within bounds: the plans are those that it has announced, the
// other holds are no more than the policy allows, and none takes more than its unit asks for.
func (a *Auditor) readHolds() {
	a.holds = a.Reservations()
	planned := 0
	for _, h := range a.holds {
		t := a.tasks[h.Tasks[0]]
		if t == nil || t.unit == nil || h.Planned != (t.unit.plan != nil) {
			a.failf(nothingIdles, "room is held for %s, which does not wait for it", h.Tasks[0])
			a.holds = nil
			return
		}
		var request, onNodes amounts
		for _, member := range t.unit.members {
			request = request.plus(member.request, 1)
		}
		for _, stake := range h.Amounts {
			if stake.Node != "" {
				onNodes = onNodes.plus(amountsOf(stake.Amount), 1)
			}
			for id, amount := range stake.Amount.All() {
				if amount > request.of(int(a.names.ID(resource.Plain(a.names.Name(id))))) || !request.covers(onNodes) {
					a.failf(nothingIdles, "more is held for %s than it asks for", t.ID)
				}
			}
		}
		planned += map[bool]int{true: 1}[h.Planned]
	}
	if planned != len(a.plans) {
		a.failf(noWastedEviction, "room is held for %d plans of %d", planned, len(a.plans))
		a.plans = a.plans[:0]
	}
	if len(a.holds)-planned > a.policy.Reservations {
		a.failf(nothingIdles, "there are %d holds, and the policy allows %d", len(a.holds)-planned, a.policy.Reservations)
	}
}

// takeStakes counts held room as used, until undo is called.
func (l *ledger) takeStakes(holds ...model.Reservation) (undo func()) {
	count := func(times int) {
		for _, h := range holds {
			for _, s := range h.Amounts {
				if s.Node != "" {
					l.node(s.Node).used = l.node(s.Node).used.plus(amountsOf(s.Amount), int64(times))
					continue
				}
				a := l.account(accountID{s.Queue, s.User, s.Group})
				if a.used = a.used.plus(amountsOf(s.Amount), int64(times)); s.Job {
					a.runningJobs += times
				}
			}
		}
	}
	count(1)
	return func() { count(-1) }
}

// checkNothingIdles looks for a waiting unit that could start in room that is not held, or is held for it. It passes
// over the gangs for which the engine's search is not exact: those of unlike members, or with rules between tasks.
func (a *Auditor) checkNothingIdles() {
	if len(a.plans) > 0 && len(a.departing()) == 0 {
		a.failf(noWastedEviction, "%s has nobody left to wait for, and does not start", a.plans[0].unit.members[0].ID)
	}
	for i, h := range a.holds {
		if u := a.tasks[h.Tasks[0]].unit; !h.Planned {
			a.checkWaitsForCause(u, a.holds[:i], map[search]int64{})
		}
	}
	places := map[search]int64{}
	for _, units := range a.waiting {
		for u := range units {
			if !a.isInLine(u) || u.members[0].Topology.Key != "" {
				continue
			}
			if a.checkWaitsForCause(u, a.holds, places); !a.patienceOf(u.members[0]).toRacks {
				break // none of the others can go further
			}
		}
	}
}

type search struct {
	spec *model.Spec
	patience
	footing
}

func (a *Auditor) checkWaitsForCause(u *unit, holds []model.Reservation, places map[search]int64) {
	t, like := u.members[0], u.likeness
	if like.spec == nil || like.members > 1 && slices.ContainsFunc(like.spec.Rules, affinity.Rule.Demands) || a.hasRulesWithAny(t, holds) {
		return
	}
	if t.Topology.Key == "" && a.anyChoice(u, func() bool {
		s := search{t.Spec, a.patienceOf(t), t.footing}
		if count, counted := places[s]; counted && count < int64(like.members) {
			return false
		}
		undo := a.takeStakes(holds...)
		if _, counted := places[s]; !counted {
			places[s] = a.placesFor(t, s.patience)
		}
		fits := places[s] >= int64(like.members) && len(a.fixedStops(u)) == 0
		undo()
		return fits && len(a.movingStops(u, false)) == 0
	}) {
		a.failf(nothingIdles, "%s waits, though it could start", t.ID)
	}
}

func (l *ledger) hasRulesWithAny(t *task, holds []model.Reservation) bool {
	selects := func(a, b *task) bool {
		return slices.ContainsFunc(a.Spec.Rules, func(r affinity.Rule) bool { return r.Demands() && r.Selector.Matches(b.Spec.Traits) })
	}
	for _, h := range holds {
		for _, spot := range h.Assignments {
			if holder := l.tasks[spot.Task]; selects(t, holder) || selects(holder, t) {
				return true
			}
		}
	}
	return false
}

// placesFor returns how many tasks like t the nodes have room for, counting only those where the first could start.
func (l *ledger) placesFor(t *task, p patience) (places int64) {
	allowed := l.allows(t)
	for _, n := range l.present {
		if room := n.roomFor(t.request); room > 0 && allowed(n) && p.admits(t, n) {
			places += room
		}
	}
	return places
}
