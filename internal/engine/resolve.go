package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// resolved is what a queue's settings come to in the cluster as it is.
type resolved struct {
	bounds               *entitlement.Bounds
	guarantee            resource.Limit
	largestTask          resource.Limit
	shareOn, jobsShareOn resourceSet
	// yardstick is what use is divided by to give a share. The cluster stands in for the resources that it omits.
	yardstick resource.Limit
}

// resourceSet is some resources, in every pool. Nil is all.
type resourceSet []resource.ID

func (s resourceSet) has(id resource.ID) bool { return s == nil || slices.Contains(s, id) }

func (e *Engine) resourceSet(names []string) (set resourceSet) {
	for _, name := range names {
		set = append(set, e.names.ID(name))
		for _, pool := range e.policy.Pools {
			set = append(set, e.names.ID(resource.InPool(name, pool.Name)))
		}
	}
	return set
}

// refresh catches up with the events since the last step that change the whole tree, so that a burst costs one pass.
func (e *Engine) refresh() {
	if e.admitAgain {
		e.admit()
	}
	if e.unresolved {
		e.resolve()
		e.rerankTree(e.root)
	}
	if e.splitsVersion != e.nodesVersion {
		e.renewSplits()
	}
}

func (e *Engine) resolve() {
	e.unresolved = false
	e.resolveSubtree(e.root, entitlement.Root(e.root.settings, e.names.Amounts(e.capacity)))
}

func (e *Engine) resolveSubtree(q *queue, bounds *entitlement.Bounds) {
	e.setBounds(q, bounds)
	if len(q.children) == 0 {
		return
	}
	settings := make([]*policy.Queue, len(q.children))
	for i, child := range q.children {
		settings[i] = child.settings
	}
	for i, childBounds := range bounds.Children(settings) {
		e.resolveSubtree(q.children[i], childBounds)
	}
}

// resolveAlone resolves a queue without children. If its siblings have a part in that, the next step does it again.
func (e *Engine) resolveAlone(q *queue) {
	e.setBounds(q, q.parent.bounds.Children([]*policy.Queue{q.settings})[0])
	e.unresolved = e.unresolved || entitlement.Follows(q.settings, q.parent.settings)
}

func (e *Engine) setBounds(q *queue, bounds *entitlement.Bounds) {
	q.resolved = resolved{bounds: bounds, guarantee: e.names.Limit(bounds.Guarantee), largestTask: e.names.Limit(q.settings.LargestTask)}
	if q.shareOn, q.jobsShareOn = e.resourceSet(q.settings.ShareOn), e.resourceSet(q.settings.JobsShareOn); q.jobsShareOn == nil {
		q.jobsShareOn = q.shareOn
	}
	if q.parent != nil && !q.parent.settings.ShareBy.ByWeight() {
		yardstick := resource.Amounts{}
		for _, amounts := range []resource.Amounts{bounds.Ceiling, bounds.Guarantee} {
			for name, amount := range amounts {
				if amount > 0 {
					yardstick[name] = amount
				}
			}
		}
		q.yardstick = e.names.Limit(yardstick)
	}
	e.hasGuarantees = e.hasGuarantees || !q.guarantee.IsUnlimited()
	e.setLimits(&q.account)
	for _, a := range q.holders {
		e.setLimits(a)
	}
	e.sharesChanged()
}

// sharesChanged follows a change to any queue's bounds, or to which queues have jobs.
func (e *Engine) sharesChanged() {
	e.sharesVersion++
	e.stir()
}

// fairShareOf returns what a queue with a runnable job is due among all such: its instantaneous fair share.
func (e *Engine) fairShareOf(q *queue) resource.Amounts {
	if q.fairShare.version == e.sharesVersion {
		return q.fairShare.value
	}
	if q.parent == nil {
		q.fairShare = memo[resource.Amounts]{e.names.Amounts(e.capacity), e.sharesVersion}
		return q.fairShare.value
	}
	active := slices.DeleteFunc(slices.Clone(q.parent.children), func(sibling *queue) bool { return !sibling.hasRunnableJob() })
	bounds := make([]*entitlement.Bounds, len(active))
	for i, sibling := range active {
		bounds[i] = sibling.bounds
	}
	for i, share := range q.parent.bounds.FairShares(e.fairShareOf(q.parent), bounds) {
		active[i].fairShare = memo[resource.Amounts]{share, e.sharesVersion}
	}
	return q.fairShare.value
}

func (q *queue) hasRunnableJob() bool {
	if q.runningJobs > 0 || q.jobsBelow == 0 {
		return q.runningJobs > 0
	}
	for _, p := range q.payers {
		if p.mayOpenJob() { // which spares most leaves a look at each job
			return anyKey(q.jobs, (*job).isRunnable)
		}
	}
	return slices.ContainsFunc(q.children, (*queue).hasRunnableJob)
}

func anyKey[K comparable](set map[K]struct{}, test func(K) bool) bool {
	for key := range set {
		if test(key) {
			return true
		}
	}
	return false
}
