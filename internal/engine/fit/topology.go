package fit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Topology is a gang's request to be within one domain. The domain is fixed if some of the gang is placed already.
type Topology struct {
	model.TopologyRequest
	domain   string
	anchored bool
}

// TopologyOf returns that of a waiting task's gang.
func TopologyOf(t *state.Task) Topology {
	if t.Topology.Key == "" {
		return Topology{}
	}
	for _, member := range t.Job.PlacedTasks {
		domain, labelled := member.Node.Traits.Labels[t.Topology.Key]
		if labelled && member.Gang && !member.IsEnding() {
			return Topology{t.Topology, domain, true}
		}
	}
	return Topology{TopologyRequest: t.Topology}
}

// domainOf returns a node's domain, and whether the gang may use it.
func (t *Topology) domainOf(n *state.Node) (string, bool) {
	domain, labelled := n.Traits.Labels[t.Key]
	return domain, labelled && (!t.anchored || domain == t.domain)
}

// Allows reports whether the gang may have two nodes, which may be the same.
func (t *Topology) Allows(a, b *state.Node) bool {
	if !t.IsRequired() {
		return true
	}
	first, mayUseFirst := t.domainOf(a)
	second, mayUseSecond := t.domainOf(b)
	return mayUseFirst && mayUseSecond && first == second
}

// Domain is the nodes that a search may use. Nil is all.
type Domain []*state.Node

var everywhere = []Domain{nil}

// NodesIn returns the nodes of a domain. Some may be nil.
func (f *Judge) NodesIn(d Domain) []*state.Node {
	if d == nil {
		return f.state.Nodes.Slots
	}
	return d
}

// RequiredDomains returns the domains in which to reserve or preempt for some tasks. A preferred topology is worth
// neither a wait nor a victim.
func (f *Judge) RequiredDomains(n *Need) []Domain {
	if !n.Shapes[0].Topology.IsRequired() {
		return everywhere
	}
	return f.domains(n)
}

// StartDomains returns the domains in which to try a start, in order. Those in which the tasks would need nodes that
// they are averse to come last, but before a start across domains.
func (f *Judge) StartDomains(n *Need) []Domain {
	first := n.Shapes[0]
	if first.Topology.Key == "" {
		return everywhere
	}
	var domains, avoided []Domain
	for _, d := range f.domains(n) {
		switch {
		case !d.free(nil).Covers(n.Request):
		case d.free(first.filter).Covers(n.Request):
			domains = append(domains, d)
		default:
			avoided = append(avoided, d)
		}
	}
	domains = append(domains, avoided...)
	if first.Topology.Preferred {
		domains = append(domains, nil)
	}
	return domains
}

// domains puts the domain that has least free first, which leaves the emptier domains for larger gangs.
func (f *Judge) domains(n *Need) (domains []Domain) {
	byName := map[string]Domain{}
	for node := range f.state.Nodes.Present {
		if name, mayUse := n.Shapes[0].Topology.domainOf(node); mayUse {
			byName[name] = append(byName[name], node)
		}
	}
	ofRequest, free := state.Against(new(n.Request.With(resource.Pods, 0))), map[string]float64{}
	for name, d := range byName {
		free[name] = ofRequest.Share(d.free(nil))
	}
	byFree := func(a, b string) int { return cmp.Or(cmp.Compare(free[a], free[b]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(byName), byFree) {
		domains = append(domains, byName[name])
	}
	return domains
}

// free returns what is free on the domain's nodes, but for the nodes that a filter is averse to.
func (d Domain) free(filter *cachedFilter) (free resource.Vector) {
	for _, n := range d {
		if filter.aversion(n) == 0 {
			resource.Shift(&free, &n.Free, 1)
		}
	}
	return free
}
