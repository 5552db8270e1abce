package audit

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// victim is a task, or a whole job that goes with it.
type victim struct {
	first *task
	tasks []*task
}

func (v victim) isWhole() bool { return v.first.Spec.Driver || v.first.Gang }

func (v victim) borrows() bool {
	return !slices.ContainsFunc(v.tasks, func(t *task) bool { return !t.footing.borrowed })
}

func tasksOf(victims []victim) (tasks []*task) {
	for _, v := range victims {
		tasks = append(tasks, v.tasks...)
	}
	return tasks
}

func highestPriority(victims ...victim) int32 {
	priority := int32(math.MinInt32)
	for _, t := range tasksOf(victims) {
		priority = max(priority, t.Priority)
	}
	return priority
}

// checkPlans judges each plan against the cluster as the decisions before it have left it, and records it.
func (a *Auditor) checkPlans(plans []model.Plan) {
	if useless := a.uselessPlans(nil, nil); len(useless) > 0 {
		a.failf(noWastedEviction, "a start has spoiled the plan of %s", useless[0].spots[0].task.ID)
	}
	if len(plans) == 0 {
		return
	}
	ideals := a.idealAllocations()
	for i, decision := range plans {
		a.checkGrace(decision.Victims)
		if decision.Rule == model.ForLifetime {
			a.checkLifetime(decision.Victims)
			continue
		}
		if decision.DryRun != a.policy.Preemption.DryRun {
			a.failf(evictionsStop, "a plan does not follow the policy's dry run")
		}
		if decision.DryRun {
			continue
		}
		victims, known := a.readVictims(decision.Victims)
		if !known || a.broken != nil {
			return
		}
		if decision.Rule == model.ForMaximum {
			a.checkTrim(a.queues[decision.Queue], victims)
		} else if p := a.readPlan(decision); p != nil {
			// Plans that share room are made again from the victims that they need together, which may not be the mildest for each.
			isShared := slices.ContainsFunc(slices.Delete(slices.Clone(plans), i, i+1), func(other model.Plan) bool {
				return len(other.Victims) == 0 || slices.ContainsFunc(decision.Victims, func(v model.Victim) bool { return a.makesRoomFor(v, other) })
			})
			a.checkPlan(p, decision.Rule, victims, ideals, isShared)
			a.stopWaiting(p.unit)
			a.setRunning(p.unit.job(), true)
			p.unit.plan, a.plans = p, append(a.plans, p)
		}
		for _, t := range tasksOf(victims) {
			a.evict(t)
		}
	}
}

// makesRoomFor reports whether a victim is on a plan's node, or under a maximum with its beneficiary.
func (l *ledger) makesRoomFor(v model.Victim, p model.Plan) bool {
	if len(p.Assignments) == 0 {
		return false
	}
	for q := range l.queues[v.Queue].upward() {
		if q.parent != nil && len(q.bounds.Maximum) > 0 && slices.Contains(slices.Collect(l.queues[p.Queue].upward()), q) {
			return true
		}
	}
	return v.Node == p.Assignments[0].Node
}

func (a *Auditor) readVictims(listed []model.Victim) (victims []victim, known bool) {
	var with int
	seen := map[*task]bool{}
	for _, v := range listed {
		t := a.tasks[v.Task]
		if t == nil || t.node == nil || t.leaving || t.job == nil || seen[t] {
			a.failf(noWastedEviction, "%s was evicted, but is no running task of a queue, or is evicted twice", v.Task)
			return nil, false
		}
		if seen[t] = true; v.With == "" {
			victims, with = append(victims, a.victimOf(t)), with+len(a.victimOf(t).tasks)
		}
	}
	if with != len(listed) || slices.ContainsFunc(tasksOf(victims), func(t *task) bool { return !seen[t] }) {
		a.failf(gangsAreWhole, "the job of a driver or gang member does not go with it, in %v", listed)
		return nil, false
	}
	return victims, true
}

func (l *ledger) victimOf(first *task) victim {
	v := victim{first: first}
	if !v.isWhole() {
		return victim{first, []*task{first}}
	}
	for t := range l.placed {
		if t.job == first.job && !t.leaving {
			v.tasks = append(v.tasks, t)
		}
	}
	return v
}

func (a *Auditor) readPlan(decision model.Plan) *plan {
	p := &plan{evicted: len(decision.Victims) > 0, patience: map[*task]patience{}}
	for _, s := range decision.Assignments {
		t := a.tasks[s.Task]
		if t == nil || t.unit == nil || t.unit.plan != nil || t.job == nil || len(t.unit.members) != len(decision.Assignments) {
			break
		}
		p.unit, p.spots, p.patience[t] = t.unit, append(p.spots, spot{t, a.node(s.Node)}), a.patienceOf(t)
		if a.assumeOn(t, a.node(s.Node)); !slices.Contains(a.footingsFor(t), t.footing) {
			a.failf(limitsHold, "%s has a plan in a pool that is closed to it", t.ID)
		}
	}
	if p.unit == nil || len(p.spots) < len(decision.Assignments) {
		a.failf(noWastedEviction, "a plan is for %v, which is no waiting unit", decision.Assignments)
		return nil
	}
	return p
}

func (a *Auditor) checkPlan(p *plan, rule model.Rule, victims []victim, ideals ideals, isShared bool) {
	id := p.spots[0].task.ID
	c, fault := a.claimOf(p.unit, rule, ideals)
	if fault == "" {
		fault = c.fault(victims)
	}
	switch {
	case fault != "":
		a.failf(evictionsStop, "the plan of %s under rule %d is not legal: %s", id, rule, fault)
	case !c.works(p, victims):
		a.failf(noWastedEviction, "%s, or a task with an earlier plan, cannot start once its victims have gone", id)
	}
	for i, v := range victims {
		if rest := slices.Delete(slices.Clone(victims), i, i+1); a.broken == nil && c.works(p, rest) && c.fault(rest) == "" {
			a.failf(noNeedlessVictim, "%s could start without evicting %s", id, v.first.ID)
		}
	}
	if a.broken == nil && !isShared {
		a.checkLeastHarm(c, victims)
	}
}

func (c *claim) works(p *plan, victims []victim) bool {
	return len(c.uselessPlans(p, tasksOf(victims))) == 0
}

// checkTrim judges the evictions from a queue that is above its maximum.
func (a *Auditor) checkTrim(q *queue, victims []victim) {
	excessWithout := func(victims []victim) (excess amounts) {
		defer a.asEntitled().gone(tasksOf(victims)...).undoTo(0)
		excess = make(amounts, len(a.account(accountID{queue: q.path}).used))
		for name, most := range q.bounds.Maximum {
			if id := int(a.names.ID(name)); id < len(excess) {
				excess[id] = max(a.used(q, id)-most, 0)
			}
		}
		return excess
	}
	c := &claim{ledger: &a.ledger, rule: model.ForMaximum, leaf: q, fence: q, asks: excessWithout(nil), lacks: excessWithout(nil)}
	if fault := c.fault(victims); fault != "" || !a.policy.Preemption.LoweredMaximum {
		a.failf(evictionsStop, "an eviction for the maximum of %s is not legal: %s", q.path, fault)
	}
	if len(a.uselessPlans(nil, tasksOf(victims))) > 0 {
		a.failf(noWastedEviction, "an eviction for the maximum of %s spoils a plan", q.path)
	}
	for i, v := range victims {
		rest := slices.Delete(slices.Clone(victims), i, i+1)
		if excessWithout(victims).covers(excessWithout(rest)) && c.fault(rest) == "" && len(a.uselessPlans(nil, tasksOf(rest))) == 0 {
			a.failf(noNeedlessVictim, "evicting %s brings %s no nearer to its maximum", v.first.ID, q.path)
		}
	}
}
