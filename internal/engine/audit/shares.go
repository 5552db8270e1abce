package audit

import (
	"maps"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// guaranteeOf returns the part of a queue's guarantee that counts for preemption.
func guaranteeOf(l *ledger, q *queue) resource.Amounts {
	guarantee := maps.Clone(q.bounds.Guarantee)
	if l.policy.Preemption.Reclaim == policy.ReclaimFairShare {
		maps.DeleteFunc(guarantee, func(name string, amount int64) bool { return amount == 0 || !q.sharesOn(name) })
	}
	return guarantee
}

// fairShare returns the instantaneous fair share of a queue that has a runnable job.
func fairShare(l *ledger, q *queue) resource.Amounts {
	if q.parent == nil {
		return l.size()
	}
	isActive := activeQueues(l)
	var active []*entitlement.Bounds
	for _, sibling := range q.parent.children {
		if isActive[sibling] {
			active = append(active, sibling.bounds)
		}
	}
	return q.parent.bounds.FairShares(fairShare(l, q.parent), active)[slices.Index(active, q.bounds)]
}

// activeQueues returns the queues that have a runnable job.
func activeQueues(l *ledger) map[*queue]bool {
	isActive := map[*queue]bool{}
	for _, j := range l.jobs {
		if leaf := l.tree.leafOf(j); !isActive[leaf] && l.isRunnable(j) {
			for _, above := range leaf.upward {
				isActive[above] = true
			}
		}
	}
	return isActive
}

// shareFor returns a fraction of the fair share of a job's leaf or, where the policy divides that, of the job.
func (p *preemptor) shareFor(j *job, fraction float64) resource.Amounts {
	l := p.ledger
	leaf := l.tree.leafOf(j)
	counted := leaf.settings.ShareOn
	if l.policy.Preemption.PerJob {
		fraction *= partOfLeaf(l, j)
		if leaf.settings.JobsShareOn != nil {
			counted = leaf.settings.JobsShareOn
		}
	}
	share := resource.Amounts{}
	for name, amount := range fairShare(l, leaf) {
		if leaf.isMaxMin() {
			amount = max(amount, p.ideals[leaf].due[name])
		}
		if name != resource.PodsName && (counted == nil || slices.Contains(counted, resource.Plain(name))) {
			share[name] = entitlement.Part(amount, fraction)
		}
	}
	return share
}

// partOfLeaf returns the fraction of its leaf's fair share that is a job's. Unless the leaf orders its jobs by share
// or by size, the oldest job has it all.
func partOfLeaf(l *ledger, j *job) float64 {
	l.plans.addCharge(1)
	defer l.plans.addCharge(-1)
	order := l.tree.leafOf(j).settings.Order
	bySize := slices.Contains(order, policy.BySize)
	weights, sum := map[int64]float64{}, 0.0
	for id, other := range l.jobs {
		if other.Queue != j.Queue || !l.isRunnable(other) {
			continue
		}
		weights[id] = 1
		if bySize {
			weights[id] = sizeWeight(l, other)
		}
		sum += weights[id]
	}
	switch {
	case bySize || slices.Contains(order, policy.ByShare):
		return weights[j.ID] / sum
	case j.ID == slices.Min(slices.Collect(maps.Keys(weights))):
		return 1
	}
	return 0
}

// sizeWeight returns the logarithm of the MiB that a job uses and asks for, in whole thousandths.
func sizeWeight(l *ledger, j *job) float64 {
	memory := j.used.of(int(resource.Memory))
	for u := range j.units {
		if l.isQueued(u) {
			memory += l.pools.firstChoiceCharge(u).of(int(resource.Memory))
		}
	}
	return math.Round(1e3 * max(math.Log2(1+float64(memory)/(1<<20)), 1))
}
