package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
)

// Whose turn it is follows from a line at each level: units in a batch, batches in a class, awake classes in a leaf,
// ready children in a parent. Each level ranks as its first member does, or by its own share, so after a change only
// the seats on one path move, and the next class to try is always at hand in root.next.

// A batch's rank is its job's (up to three order keys, then arrival) followed by its first unit's.
const jobRankLength = 5

// rank orders the units of one job: the most urgent first, then the oldest.
func (u *unit) rank() rank { return rank{-int64(u.priority), u.arrival.at, u.arrival.seq} }

func (b *batch) rerank() {
	r := b.job.rank
	copy(r[jobRankLength:], b.units.first().rank[:])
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
			r[i] = -int64(j.priorities.highest())
		case policy.ByShare:
			r[i] = shareKey(e.jobShare(j))
		case policy.BySize:
			r[i] = shareKey(e.jobShare(j) / j.sizeWeight())
		case policy.ByArrival:
			r[i] = j.arrival.at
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
	q.next = nil
	if first := q.awake.first(); first != nil {
		q.next = first.owner
	} else if first := q.ready.first(); first != nil {
		q.next = first.owner.next
	}
	if q.next == nil || q.parent == nil {
		q.seat.leave()
		return
	}
	q.unmet = q.unmetGuarantee()

	oldest := q.next.head().tasks[0].job.arrival
	var keys rank
	r := keys[:0]
	for _, key := range q.parent.settings.QueueOrder {
		switch key {
		case policy.ByPriority:
			r = append(r, -int64(q.shownPriority()))
		case policy.ByShare:
			tier, share, tie := e.standing(q)
			r = append(r, shareKey(tier), shareKey(share), -shareKey(tie))
		case policy.ByGuarantee:
			r = append(r, int64(index(q.unmet >= 1)))
		case policy.ByArrival:
			r = append(r, oldest.at)
		}
	}
	copy(keys[len(r):], []int64{oldest.at, oldest.seq, q.seq})
	q.seat.setRank(keys)
	if q.seat.line == nil {
		q.seat.join(&q.parent.ready)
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
