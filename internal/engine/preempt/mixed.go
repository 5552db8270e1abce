package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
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
	if c.evictsByPriority() {
		within, _ := c.qualifyByPriority()
		must.waive |= within.waive
		must.delay = max(must.delay, within.delay)
	}
	return must, kind
}

// evictsByPriority reports whether the rule for priorities gives the candidate a right over its leaf's running tasks.
func (c *candidate) evictsByPriority() bool {
	return c.Policy.Preemption.Within == policy.PriorityFirst && c.mayPreemptWithin() &&
		c.leaf.Settings.Preemption.WithinDelay != policy.Never
}

// lowerUse returns at least what the tasks use that the candidate may take in its own leaf.
func (c *candidate) lowerUse() (sum resource.Vector) {
	if c.planned == nil && !c.evictsByPriority() {
		return sum
	}
	byPriority, known := c.useByPriority[c.leaf]
	if !known {
		byPriority = slices.Clone(c.leaf.PlacedByPriority())
		c.useByPriority[c.leaf] = byPriority
		c.work += byPriority.Tasks()
	}
	for i := range byPriority {
		if placed := &byPriority[i]; c.leaf.PriorityOf(placed.Priority) < c.leaf.PriorityOf(c.priority) {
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
