package pending

import (
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// This file turns the order keys of a policy into the keys of heaps, in which the lower number goes first. An order key
// has a case in jobKey, in queueKey, or in both. Keys are worked out anew by [Order.Update], which follows each change
// to a job's use or queued units, and by [Order.UpdateAll]. A key that depends on anything else needs a call of its
// own.
//
// At every level, replacements come first, borrowers come last, and the oldest breaks the ties.

// The parts of a batch's key.
const (
	rankAt       = 0
	orderKeysAt  = 1
	jobArrivalAt = orderKeysAt + maxJobOrderKeys
	unitKeyAt    = jobArrivalAt + 2
	choiceAt     = unitKeyAt + 3
)

// maxJobOrderKeys is how many order keys one leaf can have. A batch's key and a queue's key both fill a [heap.Key],
// which is no longer than it must be, since every start copies several. So a new order key lengthens that type too.
const maxJobOrderKeys = 3

// unitKey orders the units of one job: the most urgent first, then the oldest.
func unitKey(u *Unit) heap.Key { return heap.Key{-int64(u.Priority), u.Arrival.At, u.Arrival.Seq} }

// jobKey orders the jobs of one leaf, among their borrowers or among their other units.
func (o *Order) jobKey(j *state.Job, borrows bool) heap.Key {
	key := heap.Key{rankAt: int64(j.QueueNice), jobArrivalAt: j.Place.At, jobArrivalAt + 1: j.Place.Seq}
	next, blank := orderKeysAt, levelAt(j.Queue.Settings)
	for _, orderKey := range j.Queue.Settings.Order {
		if next == blank {
			next++
		}
		// With a user's level, the last of three keys has no room. It is the job's age, or comes after that.
		if next == jobArrivalAt {
			break
		}
		switch orderKey {
		case policy.ByPriority:
			key[next] = -int64(j.Priorities.Highest())
		case policy.ByShare:
			key[next] = heap.Float(o.jobShare(j, borrows))
		case policy.BySize:
			key[next] = heap.Float(o.jobShare(j, borrows) / j.SizeWeight())
		case policy.ByArrival:
			key[next] = j.Place.At
		default:
			panic("jobs have no order key " + orderKey)
		}
		next++
	}
	return key
}

// dependsOnCluster reports whether jobKey changes with the size of the cluster under an order key.
func dependsOnCluster(key policy.OrderKey) bool { return key == policy.ByShare || key == policy.BySize }

// rankOf returns the part of a key that goes before the policy's order keys.
func rankOf(c *Class) (rank int64) {
	if c.IsReplacement {
		rank -= 2
	}
	if c.Borrows {
		rank++
	}
	return rank
}

func (b *Batch) jobKey() *heap.Key {
	if b.Class.Borrows {
		return &b.order.borrowersKey
	}
	return &b.order.key
}

// batchKey is the key of the batch's job, and then that of its first unit.
func batchKey(b *Batch) heap.Key {
	key := *b.jobKey()
	key[rankAt] += rankOf(b.Class) << 32 // which goes before any nice value
	copy(key[unitKeyAt:choiceAt], b.Entries.First().Key[:])
	key[choiceAt] = int64(b.Class.Choice)
	return key
}

// queueKey orders a queue among its siblings, if the turn below it is that of a batch.
func (o *Order) queueKey(q *state.Queue, b *Batch, due due) (key heap.Key) {
	key[rankAt] = 2 * rankOf(b.Class)
	if due.isOwed {
		key[rankAt]--
	}
	next := orderKeysAt
	add := func(number int64) {
		key[next] = number
		next++
	}
	for _, orderKey := range q.Parent.Settings.QueueOrder {
		switch orderKey {
		case policy.ByPriority:
			add(-int64(q.ShownPriority()))
		case policy.ByShare:
			tier, share, tie := o.queueShare(q, b.Class, due.unmet)
			add(heap.Float(tier))
			add(heap.Float(share))
			add(-heap.Float(tie))
		case policy.ByGuarantee:
			if due.unmet < 1 {
				add(0)
			} else {
				add(1)
			}
		case policy.ByArrival:
			add(b.Job.Place.At)
		default:
			panic("queues have no order key " + orderKey)
		}
	}
	add(b.Job.Place.At)
	add(b.Job.Place.Seq)
	add(q.Seq)
	return key
}
