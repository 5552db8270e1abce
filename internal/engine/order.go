package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Whose turn it is follows from a line at each level: units in a batch, batches in a class, awake classes in a leaf,
// ready children in a parent. Each level ranks as its first member does, or by its own share, so after a change only
// the seats on one path move, and the next class to try is always at hand in root.next.

// At every level borrowers come last. After that, a batch's rank is its job's (up to three order keys, then arrival),
// and then its first unit's.
const jobRankLength = 6

// rank orders the units of one job: the most urgent first, then the oldest.
func (u *unit) rank() rank { return rank{-int64(u.priority), u.arrival.at, u.arrival.seq} }

func (b *batch) rerank() {
	r := b.job.rank
	r[0], r[len(r)-1] = int64(index(b.class.borrows)), int64(b.class.id.choice)
	copy(r[jobRankLength:len(r)-1], b.units.first().rank[:])
	b.seat.setRank(r)
	b.class.rerank()
}

func (c *class) rerank() { c.seat.setRank(c.batches.first().rank) }

// reorder follows any change to a job's use or to its units in line. The job may be nil.
func (e *Engine) reorder(j *job) {
	if j != nil {
		e.rerankJob(j)
		e.rerankPath(j.queue)
	}
}

func (e *Engine) rerankJob(j *job) {
	if len(j.batches) == 0 {
		return
	}
	r := rank{jobRankLength - 2: j.arrival.at, jobRankLength - 1: j.arrival.seq}
	for i, key := range j.queue.settings.Order {
		switch key {
		case policy.ByPriority:
			r[1+i] = -int64(j.priorities.highest())
		case policy.ByShare:
			r[1+i] = shareKey(e.jobShare(j))
		case policy.BySize:
			r[1+i] = shareKey(e.jobShare(j) / j.sizeWeight())
		case policy.ByArrival:
			r[1+i] = j.arrival.at
		}
	}
	if r != j.rank {
		j.rank = r
		for _, b := range j.batches {
			b.rerank()
		}
	}
}

func (e *Engine) rerankPath(q *queue) {
	for ; q != nil; q = q.parent {
		e.rerankQueue(q)
	}
}

// rerankQueue finds whose turn it is in q, and seats q among its siblings. Its children must be up to date.
func (e *Engine) rerankQueue(q *queue) {
	q.next, q.due = nil, nothingDue
	if first := q.awake.first(); first != nil {
		q.next = first.owner
	} else if first := q.ready.first(); first != nil {
		q.next, q.due = first.owner.next, first.owner.due
	}
	if q.next == nil || q.parent == nil {
		q.seat.leave()
		return
	}
	q.due = q.dueFor(&q.next.ask.used, q.due)
	q.seat.setRank(e.rankFor(q, q.next.batches.first().owner, q.due))
	if q.seat.line == nil {
		q.seat.join(&q.parent.ready)
	}
}

// due is what a guarantee means for a request: that of a queue, or one further down.
type due struct {
	unmet float64 // below 1 while the request would be served from it
	// isOwed is set if it has had to be reclaimed. It then comes before any order, or the room would be given away
	// whenever a task ends, only to be reclaimed again.
	isOwed bool
}

var nothingDue = due{unmet: 1}

func (q *queue) dueFor(request *resource.Vector, below due) due {
	unmet := q.unmetGuarantee(request, below.unmet)
	return due{unmet, below.isOwed || q.hasReclaimed && unmet < 1}
}

// rankFor returns a queue's rank among its siblings if the turn below it is that of a batch.
func (e *Engine) rankFor(q *queue, b *batch, due due) (keys rank) {
	keys[0] = int64(2*index(b.class.borrows) - index(due.isOwed))
	oldest, r := b.job.arrival, keys[:1]
	for _, key := range q.parent.settings.QueueOrder {
		switch key {
		case policy.ByPriority:
			r = append(r, -int64(q.shownPriority()))
		case policy.ByShare:
			tier, share, tie := e.standing(q, &b.class.ask.used, due.unmet)
			r = append(r, shareKey(tier), shareKey(share), -shareKey(tie))
		case policy.ByGuarantee:
			r = append(r, int64(index(due.unmet >= 1)))
		case policy.ByArrival:
			r = append(r, oldest.at)
		}
	}
	copy(keys[len(r):], []int64{oldest.at, oldest.seq, q.seq})
	return keys
}

// isAhead reports whether a batch would have its turn before another, were the two all that is awake.
func (e *Engine) isAhead(a, b *batch) bool {
	if a.job.queue == b.job.queue {
		return a.seat.rank.compare(&b.seat.rank) < 0
	}
	x, y := e.rankApartFrom(a, b.job.queue), e.rankApartFrom(b, a.job.queue)
	return x.compare(&y) < 0
}

// rankApartFrom returns the rank of the highest queue above a batch that does not contain another leaf.
func (e *Engine) rankApartFrom(b *batch, other *queue) rank {
	for q, due := b.job.queue, nothingDue; ; q = q.parent {
		if due = q.dueFor(&b.class.ask.used, due); q.parent.contains(other) {
			return e.rankFor(q, b, due)
		}
	}
}

// rerankTree works out every share in a subtree again, as it must be when the cluster changes size.
func (e *Engine) rerankTree(q *queue) {
	for _, child := range q.children {
		e.rerankTree(child)
	}
	if slices.Contains(q.settings.Order, policy.ByShare) || slices.Contains(q.settings.Order, policy.BySize) {
		for j := range q.jobs {
			e.rerankJob(j)
		}
	}
	e.rerankQueue(q)
}
