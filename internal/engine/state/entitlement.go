package state

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Entitlement is what a queue's settings come to in the cluster as it is.
type Entitlement struct {
	Bounds               *entitlement.Bounds
	Guarantee            resource.Limit
	LargestTask          resource.Limit
	ShareOn, JobsShareOn ResourceSet
	// Yardstick is what use is divided by to give a share. The cluster's capacity is used for what it omits.
	Yardstick resource.Limit
	// PooledGuarantee is the part of the guarantee that is in pools.
	PooledGuarantee resource.Vector
}

// IsUnresolved reports whether the cluster or the tree has changed since the entitlements were worked out. A burst of
// such events then costs one call of Resolve.
func (qs *Queues) IsUnresolved() bool { return qs.unresolved }

// Resolve works out the entitlements and limits of all queues.
func (qs *Queues) Resolve() {
	qs.unresolved = false
	names := qs.cluster.Names
	capacity := names.Amounts(qs.cluster.Capacity)
	qs.resolveSubtree(qs.Root, entitlement.Root(qs.cluster.Policy, capacity, names.Divided()))
}

func (qs *Queues) resolveSubtree(q *Queue, bounds *entitlement.Bounds) {
	qs.setBounds(q, bounds)
	if len(q.Children) == 0 {
		return
	}
	settings := make([]*policy.Queue, len(q.Children))
	for i, child := range q.Children {
		settings[i] = child.Settings
	}
	for i, childBounds := range bounds.Children(settings) {
		qs.resolveSubtree(q.Children[i], childBounds)
	}
}

// resolveAlone resolves a queue without children. If its siblings have a part in that, Resolve is due again.
func (qs *Queues) resolveAlone(q *Queue) {
	qs.setBounds(q, q.Parent.Bounds.Children([]*policy.Queue{q.Settings})[0])
	qs.noteSiblingsAffected(q.Settings, q.Parent)
}

// noteSiblingsAffected follows a child with some settings that comes to a parent, or goes.
func (qs *Queues) noteSiblingsAffected(child *policy.Queue, parent *Queue) {
	if entitlement.Follows(child, parent.Settings) {
		qs.unresolved = true
	}
}

func (qs *Queues) setBounds(q *Queue, bounds *entitlement.Bounds) {
	c := qs.cluster
	q.Entitlement = Entitlement{
		Bounds:      bounds,
		Guarantee:   c.Names.Limit(bounds.Guarantee),
		LargestTask: c.Names.Limit(c.Names.Divided().CountAll(q.Settings.LargestTask)),
		ShareOn:     c.ResourceSet(q.Settings.ShareOn),
		JobsShareOn: c.ResourceSet(q.Settings.JobsShareOn),
	}
	isInPool := func(id resource.ID, _ int64) bool { return c.Names.Pool(id) != "" }
	q.PooledGuarantee = q.Guarantee.Only(isInPool).Vector()
	if q.JobsShareOn == nil {
		q.JobsShareOn = q.ShareOn
	}
	if q.Parent != nil && !q.Parent.Settings.ShareBy.ByWeight() {
		q.Yardstick = c.Names.Limit(yardstickOf(bounds))
	}
	if !q.Guarantee.IsUnlimited() {
		qs.HasGuarantees = true
	}
	c.setLimits(&q.Account)
	for _, a := range q.principals {
		c.setLimits(a)
	}
	c.Generation.Tree++
	c.reportShares(q)
}

// yardstickOf returns the guarantee of each resource, or else its ceiling.
func yardstickOf(bounds *entitlement.Bounds) resource.Amounts {
	yardstick := resource.Amounts{}
	for _, amounts := range []resource.Amounts{bounds.Ceiling, bounds.Guarantee} {
		for name, amount := range amounts {
			if amount > 0 {
				yardstick[name] = amount
			}
		}
	}
	return yardstick
}

// HasRunnableJob reports whether the subtree has a job that runs, or that no cap on jobs holds back.
func (q *Queue) HasRunnableJob() bool {
	if q.RunningJobs > 0 || q.JobsBelow == 0 {
		return q.RunningJobs > 0
	}
	for _, path := range q.AccountPaths {
		// This spares most leaves a look at each job.
		if !path.MayAdmitJob() {
			continue
		}
		for j := range q.Jobs {
			if j.IsRunnable() {
				return true
			}
		}
		return false
	}
	return slices.ContainsFunc(q.Children, (*Queue).HasRunnableJob)
}
