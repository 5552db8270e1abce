package state

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Nodes know plain resources alone. What runs on a pool's node is charged to its accounts under the pool's names, and
// those are resources like any other to limits, shares, preemption and demand.

// PoolAssignment is a pool, and the terms on which a task is in it. The zero value is for the nodes that are in no
// pool. Unlike [policy.PoolAssignment], it outlives a policy.
type PoolAssignment struct {
	Name               string
	Separate, Borrowed bool
}

// AssignmentOf converts a policy's assignment.
func AssignmentOf(a policy.PoolAssignment) PoolAssignment {
	if a.Pool == nil {
		return PoolAssignment{}
	}
	return PoolAssignment{a.Pool.Name, a.Pool.Separate, a.Borrowed}
}

// Owned returns the assignment to the same pool of a task that does not borrow it.
func (a PoolAssignment) Owned() PoolAssignment { return PoolAssignment{a.Name, a.Separate, false} }

// Assignment returns the assignment of a task that is on the node, and does not borrow its pool.
func (n *Node) Assignment() PoolAssignment { return AssignmentOf(policy.PoolAssignment{Pool: n.Pool}) }

// IsIn reports whether the node is in the pool of an assignment, borrowed or not.
func (n *Node) IsIn(a *PoolAssignment) bool {
	if n.Pool == nil {
		return a.Name == "" && !a.Separate
	}
	return n.Pool.Name == a.Name && n.Pool.Separate == a.Separate
}

// InPool returns the nodes of a pool by their slots, or with the empty name those in no pool. The list is never nil.
func (ns *Nodes) InPool(name string) []*Node {
	if generation := ns.cluster.Generation.Nodes; ns.pools.Generation != generation {
		ns.pools = Cached[map[string][]*Node]{map[string][]*Node{}, generation}
		for n := range ns.Present {
			ns.pools.Value[n.Assignment().Name] = append(ns.pools.Value[n.Assignment().Name], n)
		}
	}
	if nodes := ns.pools.Value[name]; nodes != nil {
		return nodes
	}
	return []*Node{}
}

// InAccounts returns an amount of a pool's nodes as accounts count it. No limit or entitlement has a borrower's names.
func (c *Cluster) InAccounts(amount resource.Vector, pool PoolAssignment) resource.Vector {
	if pool.Name == "" {
		return amount
	}
	counted := amount
	if pool.Separate {
		counted = resource.Vector{}.With(resource.Pods, amount.Get(resource.Pods))
	}
	for id, some := range amount.With(resource.Pods, 0).All() {
		counted = counted.With(c.Names.InPool(id, pool.Name, pool.Borrowed), some)
	}
	return counted
}

// BorrowedShare adds up the fractions of lent pools that some use has borrowed, in some resources. The largest would
// not do, since a task from a second pool would then cost nothing.
func (c *Cluster) BorrowedShare(used *resource.Vector, on ResourceSet) (share float64) {
	for id, amount := range used.All() {
		if lent, isBorrowed := c.Names.Lent(id); isBorrowed {
			share += c.OfCluster(on).Fraction(lent, amount)
		}
	}
	return share
}

// InPoolsOf returns the part of some use that is in the same pools as a charge.
func (c *Cluster) InPoolsOf(used resource.Vector, charge *resource.Vector) resource.Vector {
	if len(c.Policy.Pools) == 0 {
		return used
	}
	pools := make([]string, 0, 4)
	for id := range charge.All() {
		if pool := c.Names.Pool(id); id != resource.Pods && !slices.Contains(pools, pool) {
			pools = append(pools, pool)
		}
	}
	return used.Only(func(id resource.ID) bool { return slices.Contains(pools, c.Names.Pool(id)) })
}

// UsesPoolOf reports whether some use has anything in the pool of a resource. The plain resources count as one more
// pool, except for pods, which are in all.
func (c *Cluster) UsesPoolOf(used resource.Vector, id resource.ID) bool {
	for other := range used.All() {
		if other != resource.Pods && c.Names.Pool(other) == c.Names.Pool(id) {
			return true
		}
	}
	return false
}

func (c *Cluster) assignmentOn(t *Task, n *Node) PoolAssignment {
	if t.Job == nil || n.Pool == nil {
		return n.Assignment()
	}
	return AssignmentOf(c.Policy.AssignmentOn(n.Pool, t.Job.Queue.Settings, t.Spec.Confinement))
}

// AssignmentIn returns the pool assignment that a placed task would have in another leaf, and whether that is open.
func (c *Cluster) AssignmentIn(leaf *Queue, t *Task) (pool PoolAssignment, isOpen bool) {
	if !t.Node.IsPresent() {
		return t.Pool, true
	}
	pool = AssignmentOf(c.Policy.AssignmentOn(t.Node.Pool, leaf.Settings, t.Spec.Confinement))
	isSame := func(choice policy.PoolAssignment) bool { return AssignmentOf(choice) == pool }
	return pool, len(c.Policy.Pools) == 0 ||
		slices.ContainsFunc(c.Policy.AssignmentsFor(leaf.Settings, t.Spec.Confinement, t.Spec.Driver), isSame)
}

// assign is for a task that is not charged.
func (c *Cluster) assign(t *Task, pool PoolAssignment) {
	t.Pool, t.Charge = pool, &t.Spec.Request
	if pool.Name != "" || t.Spec.Surcharge.Largest() > 0 {
		t.Charge = new(c.ChargeOf(t.Spec, pool))
	}
}

// followPool charges a placed task anew if its node has come to be in another pool, or on other terms.
func (ts *Tasks) followPool(t *Task) {
	c := ts.cluster
	pool := c.assignmentOn(t, t.Node)
	if pool == t.Pool {
		return
	}
	count := func(delta int) {
		resource.Shift(&c.Used, t.Charge, delta)
		c.charge(t, Current, delta)
		c.chargeTermination(t, delta)
		t.countByPriority(delta)
		ts.meters.count(t, delta)
	}
	ts.reservations.stopAwaiting(t)
	count(-1)
	c.assign(t, pool)
	count(1)
	c.reportFreed(t.Node, t.Job)
}
