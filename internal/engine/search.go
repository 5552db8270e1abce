package engine

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Where floors leave a choice among unlike victims, finding a set is a knapsack problem. A search takes a choice back
// MaxBacktracksPerNode times on one node, and on all nodes together MaxBacktracks times. Its first try is never bounded.
const (
	// lookahead is how many victims under a limit are compared, beyond the first that would do.
	lookahead = 32
)

// search finds victims for a claim. It asks the check what is in the way, marks a victim that helps with that as
// departing, and asks again.
type search struct {
	*planner
	claim

	prey       map[*queue]int64
	userShares map[*account]resource.Vector
	byNode     map[*node][]*victim
	byAccount  map[*account][]*victim
	wholes     map[*job]*victim
	scope      scope
	options    map[*shape]*line[option] // in that

	chosen                []*victim
	losses                map[*totals]loss // of those
	scruples              scruples
	backtracks, spentHere int
	gaveUp, paced         bool
	unattachable          bool // some node was passed over for that
}

// goal is what victims are sought for: that a node takes a shape, that a unit's limits admit it, or both.
type goal struct {
	shape *shape
	node  *node
	unit  *entry
}

func (p *planner) newSearch(c claim) *search {
	s := &search{
		planner: p, claim: c, scruples: noScruples, prey: map[*queue]int64{}, byNode: map[*node][]*victim{},
		byAccount: map[*account][]*victim{}, wholes: map[*job]*victim{}, options: map[*shape]*line[option]{},
		losses: map[*totals]loss{},
	}
	s.findPrey()
	if c.rule == ForUserLimit {
		s.userShares = map[*account]resource.Vector{}
		for _, payer := range c.leaf.payers {
			s.userShares[payer.user] = p.stayingUserShare(c.leaf, payer.id.user)
		}
	}
	return s
}

// obstacle is the one check, put for later.
func (s *search) obstacle(g goal) (reason Reason, full *account) {
	s.claims.work++
	if g.node != nil {
		reason = checkNode(g.shape, g.node, later)
	}
	if u := g.unit; u != nil && !reason.Refuses() {
		return s.checkLimits(u.job().payer, &u.need().ask, !u.job().running(), terms{when: later})
	}
	return reason, nil
}

// leastHarm chooses victims that meet a goal, of the lowest tier that any do and none of them needless. It returns
// their harm, and false if there are none. Those that were chosen before stay.
func (s *search) leastHarm(g goal) (least harm, found bool) {
	before := len(s.chosen)
	var best []*victim
	attempt := func(scruples scruples) bool {
		s.scruples, s.spentHere = scruples, 0
		defer s.unchooseFrom(before)
		if !s.clear(g, shortfall{}) {
			return false
		}
		s.giveBack(before, func() bool {
			reason, _ := s.obstacle(g)
			return !reason.Refuses() && s.topology.Broken() == 0
		})
		victims := slices.Clone(s.chosen[before:])
		s.unchooseFrom(before)
		if h := s.chooseAll(victims); !found || h.compare(&least) < 0 {
			best, least, found = victims, h, true
		}
		return true
	}
	if !attempt(noScruples) {
		return least, false
	}
	kept := noScruples
	for i, scruple := range []*bool{&kept.budgets, &kept.owners, &kept.optedOut, &kept.ended} {
		*scruple = true
		*scruple = []int{least.overdrawn, least.owners, least.optedOut, least.ended}[i] == 0 ||
			(scruple != &kept.owners || len(s.policy.Pools) > 0) && attempt(kept)
	}
	for kept.fromPriority = least.priority; len(best) > 0 && attempt(kept) && least.priority < kept.fromPriority; {
		kept.fromPriority = least.priority
	}
	kept.fromPriority = least.priority + 1
	for kept.fromSlowness = least.slowness; least.slowness > 0 && attempt(kept) && least.slowness < kept.fromSlowness; {
		kept.fromSlowness = least.slowness
	}
	s.chooseAll(best)
	return least, true
}

// clear chooses victims until nothing is in the way, and otherwise leaves all as it was. Each obstacle needs one of its
// helpers, so trying each in turn, without those that have failed, tries every set that could do. The last
// shortfall is the one that the victim before was chosen for.
func (s *search) clear(g goal, last shortfall) bool {
	reason, full := s.obstacle(g)
	if !reason.Refuses() {
		return true
	}
	var excluded []*victim
	defer func() {
		for _, v := range excluded {
			v.excluded = false
		}
	}()
	helpers, shortfall := s.helpers(g, reason, full)
	for tried := false; ; tried = true {
		// Under a limit the helpers are many, so they are summed once, and again only after a failure.
		v := s.bestOf(helpers, shortfall, !tried && full != nil && full == last.account && shortfall.id == last.id)
		if v == nil {
			return false
		}
		if tried && (s.spentHere >= MaxBacktracksPerNode || s.backtracks >= MaxBacktracks) {
			s.gaveUp = true
			return false
		}
		s.spentHere, s.backtracks = s.spentHere+index(tried), s.backtracks+index(tried)
		// Another plan may need the victim as its partner, or to keep its spread.
		if s.choose(v); s.topology.Broken() == 0 && s.clear(g, shortfall) {
			return true
		}
		s.unchooseFrom(len(s.chosen) - 1)
		s.claims.work += len(helpers)
		for _, other := range helpers {
			if !other.excluded && (other == v || s.areAlike(v, other, full != nil)) {
				other.excluded, excluded = true, append(excluded, other)
			}
		}
	}
}

// shortfall is how much of a resource victims must free: on a node, or in an account. It is zero for a rule.
type shortfall struct {
	id      resource.ID
	amount  int64
	node    *node
	account *account
}

// helpers returns the victims of which an obstacle needs at least one.
func (s *search) helpers(g goal, reason Reason, full *account) (helpers []*victim, _ shortfall) {
	id := reason.Resource
	switch reason.Kind {
	case Insufficient:
		return s.victimsOn(g.node), shortfall{id, g.shape.request.Get(id) - (g.node.Capacity.Get(id) - g.node.load(later).Get(id)), g.node, nil}
	case QueueFull:
		return s.victimsIn(full), shortfall{id, g.unit.need().ask.used.Get(id) - (reason.Bound - full.load(later).Get(id)), nil, full}
	case AntiAffinity, Repelled, Exclusive, Spread:
	default:
		return nil, shortfall{}
	}
	var inTheWay []*task
	for m := range g.shape.checks.InTheWay(affinity.Kind(slices.Index(ruleReasons[:], reason.Kind)), g.node.slot, g.node.members) {
		inTheWay = append(inTheWay, m.Task.(*task))
	}
	s.claims.work += len(inTheWay)
	if reason.Kind != Spread && len(inTheWay) > 0 { // all must go, so it is enough to ask who can take the first along
		inTheWay = []*task{slices.MinFunc(inTheWay, byArrival)}
	}
	for _, t := range inTheWay {
		if !t.placed() || t.isLeaving() {
			continue
		}
		for _, v := range s.victimsOn(t.node) {
			if v.first == t || v.whole && v.job() == t.job {
				helpers = append(helpers, v)
			}
		}
	}
	return helpers, shortfall{}
}

// bestOf returns the helper to try first: of the lowest tier, the one that loses least work for the part of the
// shortfall that it makes up. It returns nil if all that may be chosen would not make it up together, unless they
// are known to be enough.
func (s *search) bestOf(helpers []*victim, short shortfall, areEnough bool) (best *victim) {
	var bestHarm harm
	left, beyond := short.amount*int64(index(!areEnough)), 0
	for _, v := range helpers {
		if v.excluded || v.isStale() || s.hasScruples(v) {
			continue
		}
		s.claims.work++
		useful := min(v.frees(short.node).Get(short.id), short.amount)
		if short.amount > 0 && useful == 0 || !s.floorsAllow(v) {
			continue
		}
		h := s.harmNow(v)
		if useful > 0 {
			h.lost *= float64(short.amount) / float64(useful)
		}
		if best == nil || cmp.Or(h.compare(&bestHarm), compareVictims(v, best)) < 0 {
			best, bestHarm = v, h
		}
		if left = max(left-useful, 0); left == 0 && short.amount > 0 && short.node == nil {
			if beyond++; beyond > lookahead {
				break
			}
		}
	}
	if left > 0 {
		return nil
	}
	return best
}

// areAlike reports whether one victim would fail wherever another has.
func (s *search) areAlike(a, b *victim, anywhere bool) bool {
	x, y := a.first, b.first
	return !a.whole && !b.whole && s.outranks(a) == s.outranks(b) && x.lingers() == y.lingers() &&
		x.job.payer == y.job.payer && (x.job == y.job || !s.policy.Preemption.PerJob) &&
		x.Spec.Request.Equal(y.Spec.Request) && x.footing == y.footing && x.member.Alike(&y.member) &&
		(!s.scruples.mindsBudgets() || slices.Equal(x.budgets, y.budgets)) &&
		(x.node == y.node || anywhere && !x.member.Concerned())
}

func (s *search) choose(v *victim) {
	s.chosen = append(s.chosen, v)
	s.doom(v, 1)
}

func (s *search) chooseAll(victims []*victim) harm {
	sum := noHarm
	for _, v := range victims {
		h := s.harmNow(v)
		sum.add(&h)
		s.choose(v)
	}
	return sum
}

func (s *search) unchooseFrom(first int) {
	for _, v := range s.chosen[first:] {
		s.doom(v, -1)
	}
	s.chosen = s.chosen[:first]
}

func (s *search) doom(v *victim, delta int) {
	for party := range v.job().allTotals {
		if l, known := s.losses[party]; known && delta > 0 {
			s.losses[party] = s.lossWith(l, v)
		} else {
			delete(s.losses, party)
		}
	}
	for t := range v.tasks {
		s.claims.work++
		was := t.doomed > 0
		if t.doomed += delta; was != (t.doomed > 0) {
			for totals := range t.job.allTotals {
				shift(&totals.doomed, t.charge, delta)
			}
			if was {
				t.refundBudgets()
				s.setDeparture(t, staying)
			} else {
				t.spendBudgets()
				s.setDeparture(t, departing)
			}
		}
	}
}

// giveBack takes each victim from the given one on out of the set, the most harmful first, unless it is needed.
// Sparing one can make another needless, where it raises the emptiest domain of a spread, so it goes on until none is.
func (s *search) giveBack(first int, suffices func() bool) {
	slices.SortFunc(s.chosen[first:], func(a, b *victim) int {
		return cmp.Or(cmp.Compare(index(b.first.overdrawsAny()), index(a.first.overdrawsAny())), compareVictims(b, a))
	})
	for progress := true; progress; {
		progress = false
		for i := first; i < len(s.chosen); i++ {
			v := s.chosen[i]
			s.doom(v, -1)
			s.chosen = slices.Delete(s.chosen, i, i+1)
			// A whole job's floors are lighter than those of its own tasks that are chosen besides.
			if suffices() && (!v.whole || !slices.ContainsFunc(s.chosen, func(other *victim) bool { return !s.floorsAllow(other) })) {
				i, progress = i-1, true
				continue
			}
			s.chosen = slices.Insert(s.chosen, i, v)
			s.doom(v, 1)
		}
	}
}
