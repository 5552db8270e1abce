package engine

import (
	"math"
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// victim is what a search evicts as one: a task that its job can do without, or else a whole job.
type victim struct {
	// first is the task, or the driver or oldest gang member of a whole job, which is legal if that one alone would be.
	first *task
	whole bool
	// borrows is set if all of its tasks do.
	borrows bool
	harm    harm
	// excluded is set while a search has ruled it out.
	excluded bool
}

func (t *task) isVital() bool { return t.Spec.Driver || t.Gang }

// isEvictable holds for a task that is staying, or is departing only for the search's sake.
func (t *task) isEvictable() bool { return !t.isLeaving() || t.doomed > 0 }

func (v *victim) job() *job { return v.first.job }

// tasks yields those that would go with the victim.
func (v *victim) tasks(yield func(*task) bool) {
	if !v.whole {
		yield(v.first)
		return
	}
	for _, t := range v.job().onNodes {
		if t.isEvictable() && !yield(t) {
			return
		}
	}
}

// frees returns what choosing the victim would free, beyond those that are chosen: on a node, or with nil in all.
func (v *victim) frees(n *node) (amount resource.Vector) {
	switch {
	case !v.whole && v.first.isLeaving():
	case !v.whole && n == nil:
		return *v.first.charge
	case !v.whole && v.first.node == n:
		return v.first.Spec.Request
	case v.whole && n == nil:
		return v.job().staying()
	case v.whole:
		for _, t := range n.tasks {
			if t.job == v.job() && !t.isLeaving() {
				amount = amount.Add(t.Spec.Request)
			}
		}
	}
	return amount
}

// isStale reports whether plans that were made since the victim was found have ruled it out.
func (v *victim) isStale() bool {
	// A job's end would waste the evictions that have been made for it.
	return v.first.isLeaving() || v.whole && v.job().charged > len(v.job().onNodes)
}

// victimsOn returns the victims that would free something on a node, and are legal but for their floors.
func (s *search) victimsOn(n *node) []*victim {
	victims, known := s.byNode[n]
	if known {
		return victims
	}
	s.claims.work += len(n.tasks)
	for _, t := range n.tasks {
		if t.job == nil || !t.isEvictable() {
			continue
		}
		if t.job == s.job {
			continue
		}
		if v := (victim{first: t, borrows: t.footing.borrowed}); !t.isVital() && s.mayEvict(&v, t.Priority) {
			victims = append(victims, s.weigh(v))
		}
		if whole := s.wholeOf(t.job); whole != nil && !slices.Contains(victims, whole) {
			victims = append(victims, whole)
		}
	}
	s.byNode[n] = victims
	return victims
}

// victimsIn is victimsOn for an account, on whichever nodes. The least harmful come first.
func (s *search) victimsIn(a *account) []*victim {
	victims, known := s.byAccount[a]
	if known {
		for len(victims) > 0 && !victims[0].first.isEvictable() {
			victims = victims[1:]
		}
		s.byAccount[a] = victims
		return victims
	}
	for _, n := range s.nodes {
		for _, v := range s.victimsOn(n) {
			if v.first.node == n && v.job().payer.paysInto(a) {
				victims = append(victims, v)
			}
		}
	}
	slices.SortFunc(victims, compareVictims)
	s.byAccount[a] = victims
	return victims
}

func (s *search) weigh(v victim) *victim {
	v.harm = s.harmOf(&v)
	return &v
}

// wholeOf returns a job as one victim, or nil if it has no vital task or is not legal.
func (s *search) wholeOf(j *job) *victim {
	if j.vital == 0 {
		return nil
	}
	whole, known := s.wholes[j]
	if known {
		return whole
	}
	s.claims.work += len(j.onNodes)
	var first *task
	priority, legal, borrows := int32(math.MinInt32), true, true
	for _, t := range j.onNodes {
		if !t.isEvictable() {
			continue
		}
		priority, legal = max(priority, t.Priority), legal && !s.isImmune(t) && !t.sparedUntil.After(s.now)
		if borrows = borrows && t.footing.borrowed; t.isVital() && (first == nil || t.Spec.Driver && !first.Spec.Driver || t.Spec.Driver == first.Spec.Driver && t.arrival.compare(first.arrival) < 0) {
			first = t
		}
	}
	if v := (victim{first: first, whole: true, borrows: borrows}); first != nil && s.mayEvict(&v, priority) && legal {
		whole = s.weigh(v)
	}
	s.wholes[j] = whole
	return whole
}

// mayEvict judges a victim of another job by all but its floors.
func (s *search) mayEvict(v *victim, priority int32) bool {
	t, j, settings := v.first, v.job(), &s.policy.Preemption
	leaf := &j.queue.settings.Preemption
	if s.only != nil && !s.only[t] || s.isImmune(t) || leaf.Protected || t.Spec.Driver && (leaf.ProtectedDrivers || s.rule.IsWithin() && settings.WithinSparesDrivers) {
		return false
	}
	if highest, isPrey := s.prey[j.queue]; !s.recalls(v) && (!isPrey || int64(priority) > highest) {
		return false
	}
	// Within a leaf, priority comes before the users' shares, and those before the jobs', so that none undoes another.
	if j.queue == s.leaf && s.rule != ForDaemon && !s.recalls(v) {
		mine, theirs := s.leaf.priorityOf(s.priority), s.leaf.priorityOf(priority)
		sharesUsers := settings.Within != "" && s.leaf.settings.UserLimit != nil
		switch {
		case s.rule == ForPriority && theirs >= mine, settings.Within == policy.PriorityFirst && theirs > mine,
			s.rule == ForUserLimit && j.origin.User == s.user, s.rule == ForFairShare && sharesUsers && j.origin.User != s.user:
			return false
		}
	}
	return s.hasLasted(t.sparedUntil) && (leaf.MinimumRun == 0 || s.hasLasted(t.Started, leaf.MinimumRun))
}

// recalls reports whether a victim is a borrower that the claim may take whatever its queue, priority and floors.
func (s *search) recalls(v *victim) bool {
	return v.borrows && s.rule.IsReclaim() && slices.ContainsFunc(s.class.shapes, func(sh *shape) bool { return sh.footing == v.first.footing.owned() })
}

// findPrey lists the leaves whose tasks the claim may evict, each with the highest priority that it may.
func (s *search) findPrey() {
	if s.rule.IsLimitedPerRound() {
		s.beginRound()
	}
	for _, leaf := range s.leavesWithJobs() {
		if leaf.settings.Preemption.Protected || !s.reaches(leaf) {
			continue
		}
		if s.rule.IsLimitedPerRound() && *leaf.pace.under(s.rule) <= 0 {
			// Only a leaf that has had something to lose in this round, or has come to since, is worth waiting for.
			if s.now.Before(s.claims.roundEnds) && (*leaf.pace.under(s.rule) < 0 || !s.hasRound) {
				s.paced = s.paced || *leaf.pace.under(s.rule) < 0
				s.claimAgainAt(s.claims.roundEnds)
			}
			continue
		}
		s.prey[leaf] = math.MaxInt64
		if s.rule == ForDaemon {
			s.prey[leaf] = s.highestForDaemon(leaf)
		} else if s.rule == ForGuarantee && s.policy.Preemption.Reclaim == policy.ReclaimGuarantee {
			s.prey[leaf] = priorityAsSeenIn(leaf, s.leaf, s.priority)
		}
	}
}

func (s *search) reaches(leaf *queue) bool {
	switch {
	case s.rule == ForDaemon:
		return true
	case s.rule.IsWithin():
		return leaf == s.leaf
	case leaf == s.leaf && leaf.settings.Preemption.ProtectedWithin:
		return false
	}
	return s.fence.contains(leaf) && (s.entitled == nil || !s.entitled.contains(leaf))
}

// priorityAsSeenIn returns what the priority of a task in one leaf comes to in another: the offsets are added on the way
// up and taken off on the way down. Behind a priority fence, all tasks are above it or none is.
func priorityAsSeenIn(there, here *queue, priority int32) int64 {
	seen, common := int64(priority), here
	for ; !common.contains(there); common = common.parent {
		if common.settings.PriorityFence {
			seen = 0
		}
		seen += int64(common.settings.PriorityOffset)
	}
	for levels := there.depth - common.depth - 1; levels >= 0; levels-- {
		settings := there.ancestor(levels).settings
		if seen -= int64(settings.PriorityOffset); settings.PriorityFence && seen < 0 {
			return math.MinInt64
		} else if settings.PriorityFence {
			return math.MaxInt64
		}
	}
	return seen
}
