package audit

import (
	"cmp"
	"iter"
	"maps"
	"math"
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
	maxWays       = 2000 // to place a gang
	maxMembers    = 5
)

// checkNoMissedPlan is for when no preemptor waits for a delay. It does not wait for reservations to time out, which
// would hide a plan that a reservation keeps back.
func (a *Auditor) checkNoMissedPlan() {
	if !a.isSmall() {
		return
	}
	ideals := idealAllocations(a.ledger)
	for _, u := range possiblePreemptors(a.ledger) {
		for rule := model.ForDaemon; rule < model.ForMaximum; rule++ {
			for _, isMixed := range []bool{false, true} {
				r := right{rule: rule, isMixed: isMixed}
				a.pools.anyChoice(u, func() bool { return a.missesPlan(u, r, ideals) })
			}
		}
		a.checkNoMissedMove(u, ideals)
	}
}

// isSmall reports whether brute force is to judge the preemptions.
func (a *Auditor) isSmall() bool {
	return len(a.placed) <= maxPlaced && len(a.tasks) <= maxTasks && !a.policy.Preemption.DryRun
}

func (a *Auditor) missesPlan(u *unit, r right, ideals ideals) bool {
	p, ineligible := a.newHinderedPreemptor(u, r, ideals)
	if r.rule != model.ForPriority && a.setbacks[u.first().Job] >= model.MaxReversals {
		return false
	}
	// No real gang has daemons among other tasks.
	if ineligible != nil || r.rule == model.ForDaemon && u.has(func(t *task) bool { return !t.isDaemon() }) {
		return false
	}
	p.overshoots = p.mayOvershoot()
	isOwn := func(v victim) bool { return v.first.job.Queue == u.leaf() && !p.recalls(v) }
	for vs := range a.bruteForce(p, p.isOutsideDeadZone) {
		own := slices.DeleteFunc(slices.Clone(vs), func(v victim) bool { return !isOwn(v) })
		if !r.isMixed || len(own) > 0 && p.isEntitledAfter(own) {
			a.failf(noMissedPlan, "%s could start under rule %d by evicting %v", u.first().ID, r.rule, vs)
			return true
		}
	}
	return false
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
		members  int
		priority int32
	}
	seen := map[kind]bool{}
	for _, u := range slices.SortedFunc(l.backlog.all(), func(a, b *unit) int { return byID(a.first(), b.first()) }) {
		t := u.first()
		if k := (kind{t.job, t.Spec, len(u.members), t.Priority}); l.isQueued(u) && !isEnding[t.job] && !seen[k] {
			seen[k] = true
			units = append(units, u)
		}
	}
	return units
}

func byID(a, b *task) int { return cmp.Compare(a.ID, b.ID) }

// isOutsideDeadZone reports whether a new round would let the preemptor take from a victim's leaf.
func (p *preemptor) isOutsideDeadZone(v victim) bool {
	leaf := p.tree.leafOf(v.first.job)
	if !p.isForIdeal() || p.recalls(v) || leaf == p.leaf {
		return true
	}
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
		if len(candidates) > maxCandidates || !isSearchExact(p) || len(p.unit.members) > 1 && !isWeighedInFull(p) {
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
			if startsAnywhere(p, vs) && p.mayEvict(vs) == nil && p.isEntitledAfter(vs) && !yield(vs) {
				return
			}
		}
	}
}

// isSearchExact reports whether the engine's search promises to find any plan that there is. It does not for a gang
// that rules between tasks concern, beside plans with affinity or spread, or for a task that could start by evicting
// all of its own partners.
func isSearchExact(p *preemptor) bool {
	t := p.unit.first()
	selectsItself := func(r affinity.Rule) bool { return r.Kind == affinity.Affinity && t.matches(r) }
	dependsOnOthers := func(other *plan) bool { return other.unit.has((*task).dependsOnOthers) }
	ways := math.Pow(float64(len(p.present)), float64(len(p.unit.members)-1))
	isPlainGang := len(p.unit.members) <= maxMembers && ways <= maxWays && !p.hasRulesAnywhere() &&
		len(p.policy.Pools) == 0
	return (len(p.unit.members) == 1 || isPlainGang) && !p.unit.has(hasTopology) &&
		!slices.ContainsFunc(p.plans, dependsOnOthers) && !slices.ContainsFunc(t.Spec.Rules, selectsItself)
}

// isWeighedInFull reports whether so few victims are legal that the engine weighs every set of them.
func isWeighedInFull(p *preemptor) bool {
	singles, jobs := 0, map[*job]bool{}
	for _, t := range slices.Collect(maps.Keys(p.placed)) {
		if !t.isEvictable() {
			continue
		}
		switch v := victimOf(p.ledger, t); {
		case p.mayEvict(victims{v}) != nil:
		case v.isWholeJob():
			jobs[t.job] = true
		default:
			singles++
		}
	}
	return singles+len(jobs) <= maxCandidates
}

func (l *ledger) hasRulesAnywhere() bool {
	for _, t := range l.tasks {
		if slices.ContainsFunc(t.Spec.Rules, affinity.Rule.Demands) {
			return true
		}
	}
	return false
}

// legalVictims returns the victims that pass a test and are legal alone. It leaves out a job for which unlike tasks
// could stand.
func legalVictims(p *preemptor, test victimTest) (legal victims) {
	for _, t := range slices.SortedFunc(maps.Keys(p.placed), byID) {
		if !t.isEvictable() {
			continue
		}
		isRival := func(other *task) bool {
			couldStand := other.Spec.Driver || other.isEssential() && !t.Spec.Driver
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

// startsAnywhere reports whether a preemptor fits the nodes once the victims have gone, after the plans.
func startsAnywhere(p *preemptor, vs victims) bool {
	tr := release(p.ledger, vs)
	defer tr.rollback()
	tr.startAll(p.plans)
	addReserved(p.ledger, 1, p.firm)
	defer addReserved(p.ledger, -1, p.firm)
	return fitsFixedLimits(p.ledger, p.unit) && nodesTake(p.ledger, p.unit.members[1:], p.unit.first(), 1)
}

// nodesTake tries every node for each of some waiting tasks, until a number of tasks like a last one fit besides. Rules
// between those tasks play no part.
func nodesTake(l *ledger, tasks []*task, last *task, count int) bool {
	if len(tasks) == 0 {
		return l.slotsFor(last, localityOf(l, last)) >= int64(count)
	}
	t := tasks[0]
	cs := l.constraintsOn(t, localityOf(l, t))
	return slices.ContainsFunc(l.present, func(n *node) bool {
		if n.slotsFor(t.request) == 0 || !cs.admit(n) {
			return false
		}
		n.used = n.used.plus(t.request, 1)
		defer func() { n.used = n.used.plus(t.request, -1) }()
		return nodesTake(l, tasks[1:], last, count)
	})
}
