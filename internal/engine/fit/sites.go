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
		isAsked := false
		for i, branches := range slices.Backward(byLevel) {
			isAsked = isAsked || labels[i] == g.Preferred || labels[i] == g.Required
			for s := range g.sitesAmong(branches, labels[i:], size, isAsked) {
				if !yield(s) {
					return
				}
			}
		}
		if g.Required == "" {
			core, _ := size.count(root, "", labels).cover(size.slots)
			yield(site{in, core})
		}
	}
}

// sitesAmong yields the sites in those of some domains that have a group's request free, the narrowest first. The
// domains in which the group would need nodes that it avoids come last, and only at a level that it has asked for or a
// wider one. The labels are those of the domains' own level, and of the levels below.
func (g *Group) sitesAmong(branches []*state.Branch, labels []string, size *size, isAsked bool) iter.Seq[site] {
	type ranked struct {
		site
		span int
	}
	return func(yield func(site) bool) {
		request := g.request()
		lacksRoom := func(b *state.Branch) bool { return !resource.Fits(&request, g.judge.state.Nodes.FreeIn(b)) }
		var wider, avoided []ranked
		for _, b := range g.fullestFirst(without(branches, lacksRoom)) {
			if !size.freeUnlessAvoided(b.Nodes).Covers(request) {
				avoided = append(avoided, ranked{site: site{Domain: b.Nodes}})
				continue
			}
			// No site spans less than one domain of each level, so such a site need not wait for the others' counts.
			if core, span := size.count(b, labels[0], labels[1:]).cover(size.slots); span > len(labels) {
				wider = append(wider, ranked{site{b.Nodes, core}, span})
			} else if !yield(site{b.Nodes, core}) {
				return
			}
		}
		slices.SortStableFunc(wider, func(a, b ranked) int { return cmp.Compare(a.span, b.span) })
		if isAsked {
			wider = append(wider, avoided...)
		}
		for _, r := range wider {
			if !yield(r.site) {
				return
			}
		}
	}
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

func (s *size) freeUnlessAvoided(nodes Domain) (free resource.Vector) {
	for _, n := range nodes {
		if !s.avoids(n) {
			resource.Shift(&free, &n.Free, 1)
		}
	}
	return free
}

// branch is a domain with its slots.
type branch struct {
	*state.Branch
	children []*branch
	slots    int
}

// count returns the slots of a domain of some label, and of all domains within it, which have some further labels.
func (s *size) count(domain *state.Branch, label string, below []string) *branch {
	b := &branch{Branch: domain, children: make([]*branch, len(domain.Children))}
	for i, child := range domain.Children {
		b.children[i] = s.count(child, below[0], below[1:])
		b.slots += b.children[i].slots
	}
	if len(below) == 0 {
		for _, n := range b.Nodes {
			b.slots += s.slotsOn(n)
		}
	}
	if label != "" && label == s.partLabel {
		b.slots -= b.slots % s.partSlots
	}
	return b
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
	case b.IsRest && len(b.children) == 0:
		return b.Nodes, len(b.Nodes) + 1 // Nothing says that these nodes are near each other.
	case len(b.children) == 0:
		return b.Nodes, 1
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
	if b.IsRest {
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
