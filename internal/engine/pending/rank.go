package pending

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// IsAhead reports whether a batch would have its turn before another, were the two all that is active.
func (o *Order) IsAhead(a, b *Batch) bool {
	if a.Class.Path.Leaf == b.Class.Path.Leaf {
		return CompareBatches(a, b) < 0
	}
	return o.apartFrom(a, b.Class.Path.Leaf).key.Compare(&o.apartFrom(b, a.Class.Path.Leaf).key) < 0
}

// standingApart is how a batch ranks in the highest queue above it that does not contain some other leaf.
type standingApart struct {
	standingBasis
	key heap.Key
	due due
	// isWithinOwn is set if the batch draws on the guarantee of its own leaf.
	isWithinOwn bool
}

// standingBasis is all that a standing depends on, within one class.
type standingBasis struct {
	queue           *state.Queue
	revision, nodes uint64
	place           state.Arrival
}

// apartFrom returns a standing that holds until it is next asked about the batch's class.
func (o *Order) apartFrom(b *Batch, other *state.Queue) *standingApart {
	c := b.Class
	top := c.Path.Leaf
	for !top.Parent.Contains(other) {
		top = top.Parent
	}
	basis := standingBasis{top, top.Revision, o.cluster.Generation.Nodes, b.Job.Place}
	if c.apart.standingBasis == basis {
		return &c.apart
	}
	due := dueIn(c.Path.Leaf, &c.Ask.Used, nothingDue)
	isWithinOwn := due.unmet < 1
	for q := c.Path.Leaf; q != top; {
		q = q.Parent
		due = dueIn(q, &c.Ask.Used, due)
	}
	c.apart = standingApart{basis, o.queueKey(top, b, due), due, isWithinOwn}
	return &c.apart
}

// An entry outranks another if it is ahead as a replacement, by priority, by an operator's nice value or by a
// guarantee. A lower share or a greater age is not enough: shares change with every start, and whatever is kept for a
// unit would change hands as often.

// Outranks reports whether what is kept for the second entry must yield to the first.
func (o *Order) Outranks(a, b *Entry) bool {
	switch {
	case a.Borrows || a.Unit == b.Unit:
		return false
	case a.Batch == b.Batch:
		return a.Priority > b.Priority
	}
	return o.HasHigherRank(a, b) && o.IsAhead(a.Batch, b.Batch)
}

// RankAlike reports whether the first entries of two batches of a class are each their unit's only entry, and have a
// higher rank than the same entries of other classes.
func RankAlike(a, b *Batch) bool {
	x, y := a.Head(), b.Head()
	return x.Priority == y.Priority && len(x.Entries) == 1 && len(y.Entries) == 1 &&
		a.Job.Priorities.Highest() == b.Job.Priorities.Highest() && a.Job.QueueNice == b.Job.QueueNice
}

// HasHigherRank is the part of [Order.Outranks] that leaves out which of two entries is ahead.
func (o *Order) HasHigherRank(a, b *Entry) bool {
	mine, theirs := a.Class(), b.Class()
	if mine.IsReplacement && !theirs.IsReplacement || a.Priority > b.Priority {
		return true
	}
	if leaf := mine.Path.Leaf; leaf == theirs.Path.Leaf {
		isHigher := a.Batch.Job.Priorities.Highest() > b.Batch.Job.Priorities.Highest()
		return isHigher && slices.Contains(leaf.Settings.Order, policy.ByPriority) ||
			a.Batch.Job.QueueNice < b.Batch.Job.QueueNice
	}
	x, y := o.apartFrom(a.Batch, theirs.Path.Leaf), o.apartFrom(b.Batch, mine.Path.Leaf)
	if x.due.unmet < 1 && y.due.unmet >= 1 || x.isWithinOwn && !y.isWithinOwn {
		return true
	}
	return x.queue.ShownPriority() > y.queue.ShownPriority() &&
		slices.Contains(x.queue.Parent.Settings.QueueOrder, policy.ByPriority)
}
