package fit

import (
	"cmp"
	"iter"
	"maps"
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

// WithRoom yields the nodes of a domain. Of the whole cluster it skips most that fail a test: see
// [state.Nodes.WithRoom].
func (f *Judge) WithRoom(d Domain, passes func(free *resource.Vector) bool) iter.Seq[*state.Node] {
	return func(yield func(*state.Node) bool) {
		if d == nil {
			f.state.Nodes.WithRoom(passes)(yield)
			return
		}
		for _, n := range d {
			if n != nil && !yield(n) {
				return
			}
		}
	}
}

// free returns what is free on the domain's nodes, but for some that are avoided. Nil avoids none.
func (d Domain) free(isAvoided func(*state.Node) bool) (free resource.Vector) {
	for _, n := range d {
		if isAvoided == nil || !isAvoided(n) {
			resource.Shift(&free, &n.Free, 1)
		}
	}
	return free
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

// branch is a domain, and the domains of the next level within it.
type branch struct {
	nodes    Domain
	children []*branch // in the order of their names
	// isRest is set for the nodes that lack the level's label, which are no domain.
	isRest bool
	slots  int
}

// tree returns the domains that a group may use among some nodes, at each of its levels. The root is those nodes.
func (g *Group) tree(in Domain) (root *branch, byLevel [][]*branch) {
	root = &branch{}
	for _, n := range g.judge.NodesIn(in) {
		if n != nil {
			root.nodes = append(root.nodes, n)
		}
	}
	if g.Required != "" {
		required := g.requiredBound()
		root.nodes = slices.DeleteFunc(root.nodes, func(n *state.Node) bool { return !required.has(n) })
	}
	above := []*branch{root}
	for _, label := range g.labels() {
		level := g.judge.state.Nodes.Level(label)
		var below []*branch
		for _, b := range above {
			b.divide(level)
			below = append(below, b.children...)
		}
		byLevel, above = append(byLevel, g.usable(below, level)), below
	}
	return root, byLevel
}

func (b *branch) divide(level *state.Level) {
	byNumber := map[int]Domain{}
	for _, n := range b.nodes {
		number := level.DomainOf(n)
		byNumber[number] = append(byNumber[number], n)
	}
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		b.children = append(b.children, &branch{nodes: byNumber[number], isRest: number == state.NoDomain})
	}
}

// usable returns the domains of a level that could have all of a group. If some of its tasks are in domains of that
// level already, only those can. The domain with least free comes first, which leaves the others for larger gangs.
func (g *Group) usable(branches []*branch, level *state.Level) (domains []*branch) {
	anchored := map[int]bool{}
	for _, n := range g.anchors {
		anchored[level.DomainOf(n)] = true
	}
	delete(anchored, state.NoDomain)
	ofRequest, free := state.Against(new(g.request().With(resource.Pods, 0))), map[*branch]float64{}
	for _, b := range branches {
		if !b.isRest && (len(anchored) == 0 || anchored[level.DomainOf(b.nodes[0])]) {
			domains, free[b] = append(domains, b), ofRequest.Share(b.nodes.free(nil))
		}
	}
	slices.SortStableFunc(domains, func(a, b *branch) int { return cmp.Compare(free[a], free[b]) })
	return domains
}

// RequiredDomains returns the domains among some nodes in which to reserve or preempt for a group.
func (g *Group) RequiredDomains(in Domain) []Domain {
	if g.Required == "" {
		return []Domain{in}
	}
	_, byLevel := g.tree(in)
	return nodesOfEach(byLevel[0])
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
	isTooSmall := func(b *branch) bool {
		var capacity resource.Vector
		for _, n := range b.nodes {
			resource.Shift(&capacity, &n.Capacity, 1)
		}
		return !capacity.Covers(request)
	}
	for _, branches := range slices.Backward(byLevel) {
		levels = append(levels, nodesOfEach(slices.DeleteFunc(branches, isTooSmall)))
	}
	return levels
}

func nodesOfEach(branches []*branch) (domains []Domain) {
	for _, b := range branches {
		domains = append(domains, b.nodes)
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
