package engine

import (
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A floor is what a job, a user or a queue keeps, whatever is claimed. It is judged on the whole set of victims, and
// holds for every part of a set for which it holds. That lets a search add victims one by one, and give any back.

// floorsAllow reports whether a victim's floors hold with it among those that are chosen.
func (s *search) floorsAllow(v *victim) bool {
	j, leaf, settings := v.job(), v.job().queue, &s.policy.Preemption
	if s.recalls(v) {
		return true
	}
	switch s.rule {
	case ForPriority:
		return true
	case ForDaemon:
		return s.keepsGuarantees(v, func(q *queue) bool { return !q.contains(s.leaf) })
	case ForUserLimit:
		m := s.ofCluster(leaf.shareOn)
		return s.keeps(&j.payer.user.totals, v, func(left, _ resource.Vector) bool {
			return dominantShare(s.inPoolsOf(left, &s.asks), m) > dominantShare(s.inPoolsOf(s.userShares[j.payer.user], &s.asks), m)
		})
	case ForCapacity, ForBalance:
		floor := s.idealOf(leaf, s.rule).floor
		return s.keepsDrivers(v) && s.keeps(&leaf.totals, v, func(left, uses resource.Vector) bool {
			uses = s.judgedIn(uses)
			return anyOf(leaf.whereGuaranteed(floor, uses), uses, func(id resource.ID, amount int64) bool { return left.Get(id) > amount })
		})
	case ForMaximum:
		return s.keepsGuarantees(v, func(q *queue) bool { return s.fence.contains(q) })
	}
	if settings.Reclaim == policy.ReclaimGuarantee {
		return s.keepsGuarantees(v, func(q *queue) bool { return !q.contains(s.leaf) })
	}
	// Or else the leaf would claim it back.
	if !s.keepsGuarantees(v, func(q *queue) bool { return q == leaf && q != s.leaf }) {
		return false
	}
	if share := s.shareOfLeaf(leaf); settings.PerJob {
		return s.keepsShare(&j.totals, v, share.whole, share.partOf(j))
	} else if s.rule == ForFairShare {
		return s.keepsShare(&leaf.totals, v, share.whole, 1)
	}
	return true
}

// lacking returns the part of a unit's ask in which it is stopped by a maximum, or in which no node that suits one of
// its members has that one's request free.
func (p *planner) lacking(u *entry) (lacks resource.Vector) {
	need := u.need()
	for _, s := range slices.Compact(slices.Clone(need.shapes)) {
		var scarce resource.Vector
		for id, asked := range s.request.All() {
			if !slices.ContainsFunc(p.slots, func(n *node) bool { return n != nil && n.spare.Get(id) >= asked && s.suits(n) }) {
				scarce = scarce.With(id, asked)
			}
		}
		lacks = lacks.Max(p.inAccounts(scarce, s.footing))
		p.claims.work += len(p.slots) / nodesPerWork
	}
	for _, a := range u.job().payer.accounts {
		lacks = lacks.Max(a.lack(later, need.ask.used))
	}
	var part resource.Vector
	for id := range lacks.All() {
		part = part.With(id, need.ask.used.Get(id))
	}
	return part
}

// keepsGuarantees tests the queues from a victim's leaf up, for as long as they are concerned.
func (s *search) keepsGuarantees(v *victim, concerned func(*queue) bool) bool {
	for q := v.job().queue; q != nil && concerned(q); q = q.parent {
		guarantee := s.guaranteeOf(q)
		if !guarantee.IsUnlimited() && !s.keeps(&q.totals, v, func(left, uses resource.Vector) bool {
			return s.keepsGuarantee(guarantee, q.staying().Add(q.doomed), left, s.judgedIn(uses))
		}) {
			return false
		}
	}
	return true
}

// judgedIn returns the part of a victim's charge that its queues' floors go by. A guarantee in a pool comes before the
// plain ones, which other pools can meet too.
func (s *search) judgedIn(uses resource.Vector) resource.Vector {
	if !uses.Shares(s.owedInPools) {
		return uses
	}
	return s.inPoolsOf(uses, &s.owedInPools)
}

// keepsGuarantee wants a queue at or above its guarantee in one resource that the victim uses: if it can be, in one that
// the claimant lacks, or else asks for. In none that the claimant lacks may it go from there to below.
//
// A daemon is owed nothing, so it must leave the guarantee in every resource that the victim uses.
func (s *search) keepsGuarantee(guarantee resource.Limit, before, left, uses resource.Vector) bool {
	if s.rule == ForDaemon {
		return !anyOf(guarantee, uses, func(id resource.ID, amount int64) bool { return left.Get(id) < amount })
	}
	if anyOf(guarantee, uses.Min(s.lacks), func(id resource.ID, amount int64) bool { return left.Get(id) < amount && amount <= before.Get(id) }) {
		return false
	}
	for _, judged := range [...]resource.Vector{uses.Min(s.lacks), uses.Min(s.asks), uses} {
		if guarantee.NamesAny(judged) {
			return anyOf(guarantee, judged, func(id resource.ID, amount int64) bool { return left.Get(id) >= amount })
		}
	}
	return true
}

// keepsShare compares dominant shares, over the resources that the victim uses.
func (s *search) keepsShare(party *totals, v *victim, share resource.Limit, part float64) bool {
	return s.keeps(party, v, func(left, uses resource.Vector) bool {
		var has, due float64
		for id, amount := range share.All() {
			if whole := float64(s.capacity.Get(id)); uses.Get(id) > 0 && whole > 0 {
				has, due = max(has, float64(left.Get(id))/whole), max(due, float64(scale(amount, part))/whole)
			}
		}
		return has >= due
	})
}

// keepsDrivers spares a leaf's drivers while they are within their share of its guarantee.
func (s *search) keepsDrivers(v *victim) bool {
	leaf := v.job().queue
	limit := leaf.settings.Drivers
	if !v.first.Spec.Driver || limit == nil {
		return true
	}
	left, last := leaf.driversUse.Sub(leaf.leaving.driversUse).Sub(v.job().driversUse.Sub(v.job().leaving.driversUse)), *v.first.charge
	for _, other := range s.chosen {
		if other.job().queue == leaf && other.first.Spec.Driver {
			last = last.Max(*other.first.charge)
		}
	}
	return anyOf(s.idealOf(leaf, s.rule).floor, last, func(id resource.ID, _ int64) bool {
		guarantee, _ := leaf.guarantee.Get(id)
		return left.Get(id)+last.Get(id) > entitlement.Part(guarantee, limit.Share)
	})
}

// keeps puts a floor's test to what a party would have left, once for what each of its victims uses.
//
// Its last victim counts in part: a whole job as its first task alone, and not at all under the rules that take from a
// party for as long as it is above its floor. For a daemon all victims count in full.
func (s *search) keeps(party *totals, v *victim, test func(left, uses resource.Vector) bool) bool {
	s.claims.work++
	others := s.lossOf(party)
	left := party.staying().Sub(v.frees(nil)).Add(others.uncounted.Max(s.uncounted(v)))
	if !s.outranks(v) && !test(left, *v.first.charge) {
		return false
	}
	return !slices.ContainsFunc(others.uses, func(uses resource.Vector) bool { return !test(left, uses) })
}

// loss is what a party's floor has to know of the victims that are chosen.
type loss struct {
	uncounted resource.Vector
	uses      []resource.Vector // the distinct ones
}

func (s *search) lossOf(party *totals) loss {
	l, known := s.losses[party]
	if known {
		return l
	}
	s.claims.work += len(s.chosen) / 8
	for _, v := range s.chosen {
		for totals := range v.job().allTotals {
			if totals == party {
				l = s.lossWith(l, v)
			}
		}
	}
	s.losses[party] = l
	return l
}

func (s *search) lossWith(l loss, v *victim) loss {
	l.uncounted = l.uncounted.Max(s.uncounted(v))
	if !s.recalls(v) && !s.outranks(v) && !slices.ContainsFunc(l.uses, v.first.charge.Equal) {
		l.uses = append(l.uses, *v.first.charge)
	}
	return l
}

func (s *search) uncounted(v *victim) resource.Vector {
	if s.rule == ForDaemon {
		return resource.Vector{}
	}
	all := *v.first.charge
	if v.whole {
		all = v.job().staying().Add(v.job().doomed)
	}
	if s.rule == ForCapacity || s.rule == ForBalance {
		return all
	}
	return all.Sub(*v.first.charge)
}

// anyOf reports whether a test holds for one of a limit's bounds on the resources that a vector has.
func anyOf(limit resource.Limit, among resource.Vector, test func(resource.ID, int64) bool) bool {
	for id, amount := range limit.All() {
		if among.Get(id) > 0 && test(id, amount) {
			return true
		}
	}
	return false
}
