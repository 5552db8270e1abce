package preempt

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// pass is one look at all queued work. It may take several steps.
type pass struct {
	leaves []*heap.Heap[*pending.Batch] // the eligible batches of each leaf, in their order
	failed map[candidateKey]model.PreemptionFailure
}

// beginPass comes before any search suspends the reservations.
func (p *Planner) beginPass() {
	p.pass = &pass{failed: map[candidateKey]model.PreemptionFailure{}}
	p.survey()
	if p.Policy.Preemption.LoweredMaximum {
		p.toTrim = appendLowestFirst(nil, p.state.Queues.Root)
	}
}

func appendLowestFirst(queues []*state.Queue, q *state.Queue) []*state.Queue {
	for _, child := range q.Children {
		queues = appendLowestFirst(queues, child)
	}
	return append(queues, q)
}

// Next returns the pass's next proposal: for the queues above their maximums, and then for the eligible units in policy
// order. It returns nil when the pass has ended, or the step's work is done. The caller commits each proposal before it
// asks again.
func (p *Planner) Next() *Proposal {
	if p.served != nil {
		p.served.SetKey(p.served.Value.Key())
		p.served = nil
	}
	for len(p.toTrim) > 0 {
		q := p.toTrim[0]
		p.toTrim = p.toTrim[1:]
		if proposal := p.trimIfDue(q); proposal != nil {
			return proposal
		}
	}
	isDryRun := p.Policy.Preemption.DryRun
	if p.maxWork == 0 {
		p.maxWork = p.work + workPerStep
		if isDryRun {
			p.maxWork = p.work + workPerDryRun
		}
	}
	for len(p.pass.leaves) > 0 && p.work < p.maxWork {
		if proposal := p.serveFirst(); proposal != nil {
			return proposal
		}
	}
	if len(p.pass.leaves) == 0 || isDryRun {
		p.pass = nil
		p.notBefore = p.Now.Add(max(shortestPause, time.Duration(p.work)*pausePerWork))
	}
	return nil
}

// HasMore reports whether the pass goes on in the next step.
func (p *Planner) HasMore() bool { return p.pass != nil }

// serveFirst plans for the unit whose turn it is, and drops its batch from the pass unless that succeeds.
func (p *Planner) serveFirst() *Proposal {
	for _, batches := range p.pass.leaves {
		for len(*batches) > 0 && len(batches.First().Value.Entries) == 0 {
			batches.First().Remove()
		}
	}
	p.pass.leaves = slices.DeleteFunc(p.pass.leaves, func(h *heap.Heap[*pending.Batch]) bool { return len(*h) == 0 })
	if len(p.pass.leaves) == 0 {
		return nil
	}
	first := p.pass.leaves[0]
	for _, other := range p.pass.leaves[1:] {
		if p.pending.Order.IsAhead(other.First().Value, first.First().Value) {
			first = other
		}
	}
	p.work += len(p.pass.leaves)
	// It returns after any real work, so that the step can end.
	for before := p.work; len(*first) > 0 && p.work == before; {
		item := first.First()
		if b := item.Value; len(b.Entries) > 0 {
			if proposal := p.Plan(b.Head()); proposal != nil {
				p.served = item
				return proposal
			}
		}
		item.Remove()
	}
	return nil
}
