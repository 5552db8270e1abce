package state

import "iter"

// Revisions lets any number of readers find the queues that have changed since each last looked, without a look at the
// others. A parent has its children in a list, with the last to change first.
type Revisions struct {
	// Revision advances with every change to the subtree's jobs, accounts and entitlements, in a transaction too. It is
	// a value of [Generations.Usage].
	Revision uint64

	latestChild, older, newer *Queue
}

// revise follows a change in a queue.
func (c *Cluster) revise(q *Queue) {
	c.Generation.Usage++
	for ; q != nil; q = q.Parent {
		q.Revision = c.Generation.Usage
		if q.Parent != nil && q.Parent.latestChild != q {
			q.unlist()
			q.listFirst()
		}
	}
}

func (q *Queue) unlist() {
	if q.older != nil {
		q.older.newer = q.newer
	}
	if q.newer != nil {
		q.newer.older = q.older
	} else if q.Parent.latestChild == q {
		q.Parent.latestChild = q.older
	}
	q.older, q.newer = nil, nil
}

func (q *Queue) listFirst() {
	q.older, q.Parent.latestChild = q.Parent.latestChild, q
	if q.older != nil {
		q.older.newer = q
	}
}

// ChangedSince yields the children whose revisions are after a given one. No queue may change meanwhile.
func (q *Queue) ChangedSince(revision uint64) iter.Seq[*Queue] {
	return func(yield func(*Queue) bool) {
		for child := q.latestChild; child != nil && child.Revision > revision; child = child.older {
			if !yield(child) {
				return
			}
		}
	}
}
