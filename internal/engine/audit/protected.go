package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// loss is what a whole set of victims costs their jobs, users and queues, each of which has a protected share.
type loss struct {
	*preemptor
	victims victims
}

// keepsProtectedShares reports whether the job, user and queues of one of the victims keep what the rule protects.
func (s loss) keepsProtectedShares(v victim) bool {
	j := v.first.job
	switch s.ruleIn(s.tree.leafOf(j)) {
	case model.ForPriority:
		return true
	case model.ForDaemon:
		return s.daemonOutranks(v) || s.keepsWholeGuarantees(v)
	case model.ForUserLimit:
		kept := s.keptIn(s.accounts.ofUser(s.tree.leafOf(j), j.User))
		return s.shareInLeaf(kept) > s.userShare(j.User)
	case model.ForCapacity, model.ForBalance:
		return s.keepsIdeal(v) && s.keepsDrivers(v)
	}
	settings := s.policy.Preemption
	protectsFairShare := s.rule == model.ForFairShare ||
		s.rule == model.ForGuarantee && settings.Reclaim == policy.ReclaimFairShare && settings.PerJob
	return s.keepsGuarantees(v) && (!protectsFairShare || s.keepsFairShare(v))
}

// keepsWholeGuarantees reports whether each queue that is above a victim, and not above the preemptor, keeps its
// guarantee in every resource that the victim uses.
func (s loss) keepsWholeGuarantees(v victim) bool {
	for _, q := range s.tree.leafOf(v.first.job).upward {
		guarantee := s.indexed(s.among(q.bounds.Guarantee, s.counted(v)))
		if !q.contains(s.leaf) && !s.keptIn(s.accounts.ofQueue(q)).covers(guarantee) {
			return false
		}
	}
	return true
}

func (s loss) keepsIdeal(v victim) bool {
	leaf := s.tree.leafOf(v.first.job)
	protected := s.whereGuaranteed(leaf, s.ideals[leaf].protected, s.judgedCharge(v))
	return s.exceedsBy(s.keptIn(s.accounts.ofQueue(leaf)), protected, 1)
}

// keepsDrivers reports whether a leaf's drivers are above their share of its guarantee until the last of them goes.
func (s loss) keepsDrivers(v victim) bool {
	leaf := s.tree.leafOf(v.first.job)
	if !v.first.Spec.Driver || leaf.settings.Drivers == nil {
		return true
	}
	var last amounts
	for _, other := range s.victims {
		if other.first.Spec.Driver && other.first.job.Queue == leaf.path {
			last = last.max(other.first.charge)
		}
	}
	protected := s.among(s.ideals[leaf].protected, last)
	for name := range protected {
		protected[name] = entitlement.Part(leaf.bounds.Guarantee[name], leaf.settings.Drivers.Share)
	}
	tr := project(s.ledger, s.victims)
	defer tr.rollback()
	return s.exceedsBy(last.plus(s.accounts.ofQueue(leaf).driversUse, 1), protected, 1)
}

func (s loss) keepsGuarantees(v victim) bool {
	leaf := s.tree.leafOf(v.first.job)
	for _, q := range leaf.upward {
		isProtected := s.fence.contains(q)
		if s.rule != model.ForMaximum {
			isProtected = !q.contains(s.leaf) && (q == leaf || s.policy.Preemption.Reclaim == policy.ReclaimGuarantee)
		}
		if isProtected && !s.keepsGuarantee(q, s.judgedCharge(v)) {
			return false
		}
	}
	return true
}

// keepsGuarantee reports whether a queue stays at its guarantee in one resource of a victim's charge. If it can be,
// that is a resource that the preemptor lacks, or else asks for. In no resource that the preemptor lacks may the queue
// go from its guarantee to below.
func (s loss) keepsGuarantee(q *queue, charge amounts) bool {
	guarantee := s.among(guaranteeOf(s.ledger, q), charge)
	lacked := s.among(guarantee, s.lacks)
	before, kept := projectedUse(s.ledger, q, nil), s.keptIn(s.accounts.ofQueue(q))
	for name, amount := range lacked {
		if id := s.id(name); before.of(id) >= amount && kept.of(id) < amount {
			return false
		}
	}
	for _, judged := range []resource.Amounts{lacked, s.among(guarantee, s.asks), guarantee} {
		if len(judged) > 0 {
			return s.exceedsBy(kept, judged, 0)
		}
	}
	return true
}

// keepsFairShare compares dominant shares, over the resources that a victim uses. A max-min share is kept if it is in
// one of those resources.
func (s loss) keepsFairShare(v victim) bool {
	j := v.first.job
	share := s.among(s.shareFor(j, 1), s.counted(v))
	kept := s.keptIn(s.accounts.ofQueue(s.tree.leafOf(j)))
	if s.policy.Preemption.PerJob {
		kept = s.keptBy(func(other *job) bool { return other == j })
	}
	if s.tree.leafOf(j).isMaxMin() {
		return len(share) == 0 || s.exceedsBy(kept, share, 0)
	}
	isInShare := func(name string) bool {
		_, named := share[name]
		return named
	}
	return s.dominantShare(kept, isInShare) >= s.dominantShare(s.indexed(share), isInShare)
}

// judgedCharge returns the part of a victim's charge in which protected shares are compared. That is the part in its
// pool alone, if the preemptor asks for something of the victim's that it is guaranteed in that pool.
func (s loss) judgedCharge(v victim) amounts {
	charge := s.counted(v)
	if s.rule == model.ForMaximum || s.rule == model.ForFairShare {
		return charge
	}
	for name, amount := range s.among(s.among(s.entitled.bounds.Guarantee, s.asks), charge) {
		if amount > 0 && resource.Plain(name) != name {
			return s.pools.restrict(charge, s.indexed(resource.Amounts{name: 1}))
		}
	}
	return charge
}

func (s loss) keptIn(a *account) amounts {
	return s.keptBy(func(j *job) bool { return slices.Contains(j.accounts, a) })
}

// keptBy returns what some jobs count as keeping. Their last victim costs them only its counted part, or under the
// ideal allocation nothing. A daemon's victims cost them every task.
func (s loss) keptBy(counts func(*job) bool) (kept amounts) {
	for _, v := range s.victims {
		if !counts(v.first.job) || s.rule == model.ForDaemon {
			continue
		}
		var waived amounts
		for _, t := range v.tasks {
			waived = waived.plus(t.charge, 1)
		}
		if !s.isForIdeal() {
			waived = waived.plus(s.counted(v), -1)
		}
		kept = kept.max(waived)
	}
	tr := project(s.ledger, s.victims)
	defer tr.rollback()
	for _, j := range s.jobs {
		if counts(j) {
			kept = kept.plus(j.used, 1)
		}
	}
	return kept
}
