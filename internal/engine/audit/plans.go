package audit

import (
	"errors"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// checkCancelled requires that the engine cancel exactly the plans that events have made useless.
func (a *Auditor) checkCancelled(cancelled []model.Cancellation) {
	var ids []string
	for _, c := range cancelled {
		// A plan that has no reason went with one of its tasks, and the ledger has dropped it already.
		if c.Reason.Kind != 0 && c.Reason.Kind != model.TakenOver {
			ids = append(ids, c.Assignments[0].Task)
		}
	}
	// A trial sees no lifetime or pause, nor the domain that a gang's running members have tied it to.
	for _, p := range slices.Clone(a.plans) {
		i := slices.Index(ids, p.id())
		if i >= 0 && (a.isExpired(p.unit.job()) || a.isPaused(p.unit.job()) || p.unit.has(hasTopology)) {
			a.cancel(p)
			ids = without(ids, i)
		}
	}
	failing := failingPlans(a.ledger, nil)
	for _, id := range ids {
		i := slices.IndexFunc(failing, func(p *plan) bool { return p.id() == id })
		if i < 0 {
			a.failf(noWastedEviction, "the plan of %s was cancelled, though it would have worked", id)
			return
		}
		a.cancel(failing[i])
		failing = without(failing, i)
	}
	if len(failing) > 0 {
		a.failf(noWastedEviction, "the plan of %s is kept, though it cannot work", failing[0].id())
	}
}

// checkPlans judges each plan against the cluster as the decisions before it have left it, and records it.
func (a *Auditor) checkPlans(decisions []model.Plan, isTakeover bool) {
	if failing := failingPlans(a.ledger, nil); len(failing) > 0 {
		a.failf(noWastedEviction, "a start has made the plan of %s useless", failing[0].id())
	}
	if len(decisions) == 0 {
		return
	}
	ideals := idealAllocations(a.ledger)
	for i, decision := range decisions {
		a.checkGrace(decision.Victims)
		if decision.Rule == model.ForLifetime || decision.Rule == model.ForDrain {
			a.checkWholeJobEvictions(decision)
			continue
		}
		if decision.DryRun != a.policy.Preemption.DryRun {
			a.failf(evictionsStop, "a plan does not follow the policy's dry run")
		}
		if decision.DryRun {
			continue
		}
		vs := a.readVictims(decision.Victims)
		if a.broken != nil {
			return
		}
		if decision.Rule == model.ForMaximum {
			a.checkMaximumEvictions(a.tree.byPath[decision.Queue], vs)
			a.evictAll(vs)
		} else if p := a.readPlan(decision); p != nil {
			mayShare := isTakeover || mayShareVictims(&a.tree, decision, without(decisions, i))
			evicted, moved, places := a.splitMoves(decision, vs)
			if len(moved) == 0 {
				a.checkPlan(p, rightOf(decision, isTakeover), vs, ideals, mayShare)
			} else {
				a.checkPlanWithMoves(p, rightOf(decision, isTakeover), evicted, moved, places, ideals)
			}
			for _, made := range slices.Concat(plans{p}, places) {
				a.addPlan(made)
			}
			a.evictAll(vs)
			a.noteSlowness(p)
		}
	}
}

func rightOf(decision model.Plan, isTakeover bool) right {
	r := right{rule: decision.Rule, isMixed: decision.IsMixed, firm: model.Reservation{Amounts: decision.Firm}}
	if isTakeover && len(decision.Victims) == 0 {
		r.sparedDelay = policy.Never
	} else if isTakeover {
		r.sparedDelay = model.TakeoverWindow
	}
	return r
}

// mayShareVictims reports whether other plans of the same step may use what a plan's victims free. The engine makes
// such plans again from the victims that they need together, which may not be the cheapest for each.
func mayShareVictims(t *tree, decision model.Plan, others []model.Plan) bool {
	return slices.ContainsFunc(others, func(other model.Plan) bool {
		helpsOther := func(v model.Victim) bool { return helps(t, v, other) }
		return len(other.Victims) == 0 || slices.ContainsFunc(decision.Victims, helpsOther)
	})
}

// helps reports whether a victim is on a plan's node, or under one maximum with its preemptor.
func helps(t *tree, v model.Victim, p model.Plan) bool {
	isCommonMaximum := func(q *queue) bool {
		return q.parent != nil && len(q.bounds.Maximum) > 0 && q.contains(t.byPath[p.Queue])
	}
	return len(p.Assignments) > 0 &&
		(v.Node == p.Assignments[0].Node || slices.ContainsFunc(t.byPath[v.Queue].upward, isCommonMaximum))
}

func (a *Auditor) checkGrace(listed []model.Victim) {
	for _, v := range listed {
		if t := a.tasks[v.Task]; t != nil && v.Grace != a.graceOf(t) {
			a.failf(limitsHold, "%s is given %v to terminate, and not %v", t.ID, v.Grace, a.graceOf(t))
		}
	}
}

// readVictims groups a plan's evictions by the tasks that they go with.
func (a *Auditor) readVictims(listed []model.Victim) (vs victims) {
	seen := map[*task]bool{}
	for _, v := range listed {
		t := a.tasks[v.Task]
		if !t.isEvictable() || seen[t] {
			a.failf(noWastedEviction, "%s was evicted, but is no running task of a queue, or is evicted twice", v.Task)
			return nil
		}
		seen[t] = true
		if v.With == "" {
			vs = append(vs, victimOf(a.ledger, t))
		}
	}
	tasks := vs.tasks()
	if len(tasks) != len(listed) || slices.ContainsFunc(tasks, func(t *task) bool { return !seen[t] }) {
		a.failf(gangsAreWhole, "the job of a driver or gang member does not go with it, in %v", listed)
	}
	return vs
}

// readPlan returns nil unless a plan is for one whole waiting unit.
func (a *Auditor) readPlan(decision model.Plan) *plan {
	p := &plan{hasVictims: len(decision.Victims) > 0, locality: map[*task]locality{}}
	for _, planned := range decision.Assignments {
		t, n := a.tasks[planned.Task], a.node(planned.Node)
		isWaiting := t != nil && t.unit != nil && t.unit.plan == nil && t.job != nil
		if !isWaiting || len(t.unit.members) != len(decision.Assignments) {
			break
		}
		p.unit = t.unit
		p.assignments = append(p.assignments, assignment{t, n})
		p.locality[t] = localityOf(a.ledger, t)
		a.assignPool(t, n)
	}
	if p.unit == nil || len(p.assignments) < len(decision.Assignments) {
		a.failf(noWastedEviction, "a plan is for %v, which is no waiting unit", decision.Assignments)
		return nil
	}
	return p
}

func (a *Auditor) checkPlan(made *plan, r right, vs victims, ideals ideals, mayShare bool) {
	p, err := newPreemptor(a.ledger, made.unit, r, ideals)
	if err == nil {
		p.overshoots = p.mayOvershoot() && p.mayEvict(vs) != nil
		err = p.mayEvict(vs)
	}
	if err == nil && !p.isEntitledAfter(vs) {
		err = errors.New("it would be past its entitlement")
	}
	if err != nil {
		a.failf(evictionsStop, "the plan of %s under rule %d is not legal: %v", made.id(), r.rule, err)
		return
	}
	a.checkFirm(p)
	if !p.wouldStart(vs, made) {
		a.failf(noWastedEviction, "%s, or an earlier preemptor, cannot start once its victims have gone", made.id())
	}
	for i, v := range vs {
		rest := without(vs, i)
		if p.wouldStart(rest, made) && p.mayEvict(rest) == nil && p.isEntitledAfter(rest) {
			a.failf(noNeedlessVictim, "%s could start without evicting %s", made.id(), v)
		}
	}
	if a.broken == nil && !mayShare {
		a.checkLeastCost(p, vs)
	}
}

// checkMaximumEvictions judges the evictions from a queue that is above its maximum.
func (a *Auditor) checkMaximumEvictions(q *queue, vs victims) {
	excessWithout := func(vs victims) amounts {
		used := projectedUse(a.ledger, q, vs)
		excess := make(amounts, len(used))
		for name, bound := range q.bounds.Maximum {
			if id := a.id(name); id < len(excess) {
				excess[id] = max(used[id]-bound, 0)
			}
		}
		return excess
	}
	excess := excessWithout(nil)
	p := &preemptor{ledger: a.ledger, leaf: q, fence: q, asks: excess, lacks: excess}
	p.rule = model.ForMaximum
	if !a.policy.Preemption.LoweredMaximum {
		a.failf(evictionsStop, "the policy does not allow an eviction for the maximum of %s", q.path)
	}
	if err := p.mayEvict(vs); err != nil {
		a.failf(evictionsStop, "an eviction for the maximum of %s is not legal: %v", q.path, err)
	}
	if len(failingPlans(a.ledger, vs)) > 0 {
		a.failf(noWastedEviction, "an eviction for the maximum of %s makes a plan useless", q.path)
	}
	for i, v := range vs {
		rest := without(vs, i)
		isAsNear := excessWithout(vs).covers(excessWithout(rest))
		if isAsNear && p.mayEvict(rest) == nil && len(failingPlans(a.ledger, rest)) == 0 {
			a.failf(noNeedlessVictim, "evicting %s brings %s no nearer to its maximum", v, q.path)
		}
	}
}

// checkWholeJobEvictions judges and records the evictions of a job that has expired, or whose queue is drained.
func (a *Auditor) checkWholeJobEvictions(decision model.Plan) {
	mustGo := a.isExpired
	if decision.Rule == model.ForDrain {
		mustGo = a.isDrained
	}
	for _, v := range decision.Victims {
		t := a.tasks[v.Task]
		if !t.isEvictable() || !mustGo(t.job) {
			a.failf(evictionsStop, "%s was evicted for a lifetime or a drain that does not apply", v.Task)
			return
		}
		a.evict(t)
	}
}

func (a *Auditor) checkNothingOverstays() {
	for _, j := range a.jobs {
		if j.charged == 0 || !a.isExpired(j) && !a.isDrained(j) {
			continue
		}
		for t := range a.placed {
			if t.job == j && !t.terminating && !t.cooldownUntil.After(a.now) {
				a.failf(limitsHold, "%s runs past its job's lifetime, or in a drained queue", t.ID)
			}
		}
	}
}

// without returns a copy of a list that lacks one element.
func without[S ~[]E, E any](list S, i int) S { return slices.Concat(list[:i], list[i+1:]) }
