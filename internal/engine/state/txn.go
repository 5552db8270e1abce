package state

import (
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Txn is the one way to try something. Its operations change the real nodes and accounts, so that each sees the ones
// before it, and are logged. A caller takes a savepoint, and then rolls back to it or commits. Savepoints nest.
// The log is empty whenever the engine returns to its host.
//
// The transaction judges nothing: package fit decides whether an operation may be made.
type Txn struct {
	cluster      *Cluster
	tasks        *Tasks
	reservations *Reservations
	log          []operation
	charges      int // of tasks, in the log
}

// Savepoint is a place in the log.
type Savepoint int

type operation struct {
	kind operationKind
	Assignment
	reservation *Reservation
	before      Billing
	// These are for charges of accounts.
	account *Account
	amount  *resource.Vector
	delta   int
}

type operationKind uint8

const (
	forgotten operationKind = iota // its reservation has been released
	undone                         // out of turn
	placed
	planned
	chargedTask
	chargedAccount
	assumed
	evicted
	nominated
	nominationLifted
	planLifted
	amountsLifted
	amountsRestored
)

// Savepoint returns the end of the log.
func (x *Txn) Savepoint() Savepoint { return Savepoint(len(x.log)) }

// Place starts a waiting task on a node.
func (x *Txn) Place(t *Task, billing Billing, n *Node) {
	x.logCharge(placed, t, billing)
	x.tasks.place(t, n, nil)
}

// PlaceEarly is Place for a task whose plan is lifted, as if its victims had gone. It must not be committed.
func (x *Txn) PlaceEarly(t *Task, billing Billing, n *Node) {
	x.logCharge(placed, t, billing)
	x.tasks.place(t, n, x.tasks.Releasing)
}

// Plan gives a waiting task its quota, and a node that it will start on when the releasing tasks have gone.
func (x *Txn) Plan(a Assignment, billing Billing) {
	x.logCharge(planned, a.Task, billing)
	x.plan(a)
}

func (x *Txn) plan(a Assignment) {
	x.cluster.charge(a.Task, Projected, 1)
	x.reservations.assume(a)
}

func (x *Txn) unplan(t *Task) {
	x.cluster.charge(t, Projected, -1)
	x.reservations.unassume(t)
}

// Assume is Plan without the quota. It must not be committed.
func (x *Txn) Assume(a Assignment, billing Billing) {
	a.Task.logIndex = int32(len(x.log))
	x.log = append(x.log, operation{kind: assumed, Assignment: a, before: a.Task.Billing})
	a.Task.bill(billing)
	x.reservations.assume(a)
}

// Charge gives a waiting task its quota alone. It must not be committed.
func (x *Txn) Charge(t *Task, billing Billing) {
	x.logCharge(chargedTask, t, billing)
	x.cluster.charge(t, Current, 1)
}

func (x *Txn) logCharge(kind operationKind, t *Task, billing Billing) {
	x.log = append(x.log, operation{kind: kind, Assignment: Assignment{Task: t}, before: t.Billing})
	x.charges++
	t.bill(billing)
}

// ChargeAccount adds an amount to an account's use, or with a delta of -1 takes it out. It must not be committed.
func (x *Txn) ChargeAccount(a *Account, amount resource.Vector, delta int) {
	x.log = append(x.log, operation{kind: chargedAccount, account: a, amount: &amount, delta: delta})
	x.chargeAccount(a, &amount, delta)
}

func (x *Txn) chargeAccount(a *Account, amount *resource.Vector, delta int) {
	resource.Shift(&a.Used, amount, delta)
	x.cluster.revise(a.Queue)
	a.Queue.activity.noteChange(a)
}

// Evict has a running task of a job release its resources.
func (x *Txn) Evict(t *Task) {
	t.logIndex = int32(len(x.log))
	x.log = append(x.log, operation{kind: evicted, Assignment: Assignment{Task: t}})
	t.countSelected(1)
	t.spendDisruptions()
	x.tasks.setPhase(t, Releasing)
}

// IsSelected reports whether only the open transaction has evicted the task.
func (t *Task) IsSelected() bool { return t.isSelected }

func (t *Task) countSelected(delta int) {
	t.isSelected = delta > 0
	for totals := range t.Job.AllTotals {
		resource.Shift(&totals.Selected, t.Charge, delta)
	}
}

// Nominate adds an assignment to a lifted reservation that has no plan. The caller keeps the list of assignments.
func (x *Txn) Nominate(r *Reservation, a Assignment) {
	x.log = append(x.log, operation{kind: nominated, Assignment: a, reservation: r})
	x.nominate(r, a)
}

func (x *Txn) nominate(r *Reservation, a Assignment) {
	x.reservations.nominate(a)
	a.Node.ReservedBy = r
}

func (x *Txn) unnominate(r *Reservation, a Assignment) {
	x.reservations.unnominate(a.Task)
	hasAnother := slices.ContainsFunc(a.Node.nominated, func(t *Task) bool { return !t.isPlanned })
	if a.Node.ReservedBy == r && !hasAnother {
		a.Node.ReservedBy = nil
	}
}

// Lift takes a reservation or a plan off the books: its amounts, and its tasks' places on nodes.
func (x *Txn) Lift(r *Reservation) {
	x.LiftAmounts(r)
	// The last member goes first, so that a rollback has the members take their claims in order.
	for _, a := range slices.Backward(r.Assignments) {
		switch t := a.Task; {
		case t.NominatedNode() == nil || t.isPlanned != r.IsPlan:
		case r.IsPlan:
			x.log = append(x.log, operation{kind: planLifted, Assignment: a, reservation: r})
			x.unplan(t)
		default:
			x.log = append(x.log, operation{kind: nominationLifted, Assignment: a, reservation: r})
			x.unnominate(r, a)
		}
	}
}

// Suspend is Lift, committed at once. It is for a reservation that will be worked out anew.
func (x *Txn) Suspend(r *Reservation) {
	start := x.Savepoint()
	x.Lift(r)
	x.truncate(start)
}

// LiftAmounts is Lift for the amounts alone.
func (x *Txn) LiftAmounts(r *Reservation) {
	if r.isCounted {
		x.log = append(x.log, operation{kind: amountsLifted, reservation: r})
		x.reservations.setCounted(r, false)
	}
}

// RestoreAmounts counts the amounts of a lifted reservation again.
func (x *Txn) RestoreAmounts(r *Reservation) {
	if !r.isCounted {
		x.log = append(x.log, operation{kind: amountsRestored, reservation: r})
		x.reservations.setCounted(r, true)
	}
}

// Undo takes back the eviction or the assumption of one task, and leaves the later operations in place. A savepoint
// that was taken since that operation must not be used afterwards.
func (x *Txn) Undo(t *Task) {
	x.undo(&x.log[t.logIndex])
	x.log[t.logIndex] = operation{kind: undone}
	for len(x.log) > 0 && x.log[len(x.log)-1].kind == undone {
		x.log = x.log[:len(x.log)-1]
	}
}

// Rollback undoes the operations since a savepoint.
func (x *Txn) Rollback(to Savepoint) {
	for i := len(x.log) - 1; i >= int(to); i-- {
		x.undo(&x.log[i])
	}
	x.truncate(to)
	if x.charges == 0 {
		x.cluster.Affinity.TakeFreed() // Nothing has been freed after all.
	}
}

func (x *Txn) undo(op *operation) {
	switch t := op.Task; op.kind {
	case placed:
		x.tasks.unplace(t)
	case planned:
		x.unplan(t)
	case chargedTask:
		x.cluster.charge(t, Current, -1)
	case chargedAccount:
		x.chargeAccount(op.account, op.amount, -op.delta)
	case assumed:
		x.reservations.unassume(t)
		t.bill(op.before)
	case evicted:
		t.countSelected(-1)
		t.refundDisruptions()
		x.tasks.setPhase(t, Running)
	case nominated:
		x.unnominate(op.reservation, op.Assignment)
	case nominationLifted:
		x.nominate(op.reservation, op.Assignment)
	case planLifted:
		x.plan(op.Assignment)
	case amountsLifted, amountsRestored:
		x.reservations.setCounted(op.reservation, op.kind == amountsLifted)
	}
	if op.isCharge() {
		op.Task.bill(op.before)
		x.charges--
	}
}

func (op *operation) isCharge() bool {
	return op.kind == placed || op.kind == planned || op.kind == chargedTask
}

// Placed yields the tasks that have been placed since a savepoint, in order.
func (x *Txn) Placed(since Savepoint) iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		for i := int(since); i < len(x.log); i++ {
			if x.log[i].kind == placed && !yield(x.log[i].Task) {
				return
			}
		}
	}
}

// Commit makes the operations since a savepoint final, and reports them in [Changes]. Earlier operations stay open.
func (x *Txn) Commit(since Savepoint) {
	c := x.cluster
	for i := int(since); i < len(x.log); i++ {
		op := &x.log[i]
		switch t := op.Task; op.kind {
		case placed:
			t.Started, t.history = c.Now, nil
			t.Job.noteStart()
			x.tasks.meters.start(t)
			c.Changes.Report(Granted)
			c.reportCounters()
		case evicted:
			t.countSelected(-1)
			x.tasks.release(t, c.Now.Add(c.GraceOf(t)))
		}
		if op.isCharge() {
			x.charges--
		}
	}
	x.truncate(since)
	c.Affinity.TakeFreed() // What is left was freed by evictions that have been undone.
}

func (x *Txn) truncate(to Savepoint) { x.log = slices.Delete(x.log, int(to), len(x.log)) }

// forget keeps a rollback from restoring a reservation that has been released.
func (x *Txn) forget(r *Reservation) {
	for i := range x.log {
		if x.log[i].reservation == r {
			x.log[i] = operation{kind: forgotten}
		}
	}
}
