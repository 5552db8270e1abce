package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A protected share is what a job, a user or a queue keeps, whoever preempts. It is judged on the whole set of victims,
// and a set that leaves it whole has no part that does not. So a search can add victims one by one, and spare any.

// isProtected reports whether a victim, with the victims that are selected, would take a protected share.
func (s *selection) isProtected(v *victim) bool {
	if len(s.selected) == 0 && s.exceedsSurplus(v.first) {
		s.work++
		return true
	}
	return !s.isUnjudged(v) && (s.mustMoveIn(v.job().Queue) || s.protects(s, v))
}

// isUnjudged reports whether no protected share applies to a victim.
func (s *selection) isUnjudged(v *victim) bool {
	return v.isMoved || v.mayMove && s.presumesPlaces || s.recalls(v) || s.ruleIn(v.job().Queue) == model.ForPriority
}

// counted returns what protected shares judge a victim by. A whole job counts as its first task, and as one unit of
// each other resource that it uses. Without those units, a launcher would expose the GPUs of its workers. In an
// overshoot, any victim counts as those units alone.
func (s *selection) counted(v *victim) (counted resource.Vector) {
	if !s.overshoots {
		counted = *v.first.Charge
	}
	if !s.overshoots && v.first.Spec.Driver && s.protectsJobs() {
		counted = s.inTasks(v)
	}
	if v.isWhole || s.overshoots {
		for id := range v.charge().All() {
			counted = counted.With(id, max(counted.Get(id), 1))
		}
	}
	// A task uses the devices that it shares, whoever is charged for them.
	for _, claim := range v.first.Spec.SharedClaims {
		for id := range s.ChargeForClaim(claim, v.first.Pool).All() {
			counted = counted.With(id, max(counted.Get(id), 1))
		}
	}
	return counted
}

func (s *selection) protectsJobs() bool {
	return s.IsReclaim() && s.reclaims(policy.ReclaimFairShare) && s.Policy.Preemption.PerJob
}

// inTasks returns what a driver's job would lose, if the preemptor took what it lacks in the job's largest tasks. Were
// the job judged by its driver alone, one that cannot spare a worker would be ended instead, and preempt to come back.
func (s *selection) inTasks(v *victim) resource.Vector {
	count := int64(1)
	for id, lacked := range s.lacks.All() {
		if each := v.largest.Get(id); each > 0 {
			count = max(count, (lacked+each-1)/each)
		}
	}
	return v.largest.Times(int(count)).Min(v.charge())
}

func (s *selection) protectsOthersGuarantees(v *victim) bool {
	return !s.keepsGuarantees(v, func(q *state.Queue) bool { return !q.Contains(s.leaf) })
}

func (s *selection) protectsGuaranteesWithinFence(v *victim) bool {
	return !s.keepsGuarantees(v, s.fence.Contains)
}

func (s *selection) protectsGuarantee(v *victim) bool {
	if s.reclaims(policy.ReclaimGuarantee) {
		return s.protectsOthersGuarantees(v)
	}
	return s.protectsFairShare(v)
}

// protectsFairShare protects another leaf's guarantee too, or that leaf would reclaim it.
func (s *selection) protectsFairShare(v *victim) bool {
	j, leaf := v.job(), v.job().Queue
	if !s.keepsGuarantees(v, func(q *state.Queue) bool { return q == leaf && q != s.leaf }) {
		return true
	}
	if s.Policy.Preemption.PerJob {
		share := s.shareOf(leaf)
		return !s.keepsShare(&j.Totals, v, share.whole, share.partOf(j))
	}
	return s.Rule == model.ForFairShare && !s.keepsShare(&leaf.Totals, v, s.shareOf(leaf).whole, 1)
}

func (s *selection) protectsIdeal(v *victim) bool {
	leaf := v.job().Queue
	protected := s.idealsOf(s.Rule).Protected(leaf)
	return !s.keepsDrivers(v) || !s.keeps(&leaf.Totals, v, func(left, uses resource.Vector) bool {
		uses = s.judgedIn(uses)
		isAbove := func(id resource.ID, amount int64) bool { return left.Get(id) > amount }
		return anyOf(whereGuaranteed(leaf, protected, uses), uses, isAbove)
	})
}

func (s *selection) protectsUserShare(v *victim) bool {
	user := v.job().AccountPath.UserAccount
	return !s.keeps(&user.Totals, v, func(left, _ resource.Vector) bool {
		return s.shareInPools(left) > s.shareInPools(s.userShares[user])
	})
}

// keepsGuarantees tests the queues from a victim's leaf up, for as long as they are concerned.
func (s *selection) keepsGuarantees(v *victim, isConcerned func(*state.Queue) bool) bool {
	for q := v.job().Queue; q != nil && isConcerned(q); q = q.Parent {
		guarantee := s.guaranteeOf(q)
		test := func(left, uses resource.Vector) bool {
			return s.keepsGuarantee(guarantee, q.Remaining().Add(q.Selected), left, s.judgedIn(uses))
		}
		if !guarantee.IsUnlimited() && !s.keeps(&q.Totals, v, test) {
			return false
		}
	}
	return true
}

// judgedIn returns the part of a victim's charge that its queues' protected shares go by. A guarantee in a pool comes
// before the plain guarantees, which other pools can meet too.
func (s *selection) judgedIn(uses resource.Vector) resource.Vector {
	if !uses.Shares(s.owedInPools) {
		return uses
	}
	return s.InPoolsOf(uses, &s.owedInPools)
}

// keepsGuarantee wants a queue at or above its guarantee in one resource that the victim uses. If possible that is a
// resource that the preemptor lacks, or else asks for. In no resource that the preemptor lacks may the queue drop from
// its guarantee to below.
//
// A daemon is owed nothing, so it must leave the guarantee in every resource that the victim uses.
func (s *selection) keepsGuarantee(guarantee resource.Limit, before, left, uses resource.Vector) bool {
	if s.Rule == model.ForDaemon {
		return !anyOf(guarantee, uses, func(id resource.ID, amount int64) bool { return left.Get(id) < amount })
	}
	drops := func(id resource.ID, amount int64) bool { return left.Get(id) < amount && amount <= before.Get(id) }
	if anyOf(guarantee, uses.Min(s.lacks), drops) {
		return false
	}
	for _, judged := range [...]resource.Vector{uses.Min(s.lacks), uses.Min(s.asks), uses} {
		if guarantee.NamesAny(judged) {
			return anyOf(guarantee, judged, func(id resource.ID, amount int64) bool { return left.Get(id) >= amount })
		}
	}
	return true
}

// keepsShare compares dominant shares, over the resources that the victim uses. A max-min share may be large in a
// resource that nobody else wants, so there each resource is compared by itself.
func (s *selection) keepsShare(party *state.Totals, v *victim, share resource.Limit, part float64) bool {
	return s.keeps(party, v, func(left, uses resource.Vector) bool {
		if isMaxMin(v.job().Queue) {
			keepsIt := func(id resource.ID, amount int64) bool { return left.Get(id) >= scale(amount, part) }
			return !share.NamesAny(uses) || anyOf(share, uses, keepsIt)
		}
		var has, due float64
		for id, amount := range share.All() {
			if whole := float64(s.Capacity.Get(id)); uses.Get(id) > 0 && whole > 0 {
				has = max(has, float64(left.Get(id))/whole)
				due = max(due, float64(scale(amount, part))/whole)
			}
		}
		return has >= due
	})
}

// keepsDrivers spares a leaf's drivers while they are within their share of its guarantee.
func (s *selection) keepsDrivers(v *victim) bool {
	j, leaf := v.job(), v.job().Queue
	limit := leaf.Settings.Drivers
	if !v.first.Spec.Driver || limit == nil {
		return true
	}
	left := leaf.DriversUse.Sub(leaf.Terminating.DriversUse).Sub(j.DriversUse.Sub(j.Terminating.DriversUse))
	last := *v.first.Charge
	for _, other := range s.selected {
		if other.job().Queue == leaf && other.first.Spec.Driver {
			last = last.Max(*other.first.Charge)
		}
	}
	return anyOf(s.idealsOf(s.Rule).Protected(leaf), last, func(id resource.ID, _ int64) bool {
		guarantee, _ := leaf.Guarantee.Get(id)
		return left.Get(id)+last.Get(id) > entitlement.Part(guarantee, limit.Share)
	})
}

// keeps tests what a queue, a user or a job would have left, once for what each of its victims uses.
//
// Its last victim counts in part, as [selection.counted] says. Under the rules that take from a leaf for as long as it
// is above its protected share, the last victim does not count at all. For a daemon all count in full.
func (s *selection) keeps(party *state.Totals, v *victim, test func(left, uses resource.Vector) bool) bool {
	s.work++
	others := s.lossOf(party)
	left := party.Remaining().Sub(v.frees(nil)).Add(others.uncounted.Max(s.uncounted(v)))
	if !s.outranks(v) && !test(left, s.counted(v)) {
		return false
	}
	return !slices.ContainsFunc(others.uses, func(uses resource.Vector) bool { return !test(left, uses) })
}

// uncounted returns the part of a victim that does not count if it is the last.
func (s *selection) uncounted(v *victim) resource.Vector {
	if s.Rule == model.ForDaemon {
		return resource.Vector{}
	}
	if s.Rule == model.ForCapacity || s.Rule == model.ForBalance {
		return v.charge()
	}
	return v.charge().Sub(s.counted(v))
}

// anyOf reports whether a test holds for one of a limit's bounds on the resources that a vector has.
func anyOf(limit resource.Limit, among resource.Vector, test func(resource.ID, int64) bool) bool {
	for id := range among.All() {
		if amount, isNamed := limit.Get(id); isNamed && test(id, amount) {
			return true
		}
	}
	return false
}
