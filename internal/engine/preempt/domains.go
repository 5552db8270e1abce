package preempt

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/pending"
)

// A gang, and each of its parts, preempts in the domain where that costs least. It takes a narrower domain than it
// requires only if that needs no more victims, and none of a higher tier.

// domainsPerPart is how many domains that would do are compared for one part, if the best has only ordinary victims.
const domainsPerPart = 16

// chooseDomain returns the best choice for a unit in any of its domains. No victims are selected.
func (s *search) chooseDomain(e *pending.Entry) choice {
	s.group = s.judge.GroupOf(e.Tasks, e.Need)
	if !e.HasTopology {
		return s.weighTogether(e, s.complete(e))
	}
	defer s.setDomain(nil)
	best, _ := bestDomain(s.group, nil, func(domains []fit.Domain) (choice, fit.Domain) {
		return s.cheapestDomain(e, domains), nil
	})
	return best
}

// bestDomain returns the best choice for a group among some nodes, given a way to find the best in some domains.
func bestDomain(g *fit.Group, in fit.Domain, bestOf func([]fit.Domain) (choice, fit.Domain)) (choice, fit.Domain) {
	best, where := bestOf(g.RequiredDomains(in))
	if best.assignments == nil {
		return best, nil
	}
	for _, domains := range g.NarrowerDomains(in) {
		narrow, there := bestOf(domains)
		isNoWorse := narrow.cost.tier.compare(best.cost.tier) <= 0 && narrow.cost.tasks <= best.cost.tasks
		if narrow.assignments != nil && isNoWorse {
			return narrow, there
		}
	}
	return best, where
}

// assignPart assigns the members of a part within the search's domain.
func (a *assigning) assignPart(part *fit.Group) bool {
	in := a.domain
	defer a.setDomain(in)
	best, where := bestDomain(part, in, func(domains []fit.Domain) (choice, fit.Domain) {
		return a.cheapestFor(part, domains)
	})
	a.setDomain(where)
	return best.assignments != nil && a.assignGroup(part)
}

// cheapestFor tries a part in some domains, those that lack least first, and leaves all as it was.
func (a *assigning) cheapestFor(part *fit.Group, domains []fit.Domain) (best choice, where fit.Domain) {
	missing := make(map[*fit.Domain]float64, len(domains))
	ranked := make([]*fit.Domain, len(domains))
	for i := range domains {
		ranked[i], missing[&domains[i]] = &domains[i], part.Missing(domains[i])
	}
	slices.SortStableFunc(ranked, func(x, y *fit.Domain) int { return cmp.Compare(missing[x], missing[y]) })
	compared := 0
	for _, d := range ranked {
		tried := a.tryPart(part, *d)
		if tried.assignments == nil {
			continue
		}
		if best.assignments == nil || tried.cost.compare(&best.cost) < 0 {
			best, where = tried, *d
		}
		compared++
		isOrdinary := best.cost.overdrawn+best.cost.optedOut == 0
		if best.cost.tasks == 0 || compared >= domainsPerPart && isOrdinary {
			break
		}
	}
	return best, where
}

func (a *assigning) tryPart(part *fit.Group, in fit.Domain) (tried choice) {
	assigned, selected := len(a.assignments), len(a.selected)
	a.setDomain(in)
	if found := a.assignGroup(part); found {
		tried.assignments, tried.victims = slices.Clone(a.assignments[assigned:]), slices.Clone(a.selected[selected:])
	}
	a.unassignFrom(assigned)
	a.deselectFrom(selected)
	tried.cost = a.addAll(tried.victims)
	a.deselectFrom(selected)
	return tried
}
