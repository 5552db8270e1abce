package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// checkLeastHarm looks for a plan that does without the first kind of harm that the engine's does. It leaves out the
// rules with a pace, since the ledger keeps none.
func (a *Auditor) checkLeastHarm(c *claim, chosen []victim) {
	if len(chosen) == 0 || len(a.placed) > mostPlaced {
		return
	}
	for _, isMilder := range c.milderVictims(chosen) {
		for victims := range a.everyPlan(c, isMilder) {
			if !a.breaksBudget(victims) && !a.exhaustsRetries(victims) {
				a.failf(leastHarm, "%s evicts %v, where %v would do", c.unit.members[0].ID, idsOf(chosen), idsOf(victims))
				return
			}
		}
	}
}

// milderVictims returns tests of single victims. A plan within the budgets whose victims all pass one test does less
// harm than the chosen victims do.
func (c *claim) milderVictims(chosen []victim) []func(victim) bool {
	if c.rule == model.ForCapacity || c.rule == model.ForBalance || c.isWithin() && c.policy.Preemption.Round > 0 {
		return nil
	}
	if c.breaksBudget(chosen) {
		return []func(victim) bool{func(victim) bool { return true }}
	}
	takesOwners := slices.ContainsFunc(chosen, func(v victim) bool { return !v.borrows() })
	var tests []func(victim) bool
	if takesOwners {
		tests = append(tests, victim.borrows)
	}
	for _, test := range c.milderAmongEquals(chosen) {
		tests = append(tests, func(v victim) bool { return (takesOwners || v.borrows()) && test(v) })
	}
	return tests
}

// milderAmongEquals is milderVictims for the kinds of harm that come after budgets and borrowers.
func (c *claim) milderAmongEquals(chosen []victim) []func(victim) bool {
	if slices.ContainsFunc(chosen, victim.isLastResort) {
		return []func(victim) bool{func(v victim) bool { return !v.isLastResort() }}
	}
	isPlain := func(v victim) bool { return !v.isLastResort() && !v.endsJob() }
	if slices.ContainsFunc(chosen, victim.endsJob) || c.exhaustsRetries(chosen) {
		return []func(victim) bool{isPlain}
	}
	return []func(victim) bool{
		func(v victim) bool { return isPlain(v) && highestPriority(v) < highestPriority(chosen...) },
		func(v victim) bool {
			return isPlain(v) && highestPriority(v) <= highestPriority(chosen...) && c.longestGrace(v) < c.longestGrace(chosen...)
		},
	}
}

func (v victim) endsJob() bool {
	return v.isWhole() || v.first.Spec.Irreplaceable && !v.first.lingers()
}

func (v victim) isLastResort() bool {
	return slices.ContainsFunc(v.tasks, func(t *task) bool { return t.Spec.OptOut || t.Spec.Daemon })
}
