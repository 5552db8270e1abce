package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// victim is a task to evict, with the rest of its job if that goes with it.
type victim struct {
	first *task
	tasks []*task
}

func victimOf(l *ledger, first *task) victim {
	v := victim{first: first}
	if !v.isWholeJob() {
		return victim{first, []*task{first}}
	}
	for t := range l.placed {
		if t.job == first.job && !t.terminating {
			v.tasks = append(v.tasks, t)
		}
	}
	return v
}

func (v victim) String() string { return v.first.ID }

func (v victim) isWholeJob() bool { return v.first.isEssential() }

// counted returns a victim's first task's charge, or in an overshoot nothing, with one unit of each other resource that
// the victim uses.
func (p *preemptor) counted(v victim) (counted amounts) {
	if !p.overshoots {
		counted = slices.Clone(v.first.charge)
	}
	isForShare := p.isReclaim() && p.policy.Preemption.Reclaim == policy.ReclaimFairShare
	if !p.overshoots && v.first.Spec.Driver && isForShare && p.policy.Preemption.PerJob {
		counted = p.inTasks(v)
	}
	for _, t := range v.tasks {
		counted = counted.grow(len(t.charge))
		for id, amount := range t.charge {
			counted[id] = max(counted[id], min(amount, 1))
		}
	}
	return counted
}

// inTasks returns as many of the largest tasks of a victim as cover what the preemptor lacks, up to the whole victim.
func (p *preemptor) inTasks(v victim) (counted amounts) {
	var largest, all amounts
	for _, t := range v.tasks {
		largest, all = largest.max(t.charge), all.plus(t.charge, 1)
	}
	count := int64(1)
	for id, each := range largest {
		if each > 0 && p.lacks.of(id) > 0 {
			count = max(count, (p.asks.of(id)+each-1)/each)
		}
	}
	for id, each := range largest {
		counted = append(counted, min(each*count, all.of(id)))
	}
	return counted
}

func (v victim) priority() int32 { return highestPriority(v.tasks) }

func (v victim) borrows() bool {
	return !slices.ContainsFunc(v.tasks, func(t *task) bool { return !t.borrowed })
}

type victims []victim

func (vs victims) tasks() (tasks []*task) {
	for _, v := range vs {
		tasks = append(tasks, v.tasks...)
	}
	return tasks
}

// mayEvict returns an error that says why, if the preemptor may not evict a set of victims.
func (p *preemptor) mayEvict(vs victims) error {
	for _, v := range vs {
		if objection := p.objectionTo(v); objection != "" {
			return fmt.Errorf("%s %s", v, objection)
		}
	}
	for _, v := range vs {
		if !p.recalls(v) && !(loss{p, vs}).keepsProtectedShares(v) {
			return fmt.Errorf("%s takes its job, user or queue below its protected share", v)
		}
	}
	return nil
}

// objectionTo says why a victim may not be evicted whichever others are, or returns "".
func (p *preemptor) objectionTo(v victim) string {
	t, leaf := v.first, p.tree.leafOf(v.first.job)
	for _, member := range v.tasks {
		switch {
		case member.cooldownUntil.After(p.now):
			return "is in the cooldown after a failed eviction"
		case member.Spec.Daemon && (!p.isReclaim() || leaf == p.leaf || member.Priority > p.priority):
			return "is a daemon, which only another queue's reclaim of no lower priority takes"
		case member.Spec.Driver && !t.Spec.Driver:
			return "stands for a job that has a driver"
		}
	}
	settings := leaf.settings.Preemption
	isWithinLeaf := p.isWithinLeaf() || p.isMixed && leaf == p.leaf
	protectsDrivers := settings.ProtectedDrivers || isWithinLeaf && p.policy.Preemption.WithinSparesDrivers
	switch {
	case settings.Protected, t.Spec.Driver && protectsDrivers:
		return "is protected"
	case settings.MinimumRun > 0 && p.now.Sub(t.Started) < settings.MinimumRun:
		return "has not had its minimum run"
	case p.unit != nil && t.job == p.unit.job(), v.isWholeJob() && p.plans.includeJob(t.job):
		return "is of the preemptor's job, or of a job with a plan"
	case p.ruleIn(leaf) == model.ForPriority &&
		!slices.ContainsFunc(v.tasks, func(t *task) bool { return !t.lingers() }):
		return "is terminating already"
	case p.recalls(v):
		return ""
	case p.rule == model.ForDaemon && v.priority() > p.priority:
		return "has a higher priority"
	case p.rule == model.ForDaemon:
		isLegal := leaf == p.leaf || p.daemonOutranks(v) || p.daemonMayEvictEquals()
		return unless(isLegal, "is another queue's, and the daemon's equal")
	case !p.mayTakeFrom(leaf):
		return "is in a queue that the rule does not take from"
	case p.rule == model.ForMaximum:
		return ""
	case leaf == p.leaf:
		return p.objectionWithinLeaf(v)
	case p.policy.Preemption.Reclaim == policy.ReclaimGuarantee:
		return unless(p.outranks(leaf, v.priority()), "has a higher priority")
	}
	return ""
}

func unless(isLegal bool, objection string) string {
	if isLegal {
		return ""
	}
	return objection
}

func (p *preemptor) mayTakeFrom(leaf *queue) bool {
	if p.isWithinLeaf() || p.isMixed && leaf == p.leaf {
		return leaf == p.leaf
	}
	return p.fence.contains(leaf) && (p.entitled == nil || !p.entitled.contains(leaf))
}

// recalls reports whether a victim only borrows a pool that a reclaim is for.
func (p *preemptor) recalls(v victim) bool {
	ownsPool := func(t *task) bool { return t.pool == v.first.pool && !t.borrowed }
	return p.isReclaim() && v.borrows() && p.unit.has(ownsPool)
}

func (p *preemptor) objectionWithinLeaf(v victim) string {
	settings, within := p.leaf.settings, p.policy.Preemption.Within
	order := cmp.Compare(p.leaf.rank(v.priority()), p.leaf.rank(p.priority))
	sameUser := v.first.job.User == p.unit.job().User
	switch {
	case settings.Preemption.ProtectedWithin:
		return "is protected within its leaf"
	case p.ruleIn(p.leaf) == model.ForPriority:
		return unless(order < 0, "has no lower priority")
	case within == policy.PriorityFirst && order > 0:
		return "has a higher priority"
	case p.rule == model.ForUserLimit:
		return unless(!sameUser, "is the same user's")
	}
	return unless(sameUser || within == "" || settings.UserLimit == nil, "is for the users' shares to judge")
}

// outranks reports whether the preemptor's priority is at least that of a task in another leaf, after the offsets and
// fences on the way up to their common ancestor and down again.
func (p *preemptor) outranks(leaf *queue, priority int32) bool {
	own := int64(p.priority)
	for _, q := range p.leaf.upward {
		if q.contains(leaf) {
			break
		}
		if q.settings.PriorityFence {
			own = 0
		}
		own += int64(q.settings.PriorityOffset)
	}
	for _, q := range slices.Backward(leaf.upward) {
		if q.contains(p.leaf) {
			continue
		}
		own -= int64(q.settings.PriorityOffset)
		if q.settings.PriorityFence {
			return own >= 0
		}
	}
	return own >= int64(priority)
}

// daemonOutranks reports whether a daemon has a higher priority than a victim, and than every unit that could reclaim
// for the victim's leaf.
func (p *preemptor) daemonOutranks(v victim) bool {
	if v.priority() >= p.priority {
		return false
	}
	if p.policy.Preemption.Reclaim == policy.NoReclaim {
		return true
	}
	leaf := p.tree.leafOf(v.first.job)
	for u := range p.backlog.all() {
		if u.leaf() == leaf.path && p.isQueued(u) && leaf.rank(highestPriority(u.members)) >= p.priority {
			return false
		}
	}
	return true
}

// daemonMayEvictEquals reports whether a daemon stays within its leaf's fair share, under a policy that reclaims at
// most guarantees.
func (p *preemptor) daemonMayEvictEquals() bool {
	if reclaim := p.policy.Preemption.Reclaim; reclaim != policy.NoReclaim && reclaim != policy.ReclaimGuarantee {
		return false
	}
	share := maps.Clone(fairShare(p.ledger, p.leaf))
	delete(share, resource.PodsName)
	return !p.wouldExceed(share, projectedUse(p.ledger, p.leaf, nil), p.asks)
}
