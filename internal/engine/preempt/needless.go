package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A later plan's large victim can make an earlier plan's victims needless. The engine then takes the step's plans back
// and has them made again from the other victims, so that each is again checked as it is.

// NeededVictims estimates which victims some committed proposals with preemptors need together. It returns nil if they
// need all.
func NeededVictims(proposals []*Proposal) map[*state.Task]bool {
	var nodes []*state.Node // which may have resources to spare
	for _, p := range proposals {
		if !p.isExactSwap() {
			for _, t := range p.Victims {
				nodes = append(nodes, t.Node)
			}
		}
	}
	nodes = slices.Compact(nodes)
	var victims []*victim
	back, anyIsNeedless := returned{}, false
	for _, p := range proposals {
		if len(p.selected) > 0 && back.move(p, nodes) {
			anyIsNeedless = true
		} else {
			victims = append(victims, p.selected...)
		}
	}
	slices.SortFunc(victims, func(a, b *victim) int { return compareVictims(b, a) })
	needed := map[*state.Task]bool{}
	for _, v := range victims {
		needed[v.first] = !back.keep(v)
		anyIsNeedless = anyIsNeedless || !needed[v.first]
	}
	if !anyIsNeedless {
		return nil
	}
	return needed
}

// isExactSwap reports whether the proposal evicts one task of its preemptor's size.
func (p *Proposal) isExactSwap() bool {
	return len(p.selected) == 1 && !p.selected[0].isWhole &&
		p.selected[0].first.Spec.Request.Equal(p.Entry.Shapes[0].Request)
}

// Restrict has later searches take no victims but some, or with nil any.
func (p *Planner) Restrict(only map[*state.Task]bool) {
	p.only = only
	clear(p.searches)
}

// Replan returns a new proposal under the rule of a proposal that has been taken back, or nil. Its unit is queued.
func (p *Planner) Replan(former *Proposal) *Proposal {
	// An offered split does not outlast its plan.
	entries := former.Entry.Entries
	e := entries[min(former.Entry.Class().Choice, len(entries)-1)]
	if !p.isResuming {
		e = e.Batch.Head()
	}
	c := new(candidate)
	if !c.consider(p.entitlements, e, former.rule) {
		return nil
	}
	proposal, _ := p.plan(c)
	return proposal
}

// returned is what would be on nodes and in accounts later, if some victims stayed. It does not judge whole jobs, or
// tasks that rules concern.
type returned map[*state.Usage]resource.Vector

func (r returned) fitsOn(n *state.Node, request resource.Vector) bool {
	return fit.HeadroomOn(n, n.Load(state.Projected).Add(r[&n.Usage])).Admits(request)
}

// keep reports whether all plans would fit with a victim back, and if so counts it.
func (r returned) keep(v *victim) bool {
	t := v.first
	if !r.fitsOn(t.Node, t.Spec.Request) || !r.keepInAccounts(v) {
		return false
	}
	r[&t.Node.Usage] = r[&t.Node.Usage].Add(t.Spec.Request)
	return true
}

func (r returned) keepInAccounts(victims ...*victim) bool {
	with := returned{}
	for _, v := range victims {
		if v.isWhole || v.first.Member.Concerned() {
			return false
		}
		for _, a := range v.job().AccountPath.Accounts {
			load := a.Load(state.Projected).Add(r[&a.Usage]).Add(with[&a.Usage])
			if !fit.HeadroomIn(a, load).Admits(*v.first.Charge) {
				return false
			}
			with[&a.Usage] = with[&a.Usage].Add(*v.first.Charge)
		}
	}
	for usage, amount := range with {
		r[usage] = r[usage].Add(amount)
	}
	return true
}

// move reports whether a single task could do without its victims on another of some nodes, and if so counts it there.
func (r returned) move(p *Proposal, nodes []*state.Node) bool {
	s := p.Entry.Shapes[0]
	i := slices.IndexFunc(nodes, func(n *state.Node) bool {
		return n != p.Assignments[0].Node && !fit.CheckNode(s, n, state.Projected).Refuses() && r.fitsOn(n, s.Request)
	})
	if i < 0 || p.Entry.IsGang() || !r.keepInAccounts(p.selected...) {
		return false
	}
	r[&nodes[i].Usage] = r[&nodes[i].Usage].Add(s.Request)
	return true
}
