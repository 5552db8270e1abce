package preempt

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// lookahead is how many victims under a limit are compared, beyond the first that would do.
const lookahead = 32

// goal is what victims are sought for: that a node takes a shape, that an entry's limits admit it, or both.
type goal struct {
	shape *fit.Shape
	node  *state.Node
	entry *pending.Entry
}

// obstacle asks the check what will be in the way of a goal once the selected victims have gone.
func (s *search) obstacle(g goal) fit.Refusal {
	s.work++
	if t := s.remainingSharer(); t != nil {
		return fit.Refusal{Reason: model.Reason{Kind: stillShared, Detail: t.ID}}
	}
	if g.node != nil {
		if reason := fit.CheckNode(g.shape, g.node, state.Projected); reason.Refuses() {
			return fit.Refusal{Reason: reason}
		}
	}
	if g.entry == nil {
		return fit.Refusal{}
	}
	// The entitlement of a mixed reclaim is in the way as a maximum would be.
	if id, isBeyond := (resource.Vector{}).Lacks(s.beyondEntitlement()); isBeyond {
		return fit.Refusal{Reason: model.Reason{Kind: model.QueueFull, Resource: id}, Account: &s.entitled.Account}
	}
	return s.judge.CheckJobLimits(g.entry.Job(), &g.entry.Ask, fit.Terms{When: state.Projected})
}

// selectCheapest selects victims that meet a goal, of the lowest tier that any do and none of them needless. It returns
// their cost, and false if there are none. The victims that were selected before stay.
func (s *search) selectCheapest(g goal) (least cost, found bool) {
	before, kept, deviceSearches := len(s.selected), noExclusions, s.deviceSearches
	var best, latest []*victim
	attempt := func() bool {
		s.exclusions, s.onThisNode = kept, 0
		defer s.deselectFrom(before)
		if !s.clearWay(g, shortfall{}) {
			return false
		}
		s.reprieve(before, nil, func() bool { return !s.obstacle(g).Refuses() && s.Affinity.Broken() == 0 })
		latest = slices.Clone(s.selected[before:])
		s.deselectFrom(before)
		if c := s.addAll(latest); !found || c.compare(&least) < 0 {
			best, least, found = latest, c, true
		}
		return true
	}
	if !attempt() {
		return least, false
	}
	// Each part of the tier in turn is excluded, and stays excluded if the goal can be met without it.
	exclude := func(isExcluded *bool, taken int) {
		*isExcluded = true
		*isExcluded = taken == 0 || attempt()
	}
	exclude(&kept.budgets, least.overdrawn)
	if len(s.Policy.Pools) > 0 || least.owners == 0 {
		exclude(&kept.owners, least.owners)
	}
	exclude(&kept.optedOut, least.optedOut)
	exclude(&kept.ended, least.ended)
	kept.fromPriority = least.priority
	for len(best) > 0 && attempt() && least.priority < kept.fromPriority {
		kept.fromPriority = least.priority
	}
	kept.fromPriority, kept.fromSlowness = least.priority+1, least.slowness
	for least.slowness > 0 && attempt() && least.slowness < kept.fromSlowness {
		kept.fromSlowness = least.slowness
	}
	if s.deviceSearches != deviceSearches && len(best) > 1 {
		kept.fromSlowness = least.slowness + 1
		tryOtherDevices(best, func() ([]*victim, bool) {
			isMet := attempt()
			return latest, isMet
		})
	}
	s.addAll(best)
	return least, true
}

// clearWay selects victims until nothing is in the way, and otherwise leaves all as it was. Each obstacle needs one of
// its helpers, so trying each in turn, without the helpers that have failed, tries every set that could do. The last
// shortfall is what the victim before was selected for.
func (s *search) clearWay(g goal, last shortfall) bool {
	obstacle := s.obstacle(g)
	if !obstacle.Refuses() {
		return true
	}
	var ruledOut []*victim
	defer func() {
		for _, v := range ruledOut {
			v.isRuledOut = false
		}
	}()
	helpers, short := s.helpers(g, obstacle)
	isLimit := obstacle.Account != nil
	// Under a limit the helpers are many, so they are summed once, and again only after a failure.
	v := s.bestOf(helpers, short, isLimit && obstacle.Account == last.account && short.id == last.id)
	for v != nil {
		s.add(v)
		// Another plan may need the victim as its partner, or to keep its spread.
		if s.Affinity.Broken() == 0 && s.clearWay(g, short) {
			return true
		}
		s.deselectFrom(len(s.selected) - 1)
		s.work += len(helpers)
		for _, other := range helpers {
			if !other.isRuledOut && (other == v || s.areAlike(g, v, other, isLimit)) {
				other.isRuledOut = true
				ruledOut = append(ruledOut, other)
			}
		}
		v = s.bestOf(helpers, short, false)
		if v != nil && !s.backtrack() {
			return false
		}
	}
	return false
}

// backtrack counts one more choice that is taken back, and reports whether the bounds allow that.
func (s *search) backtrack() bool {
	if s.onThisNode >= model.MaxBacktracksPerNode || s.backtracks >= model.MaxBacktracks {
		s.hasGivenUp = true
		return false
	}
	s.onThisNode++
	s.backtracks++
	return true
}

// shortfall is how much of a resource victims must free, on a node or in an account. It is zero for a rule between
// tasks.
type shortfall struct {
	id      resource.ID
	amount  int64
	node    *state.Node
	account *state.Account
}

// helpers returns the victims of which an obstacle needs at least one. There are none if no eviction can help.
func (s *search) helpers(g goal, obstacle fit.Refusal) ([]*victim, shortfall) {
	id := obstacle.Resource
	switch obstacle.Kind {
	case model.Insufficient:
		missing := fit.HeadroomOn(g.node, g.node.Load(state.Projected)).Missing(g.shape.Request)
		return s.victims.on(g.node), shortfall{id: id, amount: missing.Get(id), node: g.node}
	case model.QueueFull:
		a := obstacle.Account
		missing := fit.HeadroomIn(a, a.Load(state.Projected)).Missing(g.entry.Ask.Used)
		if s.entitled != nil && a == &s.entitled.Account {
			missing = missing.Max(s.beyondEntitlement())
		}
		return s.victims.in(a), shortfall{id: id, amount: missing.Get(id), account: a}
	case model.AntiAffinity, model.Repelled, model.Exclusive, model.Spread:
		return s.helpersWithRule(g, obstacle.Kind), shortfall{}
	case model.UnmetClaims:
		return s.helpersWithDevices(g), shortfall{}
	case stillShared:
		return s.victims.taking(s.state.Tasks.ByID[obstacle.Detail]), shortfall{}
	}
	return nil, shortfall{}
}

func (s *search) helpersWithRule(g goal, kind model.ReasonKind) (helpers []*victim) {
	var inTheWay []*state.Task
	for _, m := range g.shape.Checks.InTheWay(fit.RuleOf(kind), g.node.Slot, g.node.Members) {
		inTheWay = append(inTheWay, state.TaskOf(m))
	}
	s.work += len(inTheWay)
	// In a conflict all must go, so it is enough to ask which victims take the first along.
	if kind != model.Spread && len(inTheWay) > 0 {
		inTheWay = []*state.Task{slices.MinFunc(inTheWay, state.ByArrival)}
	}
	for _, t := range inTheWay {
		helpers = append(helpers, s.victims.taking(t)...)
	}
	return helpers
}

// bestOf returns the helper to try first: of the lowest tier, the helper that loses least work for the part of the
// shortfall that it makes up. It returns nil if all that may be selected would not make the shortfall up together,
// unless they are known to be enough.
func (s *search) bestOf(helpers []*victim, short shortfall, areEnough bool) (best *victim) {
	var least cost
	left, beyond := short.amount, 0
	if areEnough {
		left = 0
	}
	for _, v := range helpers {
		if v.isRuledOut || v.isStale() || s.isExcluded(v) {
			continue
		}
		s.work++
		useful := min(v.frees(short.node).Get(short.id), short.amount)
		if short.amount > 0 && useful == 0 {
			continue
		}
		if s.isProtected(v) {
			s.hasMetProtection = true
			continue
		}
		c := s.costNow(v)
		if useful > 0 {
			c.lost *= float64(short.amount) / float64(useful)
		}
		if best == nil || cmp.Or(c.compare(&least), compareVictims(v, best)) < 0 {
			best, least = v, c
		}
		left = max(left-useful, 0)
		if left == 0 && short.account != nil {
			beyond++
		}
		if beyond > lookahead {
			break
		}
	}
	if left > 0 {
		return nil
	}
	return best
}

func (s *search) isExcluded(v *victim) bool {
	if s.exclusions.mindsBudgets() && len(s.state.DisruptionBudgets.ByName) > 0 {
		return s.exclusions.excludes(new(s.costNow(v)))
	}
	return s.exclusions.excludes(&v.cost)
}

// areAlike reports whether one victim would fail wherever another has.
func (s *search) areAlike(g goal, a, b *victim, onAnyNode bool) bool {
	x, y := a.first, b.first
	return !a.isWhole && !b.isWhole && a.mayMove == b.mayMove &&
		s.outranks(a) == s.outranks(b) && x.IsLingering() == y.IsLingering() &&
		x.Job.AccountPath == y.Job.AccountPath && (x.Job == y.Job || !s.Policy.Preemption.PerJob) &&
		x.Spec.Request.Equal(y.Spec.Request) && x.Pool == y.Pool && x.Member.Alike(&y.Member) &&
		(!s.exclusions.mindsBudgets() || slices.Equal(x.DisruptionBudgets, y.DisruptionBudgets)) &&
		(x.Node == y.Node || onAnyNode && !x.Member.Concerned()) &&
		x.Spec.Surcharge.Equal(y.Spec.Surcharge) && !differInDevices(g, x, y)
}
