package audit

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
)

// Brute force tries every set of victims on every node, so it is kept to small clusters.
const (
	maxCandidates = 8
	maxPlaced     = 32
	maxTasks      = 256
)

// checkNoMissedPlan is for when no preemptor waits for a delay. It does not wait for reservations to time out, which
// would hide a plan that a reservation keeps back.
func (a *Auditor) checkNoMissedPlan() {
	if len(a.placed) > maxPlaced || len(a.tasks) > maxTasks || a.policy.Preemption.DryRun {
		return
	}
	ideals := idealAllocations(a.ledger)
	for _, u := range possiblePreemptors(a.ledger) {
		for rule := model.ForDaemon; rule < model.ForMaximum; rule++ {
			a.pools.anyChoice(u, func() bool {
				p, ineligible := newPreemptor(a.ledger, u, rule, ideals)
				if ineligible != nil {
					return false
				}
				for vs := range a.bruteForce(p, p.isOutsideDeadZone) {
					a.failf(noMissedPlan, "%s could start under rule %d by evicting %v", u.first().ID, rule, vs)
					return true
				}
				return false
			})
		}
	}
}

// possiblePreemptors returns one queued unit for each job, spec and priority. It leaves out a job whose drivers are all
// terminating.
func possiblePreemptors(l *ledger) (units []*unit) {
	isEnding := map[*job]bool{}
	for t := range l.placed {
		if soFar, seen := isEnding[t.job]; t.Spec.Driver {
			isEnding[t.job] = t.terminating && (soFar || !seen)
		}
	}
	type kind struct {
		job      *job
		spec     *model.Spec
		priority int32
	}
	seen := map[kind]bool{}
	for _, u := range slices.SortedFunc(l.backlog.all(), func(a, b *unit) int { return byID(a.first(), b.first()) }) {
		t := u.first()
		if k := (kind{t.job, t.Spec, t.Priority}); l.isQueued(u) && !isEnding[t.job] && !seen[k] {
			seen[k] = true
			units = append(units, u)
		}
	}
	return units
}

func byID(a, b *task) int { return cmp.Compare(a.ID, b.ID) }

// isOutsideDeadZone reports whether a new round would let the preemptor take from a victim's leaf.
func (p *preemptor) isOutsideDeadZone(v victim) bool {
	if !p.isForIdeal() || p.recalls(v) {
		return true
	}
	leaf := p.tree.leafOf(v.first.job)
	protected := maps.Clone(p.ideals[leaf].protected)
	for name, amount := range protected {
		protected[name] = max(amount, entitlement.Part(leaf.bounds.Guarantee[name], 1+p.policy.Preemption.DeadZone))
	}
	return p.exceedsBy(projectedUse(p.ledger, leaf, nil), protected, 1)
}

// bruteForce yields each legal set of victims that pass a test and let the preemptor start. It yields none if there
// are too many to try, or if the engine does not promise to find them.
func (a *Auditor) bruteForce(p *preemptor, test victimTest) iter.Seq[victims] {
	return func(yield func(victims) bool) {
		candidates := legalVictims(p, test)
		if len(candidates) > maxCandidates || !isSearchExact(p) {
			return
		}
		a.Enumerated++
		for set := range 1 << len(candidates) {
			var vs victims
			for i, v := range candidates {
				if set>>i&1 == 1 {
					vs = append(vs, v)
				}
			}
			if startsAnywhere(p, vs) && p.mayEvict(vs) == nil && !yield(vs) {
				return
			}
		}
	}
}

// isSearchExact reports whether the engine's search promises to find any plan that there is. It does not for a gang,
// beside plans with affinity or spread, or for a task that could start by evicting all of its own partners.
func isSearchExact(p *preemptor) bool {
	t := p.unit.first()
	selectsItself := func(r affinity.Rule) bool { return r.Kind == affinity.Affinity && t.matches(r) }
	dependsOnOthers := func(other *plan) bool { return other.unit.has((*task).dependsOnOthers) }
	return len(p.unit.members) == 1 && t.Topology.Key == "" &&
		!slices.ContainsFunc(p.plans, dependsOnOthers) && !slices.ContainsFunc(t.Spec.Rules, selectsItself)
}

// legalVictims returns the victims that pass a test and are legal alone. It leaves out a job for which unlike tasks
// could stand.
func legalVictims(p *preemptor, test victimTest) (legal victims) {
	for _, t := range slices.SortedFunc(maps.Keys(p.placed), byID) {
		if !t.isEvictable() {
			continue
		}
		isRival := func(other *task) bool {
			couldStand := other.Spec.Driver || other.Gang && !t.Spec.Driver
			isAlike := other.Spec == t.Spec && other.poolAssignment == t.poolAssignment &&
				other.Started.Equal(t.Started)
			return couldStand && (!isAlike || other.ID < t.ID)
		}
		v := victimOf(p.ledger, t)
		if !slices.ContainsFunc(v.tasks, isRival) && test(v) && p.mayEvict(victims{v}) == nil {
			legal = append(legal, v)
		}
	}
	return legal
}

// startsAnywhere reports whether a preemptor of one task fits some node once the victims have gone, after the plans.
func startsAnywhere(p *preemptor, vs victims) bool {
	tr := release(p.ledger, vs)
	defer tr.rollback()
	for _, earlier := range p.plans {
		tr.start(earlier)
	}
	t := p.unit.first()
	return fitsFixedLimits(p.ledger, p.unit) && p.slotsFor(t, localityOf(p.ledger, t)) > 0
}
