package engine

import (
	"math"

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
	on     resourceSet
}

var nothingNamed resource.Limit

func (e *Engine) ofCluster(on resourceSet) measure { return measure{&nothingNamed, &e.capacity, on} }

func (m measure) of(id resource.ID) int64 {
	if !m.on.has(id) {
		return 0
	}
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

func (e *Engine) jobShare(j *job) float64 {
	return dominantShare(j.used, measure{&j.queue.yardstick, &e.capacity, j.queue.jobsShareOn})
}

func (j *job) sizeWeight() float64 {
	const mebibyte = 1 << 20
	return max(math.Log2(1+(float64(j.used.Get(resource.Memory))+float64(j.asked.Get(resource.Memory)))/mebibyte), 1)
}

// The tiers after those of the queues that are below their guarantees, which are below 1.
const (
	usualTier = 1
	lastTier  = 2 // no weight, or no capacity
)

// standing returns the numbers by which a queue whose next unit has a request is ranked for fairness: first the lower
// tier, then the lower share, then the higher tie.
func (e *Engine) standing(q *queue, request *resource.Vector, unmet float64) (tier, share, tie float64) {
	m := measure{&q.yardstick, &e.capacity, q.parent.shareOn}
	ofCluster := e.ofCluster(q.parent.shareOn)
	switch tier = usualTier; q.parent.settings.ShareBy {
	case policy.ShareByGuarantee:
		tie = dominantShare(q.asked, ofCluster)
	case policy.ShareByCapacity:
		for id, amount := range q.guarantee.All() {
			tie = max(tie, ofCluster.fraction(resource.Vector{}.With(id, amount), id))
		}
		if tie == 0 {
			tier, m = lastTier, ofCluster
		}
	default:
		tier = unmet
	}
	if needed, asked := m.dominant(*request); q.settings.Parent && asked > 0 {
		share = m.fraction(q.used, needed)
	} else {
		share = dominantShare(e.inPoolsOf(q.used, request), m)
	}
	if q.settings.Weight > 0 {
		share /= q.settings.Weight
	} else if tier == usualTier {
		tier = lastTier
	}
	return tier, share, tie
}

// unmetGuarantee returns the used fraction of the guarantee that the next task would draw on, or 1 if there is none
// or it is used up. Resources that the task does not ask for play no part: a guarantee of GPUs is no claim on CPU.
// For a parent, below is the answer of the child that has the task.
func (q *queue) unmetGuarantee(request *resource.Vector, below float64) float64 {
	basis := q.parent.settings.ShareBy
	m := measure{named: &q.guarantee, on: q.parent.shareOn}
	fraction := func(id resource.ID) float64 {
		whole := float64(m.of(id))
		if basis == policy.ShareByNeed {
			whole = min(whole, float64(q.used.Get(id))+float64(q.asked.Get(id)))
		}
		if whole == 0 {
			return 0
		}
		return float64(q.used.Get(id)) / whole
	}
	used := 1.0
	if needed, drawn := m.dominant(*request); drawn > 0 {
		used = fraction(needed)
		if !q.settings.Parent {
			for id := range request.All() {
				used = max(used, fraction(id))
			}
		}
	}
	// A child's guarantee holds against the whole cluster, however much its siblings have taken.
	if used >= 1 && q.settings.Parent && basis == policy.ShareByWeight {
		return below
	}
	return min(used, 1)
}
