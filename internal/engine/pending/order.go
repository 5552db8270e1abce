package pending

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Order knows whose turn it is. There is a heap at each level: entries in a batch, batches in a class, active classes
// in a leaf, and ready children in a parent. Each level ranks as its first member does, or by its own share. So a
// change moves only the items on one path, and the next class to try is always at hand.
type Order struct {
	cluster *state.Cluster
	tree    *state.Queues
	jobs    side.Table[jobOrder]
	queues  side.Table[queueOrder]
}

type jobOrder struct {
	batches map[*Class]*Batch
	// These are the job's own part of its batches' keys.
	key, borrowersKey heap.Key
}

type queueOrder struct {
	queue   *state.Queue
	parent  *queueOrder
	item    heap.Item[*queueOrder] // among its parent's ready children
	ready   heap.Heap[*queueOrder] // the children with something to try
	classes []*Class               // all of a leaf's
	active  heap.Heap[*Class]      // a leaf's classes that are worth trying
	// limited is a leaf's classes that are blocked on a dynamic limit.
	limited heap.Heap[*Class]
	next    *Class // whose turn it is in the subtree, or nil
	due     due    // to that class
	// These are set if it is the order of one user in a leaf.
	user    *state.Account
	levelAt int
	level   int64
}

func (o *Order) of(q *state.Queue) *queueOrder {
	order := o.queues.Of(q.ID)
	if order.queue == nil {
		order.queue, order.item.Value = q, order
		if q.Parent != nil {
			order.parent = o.of(q.Parent)
		}
	}
	return order
}

func (leaf *queueOrder) addClass(c *Class) {
	c.indexInLeaf = len(leaf.classes)
	leaf.classes = append(leaf.classes, c)
}

func (leaf *queueOrder) removeClass(c *Class) {
	last := len(leaf.classes) - 1
	leaf.classes[c.indexInLeaf] = leaf.classes[last]
	leaf.classes[last].indexInLeaf = c.indexInLeaf
	leaf.classes = slices.Delete(leaf.classes, last, last+1)
}

// ClassesIn returns the classes of a leaf, in no particular order.
func (o *Order) ClassesIn(leaf *state.Queue) []*Class { return o.of(leaf).classes }

// BatchesOf returns a job's batches, by their classes.
func (o *Order) BatchesOf(j *state.Job) map[*Class]*Batch { return o.jobs.Of(j.ID).batches }

// Update follows any change to a job's use or to its queued units.
func (o *Order) Update(j *state.Job) {
	o.updateJob(j)
	o.updatePath(o.lowestLevelOf(j.AccountPath))
}

// UpdateAll works out every share again, as it must when the cluster changes size.
func (o *Order) UpdateAll() {
	for q := range o.tree.Root.Subtree {
		if slices.ContainsFunc(q.Settings.Order, dependsOnCluster) {
			for j := range q.Jobs {
				o.updateJob(j)
			}
		}
	}
	o.UpdateQueues()
}

// UpdateQueues is UpdateAll for the shares of queues and users alone.
func (o *Order) UpdateQueues() { o.updateSubtree(o.tree.Root) }

func (o *Order) updateSubtree(q *state.Queue) {
	for _, child := range q.Children {
		o.updateSubtree(child)
	}
	if q.Settings.HalfLife > 0 {
		for _, path := range q.AccountPaths {
			o.updateUser(o.lowestLevelOf(path))
		}
	}
	o.updateQueue(o.of(q))
}

func (o *Order) updateJob(j *state.Job) {
	order := o.jobs.Of(j.ID)
	if len(order.batches) == 0 {
		return
	}
	key := o.jobKey(j, false)
	borrowersKey := key
	if slices.ContainsFunc(o.cluster.Policy.Pools, isLent) {
		borrowersKey = o.jobKey(j, true)
	}
	if key != order.key || borrowersKey != order.borrowersKey {
		order.key, order.borrowersKey = key, borrowersKey
		for _, b := range order.batches {
			b.updateKey()
		}
	}
}

func isLent(pool policy.Pool) bool { return pool.Access == policy.Lent }

func (b *Batch) updateKey() {
	b.item.SetKey(batchKey(b))
	b.Class.updateKey()
}

func (c *Class) updateKey() { c.item.SetKey(c.batches.First().Key) }

// followActive is updatePath for when nothing has changed but which classes are active.
func (o *Order) followActive(q *queueOrder) {
	if first := q.active.First(); first == nil && q.next != nil || first != nil && first.Value != q.next {
		o.updatePath(q)
	}
}

func (o *Order) updatePath(q *queueOrder) {
	if q.user != nil {
		o.updateUser(q)
		q = q.parent
	}
	for ; q != nil; q = q.parent {
		o.updateQueue(q)
	}
}

// updateQueue finds whose turn it is in a queue, and ranks it among its siblings. Its children must be up to date.
func (o *Order) updateQueue(q *queueOrder) {
	q.next, q.due = nil, nothingDue
	if first := q.active.First(); first != nil {
		q.next = first.Value
	} else if first := q.ready.First(); first != nil {
		q.next, q.due = first.Value.next, first.Value.due
	}
	if q.next == nil || q.parent == nil {
		q.item.Remove()
		return
	}
	q.due = dueIn(q.queue, &q.next.Ask.Used, q.due)
	q.item.SetKey(o.queueKey(q.queue, q.next.FirstBatch(), q.due))
	if !q.item.In(&q.parent.ready) {
		q.parent.ready.Push(&q.item)
	}
}

// Position returns how many tasks are queued in an entry's leaf, and how many of them are ahead of the entry.
func (o *Order) Position(e *Entry) (ahead, queued int) {
	for j := range e.Job().Queue.Jobs {
		for c, b := range o.BatchesOf(j) {
			if c.Choice > 0 {
				continue
			}
			tasks := len(b.Entries) * len(c.Shapes)
			queued += tasks
			if j != e.Job() {
				if b.Head().Compare(e) < 0 {
					ahead += tasks
				}
				continue
			}
			for _, other := range b.Entries {
				if other.Value.Compare(e) < 0 {
					ahead += len(c.Shapes)
				}
			}
		}
	}
	return ahead, queued
}
