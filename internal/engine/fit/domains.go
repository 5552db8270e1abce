package fit

import (
	"cmp"
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Domain is the nodes that a search may use. Nil is all.
type Domain []*state.Node

// NodesIn returns the nodes of a domain. Some may be nil.
func (f *Judge) NodesIn(d Domain) []*state.Node {
	if d == nil {
		return f.state.Nodes.Slots
	}
	return d
}

// NodesFor is NodesIn without most of the nodes that are in other pools than a shape's.
func (f *Judge) NodesFor(s *Shape, d Domain) []*state.Node {
	if d == nil && len(f.state.Policy.Pools) > 0 {
		return f.state.Nodes.InPool(s.Pool.Name)
	}
	return f.NodesIn(d)
}

// fewNodes are quicker to look at than to find in an index of all.
const fewNodes = 32

// WithRoom yields nodes of a domain for a shape. Of the whole cluster it skips most that fail a test: see
// [state.Nodes.WithRoom].
func (f *Judge) WithRoom(s *Shape, d Domain, passes func(free *resource.Vector) bool) iter.Seq[*state.Node] {
	return func(yield func(*state.Node) bool) {
		nodes := f.NodesFor(s, d)
		if d == nil && len(nodes) > max(fewNodes, len(f.state.Nodes.Slots)/8) {
			f.state.Nodes.WithRoom(passes)(yield)
			return
		}
		for _, n := range nodes {
			if n != nil && !yield(n) {
				return
			}
		}
	}
}

// labels returns the labels of the levels that matter to a group, from the widest to the narrowest. They are the level
// that it requires, and within that the policy's levels and the level that it prefers.
func (g *Group) labels() []string {
	listed := g.judge.state.Policy.Nodes.Topology
	var labels []string
	if g.Required != "" {
		labels = append(labels, g.Required)
	}
	switch {
	case g.Required == "" && g.Preferred == "", g.Required == policy.HostnameLabel:
		return labels
	// Nothing says where an unlisted label stands among the levels.
	case g.Preferred != "" && g.Preferred != policy.HostnameLabel && !slices.Contains(listed, g.Preferred):
		return slices.Compact(append(labels, g.Preferred))
	}
	labels = append(labels, listed[slices.Index(listed, g.Required)+1:]...)
	if g.Preferred == policy.HostnameLabel {
		labels = append(labels, g.Preferred)
	}
	return slices.Compact(labels)
}

// tree returns the domains that a group may use among some nodes, at each of its levels. The root is those nodes.
func (g *Group) tree(in Domain) (root *state.Branch, byLevel [][]*state.Branch) {
	nodes, labels := g.judge.state.Nodes, g.labels()
	root = nodes.Divide(in, labels)
	above := []*state.Branch{root}
	for i, label := range labels {
		below := childrenOf(above)
		if i == 0 && g.Required != "" {
			required := g.requiredBound()
			below = without(below, func(b *state.Branch) bool { return !required.has(b.Nodes[0]) })
		}
		byLevel, above = append(byLevel, g.usable(below, nodes.Level(label))), below
	}
	return root, byLevel
}

func childrenOf(branches []*state.Branch) []*state.Branch {
	if len(branches) == 1 {
		return branches[0].Children
	}
	lists := make([][]*state.Branch, len(branches))
	for i, b := range branches {
		lists[i] = b.Children
	}
	return slices.Concat(lists...)
}

// without leaves its list alone, which may be the state's own.
func without(branches []*state.Branch, isLeftOut func(*state.Branch) bool) []*state.Branch {
	first := slices.IndexFunc(branches, isLeftOut)
	if first < 0 {
		return branches
	}
	kept := append(make([]*state.Branch, 0, len(branches)-1), branches[:first]...)
	for _, b := range branches[first+1:] {
		if !isLeftOut(b) {
			kept = append(kept, b)
		}
	}
	return kept
}

// usable returns the domains of a level that could have all of a group. If some of its tasks are in domains of that
// level already, only those can.
func (g *Group) usable(branches []*state.Branch, level *state.Level) []*state.Branch {
	anchored := map[int]bool{}
	for _, n := range g.anchors {
		anchored[level.DomainOf(n)] = true
	}
	delete(anchored, state.NoDomain)
	return without(branches, func(b *state.Branch) bool {
		return b.IsRest || len(anchored) > 0 && !anchored[level.DomainOf(b.Nodes[0])]
	})
}

// fullestFirst sorts some domains by what they have free, which leaves the roomier for larger gangs.
func (g *Group) fullestFirst(branches []*state.Branch) []*state.Branch {
	type ranked struct {
		free  float64
		index int
	}
	ofRequest, ranks := state.Against(new(g.request().With(resource.Pods, 0))), make([]ranked, len(branches))
	for i, b := range branches {
		ranks[i] = ranked{ofRequest.Share(*g.judge.state.Nodes.FreeIn(b)), i}
	}
	slices.SortFunc(ranks, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.free, b.free), a.index-b.index) })
	sorted := make([]*state.Branch, len(branches))
	for i, r := range ranks {
		sorted[i] = branches[r.index]
	}
	return sorted
}

// RequiredDomains returns the domains among some nodes in which to reserve or preempt for a group.
func (g *Group) RequiredDomains(in Domain) []Domain {
	if g.Required == "" {
		return []Domain{in}
	}
	_, byLevel := g.tree(in)
	return nodesOfEach(g.fullestFirst(byLevel[0]))
}

// NarrowerDomains returns the domains of each level that a group does not require but would rather have, the narrowest
// level first. They are worth neither a longer wait nor one more victim.
func (g *Group) NarrowerDomains(in Domain) (levels [][]Domain) {
	if labels := g.labels(); len(labels) == 0 || labels[len(labels)-1] == g.Required {
		return nil
	}
	_, byLevel := g.tree(in)
	if g.Required != "" {
		byLevel = byLevel[1:]
	}
	request := g.request()
	isTooSmall := func(b *state.Branch) bool {
		var capacity resource.Vector
		for _, n := range b.Nodes {
			resource.Shift(&capacity, &n.Capacity, 1)
			if resource.Fits(&request, &capacity) {
				return false
			}
		}
		return true
	}
	for _, branches := range slices.Backward(byLevel) {
		levels = append(levels, nodesOfEach(g.fullestFirst(without(branches, isTooSmall))))
	}
	return levels
}

func nodesOfEach(branches []*state.Branch) (domains []Domain) {
	for _, b := range branches {
		domains = append(domains, b.Nodes)
	}
	return domains
}

// Missing returns the largest fraction of a group's request that a domain will lack, once the releasing tasks have
// gone.
func (g *Group) Missing(d Domain) float64 {
	request := g.request()
	missing := request
	for _, n := range g.judge.NodesIn(d) {
		if n != nil {
			missing = missing.Sub(n.FreeProjected)
		}
	}
	return state.Against(&request).Share(missing)
}
