package audit

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
)

// Brute force tries every set of victims on every node, for a task that starts alone, where there are few enough.
const (
	mostVictims = 8
	mostPlaced  = 32
	mostTasks   = 256
)

// checkNoMissedPlan is for when no claim waits for a time. It does not wait for holds to stall, which would hide a plan that one keeps back.
func (a *Auditor) checkNoMissedPlan() {
	if len(a.placed) > mostPlaced || len(a.tasks) > mostTasks || a.policy.Preemption.DryRun {
		return
	}
	ideals := a.idealAllocations()
	type alike struct {
		*job
		*model.Spec
		priority int32
	}
	seen := map[alike]bool{}
	for _, u := range a.unitsThatMayClaim() {
		t := u.members[0]
		if seen[alike{t.job, t.Spec, t.Priority}] {
			continue
		}
		seen[alike{t.job, t.Spec, t.Priority}] = true
		for rule := model.ForDaemon; rule < model.ForMaximum; rule++ {
			a.anyChoice(u, func() bool {
				c, fault := a.claimOf(u, rule, ideals)
				if fault != "" {
					return false
				}
				for victims := range a.everyPlan(c, c.isOutsideDeadZone) {
					a.failf(noMissedPlan, "%s could start under rule %d by evicting %v", t.ID, rule, idsOf(victims))
					return true
				}
				return false
			})
		}
	}
}

// unitsThatMayClaim leaves out the jobs whose drivers are all leaving.
func (l *ledger) unitsThatMayClaim() (units []*unit) {
	ending := map[*job]bool{}
	for t := range l.placed {
		if was, seen := ending[t.job]; t.Spec.Driver {
			ending[t.job] = t.leaving && (was || !seen)
		}
	}
	for _, alike := range l.waiting {
		for u := range alike {
			if l.isInLine(u) && !ending[u.job()] {
				units = append(units, u)
			}
		}
	}
	slices.SortFunc(units, func(a, b *unit) int { return cmp.Compare(a.members[0].ID, b.members[0].ID) })
	return units
}

func idsOf(victims []victim) (ids []string) {
	for _, v := range victims {
		ids = append(ids, v.first.ID)
	}
	return ids
}

// isOutsideDeadZone reports whether a new round would let the claim take from a victim's leaf.
func (c *claim) isOutsideDeadZone(v victim) bool {
	if c.rule != model.ForCapacity && c.rule != model.ForBalance || c.recalls(v) {
		return true
	}
	leaf := c.queues[v.first.job.Queue]
	floor := maps.Clone(c.ideals[c.rule][leaf.path].floor)
	for name, amount := range floor {
		floor[name] = max(amount, entitlement.Part(leaf.bounds.Guarantee[name], 1+c.policy.Preemption.DeadZone))
	}
	defer c.asEntitled().undoTo(0)
	return c.exceeds(c.account(accountID{queue: leaf.path}).used, floor, 1)
}

// everyPlan yields each set of some victims that is legal and lets the claimant start. It yields none where the engine's
// search is not exact: for a gang, beside plans with affinity or spread, and by evicting all of the task's own partners.
func (a *Auditor) everyPlan(c *claim, may func(victim) bool) iter.Seq[[]victim] {
	return func(yield func([]victim) bool) {
		t := c.unit.members[0]
		candidates := c.candidates(may)
		if len(c.unit.members) > 1 || t.Topology.Key != "" || len(candidates) > mostVictims || a.hasPositionalPlan() || slices.ContainsFunc(t.Spec.Rules, func(r affinity.Rule) bool {
			return r.Kind == affinity.Affinity && r.Selector.Matches(t.Spec.Traits)
		}) {
			return
		}
		a.Enumerated++
		for set := range 1 << len(candidates) {
			var victims []victim
			for i, v := range candidates {
				if set>>i&1 == 1 {
					victims = append(victims, v)
				}
			}
			if c.worksAnywhere(victims) && c.fault(victims) == "" && !yield(victims) {
				return
			}
		}
	}
}

func (l *ledger) hasPositionalPlan() bool {
	return slices.ContainsFunc(l.plans, func(p *plan) bool { return slices.ContainsFunc(p.unit.members, isPositional) })
}

func isPositional(t *task) bool {
	return slices.ContainsFunc(t.Spec.Rules, func(r affinity.Rule) bool { return r.Kind == affinity.Affinity || r.Kind == affinity.Spread })
}

// candidates returns the victims that are legal alone. It leaves out a job of which several tasks could be the first.
func (c *claim) candidates(may func(victim) bool) (candidates []victim) {
	for _, t := range slices.SortedFunc(maps.Keys(c.placed), func(a, b *task) int { return cmp.Compare(a.ID, b.ID) }) {
		if t.job == nil || t.leaving {
			continue
		}
		v := c.victimOf(t)
		hasRival := slices.ContainsFunc(v.tasks, func(other *task) bool {
			return other != t && (other.Spec.Driver || other.Gang && !t.Spec.Driver) &&
				(other.Spec != t.Spec || other.footing != t.footing || !other.Started.Equal(t.Started) || other.ID < t.ID)
		})
		if !hasRival && may(v) && c.fault([]victim{v}) == "" {
			candidates = append(candidates, v)
		}
	}
	return candidates
}

func (c *claim) worksAnywhere(victims []victim) bool {
	s := (&suppose{ledger: c.ledger}).gone(c.departing()...).gone(tasksOf(victims)...)
	defer s.undoTo(0)
	for _, p := range c.plans {
		s.starts(p)
	}
	t := c.unit.members[0]
	return len(c.fixedStops(c.unit)) == 0 && c.placesFor(t, c.patienceOf(t)) > 0
}
