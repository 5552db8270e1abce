package fit

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A group starts in one domain of its narrowest level if it can, and gives way one level at a time. Within a wider
// domain it takes the roomiest of the next level whole, and for the rest the tightest that will do. So it spans few,
// and leaves the others as whole as they were.

// site is where to try a start. The members take nodes in its core, and only those that do not fit there take others.
type site struct {
	Domain
	core Domain // nil for all of it
}

// sites yields the sites for a group among some nodes, the best first.
func (g *Group) sites(in Domain) iter.Seq[site] {
	return func(yield func(site) bool) {
		if g.Required == "" && g.Preferred == "" {
			yield(site{Domain: in})
			return
		}
		root, byLevel := g.tree(in)
		labels, size := g.labels(), g.size()
		size.count(root, labels, "")
		isAsked := false
		for i, branches := range slices.Backward(byLevel) {
			isAsked = isAsked || labels[i] == g.Preferred || labels[i] == g.Required
			for _, s := range g.sitesAmong(branches, size, isAsked) {
				if !yield(s) {
					return
				}
			}
		}
		if g.Required == "" {
			core, _ := root.cover(size.slots)
			yield(site{in, core})
		}
	}
}

// sitesAmong returns the sites in those of some domains that have a group's request free. The domains in which the
// group would need nodes that it avoids come last, and only at a level that it has asked for or a wider one.
func (g *Group) sitesAmong(branches []*branch, size *size, isAsked bool) []site {
	type ranked struct {
		site
		span int
	}
	var usual []ranked
	var sites, avoided []site
	request := g.request()
	for _, b := range branches {
		switch {
		case !b.nodes.free(nil).Covers(request):
		case b.nodes.free(size.avoids).Covers(request):
			core, span := b.cover(size.slots)
			usual = append(usual, ranked{site{b.nodes, core}, span})
		case isAsked:
			avoided = append(avoided, site{Domain: b.nodes})
		}
	}
	slices.SortStableFunc(usual, func(a, b ranked) int { return cmp.Compare(a.span, b.span) })
	for _, r := range usual {
		sites = append(sites, r.site)
	}
	return append(sites, avoided...)
}

// size is an estimate of a group, in slots for its main role.
type size struct {
	role
	slots int
	// avoids holds for the nodes that the role takes only if no others will do.
	avoids func(*state.Node) bool
	// Its parts take partSlots each, within a domain of partLabel.
	partLabel string
	partSlots int
}

func (g *Group) size() *size {
	counts, main := map[*Shape]int{}, g.members[0]
	for _, member := range g.members {
		counts[g.need.Shapes[member]]++
	}
	ofRequest := state.Against(new(g.request().With(resource.Pods, 0)))
	weight := func(member int) float64 {
		s := g.need.Shapes[member]
		return ofRequest.Share(s.Request) * float64(counts[s])
	}
	for _, member := range g.members {
		if weight(member) > weight(main) {
			main = member
		}
	}
	s := &size{role: role{shape: g.need.Shapes[main], spec: g.tasks[main].Spec}}
	s.slots = s.slotsOf(g)
	hasOthers := g.judge.state.Nodes.HasAnyWithoutGPUs()
	s.avoids = func(n *state.Node) bool {
		return s.shape.filter.aversion(n) > 0 || hasOthers && g.judge.gpuScore(s.shape, n) < 0
	}
	for part := g; len(part.parts) > 0 && s.partLabel == ""; {
		i := slices.IndexFunc(part.parts, func(p *Group) bool { return slices.Contains(p.members, main) })
		if i < 0 {
			break
		}
		part = part.parts[i]
		s.partLabel, s.partSlots = part.Required, s.slotsOf(part)
	}
	return s
}

// slotsOf goes by devices alone if the main role has any, so that a launcher without GPUs needs no slot.
func (s *size) slotsOf(g *Group) int {
	slot := Devices(s.shape.Request)
	if slot.Largest() == 0 {
		slot = s.shape.Request
	}
	return max(int(math.Ceil(state.Against(&slot).Share(g.request()))), 1)
}

// count gives a branch and all below it their slots. The labels are those of the levels below it.
func (s *size) count(b *branch, labels []string, label string) {
	for _, child := range b.children {
		s.count(child, labels[1:], labels[0])
		b.slots += child.slots
	}
	if len(labels) == 0 {
		for _, n := range b.nodes {
			b.slots += s.slotsOn(n)
		}
	}
	if label != "" && label == s.partLabel {
		b.slots -= b.slots % s.partSlots
	}
}

func (s *size) slotsOn(n *state.Node) int {
	if s.shape.refusalByTraits(n) != "" || s.avoids(n) {
		return 0
	}
	copies := min(s.shape.CopiesIn(n.Free), math.MaxInt16)
	if s.repels(&s.role) {
		return min(copies, 1)
	}
	return copies
}

// cover returns the nodes of few domains within a branch that have some slots, and how many domains that is at all
// levels together. If the branch lacks the slots there are no nodes, and more domains than any branch has.
func (b *branch) cover(slots int) (nodes Domain, span int) {
	switch {
	case b.slots < slots:
		return nil, math.MaxInt32
	case b.isRest && len(b.children) == 0:
		return b.nodes, len(b.nodes) + 1 // Nothing says that these nodes are near each other.
	case len(b.children) == 0:
		return b.nodes, 1
	}
	left := slices.Clone(b.children)
	slices.SortStableFunc(left, func(x, y *branch) int { return cmp.Compare(y.roominess(), x.roominess()) })
	for ; ; left = left[1:] {
		if last, lastSpan := tightestCover(left, slots); last != nil {
			return append(nodes, last...), 1 + span + lastSpan
		}
		whole, wholeSpan := left[0].cover(left[0].slots)
		nodes, span, slots = append(nodes, whole...), span+wholeSpan, slots-left[0].slots
	}
}

func (b *branch) roominess() int {
	if b.isRest {
		return 0
	}
	return b.slots
}

// tightestCover returns the narrowest cover within any one of some branches and, of equals, the one that leaves least.
func tightestCover(branches []*branch, slots int) (best Domain, least int) {
	var tightest *branch
	for _, b := range branches {
		nodes, span := b.cover(slots)
		if nodes != nil && (best == nil || cmp.Or(cmp.Compare(span, least), cmp.Compare(b.slots, tightest.slots)) < 0) {
			best, least, tightest = nodes, span, b
		}
	}
	return best, least
}
