package engine

import (
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A leaf, like a job, is judged by its dominant share: the largest fraction that it holds of any resource.
//
// A parent is judged by its share of the resource that its next task needs most. Its dominant share would not do: with
// one child holding most of the cluster's CPU, the parent would lose every turn, and another child that wants only
// GPUs would starve. While all of its children are growing, the two measures lead to the same division.

// measure gives the amount of a resource that counts as a share of 1, or 0 if that resource does not count.
type measure struct {
	named  *resource.Limit
	others *resource.Vector // nil if only the named resources count
}

func (m measure) of(id resource.ID) int64 {
	if amount, named := m.named.Get(id); named || m.others == nil {
		return amount
	}
	return m.others.Get(id)
}

func (m measure) fraction(v resource.Vector, id resource.ID) float64 {
	if whole := m.of(id); whole > 0 {
		return float64(v.Get(id)) / float64(whole)
	}
	return 0
}

// dominant returns the resource of which v holds the largest fraction, and that fraction.
func (m measure) dominant(v resource.Vector) (dominant resource.ID, share float64) {
	for id, amount := range v.All() {
		if whole := m.of(id); whole > 0 && float64(amount)/float64(whole) > share {
			dominant, share = id, float64(amount)/float64(whole)
		}
	}
	return dominant, share
}

func dominantShare(used resource.Vector, m measure) float64 {
	_, share := m.dominant(used)
	return share
}

func (e *Engine) measure(q *queue) measure { return measure{&q.yardstick, &e.capacity} }

// standing returns the two numbers by which a queue with something to try is ranked for fairness, lower first.
func (e *Engine) standing(q *queue) (guaranteed, share float64) {
	m := e.measure(q)
	if q.settings.Parent {
		needed, _ := m.dominant(q.next.request)
		share = m.fraction(q.used, needed)
	} else {
		share = dominantShare(q.used, m)
	}
	share /= q.settings.Weight
	if q.parent.settings.ShareBy == policy.ShareByGuarantee {
		return 0, share
	}
	return q.unmet, share
}

// unmetGuarantee returns the used fraction of the guarantee that the next task would draw on, or 1 if there is none
// or it is used up. Resources that the task does not ask for play no part: a guarantee of GPUs is no claim on CPU.
func (q *queue) unmetGuarantee() float64 {
	m := measure{named: &q.guarantee}
	used := 1.0
	if needed, drawn := m.dominant(q.next.request); drawn > 0 {
		used = m.fraction(q.used, needed)
		if !q.settings.Parent {
			for id := range q.next.request.All() {
				used = max(used, m.fraction(q.used, id))
			}
		}
	}
	// A child's guarantee holds against the whole cluster, however much its siblings have taken.
	if used >= 1 && q.settings.Parent {
		return q.ready.first().owner.unmet
	}
	return min(used, 1)
}
