package state

import (
	"github.com/allot-scheduler/allot/internal/resource"
)

// On every node and in every account, a unit with a reservation and the tasks that it waits for count as the larger of
// the two, and not as their sum. A plan is charged in full, so its reserved amount is the overlap to take off. Any
// other reservation is not charged, so its reserved amount is what to add.

// Reservation is what is kept for a waiting task or gang. While it is lifted, its lists are what it last had.
type Reservation struct {
	// Assignments is in the order in which the members will start.
	Assignments []Assignment
	Amounts     []ReservedAmount
	IsPlan      bool

	isCounted bool
	// awaited has the releasing tasks that a plan counts on, and those that it has stopped waiting for since.
	awaited []*Task
}

// IsLifted reports whether the reservation's amounts are left out of all loads.
func (r *Reservation) IsLifted() bool { return !r.isCounted }

// Assignment is the node of one waiting task.
type Assignment struct {
	Task *Task
	// Member is the task's index in its gang.
	Member int
	Node   *Node
	// Order is when it will start, among all assignments.
	Order int64
}

// ReservedAmount is a reservation's part in one node or one account.
type ReservedAmount struct {
	Node    *Node
	Account *Account
	Asked   resource.Vector
	// Kept is what a reservation without a plan keeps from others.
	Kept resource.Vector
	// Job is set if it keeps a place under the account's cap on jobs too.
	Job bool
	// IsFirm is set if Kept, Job and Drivers count against plans too.
	IsFirm bool
	// Drivers is what it keeps of the account's share for drivers.
	Drivers resource.Vector
	// Overlap is what the tasks that a plan waits for have here, and no more than Asked.
	Overlap resource.Vector

	awaited resource.Vector
}

// reservedSum is the sum of the reserved amounts of a node or an account.
type reservedSum struct {
	count         int
	kept, overlap resource.Vector
	// These are of the firm amounts.
	firmCount, firmJobs int
	firm, firmDrivers   resource.Vector
}

// Covers reports whether a placed task is on the amount's node, or is charged to its account.
func (a *ReservedAmount) Covers(t *Task) bool {
	if a.Node != nil {
		return t.Node == a.Node
	}
	return t.Job != nil && t.Job.AccountPath.Has(a.Account)
}

// Equal reports whether two amounts have the same effect on others.
func (a ReservedAmount) Equal(b ReservedAmount) bool {
	return a.Node == b.Node && a.Account == b.Account && a.Job == b.Job &&
		a.Kept.Equal(b.Kept) && a.Drivers.Equal(b.Drivers) && a.Overlap.Equal(b.Overlap)
}

// useOf returns what a task that the amount covers has there.
func (a *ReservedAmount) useOf(t *Task) *resource.Vector {
	if a.Node != nil {
		return &t.Spec.Request
	}
	return t.Charge
}

// Reservations keeps the books of what is reserved. Package reserve decides what that is.
type Reservations struct {
	cluster *Cluster
	nodes   *Nodes
	txn     *Txn
}

// SetAmounts gives a lifted reservation its amounts, and counts them.
func (rs *Reservations) SetAmounts(r *Reservation, amounts []ReservedAmount) {
	r.Amounts = amounts
	rs.setCounted(r, true)
}

// Release gives up a reservation for good. No rollback brings it back.
func (rs *Reservations) Release(r *Reservation) {
	rs.txn.Suspend(r)
	rs.txn.forget(r)
	r.forgetAwaited()
	for _, a := range r.Assignments {
		rs.nodes.ForgetIfUnused(a.Node)
	}
}

func (rs *Reservations) setCounted(r *Reservation, counted bool) {
	if r.isCounted == counted {
		return
	}
	r.isCounted = counted
	delta := -1
	if counted {
		delta = 1
	}
	for i := range r.Amounts {
		rs.count(r, &r.Amounts[i], delta)
	}
}

func (rs *Reservations) count(r *Reservation, a *ReservedAmount, delta int) {
	if n := a.Node; n != nil {
		n.reserved.add(a, delta)
		if r.IsPlan || a.IsFirm {
			rs.nodes.reindex(n)
		} else if n.IsPresent() {
			rs.nodes.recountFree(n)
		}
		return
	}
	a.Account.reserved.add(a, delta)
	resource.Shift(&a.Account.ReservedDrivers, &a.Drivers, delta)
	if a.Job {
		a.Account.ReservedJobs += delta
	}
}

func (sum *reservedSum) add(a *ReservedAmount, delta int) {
	sum.count += delta
	resource.Shift(&sum.overlap, &a.Overlap, delta)
	resource.Shift(&sum.kept, &a.Kept, delta)
	if !a.IsFirm {
		return
	}
	sum.firmCount += delta
	resource.Shift(&sum.firm, &a.Kept, delta)
	resource.Shift(&sum.firmDrivers, &a.Drivers, delta)
	if a.Job {
		sum.firmJobs += delta
	}
}

// nominate gives a waiting task its place on a node, as far as the rules between tasks are concerned.
func (rs *Reservations) nominate(a Assignment) {
	a.Task.nomination = nomination{a.Node, a.Order}
	a.Node.nominated = append(a.Node.nominated, a.Task)
	if a.Node.IsPresent() {
		rs.cluster.Affinity.Reserve(&a.Task.Member, a.Node.Slot, a.Order)
	}
	rs.cluster.Generation.Placement++
}

func (rs *Reservations) unnominate(t *Task) {
	n := t.nomination.Node
	t.nomination = nomination{}
	n.nominated = Without(n.nominated, t)
	if n.IsPresent() {
		rs.cluster.Affinity.Unreserve(&t.Member)
	}
	rs.cluster.Generation.Placement++
}

// assume is the part of a plan that concerns the node.
func (rs *Reservations) assume(a Assignment) {
	rs.nominate(a)
	a.Task.takeClaims(a.Node, rs.txn.tasks.Releasing)
	a.Task.isPlanned = true
	rs.countPlanned(a, 1)
}

func (rs *Reservations) unassume(t *Task) {
	a := Assignment{Task: t, Node: t.nomination.Node}
	rs.unnominate(t)
	t.releaseClaims()
	t.isPlanned = false
	rs.countPlanned(a, -1)
}

func (rs *Reservations) countPlanned(a Assignment, delta int) {
	resource.Shift(&a.Node.Used, &a.Task.Spec.Request, delta)
	resource.Shift(&a.Node.Planned, &a.Task.Spec.Request, delta)
	rs.nodes.reindex(a.Node)
}
