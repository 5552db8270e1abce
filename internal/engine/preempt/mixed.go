package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A reclaim may be mixed with the rule for priorities. It then takes lower tasks of its own leaf too, and need be
// within its entitlement only once those have gone.

// mixedWithPriority returns the mixed form of each reclaim among some rules.
func mixedWithPriority(plain []*rule) (mixed []*rule) {
	for _, r := range plain {
		if !r.IsReclaim() {
			continue
		}
		m := *r
		m.isMixed = true
		m.isEnabled = func(e *env) bool {
			return r.isEnabled(e) && (e.Policy.Preemption.Within == policy.PriorityFirst || e.planned != nil)
		}
		m.outlook = func(en *entitlements, c *pending.Class) outlook { return en.outlookMixed(c, r) }
		m.qualify = func(c *candidate) (conditions, model.IneligibilityKind) { return c.qualifyMixed(r) }
		mixed = append(mixed, &m)
	}
	return mixed
}

// qualifyMixed wants the conditions of both rules met.
func (c *candidate) qualifyMixed(reclaim *rule) (conditions, model.IneligibilityKind) {
	if c.lowerUse().Largest() == 0 {
		return conditions{}, model.NoRule
	}
	must, kind := reclaim.qualify(c)
	c.evictsOwnLower = c.evictsByPriority(c.leaf)
	if c.evictsOwnLower {
		within, _ := c.qualifyByPriority()
		must.waive |= within.waive
		must.delay = max(must.delay, within.delay)
	}
	return must, kind
}

// evictsByPriority reports whether the rule for priorities gives a leaf's units a right over its running tasks.
func (e *env) evictsByPriority(leaf *state.Queue) bool {
	return e.Policy.Preemption.Within == policy.PriorityFirst && e.mayPreemptWithin(leaf) &&
		leaf.Settings.Preemption.WithinDelay != policy.Never
}

// lowerUse returns at least what the tasks use that the candidate may take in its own leaf.
func (c *candidate) lowerUse() resource.Vector {
	return c.lowerUseIn(c.leaf, c.leaf.PriorityOf(c.priority))
}

// lowerUseIn takes a priority as the leaf counts it.
func (en *entitlements) lowerUseIn(leaf *state.Queue, priority int32) (sum resource.Vector) {
	if en.planned == nil && !en.evictsByPriority(leaf) {
		return sum
	}
	byPriority, known := en.useByPriority[leaf]
	if !known {
		byPriority = slices.Clone(leaf.PlacedByPriority())
		en.useByPriority[leaf] = byPriority
		en.work += byPriority.Tasks()
	}
	return remainingBelow(byPriority, leaf, priority)
}

func remainingBelow(byPriority state.PlacedByPriority, leaf *state.Queue, priority int32) (sum resource.Vector) {
	for i := range byPriority {
		if placed := &byPriority[i]; leaf.PriorityOf(placed.Priority) < priority {
			resource.Shift(&sum, &placed.Remaining, 1)
		}
	}
	return sum
}

// ruleIn returns the rule under which the candidate evicts in a leaf.
func (c *candidate) ruleIn(leaf *state.Queue) model.Rule {
	if c.isMixed && leaf == c.leaf {
		return model.ForPriority
	}
	return c.Rule
}

// beyondEntitlement returns how much must go from a mixed reclaim's own queue, besides the selected victims.
func (c *candidate) beyondEntitlement() (excess resource.Vector) {
	if !c.isMixed || c.entitled == nil {
		return excess
	}
	remaining := c.entitled.Remaining()
	for id, due := range c.due.All() {
		if asked := c.asks.Get(id); asked > 0 {
			excess = excess.With(id, max(remaining.Get(id)-(due-asked), 0))
		}
	}
	return excess
}

func (c *candidate) isWithinEntitlement() bool { return c.beyondEntitlement().Largest() == 0 }
