package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// spareAcrossPlans looks for victims whose room a later plan's large victim has made needless. If there are any, it makes
// the step's plans again from the others, so that each is again checked as it is.
func (p *planner) spareAcrossPlans() {
	first := slices.IndexFunc(p.grants, func(g grant) bool { return g.unit != nil })
	if first < 0 || len(p.grants)-first < 2 {
		return
	}
	var victims []*victim
	var nodes []*node
	for _, g := range p.grants[first:] {
		if v := g.victims; len(v) > 1 || len(v) == 1 && (v[0].whole || !v[0].first.Spec.Request.Equal(g.unit.tasks[0].Spec.Request)) {
			for _, t := range g.tasks {
				nodes = append(nodes, t.node) // which may have room to spare
			}
		}
	}
	nodes, spared, returned := slices.Compact(nodes), false, returned{}
	for _, g := range p.grants[first:] {
		if len(g.victims) > 0 && returned.move(g, nodes) {
			spared = true
		} else {
			victims = append(victims, g.victims...)
		}
	}
	slices.SortFunc(victims, func(a, b *victim) int { return compareVictims(b, a) })
	needed := map[*task]bool{}
	for _, v := range victims {
		needed[v.first] = !returned.keep(v)
		spared = spared || !needed[v.first]
	}
	if !spared {
		return
	}
	grants := slices.Clone(p.grants[first:])
	if !p.planAgain(first, grants, needed) {
		p.planAgain(first, grants, nil)
	}
}

// planAgain takes back the grants from a given one on, and reports whether some units then all get plans.
func (p *planner) planAgain(first int, grants []grant, only map[*task]bool) (all bool) {
	p.decided.Plans = p.decided.Plans[:len(p.decided.Plans)-len(p.takeBack(first))]
	p.searches, p.only, all = map[claimID]*search{}, only, true
	for _, g := range grants {
		if !g.unit.isInLine() {
			continue // it has had the turn of one that was refused
		}
		u := g.unit.entries[min(g.choice, len(g.unit.entries)-1)] // an offered split does not outlast its plan
		if !p.resumes {
			u = u.batch.head()
		}
		c, isRipe := p.claimOf(u, g.rule)
		all = isRipe && p.plan(u, c) == 0 && all
	}
	return all
}

// returned is what would be on nodes and in accounts later, if some victims stayed. It does not judge whole jobs, or
// tasks that rules concern.
type returned map[*bookings]resource.Vector

func (r returned) hasRoom(n *node, request resource.Vector) bool {
	return n.Capacity.Sub(n.load(later).Add(r[&n.bookings])).Covers(request)
}

// keep reports whether all plans would have room with a victim back, and if so counts it.
func (r returned) keep(v *victim) bool {
	t := v.first
	if !r.hasRoom(t.node, t.Spec.Request) || !r.keepInAccounts(v) {
		return false
	}
	r[&t.node.bookings] = r[&t.node.bookings].Add(t.Spec.Request)
	return true
}

func (r returned) keepInAccounts(victims ...*victim) bool {
	with := returned{}
	for _, v := range victims {
		if v.whole || v.first.member.Concerned() {
			return false
		}
		for _, a := range v.job().payer.accounts {
			if _, stops := a.maximum.Stops(a.load(later).Add(r[&a.bookings]).Add(with[&a.bookings]), *v.first.charge); stops {
				return false
			}
			with[&a.bookings] = with[&a.bookings].Add(*v.first.charge)
		}
	}
	for b, amount := range with {
		r[b] = r[b].Add(amount)
	}
	return true
}

// move reports whether a single task could do without its victims on another of some nodes, and if so counts it there.
func (r returned) move(g grant, nodes []*node) bool {
	p := g.unit.plan
	s := p.need.shapes[0]
	i := slices.IndexFunc(nodes, func(n *node) bool {
		return n != p.spots[0].node && !checkNode(s, n, later).Refuses() && r.hasRoom(n, s.request)
	})
	if i < 0 || p.need.isGang() || !r.keepInAccounts(g.victims...) {
		return false
	}
	r[&nodes[i].bookings] = r[&nodes[i].bookings].Add(s.request)
	return true
}
