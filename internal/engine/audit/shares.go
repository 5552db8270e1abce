package audit

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

func (l *ledger) dominant(used amounts, counts func(name string) bool) (share float64) {
	for id, amount := range used {
		if whole := l.capacity.of(id); whole > 0 && counts(l.name(id)) {
			share = max(share, float64(amount)/float64(whole))
		}
	}
	return share
}

// among returns the part of an entitlement that is in the resources of a request.
func (l *ledger) among(due resource.Amounts, request amounts) resource.Amounts {
	due = maps.Clone(due)
	maps.DeleteFunc(due, func(name string, _ int64) bool { return request.of(int(l.names.ID(name))) == 0 })
	return due
}

func (l *ledger) guaranteeOf(q *queue) resource.Amounts {
	guarantee := maps.Clone(q.bounds.Guarantee)
	if l.policy.Preemption.Reclaim == policy.ReclaimFairShare {
		maps.DeleteFunc(guarantee, func(name string, amount int64) bool { return amount == 0 || !q.sharesOn(name) })
	}
	return guarantee
}

// shareOf returns a fraction of the fair share of a job's leaf or, where the policy divides that, of the job.
func (l *ledger) shareOf(j *job, fraction float64) resource.Amounts {
	leaf := l.queues[j.Queue]
	counted := leaf.settings.ShareOn
	if l.policy.Preemption.PerJob {
		if fraction *= l.partOf(j, leaf); leaf.settings.JobsShareOn != nil {
			counted = leaf.settings.JobsShareOn
		}
	}
	share := resource.Amounts{}
	for name, amount := range l.fairShare(leaf) {
		if name != resource.PodsName && (counted == nil || slices.Contains(counted, resource.Plain(name))) {
			share[name] = entitlement.Part(amount, fraction)
		}
	}
	return share
}

func (l *ledger) partOf(j *job, leaf *queue) float64 {
	l.chargePlans(1)
	defer l.chargePlans(-1)
	bySize := slices.Contains(leaf.settings.Order, policy.BySize)
	weights, sum := map[*job]float64{}, 0.0
	for _, other := range l.jobs {
		if other.Queue != leaf.path || !l.isRunnable(other) {
			continue
		}
		if weights[other] = 1; bySize {
			memory := other.used.of(int(resource.Memory))
			for u := range other.units {
				if l.isInLine(u) {
					memory += l.firstChoiceOf(u).of(int(resource.Memory))
				}
			}
			weights[other] = math.Round(1e3 * max(math.Log2(1+float64(memory)/(1<<20)), 1))
		}
		sum += weights[other]
	}
	if bySize || slices.Contains(leaf.settings.Order, policy.ByShare) {
		return weights[j] / sum
	}
	oldest := slices.MinFunc(slices.Collect(maps.Keys(weights)), func(a, b *job) int { return cmp.Compare(a.ID, b.ID) })
	return map[bool]float64{true: 1}[j == oldest]
}
