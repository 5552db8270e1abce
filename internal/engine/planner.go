package engine

import (
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

const (
	// secondOpinions is how many more nodes are tried, once one has a plan, for one of the same kind that loses less work.
	secondOpinions = 32
	// firstNodesTried is how many the first member of a gang may try, if its choice can keep the others out.
	firstNodesTried = 8
)

// planner makes one step's plans, and remembers what holds for all of them.
type planner struct {
	*Engine
	searches map[claimID]*search
	shares   map[*queue]*leafShare
	ideals   [2]map[*queue]ideal // without balance, and with it
	hasRound bool                // it has begun one
	resumes  bool                // its claimants have been below their entitlements for long enough
	lifted   bool                // the holds, which yield to plans
	only     map[*task]bool      // unless it is nil, no other victims are taken
	grants   []grant
}

// prepare comes before every search.
func (p *planner) prepare() {
	if p.lifted {
		return
	}
	p.lifted = true
	p.numberNodes()
	p.setAside(p.holds.list...)
	if settings := &p.policy.Preemption; settings.Reclaim == policy.ReclaimCapacity {
		p.idealOf(nil, ForCapacity)
		if settings.Balance {
			p.idealOf(nil, ForBalance)
		}
	}
}

// plan finds victims for a unit and commits them, or returns why it cannot.
func (p *planner) plan(u *entry, c claim) PreemptionFailure {
	p.prepare()
	c.lacks = p.lacking(u)
	c.evictsEquals = c.rule == ForDaemon && p.mayEvictEquals(&c)
	s := p.searches[c.claimID]
	// Each plan spends some of the pace, and may have moved the fence or what is scarce.
	isOld := s != nil && !c.rule.IsWithin() && s.fence == c.fence && s.lacks.Equal(c.lacks) &&
		s.evictsEquals == c.evictsEquals && !s.hasSpentPace()
	if isOld && s.plan(u) {
		return 0
	}
	// What it knew of the nodes is a guide, and no proof that none will do.
	s = p.newSearch(c)
	p.searches[c.claimID] = s
	switch {
	case s.plan(u):
		return 0
	case s.paced:
		return RoundLimit
	case s.gaveUp:
		return SearchLimit
	case s.unattachable:
		return NoVictimsForClaims
	case u.need().isGang():
		return NoGangVictims
	}
	return NoVictims
}

func (s *search) hasSpentPace() bool {
	for leaf := range s.prey {
		if s.rule.IsLimitedPerRound() && *leaf.pace.under(s.rule) <= 0 {
			return true
		}
	}
	return false
}

// plan chooses victims member by member, gives back each that the whole unit does not need, and commits what is left
// if the check, put once more, allows it.
func (s *search) plan(u *entry) bool {
	defer s.rollback(0)
	defer s.unchooseFrom(0)
	clear(s.losses)
	s.backtracks, s.spentHere, s.scruples = 0, 0, noScruples
	// The limits are the same on every node, so if victims cannot meet those no node need be tried.
	if !s.clear(goal{unit: u}, shortfall{}) {
		return false
	}
	s.unchooseFrom(0)
	spots, found := s.findSpots(u)
	if !found {
		return false
	}
	terms, asked := terms{when: later, on: spots}, map[*node]resource.Vector{}
	for _, spot := range spots {
		asked[spot.node] = asked[spot.node].Add(u.tasks[spot.member].Spec.Request)
	}
	s.giveBack(0, func() bool {
		for n, request := range asked {
			if !n.spare.Covers(request) {
				return false // which spares a large gang a try for each victim
			}
		}
		defer s.rollback(0)
		reason, _ := s.try(u, terms)
		return !reason.Refuses()
	})
	if reason, _ := s.try(u, terms); reason.Refuses() {
		return false
	}
	s.commit(u, spots)
	return true
}

// findSpots returns the nodes for a unit in the scope where it does least harm, and leaves the victims chosen.
func (s *search) findSpots(u *entry) (spots []spot, found bool) {
	scopes := s.scopesFor(u.need(), false)
	if len(scopes) == 1 && scopes[0] == nil {
		return s.findSpotsInScope(u)
	}
	var least harm
	var victims []*victim
	for _, s.scope = range scopes {
		clear(s.options)
		here, fits := s.findSpotsInScope(u)
		chosen := slices.Clone(s.chosen)
		s.unchooseFrom(0)
		if h := s.chooseAll(chosen); fits && (!found || h.compare(&least) < 0) {
			spots, found, least, victims = here, true, h, chosen
		}
		s.unchooseFrom(0)
	}
	s.chooseAll(victims)
	return spots, found
}

func (s *search) findSpotsInScope(u *entry) (spots []spot, found bool) {
	var barred []*node
	for {
		if spots, found = s.findSpotsAvoiding(u, barred); found || len(spots) == 0 || !u.need().isOrderSensitive() || len(barred) == firstNodesTried-1 {
			return spots, found
		}
		s.unchooseFrom(0)
		clear(s.options)
		barred = append(barred, spots[0].node)
	}
}

// findSpotsAvoiding keeps the first member off some nodes. It chooses the victims for the limits with the last member,
// when the others' count toward them.
func (s *search) findSpotsAvoiding(u *entry, barred []*node) (spots []spot, found bool) {
	shapes := u.need().shapes
	found = placeEach(shapes, func(i int) bool {
		g := goal{shape: shapes[i]}
		if len(spots) == len(shapes)-1 {
			g.unit = u
		}
		if g.node = s.findNode(g, barred[:len(barred)*index(len(spots) == 0)]); g.node == nil {
			return false
		}
		spots = append(spots, spot{i, g.node, s.nextSeq()})
		u.tasks[i].pin.order = spots[len(spots)-1].order
		s.lodge(u.tasks[i], g.node)
		return true
	})
	for _, spot := range spots {
		s.dislodge(u.tasks[spot.member])
	}
	return spots, found
}

// findNode chooses the victims for a member, and returns its node, which is none of the barred ones, or nil.
func (s *search) findNode(g goal, barred []*node) *node {
	if len(barred) > 0 {
		defer func(whole scope) { s.scope = whole; clear(s.options) }(s.scope)
		s.scope = slices.DeleteFunc(slices.Clone(s.nodesIn(s.scope)), func(n *node) bool { return slices.Contains(barred, n) })
	}
	// On a node that needs no victims, there are only those that the limits need on any.
	s.claims.work += len(s.nodesIn(s.scope)) / nodesPerWork
	if g.node = s.bestNodeIn(g.shape, s.scope, later); g.node != nil {
		if _, found := s.leastHarm(g); found {
			return g.node
		}
	}
	return s.clearNode(g)
}

// clearNode chooses the victims on the node where they do least harm, and returns that node, or nil.
func (s *search) clearNode(g goal) (best *node) {
	options, before := s.optionsFor(g.shape), len(s.chosen)
	var least harm
	var victims []*victim
	var tried []*seat[option]
	for opinions := 0; s.nextOption(g.shape, options) != nil; {
		option := options.first()
		if bound := least.rank(0); best != nil {
			const kind = 7 // the part of a harm's rank that leaves out the work
			if slices.Compare(option.rank[:kind], bound[:kind]) >= 0 {
				if opinions++; opinions > secondOpinions || option.rank.compare(&bound) >= 0 {
					break
				}
			}
		}
		option.leave()
		g.node = option.owner.node
		h, found := s.leastHarm(g)
		if !found {
			continue
		}
		if h.dislike = g.shape.dislike(g.node); best == nil || h.compare(&least) < 0 {
			best, least, victims = g.node, h, slices.Clone(s.chosen[before:])
		}
		s.unchooseFrom(before)
		option.rank, tried = h.rank(g.node.number), append(tried, option)
	}
	for _, option := range tried {
		if option.owner.node == best {
			option.rank = g.shape.rankOn(best, noHarm)
		}
		option.join(options)
	}
	if best == nil {
		delete(s.options, g.shape) // another member may yet make a node fit
	}
	s.chooseAll(victims)
	return best
}
