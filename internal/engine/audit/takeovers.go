package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// checkTakeover judges and records the cancellations of the plans that the step's first plan takes over. It reports
// whether there are any.
func (a *Auditor) checkTakeover(decisions model.Decisions) bool {
	taker := ""
	for _, c := range decisions.Cancelled {
		if c.Reason.Kind != model.TakenOver {
			continue
		}
		taker = c.Reason.Detail
		t, loser := a.tasks[taker], a.tasks[c.Assignments[0].Task].unit
		if t == nil || t.unit == nil || loser == nil || loser.plan == nil {
			a.failf(noWastedEviction, "%s takes over a plan, but does not wait or finds none", taker)
			return false
		}
		leaf := a.tree.leafOf(loser.job())
		isHigher := leaf.rank(highestPriority(t.unit.members)) > leaf.rank(highestPriority(loser.members))
		hasOtherRights := leaf.settings.UserLimit != nil || a.policy.Preemption.PerJob || t.unit.has((*task).isDaemon)
		if t.unit.leaf() == leaf.path && !isHigher && !hasOtherRights {
			a.failf(noWastedEviction, "%s takes over the plan of %s, which is not lower", taker, loser.first().ID)
		}
		loser.plan.hasVictims = false // They have not gone in vain.
		a.cancel(loser.plan)
	}
	isTakers := func(assigned model.Assignment) bool { return assigned.Task == taker }
	if taker != "" && (len(decisions.Plans) == 0 || !slices.ContainsFunc(decisions.Plans[0].Assignments, isTakers)) {
		a.checkFailedTakeover(a.tasks[taker].unit)
	}
	return taker != ""
}

// countSetbacks keeps an upper bound of each job's reversals, after enough of which it may stop preempting.
func (l *ledger) countSetbacks(decisions model.Decisions) {
	var ids []string
	for _, c := range decisions.Cancelled {
		if c.Reason.Kind == model.TakenOver {
			ids = append(ids, c.Assignments[0].Task)
		}
	}
	for _, plan := range decisions.Plans {
		for _, v := range plan.Victims {
			ids = append(ids, v.Task)
		}
	}
	names := map[string]bool{}
	for _, id := range ids {
		if t := l.tasks[id]; t != nil && !names[t.Job] {
			names[t.Job] = true
			l.setbacks[t.Job]++
		}
	}
}

// checkFailedTakeover excuses a unit whose rights depend on who waits, which its takeover has changed.
func (a *Auditor) checkFailedTakeover(u *unit) {
	settings, reclaim := a.tree.leafOf(u.job()).settings, a.policy.Preemption.Reclaim
	hasFixedRights := settings.UserLimit == nil && settings.Drivers == nil && !u.has((*task).isDaemon) &&
		a.policy.Preemption.WithinThreshold == 0 && (reclaim == policy.NoReclaim || reclaim == policy.ReclaimGuarantee)
	// Which resources a guarantee is judged in depends on what the unit lacks.
	namesSeveral := func(q *queue) bool { return len(q.bounds.Guarantee) > 1 }
	if hasFixedRights && !slices.ContainsFunc(a.tree.listed[1:], namesSeveral) {
		a.failf(noWastedEviction, "%s takes over a plan, and has none of its own", u.first().ID)
	}
	a.backOff(u)
}

// checkNotStartedInVain follows the start of the only plan, before any other start. No waiting task may need to evict
// it by priority now or in a moment.
func (a *Auditor) checkNotStartedInVain(started *unit) {
	settings := a.policy.Preemption
	if len(a.plans) > 0 || !a.isSmall() || settings.Within != policy.PriorityFirst || settings.Round > 0 ||
		settings.Reclaim != policy.NoReclaim && a.tree.hasGuarantees() || settings.Reclaim == policy.ReclaimFairShare {
		return
	}
	for _, u := range possiblePreemptors(a.ledger) {
		if u.leaf() == started.leaf() && a.needsToEvict(u, started) {
			a.failf(noWastedEviction, "%s starts, only to be evicted for %s", started.first().ID, u.first().ID)
		}
	}
}

// needsToEvict reports whether a unit can preempt by priority, and only if another unit is among its victims.
func (a *Auditor) needsToEvict(u, other *unit) (needs bool) {
	leaf := a.tree.leafOf(u.job())
	if len(a.policy.Pools) > 0 || leaf.settings.UserLimit != nil || u.has((*task).isDaemon) || u.has(isReplacement) {
		return false
	}
	p, ineligible := newPreemptor(a.ledger, u, right{rule: model.ForPriority, sparedDelay: model.TakeoverWindow}, nil)
	if ineligible != nil {
		return false
	}
	for vs := range a.bruteForce(p, func(victim) bool { return true }) {
		needs = slices.Contains(vs.tasks(), other.first())
		if !needs {
			break
		}
	}
	return needs
}
